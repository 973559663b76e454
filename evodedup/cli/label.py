"""The command that asks about pairs."""

import logging
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from evodedup.cli import options as o
from evodedup.errors import InputError

log = logging.getLogger("evodedup")


def label(
    data: o.DataFiles,
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="The answers. A rerun goes on from them.")],
    id: o.IdColumn = None,
    config: o.ConfigFile = None,
    seed: o.Seed = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    record: o.Record = None,
) -> None:
    """Answer a few questions, one key each, to make labels for `train`."""
    from rich.console import Console

    from evodedup.config import load_config
    from evodedup.io.atomic import check_outputs
    from evodedup.labelling.screen import ask
    from evodedup.labelling.session import begin

    check_outputs([output], [*data, config])
    if output == "-" or not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError("`label` needs a terminal, and a file for -o. In a program, call evodedup.label instead.")
    settings = load_config(config, id=id, seed=seed)
    session = begin(o.read_all(data, encoding, separator, record), Path(output).expanduser(), settings)
    session.converse(partial(ask, Console()))
    if len(session.sheet):
        log.info("%s holds %d answers. Learn from them with `train --labels`.", output, len(session.sheet))
    else:
        log.info("No pair was answered.")
