from itertools import combinations

import numpy as np
import pytest

from evodedup.arrays.hashing import mix
from evodedup.matching.cluster import cluster
from evodedup.records.pairs import Pairs, pack, union


def greedy(probability, threshold, exclusive):
    groups = [[record] for record in range(len(probability))]
    while True:
        allowed = [(a, b) for a, b in combinations(groups, 2) if not exclusive[a].sum() & exclusive[b].sum()]
        average, a, b = max(((probability[np.ix_(a, b)].mean(), a, b) for a, b in allowed), default=(0, [], []))
        if average < threshold:
            return sorted(sorted(group) for group in groups)
        groups = [group for group in groups if group not in (a, b)] + [a + b]


@pytest.mark.parametrize("bits", [[0], [1, 2], [0, 2], [1, 2, 4]])
@pytest.mark.parametrize("seed", range(5))
def test_rounds_give_what_one_merge_at_a_time_gives(seed, bits):
    rng, (left, right) = np.random.default_rng(seed), np.triu_indices(16, 1)
    upper = np.triu(rng.random((16, 16)) ** 2, 1)
    exclusive = rng.choice(bits, 16)
    found = cluster(Pairs(left, right), upper[left, right], 0.4, mix(np.arange(16) + 1), exclusive)
    groups = sorted(np.flatnonzero(found == number).tolist() for number in set(found))
    assert groups == greedy(upper + upper.T, 0.4, exclusive)


def two_groups(size, within, across):
    """The clusters of two groups of `size` records."""
    left, right = np.triu_indices(2 * size, 1)
    probability = np.where(left // size == right // size, within, across)
    found = cluster(Pairs(left, right), probability, 0.45, mix(np.arange(2 * size) + 1), np.zeros(2 * size, int))
    return len(set(found))


def test_large_groups_that_differ_throughout_stay_apart_where_small_ones_merge():
    assert two_groups(20, within=0.99, across=0.6) == 2
    assert two_groups(3, within=0.99, across=0.6) == 1


def test_a_large_entity_stays_whole_under_a_formula_that_is_never_sure():
    assert two_groups(20, within=0.7, across=0.6) == 1


@pytest.mark.parametrize("seed", range(5))
def test_clusters_are_the_same_in_any_number_of_parts(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    pairs, must, never = (union([pack(*rng.integers(300, size=(2, count)))]) for count in (600, 10, 50))
    pairs = pairs[pairs.left != pairs.right]
    given = pairs, rng.random(len(pairs)) ** 3, 0.4, mix(np.arange(300) + 1), rng.choice([0, 1], 300), must, never
    whole = cluster(*given)
    monkeypatch.setattr("evodedup.matching.cluster.RECORDS_AT_ONCE", 20)
    assert len(set(whole)) < 250
    np.testing.assert_array_equal(cluster(*given), whole)
