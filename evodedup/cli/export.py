"""The command that writes a model as SQL or Python."""

from typing import Annotated

from typer import Argument, Option

import evodedup
from evodedup.cli import options as o
from evodedup.cli.groups import Given

TARGETS = "sql (a DuckDB script) or python; for a portable model also duckdb-expression or postgresql-expression."


def export(
    model: o.ModelFile,
    to: Annotated[str, Option(metavar="TARGET", help=TARGETS)],
    data: Annotated[
        list[str] | None, Argument(metavar="[DATA...]", help="Data to freeze the calibration for; else the sample.")
    ] = None,
    output: o.Output = "-",
    *,
    options: Annotated[Given, o.ID],
    reading: o.Reading,
) -> None:
    """Write a model as SQL or Python that runs without evodedup."""
    loaded = evodedup.load(model)
    loaded.export(to, *o.read_all(data or [], reading), output=output, **options)
