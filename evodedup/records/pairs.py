"""Pairs of records, as two arrays."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from evodedup.records.hashing import combine, starts_of_runs
from evodedup.records.table import Records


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
