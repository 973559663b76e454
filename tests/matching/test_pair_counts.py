import numpy as np
import pytest
from sklearn.metrics.cluster import pair_confusion_matrix

from evodedup.matching.quality import quality
from evodedup.records.labels import UNLABELLED, Labels


@pytest.mark.parametrize("seed", range(3))
def test_figures_are_those_of_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    entity = rng.integers(UNLABELLED, 20, 200)
    clusters, known = np.where(rng.random(200) < 0.7, entity + 1, rng.integers(0, 40, 200)), entity != UNLABELLED
    (_, wrong), (missed, right) = pair_confusion_matrix(entity[known], clusters[known]) // 2
    found = quality(clusters, Labels(entity), np.zeros(200, int), [True])
    assert (found.true_pairs, found.found_pairs) == (right + missed, right + wrong)
    expected = right / (right + wrong), right / (right + missed), 2 * right / (2 * right + wrong + missed)
    assert (found.precision, found.recall, found.f1) == pytest.approx(expected, abs=1e-4)


def test_pairs_inside_a_source_that_is_not_searched_do_not_count():
    found = quality(np.array([0, 1, 0]), Labels(np.array([0, 0, 0])), np.array([0, 0, 1]), [False, False])
    assert (found.true_pairs, found.precision, found.recall) == (2, 1, 0.5)
