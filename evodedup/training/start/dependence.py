"""Tests whether a column defines a row, by how it varies among look-alikes: rows that match in the other columns.

A program that writes one row per grade copies the student's name exactly. The columns that vary are then part of the
table's key, and define the row whatever their headers. But a student who is entered twice by hand, or in two sources,
is often spelt differently. The columns that vary among such rows say nothing about identity.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evodedup.knowledge.kinds import OTHERS
from evodedup.records.column import MISSING
from evodedup.training import constants as c
from evodedup.training.building import highest
from evodedup.training.pool import Pool
from evodedup.training.start.comparisons import ColumnComparison
from evodedup.training.start.model import StartingModel


@dataclass(frozen=True)
class DependenceTest:
    """Tests how columns vary among look-alikes. Its arrays have one entry for each pair of the pool."""

    pool: Pool
    start: StartingModel
    """A model without the columns that are tested."""

    @cached_property
    def look_alikes(self) -> np.ndarray:
        return self.pool.score(self.start.formula()) > 0

    @cached_property
    def copies(self) -> np.ndarray:
        """The look-alikes in which no value is respelt or left out. Rows of two linked sources are never copies."""
        columns = (self.pool.records.columns[column.name] for column in self.start.columns)
        has_gap = np.any([np.not_equal(*self._of_ends(column.codes == MISSING)) for column in columns], axis=0)
        return self.look_alikes & ~self._is_retyped & ~has_gap & (not self.start.is_linking)

    @cached_property
    def duplicates(self) -> np.ndarray:
        """Marks the look-alikes that are clear duplicates. Marks none if they are too few to be representative.

        Between sources, these are the links in which one record has no other look-alike. Within a source, they are
        the pairs that are equal in an identifying column but spell some value differently.
        """
        identifying = self.start.identifying
        if self.start.is_linking:
            clear = self.look_alikes & np.logical_or(*self._is_only)
        else:
            is_equal = highest(self.start.lifting(OTHERS), *(column.equal for column in identifying))
            clear = self.look_alikes & self._is_retyped & self.pool.holds(is_equal)
            if not self.start.kind.identified_by:  # no column is known to identify a row, so require all to be equal
                clear &= ~self.pool.holds(highest(*(column.leaf("same", "unlike") for column in identifying)))
        return clear & (self._records(clear) >= max(c.FEWEST_RETYPED, c.MANY * self._records(self.look_alikes)))

    def completing(self, columns: Sequence[ColumnComparison], *, must_cover: bool) -> list[ColumnComparison]:
        """Returns the `columns` that are part of the table's key: rows repeat with only these columns changed.

        Such repeated rows must make up most of the table. If `must_cover` is False, it is also enough that they make
        up nearly all of the look-alikes.
        """
        entries = self.copies & self.pool.holds(highest(*(column.differs for column in columns)))
        copied = self._records(entries)
        covers = self.pool.share_with(entries) > c.MOST
        if not covers and (must_cover or copied <= c.NEARLY_ALL * (self._records(self.look_alikes) + 1)):
            return []
        return [x for x in columns if self._records(entries & self.pool.holds(x.differs)) > c.MOST * copied]

    def differing(self, column: ColumnComparison) -> float:
        """How often a record's clear duplicates differ from it in the column, averaged over the records.

        A record that has a copy with another value in the column may be one of several variants, and is left out.
        """
        differs = self.pool.holds(highest(column.differs, *(conflict.both for conflict in column.conflicts)))
        is_variant = np.logical_or(*self._of_ends(self.pool.degrees(self.copies & differs) > 0))
        counted = self.duplicates & ~is_variant & ~self.pool.holds(column.leaf("missing"))
        matches = self.pool.degrees(counted)
        shares = self.pool.degrees(counted & differs)[matches > 0] / matches[matches > 0]
        return float(shares.sum() / (len(shares) + 2))  # smooth towards 0 with two pseudo-records that do not differ

    def best_of(self, comparisons: Sequence[ColumnComparison]) -> ColumnComparison:
        """Picks the first of a column's comparisons, unless many more clear duplicates agree under a later one.

        Only pairs with no other look-alike count. Otherwise a series of monthly bills would pass for one booked late.
        """
        is_only = self.duplicates & np.logical_and(*self._is_only)
        best, *others = comparisons
        for other in others:
            gained = is_only & self.pool.holds(best.differs) & ~self.pool.holds(other.differs)
            if self.pool.share_with(gained) > c.FEW and gained.sum() > c.SOME * is_only.sum():
                best = other
        return best

    def _records(self, marked: np.ndarray) -> int:
        return int(np.count_nonzero(self.pool.degrees(marked)))

    @cached_property
    def _is_retyped(self) -> np.ndarray:
        """For each pair, whether its records spell the same value differently in some column."""
        found = np.zeros(len(self.pool), bool)
        for column in self.start.columns:
            if not column.is_near:
                is_alike = ~self.pool.holds(column.differs) & ~self.pool.holds(column.leaf("missing"))
                found |= is_alike & np.not_equal(*self._of_ends(self.pool.records.typed(column.name)))
        return found

    @cached_property
    def _is_only(self) -> tuple[np.ndarray, np.ndarray]:
        """Whether the left record has exactly one look-alike, and whether the right one has."""
        return self._of_ends(self.pool.degrees(self.look_alikes) == 1)

    def _of_ends(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return values[self.pool.pairs.left], values[self.pool.pairs.right]


def with_shared_keys(start: StartingModel, pool: Pool) -> StartingModel:
    """Sets `is_shared` on key columns whose values span several entities, as an order number spans its lines.

    A key counts as shared if, within a source, many pairs with an equal key differ in a defining column.
    """
    differs = pool.holds(highest(*(column.differs for column in start.columns if column.role == "defines")))

    def is_shared(column: ColumnComparison) -> bool:
        if column.meaning not in start.kind.proves:
            return False
        is_equal = pool.holds(column.equal) & ~pool.is_link
        return bool((is_equal & differs).sum() > c.MANY * is_equal.sum())

    return replace(start, columns=[replace(column, is_shared=is_shared(column)) for column in start.columns])
