"""The commands that need neither a model nor labels."""

import logging
from typing import Annotated, Literal

from typer import Argument, Option

import evodedup
from evodedup.cli import options as o
from evodedup.cli.groups import Given

log = logging.getLogger("evodedup")

HOW_HELP = "Keep every left row, only those with a partner (inner), or the unmatched right rows too (outer)."
MAPPING_HELP = "Write each spelling with its unified form and its count. Edit the file, and pass it as --synonyms."
GivenModel = Annotated[str | None, Option(metavar="FILE", help="Match with this model instead of learning one.")]


def demo(folder: Annotated[str, Argument(help="Where to leave the files.")] = "evodedup-demo") -> None:
    """Run on generated customers, and leave files to try the other commands on."""
    evodedup.demo(folder)


def dedupe(
    data: o.DataFiles,
    *,
    files: o.Files,
    model: o.SavedModel = None,
    options: Annotated[Given, o.ASKING | o.DATA | o.METHOD | o.MATCHING | o.PREVIOUS],
    reading: o.Reading,
) -> None:
    """Find duplicates without labels: every row comes back with a cluster_id and a confidence."""
    outputs = o.outputs_of(files, model)
    result = evodedup.run(o.read_all(data, reading), outputs=outputs, **options)
    o.print_beside(result.model.describe(), *outputs.paths)
    log.info("\n%s", result.account())


def join(
    left: Annotated[str, Argument(metavar="LEFT", help="The table whose rows are kept, in their order.")],
    right: Annotated[str, Argument(metavar="RIGHT", help="The table in which their partners are sought.")],
    *,
    output: o.Output = "-",
    how: Annotated[Literal["left", "inner", "outer"], Option(help=HOW_HELP)] = "left",
    model: GivenModel = None,
    report: o.Report = None,
    save_model: o.SavedModel = None,
    options: Annotated[Given, o.ASKING | o.DATA | o.METHOD | o.MATCHING],
    reading: o.Reading,
) -> None:
    """Join two tables that share no exact key: each left row comes back with its best partner."""
    first, second = o.read_all([left, right], reading)
    evodedup.join(first, second, model=model, how=how, output=output, report=report, save_model=save_model, **options)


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


def ui(
    data: Annotated[list[str] | None, Argument(metavar="DATA", help="One or two tables, or drop them later.")] = None,
    model: GivenModel = None,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="The port; by default any free one.")] = 0,
    browser: Annotated[bool, Option(help="Open the page in the browser.")] = True,
) -> None:
    """Find, check and merge duplicates on a page in the browser. Nothing leaves this computer."""
    from evodedup.ui.server import serve

    serve(data or [], model, port, browser)
