"""Pairs of records, as two arrays."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from evodedup.records.hashing import combine, starts_of_runs
from evodedup.records.table import Records

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class Pairs:
    """`left` is never after `right`, so it is of the earlier source."""

    left: np.ndarray
    right: np.ndarray

    def __len__(self) -> int:
        return len(self.left)

    def __getitem__(self, chosen: np.ndarray | slice) -> "Pairs":
        return Pairs(self.left[chosen], self.right[chosen])

    def packed(self) -> np.ndarray:
        return pack(self.left, self.right)

    def among(self, members: np.ndarray) -> "Pairs":
        """The same pairs by their places in `members`, which is sorted."""
        return Pairs(np.searchsorted(members, self.left), np.searchsorted(members, self.right))

    def draws(self, records: Records) -> np.ndarray:
        """A number from 0 to 1 for each pair that looks random but follows from its content."""
        return combine(records.fingerprint.take(self.left), records.fingerprint.take(self.right)) / 2.0**64


def pack(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Each pair as one integer, whichever way round it is given."""
    return np.minimum(one, other).astype(np.int64) << 32 | np.maximum(one, other)


def unpack(packed: np.ndarray) -> Pairs:
    return Pairs((packed >> 32).astype(np.int32), packed.astype(np.int32))


def union(packed: Iterable[np.ndarray]) -> Pairs:
    """The distinct pairs, sorted."""
    together = np.concatenate([np.zeros(0, np.int64), *packed])
    together.sort()
    return unpack(together[starts_of_runs(together)])


def within_groups(members: np.ndarray, groups: np.ndarray, window: int) -> np.ndarray:
    """Packed pairs of each member with the next `window` of its group. Groups must stand together."""
    found, at = [np.zeros(0, np.int64)], np.flatnonzero(groups[1:] == groups[:-1])
    for step in range(1, window + 1):
        if not len(at):
            break
        found.append(pack(members[at], members[at + step]))
        at = at[:-1][np.diff(at) == 1]
    return np.concatenate(found)


def is_among(packed: np.ndarray, others: np.ndarray) -> np.ndarray:
    """As `np.isin`, which takes seconds when either side has millions of pairs."""
    ordered = np.append(np.sort(others, kind="stable"), np.iinfo(np.int64).max)
    return ordered[np.searchsorted(ordered, packed)] == packed


def adjacency(pairs: Pairs, count: int) -> "csr_array":
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(pairs)), (pairs.left, pairs.right)), shape=(count, count))


def components(pairs: Pairs, count: int) -> np.ndarray:
    """For each of `count` records, the first that a chain of `pairs` leads to."""
    from scipy.sparse.csgraph import connected_components

    return first_of_each(connected_components(adjacency(pairs, count), directed=False)[1])


def first_of_each(group: np.ndarray) -> np.ndarray:
    """For each item, the first of its group. Groups are numbered from 0."""
    first = np.full(group.max(initial=0) + 1, len(group), np.int32)
    np.minimum.at(first, group, np.arange(len(group), dtype=np.int32))
    return first[group]
