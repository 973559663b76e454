"""Fillers: values such as `noemail@example.com` that are typed where the true one is not known. They are no evidence.

A filler stands out in a column that otherwise identifies records, and its holders have little else in common. The
second test spares an entity with hundreds of rows, whose rows do agree in their other columns.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from evodedup.cleaning.meanings import FAMILY_NAME, GIVEN_NAME, POSTCODE, UNSTATED
from evodedup.records.column import MISSING, Column

RANK, EXCESS = 10, 5
"""A suspect has EXCESS times the holders of the column's RANKth commonest value. Common values that are real thin out
gradually."""
IDENTIFYING_KINDS = ("code", "date", "text")  # for the columns of old models, which have no meaning
FEWEST_VALUES = 0.002
"""The highest chance that two records share an ordinary value, in a column of an old model that is to identify them."""


def find_fillers(columns: Mapping[str, Column]) -> dict[str, np.ndarray]:
    """The hashes of the fillers, for each column that has any."""
    flat = {name: column for name, column in columns.items() if column.children is None}
    witnesses = {name: column for name, column in flat.items() if _describes_entity(column)}
    fillers = []
    for name, column in flat.items():
        for code in _suspects(column):
            holders, others = np.flatnonzero(column.codes == code), (c for n, c in witnesses.items() if n != name)
            if sum(_vote(other, holders, column.hashes[code]) for other in others) < 0:
                fillers.append((name, column.hashes[code], holders))
    found: dict[str, list[np.uint64]] = {}
    for name, value, holders in fillers:
        # The same rows may hold it in other columns too, as with REDACTED.
        for other in (n for n, c in flat.items() if n == name or _prevailing(c, holders) == value):
            found.setdefault(other, []).append(value)
    return {name: np.unique(values) for name, values in found.items()}


def without_fillers(column: Column, fillers: np.ndarray) -> Column:
    is_filler = np.isin(column.hashes, fillers)
    return replace(column, codes=np.where(is_filler[column.codes], MISSING, column.codes), fillers=fillers)


def _describes_entity(column: Column) -> bool:
    """Order numbers, amounts and times differ between the rows of one customer too, so they have no vote."""
    if column.meaning is UNSTATED:
        return column.kind not in ("number", "category")
    is_name = column.meaning in (GIVEN_NAME, FAMILY_NAME, POSTCODE)
    return is_name or column.meaning.identifying and column.meaning.comparison != "exact"


def _suspects(column: Column) -> np.ndarray:
    is_old = column.meaning is UNSTATED and column.kind in IDENTIFYING_KINDS
    if not (column.meaning.identifying or is_old):
        return np.zeros(0, int)
    counts = column.counts[1:]
    usual = np.partition(counts, -RANK)[-RANK] if len(counts) >= RANK else 1
    is_suspect = counts >= EXCESS * max(usual, 1)
    if is_old and is_suspect.any():
        rest = counts[~is_suspect].astype(float)
        is_suspect &= len(rest) >= RANK and rest @ (rest - 1) <= FEWEST_VALUES * rest.sum() ** 2
    return np.flatnonzero(is_suspect) + 1


def _prevailing(column: Column, holders: np.ndarray) -> np.uint64 | None:
    """The hash of the value that most of those `holders` have who have any, or None if no value has a majority."""
    codes = column.codes[holders]
    counts = np.bincount(codes[codes != MISSING], minlength=1)
    return column.hashes[counts.argmax()] if 2 * counts.max() > counts.sum() else None


def _vote(column: Column, holders: np.ndarray, suspect: np.uint64) -> int:
    """1 if the holders agree in this column, -1 if they differ, and 0 if it is empty or holds the suspect again."""
    prevailing = _prevailing(column, holders)
    if prevailing is None:
        return -int((column.codes[holders] != MISSING).any())
    return int(prevailing != suspect)
