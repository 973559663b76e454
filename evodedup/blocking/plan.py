"""A blocking plan, and the candidates that it gives."""

import logging
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from evodedup.arrays.parallel import spread
from evodedup.blocking.keys import Key, Part
from evodedup.blocking.neighbours import neighbours
from evodedup.blocking.sorting import Pass
from evodedup.evidence.context import Context, Statistics
from evodedup.records.pairs import Pairs, pack, union
from evodedup.schema import Strict

log = logging.getLogger("evodedup")


class Plan(Strict):
    """A pair is a candidate if any of the keys or passes gives it, or if it is a pair of nearest neighbours."""

    keys: tuple[Key | Pass, ...] = Field(default=(), max_length=100)
    neighbours: int = Field(default=0, ge=0, le=1000)
    """How many nearest neighbours each record is paired with, in each source."""
    pairs_per_record: float = Field(default=1, gt=0, le=1000)
    """How many pairs each key may make per record. In large blocks, the sliding window is narrowed to fit."""

    def columns(self) -> set[str]:
        parts: list[Part | Pass] = [
            part for key in self.keys for part in (key.parts if isinstance(key, Key) else [key])
        ]
        return {key.sort_by for key in self.keys} | {part.column for part in parts}


def candidates(plan: Plan, statistics: Statistics, within: Sequence[bool], announce: bool = False) -> Pairs:
    """The candidate pairs across the sources, and inside the sources that `within` marks.

    Of each set of identical rows, only the first takes part. `announce` logs the number of pairs.
    """
    return blocked(plan, statistics, within, announce).candidates


def blocked(plan: Plan, statistics: Statistics, within: Sequence[bool], announce: bool = False) -> Context:
    """Like `candidates`, but returns a `Context` that holds the pairs and their `thinning` factor."""
    records = statistics.records
    by_key = spread(lambda key: key.pairs(statistics, plan.pairs_per_record), plan.keys, "Blocking")
    seekers = np.bincount(records.source[records.distinct], minlength=len(within))
    sources_searched = len(within) - 1 + np.array(within)
    expected = sum(len(packed) for packed, _ in by_key) + int(seekers @ sources_searched) * plan.neighbours
    if announce:
        log.info("Blocking %s records makes at most %s pairs.", f"{len(records):,}", f"{expected:,}")
    # Represent each group of identical records by one pair: its first two records, which are adjacent.
    copied = records.distinct[np.diff(records.distinct, append=len(records)) > 1]
    nearest = neighbours(statistics, within, plan.neighbours)
    pairs = union([pack(copied, copied + 1), *nearest, *(packed for packed, _ in by_key)])
    if not all(within):
        pairs = pairs[pairs.marked(lambda some: searched(some, records.source, within))]
    return Context(statistics, pairs, thinning=thinning(expected, sum(forgone for _, forgone in by_key)))


def thinning(made: int, forgone: int) -> float:
    """The factor by which blocking cut the number of pairs by narrowing its windows on very large data; 1 if no cut."""
    return 1 + forgone / max(made, 1)


def searched(pairs: Pairs, source: np.ndarray, within: Sequence[bool]) -> np.ndarray:
    """Whether each pair spans two sources, or lies inside a source that is searched for its own duplicates."""
    left = source[pairs.left]
    return (left != source[pairs.right]) | np.array(within)[left]
