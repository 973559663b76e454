import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from evodedup.arrays.hashing import order_by
from evodedup.records.pairs import components, first_of_each, pack, union, unpack


@pytest.mark.parametrize("count", [0, 100, 400, 2000])
@pytest.mark.parametrize("seed", range(3))
def test_components_are_those_of_scipy(seed, count):
    pairs = unpack(pack(*np.random.default_rng(seed).integers(500, size=(2, count))))
    graph = coo_array((np.ones(count), (pairs.left, pairs.right)), shape=(500, 500))
    np.testing.assert_array_equal(components(pairs, 500), first_of_each(connected_components(graph, directed=False)[1]))


def test_a_long_chain_in_any_order_is_one_component():
    chain = np.random.default_rng(0).permutation(50_000)
    assert not components(unpack(pack(chain[1:], chain[:-1])), len(chain)).any()


@pytest.mark.parametrize("at_once", [7, 100, 10**6])
def test_union_gives_each_pair_once_and_in_order(at_once, monkeypatch):
    monkeypatch.setattr("evodedup.records.pairs.UNPACKED_AT_ONCE", at_once)
    packed = pack(*np.random.default_rng(0).integers(30, size=(2, 1000)))
    np.testing.assert_array_equal(union([packed[:400], packed[400:]]).packed(), np.unique(packed))


@pytest.mark.parametrize("seed", range(5))
def test_order_by_is_lexsort(seed):
    rng = np.random.default_rng(seed)
    wide = rng.choice(np.array([0, 1, 2**40, 2**40 + 1, 2**64 - 1], np.uint64), 500)
    keys = rng.integers(4, size=500, dtype=np.int32), wide, np.zeros(500, int), rng.integers(3, size=500)
    np.testing.assert_array_equal(order_by(*keys), np.lexsort(keys[::-1]))
