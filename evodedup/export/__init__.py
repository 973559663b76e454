"""A model as SQL or Python that runs without evodedup.

`script` writes the whole run for DuckDB: `records`, `candidates`, `evidence` and `scoring`, in that order. `expression`
writes the score of one pair, and `module` wraps both in Python. Patterns, tables and limits are the library's own.
"""

from collections.abc import Callable, Sequence
from functools import partial

from evodedup.errors import InputError
from evodedup.export.calibrated_model import CalibratedModel, calibrated_model
from evodedup.export.dialect import DUCKDB, POSTGRESQL
from evodedup.export.expression import expression
from evodedup.export.module import module
from evodedup.export.script import script
from evodedup.io.source import Source
from evodedup.matching.model_file import ModelFile

TARGETS: dict[str, Callable[[CalibratedModel], str]] = {
    "sql": script,
    "python": module,
    "duckdb-expression": partial(expression, dialect=DUCKDB),
    "postgresql-expression": partial(expression, dialect=POSTGRESQL),
}


def export(stored: ModelFile, to: str, sources: Sequence[Source] = (), id_column: str | None = None) -> str:
    """The text of the export. The calibration is frozen for `sources`, or without any for the training sample."""
    if to not in TARGETS:
        raise InputError(f"Cannot export to {to!r}. Choose one of: {', '.join(TARGETS)}.")
    return TARGETS[to](calibrated_model(stored, sources, id_column))
