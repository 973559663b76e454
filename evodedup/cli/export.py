"""The command that writes a model as SQL or Python."""

from typing import Annotated

from typer import Argument, Option

from evodedup.cli import options as o

TARGETS = "sql (a DuckDB script) or python; for a portable model also duckdb-expression or postgresql-expression."


def export(
    model: o.ModelFile,
    to: Annotated[str, Option(metavar="TARGET", help=TARGETS)],
    data: Annotated[
        list[str] | None, Argument(metavar="[DATA...]", help="Data to freeze the calibration for; else the sample.")
    ] = None,
    output: o.Output = "-",
    id: o.IdColumn = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    record: o.Record = None,
) -> None:
    """Write a model as SQL or Python that runs without evodedup."""
    import sys

    from evodedup import export as exports
    from evodedup.io.atomic import check_outputs, outputs
    from evodedup.io.terminal import printable
    from evodedup.matching.model_file import load

    check_outputs([output], [model, *(data or ())])
    text = exports.export(load(model), to, o.read_all(data, encoding, separator, record) if data else (), id)
    if output == "-":
        sys.stdout.buffer.write((printable(text) if sys.stdout.isatty() else text).encode())
        return
    with outputs(output) as (temporary,):
        temporary.write_bytes(text.encode())
