import numpy as np
import pytest

from evodedup.comparison.bootstrap import clear_differences, estimates
from evodedup.matching.quality import quality
from evodedup.records.labels import Labels
from evodedup.records.pairs import Pairs


def counts(found):
    """One fold of entities with one true pair each, from whether each seed found it."""
    found = np.atleast_2d(found).astype(float)
    return np.stack([found, found, np.ones_like(found)], axis=1)[None]


def recalls(**found):
    all_ = estimates({name: counts(own) for name, own in found.items()}, np.random.default_rng(0))
    return {name: own["recall"] for name, own in all_.items()}


@pytest.mark.parametrize("entities", [400, 5000])
def test_the_interval_is_the_binomial_one(entities):
    low, high = recalls(one=np.arange(entities) % 5 > 0)["one"].interval
    margin = 1.96 * np.sqrt(0.8 * 0.2 / entities)
    assert (0.8 - low, high - 0.8) == pytest.approx((margin, margin), rel=0.12)


def test_repeating_a_run_narrows_nothing():
    found = np.arange(400) % 5 > 0
    assert recalls(one=[found] * 10)["one"].interval == pytest.approx(recalls(one=found)["one"].interval)


def test_seeds_that_disagree_add_the_error_of_their_mean():
    assert recalls(one=[np.ones(50), np.zeros(50)])["one"].draws.std() == pytest.approx(0.5, rel=0.02)


def test_pairing_shows_a_difference_that_overlapping_intervals_hide():
    figures = recalls(more=np.arange(400) < 215, fewer=np.arange(400) < 200, same=np.arange(400) < 200)
    assert figures["more"].interval[0] < figures["fewer"].interval[1]
    assert clear_differences(figures) == {frozenset(("more", "fewer")), frozenset(("more", "same"))}


def test_equal_learners_are_seldom_told_apart_however_many_there_are():
    rng = np.random.default_rng(1)
    alarms = [bool(clear_differences(recalls(**{n: rng.random(100) < 0.7 for n in "abcdef"}))) for _ in range(40)]
    assert sum(alarms) <= 5  # 2 are expected, and 14 without allowing for the 15 pairs


@pytest.mark.parametrize("pairs", [None, Pairs(*np.triu_indices(6, 1))])
def test_a_wrong_merge_is_blamed_on_one_entity(pairs):
    labels = Labels(np.array([0, 0, 1, 1, 2, 2]), pairs)
    found = quality(np.array([0, 0, 0, 0, 1, 2]), labels, np.zeros(6, int), [True])
    assert found.by_entity.tolist() == [[1, 1, 0], [5, 1, 0], [1, 1, 1]]
    assert (found.precision, found.recall, found.f1) == (0.3333, 0.6667, 0.4444)
    assert found == type(found).model_validate_json(found.model_dump_json())
