import numpy as np
import pytest

from evodedup.matching.calibrate import NEAR_AMONG_CHOSEN, estimate_shift, sigmoid, summarise


def scores(matches, near_misses, seed=0):
    """Log-odds that are calibrated where the two classes are equally many."""
    rng = np.random.default_rng(seed)
    return np.r_[rng.normal(4.5, 3, matches), rng.normal(-4.5, 3, near_misses)]


@pytest.fixture
def sample():
    return summarise(scores(2000, 2000), np.arange(4000) < 2000, np.ones(4000), 4000, "")


def test_data_like_the_sample_needs_no_shift(sample):
    assert estimate_shift(sample, scores(2000, 2000, seed=1), 1, 4000) == pytest.approx(0, abs=0.15)


def test_the_shift_is_the_change_in_the_odds_whatever_the_size_says(sample):
    assert estimate_shift(sample, scores(4000, 80_000, seed=1), 1, 8000) == pytest.approx(-np.log(20), abs=0.2)


def test_without_duplicates_one_look_alike_in_a_hundred_matches_and_most_lone_duplicates_would(sample):
    """The two trade against each other, since a look-alike and a duplicate with one score cannot be told apart."""
    look_alikes, duplicates = scores(0, 2000, seed=1), scores(2000, 0, seed=2)
    shift = estimate_shift(sample, look_alikes, 1, 4000)
    assert (look_alikes > 0).sum() > 100
    assert (sigmoid(look_alikes + shift) > 0.45).sum() <= 20
    assert (sigmoid(duplicates + shift) > 0.45).mean() > 0.7
    # Any shift that let only two look-alikes through would miss most duplicates that come alone, as in a lookup.
    assert (duplicates > np.sort(look_alikes)[-3]).mean() < 0.5


def test_one_clear_duplicate_still_matches_among_none(sample):
    odds = np.r_[scores(0, 2000, seed=1), 9]
    assert 9 + estimate_shift(sample, odds, 1, 4000) > 0


def test_an_empty_batch_keeps_the_samples_odds(sample):
    assert estimate_shift(sample, np.zeros(0), 1, 2) == pytest.approx(0, abs=0.15)


def test_easy_non_matches_that_nobody_chose_for_labelling_shift_nothing():
    odds, match = scores(2000, 2000), np.arange(4000) < 2000
    chosen = match | (odds > NEAR_AMONG_CHOSEN)
    sample = summarise(odds[chosen], match[chosen], np.ones(chosen.sum()), 4000, "", NEAR_AMONG_CHOSEN)
    assert estimate_shift(sample, odds, 1, 4000) == pytest.approx(0, abs=0.05)


def test_the_counts_of_a_small_sample_outweigh_what_its_size_suggests():
    sample = summarise(scores(100, 100), np.arange(200) < 100, np.ones(200), 200, "")
    assert estimate_shift(sample, scores(10_000, 10_000, seed=1), 1, 20_000) == pytest.approx(0, abs=0.5)


def test_pairs_with_nothing_to_compare_change_nothing():
    sample = summarise(scores(100, 100), np.arange(200) < 100, np.ones(200), 200, "", blank=-2.1)
    odds = scores(100, 100, seed=1)
    assert estimate_shift(sample, np.r_[odds, np.full(5000, -2.1)], 1, 200) == estimate_shift(sample, odds, 1, 200)


def test_easy_near_misses_that_blocking_dropped_still_count(sample):
    odds = scores(4000, 80_000, seed=1)
    thinned = odds[(odds > 0) | (np.arange(len(odds)) % 3 == 0)]
    allowed_for, ignored = (estimate_shift(sample, thinned, 1, 8000, thinning) for thinning in (3, 1))
    true = -np.log(20)
    assert allowed_for < true < ignored  # it errs towards missing a match
    assert true - allowed_for < ignored - true
