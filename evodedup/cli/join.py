"""The command that puts two tables side by side."""

from typing import Annotated, Literal

from typer import Argument, Option

import evodedup
from evodedup.cli import options as o
from evodedup.cli.groups import Given

HOW_HELP = "Keep every left row, only those with a partner (inner), or the unmatched right rows too (outer)."


def join(
    left: Annotated[str, Argument(metavar="LEFT", help="The table whose rows are kept, in their order.")],
    right: Annotated[str, Argument(metavar="RIGHT", help="The table in which their partners are sought.")],
    *,
    output: o.Output = "-",
    how: Annotated[Literal["left", "inner", "outer"], Option(help=HOW_HELP)] = "left",
    model: Annotated[str | None, Option(metavar="FILE", help="Match with this model instead of learning one.")] = None,
    report: o.Report = None,
    save_model: o.SavedModel = None,
    options: Annotated[Given, o.ASKING | o.DATA | o.METHOD | o.MATCHING],
    reading: o.Reading,
) -> None:
    """Join two tables that share no exact key: each left row comes back with its best partner."""
    first, second = o.read_all([left, right], reading)
    evodedup.join(first, second, model=model, how=how, output=output, report=report, save_model=save_model, **options)
