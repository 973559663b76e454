import numpy as np
import pytest
from sklearn.metrics import precision_score, recall_score

from evodedup.matching.quality import CURVE_POINTS, precision_recall_curve


@pytest.mark.parametrize(("pairs", "decimals"), [(30, 1), (1000, 6)])
def test_each_point_has_the_figures_of_its_threshold(pairs, decimals):
    rng = np.random.default_rng(0)
    probability = rng.random(pairs).round(decimals)
    match = rng.random(pairs) < probability
    curve = precision_recall_curve(probability, match)
    assert 1 < len(curve.threshold) <= CURVE_POINTS
    assert curve.recall[-1] == 1
    assert curve.recall == pytest.approx([recall_score(match, probability >= at) for at in curve.threshold])
    assert curve.precision == pytest.approx([precision_score(match, probability >= at) for at in curve.threshold])


@pytest.mark.parametrize("pairs", [0, 3])
def test_without_matches_the_curve_is_empty(pairs):
    assert not len(precision_recall_curve(np.zeros(pairs), np.zeros(pairs, bool)).recall)
