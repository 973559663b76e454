"""Average-linkage clustering, in rounds of merges between clusters that are each other's best choice."""

from dataclasses import dataclass

import numpy as np

from evodedup.arrays.hashing import combine, mix, sort_order, starts_of_runs
from evodedup.arrays.parallel import spread
from evodedup.records.pairs import Pairs, components, is_among, joined, pack, roots, unpack

STEPS = 2**30
"""Probabilities are summed as whole numbers of this many steps, so that the order of a sum changes nothing."""
UNSCORED = 0.1
"""What a pair that was never scored counts against a merge, beside a scored one. Blocking misses true pairs too."""
LEAST_REACH = 10  # records; any blocking can pair a record with so many of its entity
OUTLIERS, CLOSEST = 2.5, 0.8
"""A few records may be careless copies, and far from the rest. Many that differ in the same way are another entity,
such as a paper's journal version. So two clusters must be nearly as close as each is within, the more so the larger."""
RECORDS_AT_ONCE = 100_000  # few enough to stay in the processor's cache
NO_PAIRS = unpack(np.zeros(0, np.int64))


@dataclass(frozen=True)
class Edges:
    """The scored pairs between clusters: how many there are, and the sum of their probabilities."""

    ends: Pairs
    total: np.ndarray
    count: np.ndarray

    def __getitem__(self, chosen: np.ndarray) -> "Edges":
        return Edges(self.ends[chosen], self.total[chosen], self.count[chosen])

    def between(self, cluster: np.ndarray) -> "Edges":
        """The same pairs between the clusters that their ends now belong to."""
        left, right = cluster.take(self.ends.left), cluster.take(self.ends.right)
        apart = np.flatnonzero(left != right)
        packed = pack(left[apart], right[apart])
        order = sort_order(mix(packed))  # only to bring equal pairs together
        firsts = np.flatnonzero(starts_of_runs(packed[order]))
        picks, lasts = apart[order], np.append(firsts[1:], len(order))[: len(firsts)] - 1
        total, count = (np.diff(sums[picks].cumsum()[lasts], prepend=0) for sums in (self.total, self.count))
        return Edges(unpack(packed[order[firsts]]), total, count)


def cluster(
    pairs: Pairs,
    probability: np.ndarray,
    threshold: float,
    fingerprint: np.ndarray,
    exclusive: np.ndarray,
    must: Pairs = NO_PAIRS,
    never: Pairs = NO_PAIRS,
) -> np.ndarray:
    """For each record, the first record of its cluster.

    `exclusive` holds a bit for each record's source if a cluster may take only one record from there.
    The pairs of `must` are joined first, whatever that says, and no merge brings a pair of `never` together.
    """
    count, good = len(fingerprint), pairs[np.flatnonzero(probability >= threshold - 1 / STEPS)]
    # No cluster reaches beyond the records that matching pairs connect, so such groups can be done apart.
    group, parts = components(joined([good, must]), count), count // RECORDS_AT_ONCE + 1
    part, place = (group % parts).astype(np.int16), np.empty(count, np.int32)
    members = _split(np.arange(count, dtype=np.int32), part, parts)
    for own in members:
        place[own] = np.arange(len(own))
    inside = [_split(at := _inside(some, group), part.take(some.left[at]), parts) for some in (pairs, must, never)]
    found = np.empty(count, np.int32)

    def merge(number: int) -> None:
        own, (scored, ruled_in, ruled_out) = members[number], (places[number] for places in inside)
        ends, *ruled = (some.renamed(place) for some in (pairs[scored], must[ruled_in], never[ruled_out]))
        edges = Edges(ends, np.rint(probability[scored] * STEPS).astype(np.int64), np.ones(len(ends), np.int64))
        found[own] = own[_merged(edges, threshold, fingerprint[own], exclusive[own], *ruled)]

    spread(merge, range(parts), "Clustering")
    return found


def _inside(pairs: Pairs, group: np.ndarray) -> np.ndarray:
    return np.flatnonzero(pairs.marked(lambda some: group.take(some.left) == group.take(some.right)))


