import numpy as np
import pytest

import evodedup
from evodedup.cleaning.field import Field
from evodedup.evidence.context import PairCache, Statistics
from evodedup.evidence.registry import compare
from evodedup.formula.nodes import Leaf
from evodedup.records.pairs import Pairs
from evodedup.records.read import read
from evodedup.records.table import build_records


def overlapping_batches(records):
    """With repeated and reversed pairs, and an empty batch."""
    rng = np.random.default_rng(0)
    return [Pairs(*rng.integers(records, size=(2, size), dtype=np.int32)) for size in (0, 50, 400, 0, 400, 5)]


@pytest.mark.parametrize("measure", ["aligned", "word_conflict", "gram_within", "edits"])
def test_the_cache_changes_no_value(catalogues, measure):
    records = build_records([read(frame) for frame in catalogues], [Field(name="title", kind="text")], [0, 1])
    plain, caching, leaf = Statistics(records), Statistics(records, caches_pairs=True), Leaf(measure, ("title",))
    for pairs in overlapping_batches(30):
        assert np.array_equal(compare(leaf, caching, pairs), compare(leaf, plain, pairs), equal_nan=True)


def test_no_pair_is_computed_in_two_calls():
    cache, computed = PairCache(), []

    def compute(pairs):
        computed.extend(set(zip(pairs.left, pairs.right, strict=True)))
        return 100.0 * pairs.left + pairs.right

    for pairs in overlapping_batches(30):
        assert np.array_equal(cache.get(pairs, compute), 100.0 * pairs.left + pairs.right)
    assert len(computed) == len(set(computed))


def test_a_run_that_reuses_its_training_gives_what_its_model_gives(catalogues):
    tables = [frame.drop(columns="product") for frame in catalogues]
    result = evodedup.run(*tables)
    assert result.clusters().equals(result.model.apply(*tables))
