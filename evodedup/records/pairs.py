"""Pairs of records, as two arrays."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from evodedup.arrays.hashing import combine, starts_of_runs
from evodedup.arrays.parallel import batches, spread
from evodedup.records.table import Records

# The number of pairs in one thread's batch.
UNPACKED_AT_ONCE = 500_000
TESTED_AT_ONCE = 130_000


@dataclass(frozen=True)
class Pairs:
    """Pairs of record indices, with `left <= right`. Records are sorted by source, so `left` has the earlier source."""

    left: np.ndarray
    right: np.ndarray

    def __len__(self) -> int:
        return len(self.left)

    def __getitem__(self, chosen: np.ndarray | slice) -> "Pairs":
        return Pairs(self.left[chosen], self.right[chosen])

    def packed(self) -> np.ndarray:
        """Each pair as one integer, for sorting and searching."""
        return pack(self.left, self.right)

    def renamed(self, names: np.ndarray) -> "Pairs":
        """The pairs with each record `r` replaced by `names[r]`."""
        return Pairs(names.take(self.left), names.take(self.right))

    def marked(self, test: "Callable[[Pairs], np.ndarray]") -> np.ndarray:
        """The mask that `test` gives for these pairs, computed in batches on all cores."""
        return np.concatenate(spread(lambda part: test(self[part]), batches(len(self), TESTED_AT_ONCE), "Selecting"))

    def among(self, members: np.ndarray) -> "Pairs":
        """The pairs with each record replaced by its position in `members`, which is sorted."""
        return Pairs(np.searchsorted(members, self.left), np.searchsorted(members, self.right))

    def draws(self, records: Records) -> np.ndarray:
        """A pseudo-random number from 0 to 1 per pair, hashed from the records' values, so independent of row order."""
        return combine(records.fingerprint.take(self.left), records.fingerprint.take(self.right)) / 2.0**64

    def sample(self, most: int, records: Records) -> "Pairs":
        """A sample of about `most` pairs, or all if there are fewer. It depends on their content, not their order."""
        return self[self.draws(records) * len(self) <= most]


def pack(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Packs each pair into one int64. (a, b) and (b, a) give the same integer."""
    return np.minimum(one, other).astype(np.int64) << 32 | np.maximum(one, other)


def unpack(packed: np.ndarray) -> Pairs:
    return Pairs((packed >> 32).astype(np.int32), packed.astype(np.int32))


def union(packed: Iterable[np.ndarray]) -> Pairs:
    """The distinct pairs of several packed arrays, sorted."""
    together = np.concatenate([np.zeros(0, np.int64), *packed])
    together.sort()
    is_new = starts_of_runs(together)
    parts = batches(len(together), UNPACKED_AT_ONCE)
    return joined(spread(lambda part: unpack(together[part][is_new[part]]), parts, "Sorting"))


def joined(parts: Sequence[Pairs]) -> Pairs:
    """Concatenates the `parts`, keeping duplicate pairs."""
    return Pairs(np.concatenate([part.left for part in parts]), np.concatenate([part.right for part in parts]))


def within_groups(members: np.ndarray, groups: np.ndarray, window: int) -> np.ndarray:
    """Packed pairs of each member with the next `window` members of its group. A group's members must be adjacent."""
    found = [np.zeros(0, np.int64)]
    at = np.flatnonzero(groups[1:] == groups[:-1])  # positions i where i and i + step are in the same group
    for step in range(1, window + 1):
        if not len(at):
            break
        found.append(pack(members[at], members[at + step]))
        at = at[:-1][np.diff(at) == 1]
    return np.concatenate(found)


def is_among(packed: np.ndarray, others: np.ndarray) -> np.ndarray:
    """A faster `np.isin(packed, others)`, which would take seconds for millions of pairs."""
    ordered = np.append(np.sort(others, kind="stable"), np.iinfo(np.int64).max)
    return ordered[np.searchsorted(ordered, packed)] == packed


def components(pairs: Pairs, count: int) -> np.ndarray:
    """Connected components: for each of `count` records, the lowest record that `pairs` connect it to.

    This is a union-find on whole arrays: each round makes the lower end of every pair the parent of the higher, and
    then points all records at their roots. Importing scipy's graph module would take nearly as long as a small run.
    """
    first = np.arange(count, dtype=np.int32)
    left, right = pairs.left, pairs.right
    while len(left):
        np.minimum.at(first, np.maximum(left, right), np.minimum(left, right).astype(np.int32, copy=False))
        first = roots(first)
        left, right = first.take(left), first.take(right)
        apart = np.flatnonzero(left != right)
        left, right = left[apart], right[apart]
    return first


def roots(parent: np.ndarray) -> np.ndarray:
    """The root of each node in a forest, by pointer jumping. A root is its own parent."""
    while not np.array_equal(above := parent.take(parent), parent):
        parent = above
    return parent


def first_of_each(group: np.ndarray) -> np.ndarray:
    """For each item, the position of the first item of its group. Groups are numbered from 0."""
    first = np.full(group.max(initial=0) + 1, len(group), np.int32)
    np.minimum.at(first, group, np.arange(len(group), dtype=np.int32))
    return first[group]