def _split(items: np.ndarray, part: np.ndarray, parts: int) -> list[np.ndarray]:
    return np.split(items[np.argsort(part, stable=True)], np.bincount(part, minlength=parts).cumsum()[:-1])


def _merged(
    edges: Edges, threshold: float, fingerprint: np.ndarray, exclusive: np.ndarray, must: Pairs, never: Pairs
) -> np.ndarray:
    parent, size = np.arange(len(fingerprint), dtype=np.int32), np.ones(len(fingerprint))
    if len(must):
        parent = components(must, len(parent))
        size, edges = np.bincount(parent, minlength=len(parent)).astype(float), edges.between(parent)
        np.bitwise_or.at(exclusive, parent, exclusive.copy())
    inner = np.zeros((2, len(parent)), np.int64)  # the total and the count of the pairs that merges took in
    while True:
        left, right = edges.ends.left, edges.ends.right
        reach = _reach(size, inner[1])
        unscored = np.maximum(reach.take(left) * reach.take(right) - edges.count, 0)
        average = edges.total / (edges.count + UNSCORED * unscored)
        good = np.flatnonzero((average >= threshold * STEPS) & (exclusive.take(left) & exclusive.take(right) == 0))
        if len(never):
            never = never.renamed(parent)
            good = good[~is_among(edges.ends[good].packed(), never.packed())]
        ready = good[_are_one(edges[good], size, inner)]
        if not len(ready):
            return roots(parent)
        chosen = edges[ready[_mutual_best(edges.ends[ready], average[ready], fingerprint)]]
        merged = chosen.ends
        inner[:, merged.left] += inner[:, merged.right] + (chosen.total, chosen.count)
        parent[merged.right] = merged.left
        size[merged.left] += size[merged.right]
        exclusive[merged.left] |= exclusive[merged.right]
        edges = edges[_among_ends(edges.ends, edges.ends[good], len(parent))].between(parent)


def _reach(size: np.ndarray, scored: np.ndarray) -> np.ndarray:
    """How many of a cluster's records a true member could expect to be scored with.

    Blocking pairs each record of a large entity with a few others only. So a newcomer is held to what the members
    achieve among themselves, and not to the cluster's size.
    """
    return np.minimum(size, np.maximum(1 + 2 * scored / np.maximum(size, 1), LEAST_REACH))


def _among_ends(pairs: Pairs, good: Pairs, count: int) -> np.ndarray:
    """The pairs that can still matter. An average never exceeds its parts, so a cluster with no good edge stays so."""
    is_open = np.zeros(count, bool)
    is_open[good.left] = is_open[good.right] = True
    return np.flatnonzero(is_open.take(pairs.left) & is_open.take(pairs.right))


def _are_one(edges: Edges, size: np.ndarray, inner: np.ndarray) -> np.ndarray:
    smaller = np.minimum(size.take(edges.ends.left), size.take(edges.ends.right))
    are_one, large = np.ones(len(smaller), bool), np.flatnonzero(smaller > OUTLIERS)
    edges, share = edges[large], np.minimum(1 - OUTLIERS / smaller[large], CLOSEST)
    within = np.minimum(*(inner[0, end] / np.maximum(inner[1, end], 1) for end in (edges.ends.left, edges.ends.right)))
    are_one[large] = edges.total / edges.count >= share * within
    return are_one


def _mutual_best(ends: Pairs, average: np.ndarray, fingerprint: np.ndarray) -> np.ndarray:
    """The places of the edges that are the best of both ends. Ties go by a hash, so that a crowd of equals pairs
    off in few rounds."""
    draw = combine(fingerprint.take(ends.left), fingerprint.take(ends.right))
    # The second pass parts the rare edges that tie on the hash too.
    rank, places = average.astype(np.uint64) << 32 | draw >> 32, np.arange(len(ends))
    for _ in range(2):
        best = np.zeros(len(fingerprint), np.uint64)
        np.maximum.at(best, ends.left, rank)
        np.maximum.at(best, ends.right, rank)
        won = np.flatnonzero((best.take(ends.left) == rank) & (best.take(ends.right) == rank))
        ends, places = ends[won], places[won]
        rank = ends.packed().view(np.uint64)
    return places
