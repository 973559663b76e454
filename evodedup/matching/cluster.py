"""Average-linkage clustering (Sokal and Michener, 1958) of the scored pairs.

Two clusters A and B may merge if the average probability between them reaches the threshold:

    average(A, B) = sum of the probabilities of the scored pairs / (scored + UNSCORED * unscored)
    unscored      = max(reach(A) * reach(B) - scored, 0)

Here `scored` is the number of pairs between A and B that blocking found, and a cluster's reach is its size, or less for
a large one (see `_reach`). Where every pair is scored, this is the plain mean.

Each round merges all reciprocal nearest neighbours: two clusters of which each has its highest average with the other.
In plain average linkage, that gives the same clusters as merging the best pair one at a time (Murtagh, 1983). Here,
constraints, rules and `_are_cohesive` may also forbid a merge.
"""

from dataclasses import dataclass

import numpy as np

from evodedup.arrays.hashing import combine, mix, sort_order, starts_of_runs
from evodedup.arrays.parallel import spread
from evodedup.matching.rules import NO_RULES, Rules
from evodedup.records.pairs import Pairs, components, is_among, joined, pack, roots, unpack

STEPS = 2**30
"""Probabilities are scaled by this and summed as integers, so that a sum does not depend on the order of its terms."""
UNSCORED = 0.1
"""The weight of a pair that was never scored. It counts as a non-match, but lightly, as blocking misses matches too."""
LEAST_REACH = 10  # the minimum `_reach`: blocking is assumed to score all pairs in an entity up to this size
OUTLIERS, CLOSEST = 2.5, 0.8
"""Limits in `_are_cohesive`. A cluster of up to OUTLIERS records is exempt, as they may be careless copies. But many
records that differ from the rest in the same way are another entity, such as a paper's journal version."""
RECORDS_AT_ONCE = 100_000  # few enough to stay in the processor's cache
NO_PAIRS = unpack(np.zeros(0, np.int64))


@dataclass(frozen=True)
class Edges:
    """One edge for each two clusters with scored pairs between them: the pairs' `total` probability and `count`."""

    ends: Pairs
    total: np.ndarray
    count: np.ndarray

    def __getitem__(self, chosen: np.ndarray) -> "Edges":
        return Edges(self.ends[chosen], self.total[chosen], self.count[chosen])

    def between(self, cluster: np.ndarray) -> "Edges":
        """The edges after a merge. `cluster` gives the new cluster of each old one."""
        left, right = cluster.take(self.ends.left), cluster.take(self.ends.right)
        apart = np.flatnonzero(left != right)
        packed = pack(left[apart], right[apart])
        order = sort_order(mix(packed))  # group equal pairs; the order of the groups is irrelevant
        firsts = np.flatnonzero(starts_of_runs(packed[order]))
        total, count = (np.add.reduceat(sums[apart[order]], firsts) for sums in (self.total, self.count))
        return Edges(unpack(packed[order[firsts]]), total, count)


def cluster(
    pairs: Pairs,
    probability: np.ndarray,
    threshold: float,
    fingerprint: np.ndarray,
    exclusive: np.ndarray,
    must: Pairs = NO_PAIRS,
    never: Pairs = NO_PAIRS,
    rules: Rules = NO_RULES,
) -> np.ndarray:
    """Clusters the records, and returns for each one the index of the first record in its cluster.

    `exclusive` is `1 << source` for a record whose source may give a cluster only one record, else 0. `must` pairs are
    joined first, even against `exclusive`. No merge joins a `never` pair or breaks one of `rules`.
    """
    count = len(fingerprint)
    matching = pairs[np.flatnonzero(probability >= threshold - 1 / STEPS)]
    # A cluster lies within one connected component of the matching pairs, so divide the components among
    # partitions and cluster each partition separately.
    component = components(joined([matching, must]), count)
    partitions = count // RECORDS_AT_ONCE + 1
    partition = (component % partitions).astype(np.int16)

    def by_partition(items: np.ndarray, of_item: np.ndarray) -> list[np.ndarray]:
        ends = np.bincount(of_item, minlength=partitions).cumsum()
        return np.split(items[np.argsort(of_item, stable=True)], ends[:-1])

    def inside(some: Pairs) -> list[np.ndarray]:
        """For each partition, the indices of the pairs that lie within one of its components."""
        within = np.flatnonzero(some.marked(lambda batch: component.take(batch.left) == component.take(batch.right)))
        return by_partition(within, partition.take(some.left[within]))

    members = by_partition(np.arange(count, dtype=np.int32), partition)
    scored_in, must_in, never_in = inside(pairs), inside(must), inside(never)
    position, found = np.empty((2, count), np.int32)  # each partition fills in its own records

    def merge(number: int) -> None:
        own, scored = members[number], scored_in[number]
        position[own] = np.arange(len(own))
        total = np.rint(probability[scored] * STEPS).astype(np.int64)
        edges = Edges(pairs[scored].renamed(position), total, np.ones(len(scored), np.int64))
        constraints = must[must_in[number]].renamed(position), never[never_in[number]].renamed(position)
        held = Rules(rules.must_agree)[own]
        found[own] = own[_merged(edges, threshold, fingerprint[own], exclusive[own], *constraints, held)]

    spread(merge, range(partitions), "Clustering")
    return found


