"""A blocking plan, and the candidates that it gives."""

import logging
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from evodedup.arrays.parallel import spread
from evodedup.blocking.keys import Blocks, Key, Part, arrange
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
    """The budget of each key, which sets the window in its large blocks."""

    def columns(self) -> set[str]:
        parts: list[Part | Pass] = [
            part for key in self.keys for part in (key.parts if isinstance(key, Key) else [key])
        ]
        return {key.sort_by for key in self.keys} | {part.column for part in parts}


def candidates(plan: Plan, statistics: Statistics, within: Sequence[bool], announce: bool = False) -> Pairs:
    """Pairs across the sources, and inside those that `within` marks.

    One representative takes part for each set of identical rows. `announce` logs the number of pairs to expect.
    """
    return blocked(plan, statistics, within, announce).candidates


def blocked(plan: Plan, statistics: Statistics, within: Sequence[bool], announce: bool = False) -> Context:
    """The `candidates`, with what calibration must know about them."""
    blocks = _blocks(plan, statistics)
    records = statistics.records
    seekers = np.bincount(records.source[records.distinct], minlength=len(within))
    sources_searched = len(within) - 1 + np.array(within)
    expected = sum(block.count for block in blocks) + int(seekers @ sources_searched) * plan.neighbours
    if announce:
        log.info("Blocking %s records makes at most %s pairs.", f"{len(records):,}", f"{expected:,}")
    # A set of identical rows is scored by one pair: its representative and the next of them.
    copied = records.distinct[np.diff(records.distinct, append=len(records)) > 1]
    nearest = neighbours(statistics, within, plan.neighbours)
    pairs = union([pack(copied, copied + 1), *nearest, *spread(lambda block: block.pairs(), blocks, "Pairing")])
    if not all(within):
        pairs = pairs[searched(pairs, records.source, within)]
    return Context(statistics, pairs, thinning=thinning(expected, sum(block.forgone for block in blocks)))


def thinning(made: int, forgone: int) -> float:
    """How many times more pairs there would be without the narrower windows of very large data."""
    return 1 + forgone / max(made, 1)


def _blocks(plan: Plan, statistics: Statistics) -> list[Blocks]:
    members = statistics.records.distinct

    def blocks_of(key: Key | Pass) -> Blocks:
        if isinstance(key, Pass):
            return key.arrange(statistics, members)
        return arrange(key, statistics, members, plan.pairs_per_record)

    return spread(blocks_of, plan.keys, "Blocking")


def searched(pairs: Pairs, source: np.ndarray, within: Sequence[bool]) -> np.ndarray:
    """Whether each pair spans two sources, or lies inside a source that is searched for its own duplicates."""
    left = source[pairs.left]
    return (left != source[pairs.right]) | np.array(within)[left]
