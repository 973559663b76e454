"""Export a model as SQL or Python that runs without evodedup.

`script` writes a whole run for DuckDB, from the parts in `records`, `candidates`, `evidence` and `scoring`.
`expression` writes the probability of one pair, and `module` wraps both in Python. All of them import their patterns,
tables and limits from the library, so that the two cannot drift apart.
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
    """Returns the model as source code, calibrated once for `sources`, or for the training sample if none is given."""
    if to not in TARGETS:
        raise InputError(f"Cannot export to {to!r}. Choose one of: {', '.join(TARGETS)}.")
    return TARGETS[to](calibrated_model(stored, sources, id_column))
