"""The command that asks about pairs."""

import logging
from typing import Annotated

from typer import Option

import evodedup
from evodedup.cli import options as o

log = logging.getLogger("evodedup")


def label(
    data: o.DataFiles,
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="The answers. A rerun goes on from them.")],
    id: o.IdColumn = None,
    ignore: o.Ignore = None,
    meaning: o.Meaning = None,
    on: o.On = None,
    must_agree: o.MustAgree = None,
    same_if: o.SameIf = None,
    synonyms: o.Synonyms = None,
    config: o.ConfigFile = None,
    seed: o.Seed = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    record: o.Record = None,
    sheet: o.Sheet = None,
) -> None:
    """Answer a few questions, one key each, to make labels for `train`."""
    answers = evodedup.label(
        o.read_all(data, encoding, separator, record, sheet),
        questions=None,
        output=output,
        id=id,
        **o.column_options(ignore, meaning, on),
        must_agree=must_agree,
        same_if=same_if,
        synonyms=synonyms,
        config=config,
        seed=seed,
    )
    if len(answers):
        log.info("%s holds %d answers. Learn from them with `train --labels`.", output, len(answers))
    else:
        log.info("No pair was answered.")
