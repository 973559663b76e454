"""Finding out whether it is open what a row stands for.

Rows that agree in all but an invoice number are two invoices, but one vendor. A run keeps them apart, and only the
user knows whether that is wanted.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from evodedup.arrays.hashing import combine, hash_strings, number
from evodedup.knowledge import meanings as m
from evodedup.records.column import MISSING, Column
from evodedup.results.run import Run

# What changes from one order, visit or variant of a thing to the next. Several of these tend to change together.
OCCASIONAL = (*m.IDENTIFIERS, m.EVENT_TIME, m.AMOUNT, m.PRICE, m.VARIANT, m.PART_NUMBER, m.DESCRIPTION)
MANY_SHARE = 0.02  # of the rows
FEWEST_ROWS = 2


@dataclass(frozen=True)
class OpenMeaning:
    columns: tuple[str, ...]
    rows: int
    """How many rows are kept apart from another that agrees with them in all other columns."""


def open_meaning(run: Run) -> OpenMeaning | None:
    """The columns that alone keep many rows apart, if there are any."""
    columns = {
        name: column
        for name, column in run.records.columns.items()
        if column.meaning not in (m.BOOKKEEPING, m.RECORD_KEY) and not column.is_group
    }

    # A row's hash is the sum of those of its cells, so that a column is left out by subtracting.
    blank = np.zeros(len(run.records), np.uint64)
    hashes = sum((_cell_hashes(name, column) for name, column in columns.items()), blank)
    names_held = sum(map(_holds_name, columns.values()), np.zeros(len(run.records), np.int16))

    def without(ignored: Sequence[str]) -> OpenMeaning:
        rest = hashes - sum((_cell_hashes(name, columns[name]) for name in ignored), blank)
        is_named = names_held > sum(_holds_name(columns[name]) for name in ignored)
        return OpenMeaning(tuple(ignored), _rows_kept_apart(run, rest, is_named))

    options = [without([name]) for name in columns]
    together = without([name for name, column in columns.items() if column.meaning in OCCASIONAL])
    for name in together.columns:
        fewer = without([other for other in together.columns if other != name])
        if fewer.rows >= together.rows:
            together = fewer
    best = max([*options, together], key=lambda option: option.rows)
    return best if best.columns and best.rows >= max(MANY_SHARE * len(run.records), FEWEST_ROWS) else None


def _cell_hashes(name: str, column: Column) -> np.ndarray:
    return combine(column.hashes, hash_strings(pa.array([name])))[column.codes]


def _holds_name(column: Column) -> np.ndarray:
    """Whether each row has a value that names something. Rows that share only a town or a colour do so by chance."""
    is_unknown = column.meaning in (m.UNKNOWN, m.UNSTATED)
    can_name = column.kind in ("name", "text") if is_unknown else column.meaning.identifying
    return (column.codes != MISSING) & can_name


def _rows_kept_apart(run: Run, hashes: np.ndarray, is_counted: np.ndarray) -> int:
    """How many of the counted rows have the same hash as a row of another cluster."""
    sides = run.clusters
    if not all(run.stored.within):  # links join rows of different sources, and only those without a partner need one
        sides = run.records.source
        is_counted = is_counted & (np.bincount(run.clusters)[run.clusters] == 1)
    sides = sides[is_counted]
    group, examples = number(hashes[is_counted])
    is_mixed = np.bincount(group, sides != sides[examples][group], len(examples)) > 0
    return int(is_mixed[group].sum())
