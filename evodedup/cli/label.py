"""The command that asks about pairs."""

import logging
from typing import Annotated

from typer import Option

import evodedup
from evodedup.cli import options as o
from evodedup.cli.groups import Given

log = logging.getLogger("evodedup")


def label(
    data: o.DataFiles,
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="The answers. A rerun goes on from them.")],
    options: Annotated[Given, o.DATA],
    reading: o.Reading,
) -> None:
    """Answer a few questions, one key each, to make labels for `train`."""
    answers = evodedup.label(o.read_all(data, reading), questions=None, output=output, **options)
    if len(answers):
        log.info("%s holds %d answers. Learn from them with `train --labels`.", output, len(answers))
    else:
        log.info("No pair was answered.")
