"""The arguments and options that several commands share."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from evodedup.io.source import Source

ModelFile = Annotated[str, Argument(metavar="MODEL", help="A model that `train` wrote.")]
DataFiles = Annotated[list[str], Argument(metavar="DATA...", help="Tables, XML or JSON, one for each source.")]
Output = Annotated[str, Option("--output", "-o", metavar="FILE", help="Where to write; - is standard output.")]
Entity = Annotated[str | None, Option(metavar="COLUMN", help="The column in which duplicates hold the same value.")]
LabelFile = Annotated[str | None, Option(metavar="FILE", help="Labels: id,entity or left_id,right_id,label.")]
IdColumn = Annotated[str | None, Option("--id", metavar="COLUMN", help="The id column, if it is not `id`.")]
ConfigFile = Annotated[str | None, Option(metavar="FILE", help="A TOML configuration.")]
Seed = Annotated[int | None, Option(metavar="N", help="The same seed gives the same result; 0 by default.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="The encoding of DATA, if it is misjudged.")]
Separator = Annotated[str | None, Option(metavar="CHAR", help="The separator of DATA, if it is misjudged.")]
Record = Annotated[str | None, Option(metavar="NAME", help="The records' XML element or JSON key, if it is misjudged.")]


def read_all(
    paths: list[str], encoding: str | None, separator: str | None, record: str | None = None
) -> "list[Source]":
    from evodedup.cli.startup import spare_arrow_pandas
    from evodedup.records.inputs import as_sources
    from evodedup.records.read import read

    spare_arrow_pandas()
    return as_sources([read(path, encoding=encoding, separator=separator, record=record) for path in paths])