def _merged(
    edges: Edges,
    threshold: float,
    fingerprint: np.ndarray,
    exclusive: np.ndarray,
    must: Pairs,
    never: Pairs,
    held: Rules,
) -> np.ndarray:
    """Clusters one partition. Updates `exclusive` and `held` in place: a cluster's values go to its first record."""
    parent = components(must, len(fingerprint))
    size = np.bincount(parent, minlength=len(parent)).astype(float)
    if len(must):
        edges = edges.between(parent)
        np.bitwise_or.at(exclusive, parent, exclusive.copy())
        for values in held.must_agree:
            np.maximum.at(values, parent, values.copy())
    inner = np.zeros((2, len(parent)), np.int64)  # the total and the count of the scored pairs inside each cluster
    while True:
        left, right = edges.ends.left, edges.ends.right
        reach = _reach(size, inner[1])
        unscored = np.maximum(reach.take(left) * reach.take(right) - edges.count, 0)
        average = edges.total / (edges.count + UNSCORED * unscored)
        is_allowed = (exclusive.take(left) & exclusive.take(right)) == 0
        good = np.flatnonzero((average >= threshold * STEPS) & is_allowed)
        good = good[~held.part(edges.ends[good])] if held.must_agree else good
        if len(never):
            never = never.renamed(parent)
            good = good[~is_among(edges.ends[good].packed(), never.packed())]
        ready = good[_are_cohesive(edges[good], size, inner)]
        if not len(ready):
            return roots(parent)
        chosen = edges[ready[reciprocal_nearest(edges.ends[ready], average[ready], fingerprint)]]
        merged = chosen.ends
        inner[:, merged.left] += inner[:, merged.right] + (chosen.total, chosen.count)
        parent[merged.right] = merged.left
        size[merged.left] += size[merged.right]
        for values in (exclusive, *held.must_agree):  # bitwise OR works: merged values are equal, or one is 0
            values[merged.left] |= values[merged.right]
        # Drop clusters with no good edge. They are final, as a merge cannot average higher than its best part.
        is_open = np.zeros(len(parent), bool)
        is_open[left[good]] = is_open[right[good]] = True
        edges = edges[np.flatnonzero(is_open.take(left) & is_open.take(right))].between(parent)


def _reach(size: np.ndarray, scored: np.ndarray) -> np.ndarray:
    """Estimates, for each cluster, how many of its records blocking would pair a true member with.

    In a large entity, blocking pairs each record with only a few others. So the estimate is 1 plus the mean number of
    scored pairs per member inside the cluster, raised to LEAST_REACH and then capped at the cluster's size.
    """
    return np.minimum(size, np.maximum(1 + 2 * scored / np.maximum(size, 1), LEAST_REACH))


def _are_cohesive(edges: Edges, size: np.ndarray, inner: np.ndarray) -> np.ndarray:
    """Whether each edge's two clusters are nearly as close to each other as the looser one is within itself:

    mean between >= min(1 - OUTLIERS / smaller size, CLOSEST) * lower mean within
    """
    smaller = np.minimum(size.take(edges.ends.left), size.take(edges.ends.right))
    large = np.flatnonzero(smaller > OUTLIERS)
    edges = edges[large]
    share = np.minimum(1 - OUTLIERS / smaller[large], CLOSEST)
    within = np.minimum(*(inner[0, end] / np.maximum(inner[1, end], 1) for end in (edges.ends.left, edges.ends.right)))
    are_cohesive = np.ones(len(smaller), bool)
    are_cohesive[large] = edges.total / edges.count >= share * within
    return are_cohesive


def reciprocal_nearest(ends: Pairs, average: np.ndarray, fingerprint: np.ndarray) -> np.ndarray:
    """The indices of the edges that are the best edge of both their ends. Ties are broken by a hash, so that many
    equally close clusters pair off in few rounds."""
    draw = combine(fingerprint.take(ends.left), fingerprint.take(ends.right))
    rank = (average.astype(np.uint64) << 32) | (draw >> 32)  # by average, then by hash
    indices = np.arange(len(ends))
    # The second pass ranks by the records' numbers, for the rare edges that tie on the hash too.
    for _ in range(2):
        best = np.zeros(len(fingerprint), np.uint64)
        np.maximum.at(best, ends.left, rank)
        np.maximum.at(best, ends.right, rank)
        won = np.flatnonzero((best.take(ends.left) == rank) & (best.take(ends.right) == rank))
        ends, indices = ends[won], indices[won]
        rank = ends.packed().view(np.uint64)
    return indices
