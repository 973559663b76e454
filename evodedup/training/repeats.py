"""The test of dependence: among rows that match in the other columns, how does a column vary?

A program that writes a row for each grade of a student copies the name to the letter. There the columns that vary
complete a key, and define the row whatever their headers. Someone who enters a student again by mistake often types the
name differently, and two sources describe one student each in its own way. There the columns that vary are unrelated.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evodedup.knowledge.kinds import OTHERS
from evodedup.records.column import MISSING
from evodedup.training import constants as c
from evodedup.training.agreement import Agreement, highest
from evodedup.training.pool import Pool
from evodedup.training.starting import StartingModel
from evodedup.training.subjects import Clue


@dataclass(frozen=True)
class LookAlikes:
    """The pairs that the formula `start` matches, which leaves out the columns under test."""

    pool: Pool
    start: StartingModel

    @cached_property
    def pairs(self) -> np.ndarray:
        """For each pair of the pool, whether it is one."""
        return self.pool.score(self.start.formula()) > 0

    @cached_property
    def copies(self) -> np.ndarray:
        """The look-alikes whose values are equal to the letter, or plainly other ones. None in a link."""
        columns = (self.pool.records.columns[clue.name] for clue in self.start.clues)
        has_gap = np.any([np.not_equal(*self._of_ends(column.codes == MISSING)) for column in columns], axis=0)
        return self.pairs & ~self._is_retyped & ~has_gap & (not self.start.is_linking)

    @cached_property
    def clear(self) -> np.ndarray:
        """The look-alikes that can be taken for duplicates, or none if they are too few to speak for the table.

        Those are links in which a record has no other choice, and rows of one list that are equal in an identifying
        column but have some value typed anew.
        """
        identifying = self.start.identifying
        if self.start.is_linking:
            clear = self.pairs & np.logical_or(*self._is_only)
        else:
            is_equal = highest(self.start.lifting(OTHERS), *(clue.equal for clue in identifying))
            clear = self.pairs & self._is_retyped & self.pool.holds(is_equal)
            if not self.start.subject.identified_by:  # then no one column is known to name the row
                clear &= ~self.pool.holds(highest(*(clue.leaf("same", "unlike") for clue in identifying)))
        return clear & (self._count(clear) >= max(c.FEWEST_RETYPED, c.MANY * self._count(self.pairs)))

    def completing(self, clues: Sequence[Clue], *, must_cover: bool) -> list[Clue]:
        """Those of `clues` for whose sake the table copies its rows.

        It does so if the copies that differ in them cover most of the table or, unless `must_cover`, are nearly all of
        its look-alikes.
        """
        entries = self.copies & self.pool.holds(highest(*(clue.differs for clue in clues)))
        copied = self._count(entries)
        is_the_rule = self.pool.share_with(entries) > c.MOST
        if not is_the_rule and (must_cover or copied <= c.NEARLY_ALL * (self._count(self.pairs) + 1)):
            return []
        return [clue for clue in clues if self._count(entries & self.pool.holds(clue.differs)) > c.MOST * copied]

    def differing(self, clue: Clue) -> float:
        """How often a record's clear matches differ from it in the column, averaged over the records.

        Records that are copied with another value in the column may be variants, and are left out.
        """
        differs = self.pool.holds(highest(clue.differs, *(conflict.both for conflict in clue.agreement.conflicts)))
        is_variant = np.logical_or(*self._of_ends(self.pool.holders(self.copies & differs) > 0))
        counted = self.clear & ~is_variant & ~self.pool.holds(clue.leaf("missing"))
        matches = self.pool.holders(counted)
        shares = self.pool.holders(counted & differs)[matches > 0] / matches[matches > 0]
        return float(shares.sum() / (len(shares) + 2))  # the prior is one pair that agrees

    def best_of(self, agreements: Sequence[Agreement]) -> Agreement:
        """The first of a column's comparisons, unless many more clear matches agree by a later one.

        Only pairs count whose records have no other look-alike: next month's bill is no late booking of this month's.
        """
        is_only = self.clear & np.logical_and(*self._is_only)
        best, *others = agreements
        for other in others:
            gained = is_only & self.pool.holds(best.differs) & ~self.pool.holds(other.differs)
            if self.pool.share_with(gained) > c.FEW and gained.sum() > c.SOME * is_only.sum():
                best = other
        return best

    def _count(self, marked: np.ndarray) -> int:
        return int(np.count_nonzero(self.pool.holders(marked)))

    @cached_property
    def _is_retyped(self) -> np.ndarray:
        """For each pair, whether some column holds one value in two spellings."""
        found = np.zeros(len(self.pool), bool)
        for clue in self.start.clues:
            if not clue.agreement.is_near:
                is_alike = ~self.pool.holds(clue.differs) & ~self.pool.holds(clue.leaf("missing"))
                found |= is_alike & np.not_equal(*self._of_ends(self.pool.records.typed(clue.name)))
        return found

    @cached_property
    def _is_only(self) -> tuple[np.ndarray, np.ndarray]:
        """For each pair, whether its left record has just one look-alike, and whether its right one does."""
        return self._of_ends(self.pool.holders(self.pairs) == 1)

    def _of_ends(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return values[self.pool.pairs.left], values[self.pool.pairs.right]


def with_shared_keys(start: StartingModel, pool: Pool) -> StartingModel:
    """Marks the keys that distinct things share, as the lines of an order share its number.

    They do if the rows of a source that share a value mostly differ in a defining column.
    """
    source = pool.records.source
    differs = pool.holds(highest(*(clue.differs for clue in start.clues if clue.role == "defines")))

    def is_shared(clue: Clue) -> bool:
        is_equal = pool.holds(clue.equal) & (source[pool.pairs.left] == source[pool.pairs.right])
        return bool((is_equal & differs).sum() > c.MANY * is_equal.sum())

    keys = [clue for clue in start.clues if clue.label in start.subject.proves]
    return replace(start, clues=[replace(clue, is_shared=clue in keys and is_shared(clue)) for clue in start.clues])
