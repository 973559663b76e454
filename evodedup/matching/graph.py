"""Scored pairs as clustering sees them: identical rows count once, and constraints and rules overrule scores."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evodedup.matching.binding import bind
from evodedup.matching.cluster import cluster
from evodedup.matching.constraints import UNCONSTRAINED, Constraints
from evodedup.matching.rules import NO_RULES, Rules
from evodedup.records.pairs import Pairs, first_of_each, is_among, pack, unpack
from evodedup.records.table import Records

FLOOR = 0.05
"""Clustering sees no probability below this, so a pair that is sure to be below it needs no exact score."""


@dataclass(frozen=True)
class Graph:
    records: Records
    first: np.ndarray
    """For each record, its representative. There is one for each set of identical rows, and the others are copies."""
    pairs: Pairs
    """Between representatives, and from a representative to one of its copies."""
    probability: np.ndarray
    constraints: Constraints
    rules: Rules

    @cached_property
    def bound(self) -> Pairs:
        """Pairs of representatives that share a cluster whatever they score."""
        if not self.rules.same_if and not (self.rules.must_agree and len(self.constraints.must)):
            return self.constraints.must
        members = np.flatnonzero(self.first == np.arange(len(self.first)))
        likely = np.flatnonzero(self.probability > FLOOR) if self.rules.must_agree else slice(0)
        scored = self.pairs[likely], self.probability[likely]
        group = bind(self.records.fingerprint, members, self.rules, self.constraints, *scored)
        later = members[group[members] != members].astype(np.int32)
        return Pairs(group[later], later)

    def clusters(self, threshold: float, unique: list[bool]) -> np.ndarray:
        """For each record, one record of its cluster. A cluster takes one at most from a source in `unique`."""
        records, first, pairs, probability = self.records, self.first, self.pairs, self.probability
        everyone = np.arange(len(records), dtype=np.int32)
        with_copy = pairs.marked(lambda some: first.take(some.right) == some.left)
        exclusive = (np.array(unique, np.int64) << np.arange(len(unique)))[records.source]
        must, never, is_ruled = self.bound, self.constraints.never, self.rules.may_join(len(records))
        # Representatives are clustered first. A copy's only pair is set to FLOOR, so that it stays alone for now.
        without_copies = np.where(with_copy, FLOOR, probability)
        found = cluster(pairs, without_copies, threshold, records.fingerprint, exclusive, must, never, self.rules)
        # Copies join their representative's cluster. If it is alone, they join it only when identical rows match.
        is_joined = (np.bincount(found, minlength=len(records))[found] > 1) | is_ruled
        is_joined[pairs.left[with_copy & (probability >= threshold)]] = True
        found = np.where(is_joined[first], found[first], everyone)
        # A unique source gives a cluster one record only. So the second copies of a cluster's records form a cluster of
        # their own, as do the third copies, and so on.
        later = np.flatnonzero((everyone != first) & (exclusive != 0) & is_joined[first] & ~is_ruled)
        _, earliest, group = np.unique(
            pack(found[later], later - first[later] + len(records)), return_index=True, return_inverse=True
        )
        found[later] = later[earliest][group]
        return found

    def confidence(self, clusters: np.ndarray) -> np.ndarray:
        """A record's mean probability with the rest of its cluster or, if it is alone, 1 minus its highest one.

        It is 1 for a record that a rule has joined with another.
        """
        pairs, probability, first = self.pairs, self.probability, self.first
        inside = pairs.marked(lambda some: clusters.take(some.left) == clusters.take(some.right))
        notable = np.flatnonzero((probability > FLOOR) | inside)
        pairs, probability, inside = pairs[notable], probability[notable], inside[notable]
        total, count, best = np.zeros((3, len(first)))
        for end in (pairs.left, pairs.right):
            total += np.bincount(end, probability * inside, len(first))
            count += np.bincount(end, inside, len(first))
            np.maximum.at(best, end, probability)
        mean = total / np.maximum(count, 1)
        if self.rules.same_if:
            held = np.bincount(np.r_[first, self.bound.left, self.bound.right], minlength=len(first))
            mean[self.rules.may_join(len(first)) & (held > 1)] = 1
        return np.where(np.bincount(clusters)[clusters] > 1, mean[first], 1 - best[first])


def graph_of(
    records: Records,
    pairs: Pairs,
    probability: np.ndarray,
    constraints: Constraints = UNCONSTRAINED,
    rules: Rules = NO_RULES,
) -> Graph:
    if not len(named := constraints.members()):
        return Graph(records, records.first_like, pairs, probability, constraints, rules)
    first, packed, probability = _detached(records, pairs, probability, named)
    must = constraints.must.packed()
    free = ~is_among(packed, np.concatenate([must, constraints.never.packed()]))
    packed = np.concatenate([packed[free], must])
    probability = np.concatenate([probability[free], np.ones(len(must))])
    return Graph(records, first, unpack(packed), probability, constraints, rules)


def _detached(
    records: Records, pairs: Pairs, probability: np.ndarray, named: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Makes each `named` row its own representative, since a constraint is about a row and not about its copies.

    The row inherits the pairs of its former representative. Returns each record's representative, the packed pairs and
    their probabilities.
    """
    from scipy.sparse import csr_array

    like = records.first_like
    count = len(records)
    everyone = np.arange(count, dtype=np.int32)
    is_named = np.isin(everyone, named)
    first = np.where(is_named, everyone, first_of_each(np.where(is_named, 0, like + 1)))
    is_split = np.isin(like, like[named]) & (np.bincount(like)[like] > 1)
    moved = is_split[pairs.left] | is_split[pairs.right]
    scores = csr_array((probability[moved], (like[pairs.left[moved]], like[pairs.right[moved]])), (count, count))
    standing = np.flatnonzero(first == everyone)
    stands_for = csr_array((np.ones(len(standing)), (standing, like[standing])), (count, count))
    spread = (stands_for @ scores @ stands_for.T).tocoo()
    once = spread.row < spread.col
    copies = np.flatnonzero(is_split & (first != everyone))
    with_itself = scores.diagonal()[like[copies]]
    packed = [pairs[~moved].packed(), pack(spread.row, spread.col)[once], pack(first[copies], copies)[with_itself > 0]]
    probabilities = [probability[~moved], spread.data[once], with_itself[with_itself > 0]]
    return first, np.concatenate(packed), np.concatenate(probabilities)


def without_parted(rules: Rules, pairs: Pairs, probability: np.ndarray) -> np.ndarray:
    """Lowers to FLOOR, in place, the probability of each pair that a rule parts."""
    if rules.must_agree:
        likely = np.flatnonzero(probability > FLOOR)
        probability[likely[rules.part(pairs[likely])]] = FLOOR
    return probability
