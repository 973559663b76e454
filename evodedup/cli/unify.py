"""The command that gives each thing in a column one spelling."""

from typing import Annotated

from typer import Argument, Option

import evodedup
from evodedup.cli import options as o
from evodedup.cli.groups import Given

MAPPING_HELP = "Each spelling with its unified form and its count. Edit it, and give it back as --synonyms."


def unify(
    data: Annotated[str, Argument(metavar="DATA", help="A table.")],
    column: Annotated[str, Option(metavar="NAME", help="The column to unify.")],
    *,
    output: o.Output = "-",
    mapping: Annotated[str | None, Option(metavar="FILE", help=MAPPING_HELP)] = None,
    options: Annotated[Given, o.RULES | o.ASKING | o.METHOD | o.SEED | o.THRESHOLD],
    reading: o.Reading,
) -> None:
    """Give each thing in a messy column one spelling: every row comes back with NAME_unified."""
    (table,) = o.read_all([data], reading)
    evodedup.unify(table, column, output=output, mapping=mapping, **options)
