from itertools import combinations

import numpy as np
import pytest

from evodedup.records.hashing import mix
from evodedup.records.pairs import Pairs
from evodedup.resolve.cluster import cluster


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
