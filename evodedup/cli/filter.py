"""The command that takes the duplicates out of a file."""

import logging
from typing import Annotated

from typer import Option

from evodedup.cli import options as o

log = logging.getLogger("evodedup")


def filter(
    model: o.ModelFile,
    data: o.DataFiles,
    clean: Annotated[str, Option(metavar="FILE", help="Where to write the fullest record of each cluster.")],
    removed: Annotated[str, Option(metavar="FILE", help="Where to write all the others.")],
    id: o.IdColumn = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    record: o.Record = None,
) -> None:
    """Split records into a clean file and a file of duplicates, both in the input's format."""
    from evodedup.io.atomic import check_outputs
    from evodedup.matching.model_file import load
    from evodedup.results.filtering import filter_files
    from evodedup.results.run import start

    check_outputs([clean, removed], [model, *data])
    kept = filter_files(start(load(model), o.read_all(data, encoding, separator, record), id), clean, removed)
    log.info("Kept %s records and removed %s.", f"{kept.sum():,}", f"{(~kept).sum():,}")
