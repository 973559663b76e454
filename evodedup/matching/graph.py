"""The graph of scored pairs to cluster. Identical rows count once, and constraints and rules overrule scores."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evodedup.arrays.parallel import spread
from evodedup.matching.binding import bind
from evodedup.matching.cluster import cluster
from evodedup.matching.constraints import UNCONSTRAINED, Constraints
from evodedup.matching.rules import NO_RULES, Rules
from evodedup.records.children import expand
from evodedup.records.pairs import Pairs, first_of_each, is_among, pack, unpack
from evodedup.records.table import Records

FLOOR = 0.05
"""Probabilities are raised to this floor for clustering, so a pair known to be below it needs no exact score."""
WINDOW = 100
"""In a large set of identical rows that constraints name, each row is paired with this many on either side of it."""


@dataclass(frozen=True)
class Graph:
    records: Records
    first: np.ndarray
    """For each record, the index of its representative: the one among identical rows that stands for its copies."""
    pairs: Pairs
    """Pairs of two representatives, or of a representative and one of its copies."""
    probability: np.ndarray
    constraints: Constraints
    rules: Rules
    tie_break: np.ndarray
    """For each record, a hash that breaks ties between equal probabilities."""

    @cached_property
    def bound(self) -> Pairs:
        """Pairs of representatives that share a cluster whatever they score."""
        if not self.rules.same_if and not (self.rules.must_agree and len(self.constraints.must)):
            return self.constraints.must
        members = np.flatnonzero(self.first == np.arange(len(self.first)))
        likely = np.flatnonzero(self.probability > FLOOR) if self.rules.must_agree else slice(0)
        scored = self.pairs[likely], self.probability[likely]
        group = bind(self.tie_break, members, self.rules, self.constraints, *scored)
        later = members[group[members] != members].astype(np.int32)
        return Pairs(group[later], later)

    def clusters(self, threshold: float, unique: list[bool]) -> np.ndarray:
        """Returns each record's cluster as the index of one member. It has at most one record of a `unique` source."""
        records, first, pairs, probability = self.records, self.first, self.pairs, self.probability
        everyone = np.arange(len(records), dtype=np.int32)
        with_copy = np.flatnonzero(pairs.marked(lambda some: first.take(some.right) == some.left))
        exclusive = (np.array(unique, np.int64) << np.arange(len(unique)))[records.source]
        must, never, is_ruled = self.bound, self.constraints.never, self.rules.may_join(len(records))
        # Cluster the representatives first. Set each copy's only pair to FLOOR, so that copies stay out for now.
        without_copies = probability.copy()
        without_copies[with_copy] = FLOOR
        found = cluster(pairs, without_copies, threshold, self.tie_break, exclusive, must, never, self.rules)
        # Copies join their representative if it has a cluster or a `same_if` value, or if they score as its match.
        is_joined = (np.bincount(found, minlength=len(records))[found] > 1) | is_ruled
        is_joined[pairs.left[with_copy[probability[with_copy] >= threshold]]] = True
        found = np.where(is_joined[first], found[first], everyone)
        # A cluster may take only one record from a unique source. So the second copies of its records form a separate
        # cluster, as do the third copies, and so on.
        later = np.flatnonzero((everyone != first) & (exclusive != 0) & is_joined[first] & ~is_ruled)
        _, earliest, group = np.unique(
            pack(found[later], later - first[later] + len(records)), return_index=True, return_inverse=True
        )
        found[later] = later[earliest][group]
        return found

    def confidence(self, clusters: np.ndarray) -> np.ndarray:
        """For each record, its mean probability with the rest of its cluster, or 1 if a rule joined it to another.
        For a singleton, 1 minus its highest match probability."""
        pairs, probability, first = self.pairs, self.probability, self.first
        inside = pairs.marked(lambda some: clusters.take(some.left) == clusters.take(some.right))
        notable = np.flatnonzero((probability > FLOOR) | inside)
        probability, inside = probability[notable], inside[notable]

        def sums(ends: np.ndarray) -> tuple[np.ndarray, ...]:
            ends, best = ends[notable].astype(np.intp), np.zeros(len(first))
            np.maximum.at(best, ends, probability)
            return np.bincount(ends, probability * inside, len(first)), np.bincount(ends, inside, len(first)), best

        total, count, best = zip(*spread(sums, [pairs.left, pairs.right], "Finding confidences"), strict=True)
        mean = np.add(*total) / np.maximum(np.add(*count), 1)
        if self.rules.same_if:
            held = np.bincount(np.r_[first, self.bound.left, self.bound.right], minlength=len(first))
            mean[self.rules.may_join(len(first)) & (held > 1)] = 1
        return np.where(np.bincount(clusters)[clusters] > 1, mean[first], 1 - np.maximum(*best)[first])


