"""The command that gives each thing in a column one spelling."""

from typing import Annotated

from typer import Argument, Option

import evodedup
from evodedup.cli import options as o

MAPPING_HELP = "Each spelling with its unified form and its count. Edit it, and give it back as --synonyms."


def unify(
    data: Annotated[str, Argument(metavar="DATA", help="A table.")],
    column: Annotated[str, Option(metavar="NAME", help="The column to unify.")],
    output: o.Output = "-",
    mapping: Annotated[str | None, Option(metavar="FILE", help=MAPPING_HELP)] = None,
    must_agree: o.MustAgree = None,
    same_if: o.SameIf = None,
    synonyms: o.Synonyms = None,
    ask: o.Ask = None,
    labels: o.Answers = None,
    seed: o.Seed = None,
    threshold: o.Threshold = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    record: o.Record = None,
    sheet: o.Sheet = None,
) -> None:
    """Give each thing in a messy column one spelling: every row comes back with NAME_unified."""
    (table,) = o.read_all([data], encoding, separator, record, sheet)
    evodedup.unify(
        table,
        column,
        output=output,
        mapping=mapping,
        must_agree=must_agree,
        same_if=same_if,
        synonyms=synonyms,
        ask=ask,
        labels=labels,
        seed=seed,
        threshold=threshold,
    )
