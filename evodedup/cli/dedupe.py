"""The command that finds duplicates with a few answers or none."""

import logging
from typing import Annotated

import evodedup
from evodedup.cli import options as o
from evodedup.cli.groups import Given

log = logging.getLogger("evodedup")


def dedupe(
    data: o.DataFiles,
    *,
    files: o.Files,
    model: o.SavedModel = None,
    options: Annotated[Given, o.ASKING | o.DATA | o.METHOD | o.MATCHING | o.PREVIOUS],
    reading: o.Reading,
) -> None:
    """Cluster records with a few answers or none: every row comes back with a cluster_id and a confidence."""
    outputs = o.outputs_of(files, model)
    result = evodedup.run(o.read_all(data, reading), outputs=outputs, **options)
    o.print_beside(result.model.describe(), *outputs.paths)
    log.info("\n%s", result.account())