def graph_of(
    records: Records,
    pairs: Pairs,
    probability: np.ndarray,
    constraints: Constraints = UNCONSTRAINED,
    rules: Rules = NO_RULES,
) -> Graph:
    """Builds the graph of the scored pairs. A constraint applies to one row and not to identical copies of it, so each
    row that a constraint names becomes its own representative."""
    like = records.first_like
    if not len(named := constraints.members()):
        return Graph(records, like, pairs, probability, constraints, rules, records.fingerprint)
    everyone = np.arange(len(records), dtype=np.int32)
    is_named = np.isin(everyone, named)
    first = np.where(is_named, everyone, first_of_each(np.where(is_named, 0, like + 1)))
    is_split = np.isin(like, like[named]) & (np.bincount(like)[like] > 1)
    moved = is_split[pairs.left] | is_split[pairs.right]
    representatives = np.flatnonzero(first == everyone)
    sizes = np.bincount(like[representatives], minlength=len(like))
    scored, scores = pairs[moved].renamed(like), probability[moved]
    inherited, origin = _inherited(scored, representatives, sizes)
    # Where constraints split a set of identical rows, the unconstrained copies keep the score of identical rows.
    with_itself = np.bincount(scored.left, scores * (scored.left == scored.right), len(like))[like]
    copies = np.flatnonzero((first != everyone) & (with_itself > 0))
    packed = np.concatenate([pairs[~moved].packed(), inherited, pack(first[copies], copies)])
    probability = np.concatenate([probability[~moved], scores[origin], with_itself[copies]])
    # A constraint replaces the score of its pair.
    must = constraints.must.packed()
    free = ~is_among(packed, np.r_[must, constraints.never.packed()])
    pairs, probability = unpack(np.r_[packed[free], must]), np.r_[probability[free], np.ones(len(must))]
    # Vary the tie-break hash in large sets of identical representatives, or they would merge only one per round.
    tie_break = records.fingerprint + ((everyone - like) * (sizes[like] > WINDOW)).astype(np.uint64)
    return Graph(records, first, pairs, probability, constraints, rules, tie_break)


def _inherited(pairs: Pairs, representatives: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Expands each pair of two sets of identical rows into pairs of their representatives, limited by WINDOW.

    A set is identified by its first row, and `sizes` counts its representatives. Returns the new pairs, packed, and for
    each the index in `pairs` that it came from.
    """
    is_larger = sizes[pairs.left] >= sizes[pairs.right]
    larger, smaller = np.where(is_larger, [pairs.left, pairs.right], [pairs.right, pairs.left])
    # Each representative of the larger set gets a window around the corresponding position in the smaller set.
    pair, position = expand(sizes[larger])
    larger, smaller = larger[pair], smaller[pair]
    centre = position * sizes[smaller] // sizes[larger]
    start = np.where(larger == smaller, centre + 1, np.maximum(centre - WINDOW, 0))
    window, step = expand(np.minimum(centre + WINDOW + 1, sizes[smaller]) - start)
    one = (representatives.searchsorted(larger) + position)[window]
    other = (representatives.searchsorted(smaller) + start)[window] + step
    return pack(representatives[one], representatives[other]), pair[window]


def without_parted(rules: Rules, pairs: Pairs, probability: np.ndarray) -> np.ndarray:
    """Lowers to FLOOR, in place, the probability of each pair that a `must_agree` rule keeps apart."""
    if rules.must_agree:
        likely = np.flatnonzero(probability > FLOOR)
        probability[likely[rules.part(pairs[likely])]] = FLOOR
    return probability
