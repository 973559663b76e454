"""The command that puts two tables side by side."""

from typing import Annotated, Literal

from typer import Argument, Option

import evodedup
from evodedup.cli import options as o

HOW_HELP = "Keep every left row, only those with a partner (inner), or the unmatched right rows too (outer)."


def join(
    left: Annotated[str, Argument(metavar="LEFT", help="The table whose rows are kept, in their order.")],
    right: Annotated[str, Argument(metavar="RIGHT", help="The table in which their partners are sought.")],
    output: o.Output = "-",
    how: Annotated[Literal["left", "inner", "outer"], Option(help=HOW_HELP)] = "left",
    model: Annotated[str | None, Option(metavar="FILE", help="Match with this model instead of learning one.")] = None,
    report: o.Report = None,
    save_model: o.SavedModel = None,
    ask: o.Ask = None,
    labels: o.Answers = None,
    ignore: o.Ignore = None,
    meaning: o.Meaning = None,
    on: o.On = None,
    must_agree: o.MustAgree = None,
    same_if: o.SameIf = None,
    synonyms: o.Synonyms = None,
    link: o.Link = None,
    config: o.ConfigFile = None,
    seed: o.Seed = None,
    constraints: o.Constraints = None,
    threshold: o.Threshold = None,
    id: o.IdColumn = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    record: o.Record = None,
    sheet: o.Sheet = None,
) -> None:
    """Join two tables that share no exact key: each left row comes back with its best partner."""
    left_table, right_table = o.read_all([left, right], encoding, separator, record, sheet)
    evodedup.join(
        left_table,
        right_table,
        model=model,
        how=how,
        output=output,
        report=report,
        save_model=save_model,
        ask=ask,
        labels=labels,
        id=id,
        **o.column_options(ignore, meaning, on),
        must_agree=must_agree,
        same_if=same_if,
        synonyms=synonyms,
        **o.link_options(link, None),
        config=config,
        seed=seed,
        constraints=constraints,
        threshold=threshold,
    )
