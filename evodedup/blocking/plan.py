"""A blocking plan, and the candidates that it gives."""

import logging
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from evodedup.blocking.keys import Key, arrange
from evodedup.blocking.neighbours import neighbours
from evodedup.evidence.context import Statistics
from evodedup.records.pairs import Pairs, pack, union
from evodedup.records.schema import Strict
from evodedup.work import spread

log = logging.getLogger("evodedup")


class Plan(Strict):
    keys: tuple[Key, ...] = Field((), max_length=100)
    neighbours: int = Field(0, ge=0, le=1000)
    """How many nearest neighbours each record is paired with, in each source."""
    pairs_per_record: float = Field(1, gt=0, le=1000)
    """What a key may make before its large blocks are only walked."""

    def columns(self) -> set[str]:
        return {name for key in self.keys for name in (key.sort_by, *(part.column for part in key.parts))}


def candidates(plan: Plan, statistics: Statistics, within: Sequence[bool]) -> Pairs:
    """Pairs across the sources, and inside those that `within` marks. Identical rows take part once."""
    records = statistics.records
    source, members = records.source, records.distinct
    blocks = spread(lambda key: arrange(key, statistics, members, plan.pairs_per_record), plan.keys, "Blocking")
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
