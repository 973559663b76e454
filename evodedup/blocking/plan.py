"""A blocking plan, and the candidates that it gives."""

import logging
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from evodedup.blocking.keys import Blocks, Key, Part, arrange
from evodedup.blocking.neighbours import neighbours
from evodedup.blocking.sorting import Pass
from evodedup.evidence.context import Statistics
from evodedup.records.pairs import Pairs, pack, union
from evodedup.records.schema import Strict
from evodedup.work import spread

log = logging.getLogger("evodedup")


class Plan(Strict):
    keys: tuple[Key | Pass, ...] = Field(default=(), max_length=100)
    neighbours: int = Field(default=0, ge=0, le=1000)
    """How many nearest neighbours each record is paired with, in each source."""
    pairs_per_record: float = Field(default=1, gt=0, le=1000)
    """What a key may make before its large blocks are only walked."""

    def columns(self) -> set[str]:
        parts: list[Part | Pass] = [
            part for key in self.keys for part in (key.parts if isinstance(key, Key) else [key])
        ]
        return {key.sort_by for key in self.keys} | {part.column for part in parts}


def candidates(plan: Plan, statistics: Statistics, within: Sequence[bool]) -> Pairs:
    """Pairs across the sources, and inside those that `within` marks. Identical rows take part once."""
    records = statistics.records
    source, members = records.source, records.distinct

    def blocks_of(key: Key | Pass) -> Blocks:
        if isinstance(key, Pass):
            return key.arrange(statistics, members)
        return arrange(key, statistics, members, plan.pairs_per_record)

    blocks = spread(blocks_of, plan.keys, "Blocking")
    searches = np.bincount(source[members], minlength=len(within)) @ (len(within) - 1 + np.array(within))
    expected = sum(block.count for block in blocks) + searches * plan.neighbours
    log.info("Blocking %s records makes at most %s pairs.", f"{len(source):,}", f"{expected:,}")
    copied = np.flatnonzero(np.diff(members, append=len(records)) > 1)
    found = [pack(members[copied], members[copied] + 1), *neighbours(statistics, within, plan.neighbours)]
    pairs = union(found + spread(lambda block: block.pairs(), blocks, "Pairing"))
    return pairs if all(within) else pairs[searched(pairs, source, within)]


def searched(pairs: Pairs, source: np.ndarray, within: Sequence[bool]) -> np.ndarray:
    """Whether each pair is of a sort that is looked for."""
    left = source[pairs.left]
    return (left != source[pairs.right]) | np.array(within)[left]
