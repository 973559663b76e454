"""Each fitness against an independent answer, and that the searches do maximise the one that is asked for."""

from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import fbeta_score, log_loss

from evodedup.formula.nodes import Leaf
from evodedup.learners.examples import SYNTHETIC, Examples
from evodedup.learners.fitness import best_boundaries, fitness_of
from evodedup.learners.registry import learner
from evodedup.learners.task import Task
from evodedup.matching.calibrate import sigmoid

BANK = (Leaf("typos", ("a",)), Leaf("typos", ("b",)))
COUNT = 1500


@pytest.fixture(scope="module")
def noisy():
    rng = np.random.default_rng(0)
    values, weight = rng.random((2, COUNT), np.float32), rng.uniform(0.5, 1.5, COUNT)
    match = rng.logistic(size=COUNT) < np.array([5, 3]) @ values - 5
    folds = np.tile(np.arange(COUNT) % 4, (2, 1))
    return Examples(BANK, np.ones(2), values, match, weight, weight, folds, folds)


@pytest.mark.parametrize("beta", [0.5, 1, 2])
def test_f_scores_are_those_of_scikit_learn(noisy, beta):
    scorer, scores = fitness_of(f"f{beta}", None).on(noisy), noisy.values[0]
    assert scorer(scores - 0.6) == pytest.approx(
        fbeta_score(noisy.match, scores > 0.6, beta=beta, sample_weight=noisy.weight)
    )
    (reached,), _ = best_boundaries(scores[None], noisy, beta=beta)
    assert reached == pytest.approx(max(scorer(scores - cut) for cut in scores))


def test_log_loss_is_that_of_scikit_learn(noisy):
    scores = noisy.values[0].astype(float)
    total = log_loss(noisy.match, sigmoid(scores), sample_weight=noisy.weight, normalize=False)
    assert fitness_of("log-loss", None).on(noisy)(scores) == pytest.approx(-total / noisy.matches)


def test_the_f1_of_clusters_counts_the_pairs_that_clustering_implies():
    ends, ones = np.array([[0, 1, 0, 3, SYNTHETIC], [1, 2, 2, 4, SYNTHETIC]]), np.ones(5)
    examples = Examples(BANK, ones, ends, np.arange(5) < 3, ones, ones, ends, ends)
    records = SimpleNamespace(source=np.zeros(5, int), sources=1, fingerprint=np.arange(5, dtype=np.uint64))
    scorer = fitness_of("cluster-f1", records).on(examples)
    assert scorer(np.array([9, 9, -1, -9, -9])) == 1  # 0 and 2 are joined through 1
    assert scorer(np.array([9, -9, -9, -9, -9])) == pytest.approx(2 / 4)
    assert scorer(np.array([9, 9, 9, 9, 9])) == pytest.approx(6 / 8)


@pytest.mark.parametrize("name", ["gp", "gp-classic", "pso", "bat"])
def test_each_search_is_best_at_the_fitness_that_it_was_given(noisy, name):
    def cautious(match, probability, weight):
        return (probability > 0.5) @ (weight * np.where(match, 1, -4)) / (weight @ match)

    context = SimpleNamespace(records=SimpleNamespace(columns="ab"))
    settings = {"gp": {}, "gp-classic": {"generations": 10}}
    fitnesses, log_odds = [fitness_of(asked, None) for asked in (cautious, "f2", "log-loss")], []
    for fitness in fitnesses:
        task = Task(noisy, context, np.random.default_rng(0), fitness=fitness)
        learned = learner(name, settings.get(name, {"steps": 20}))(task)
        log_odds.append(learned.slope * (noisy.score(learned.formula) - learned.boundary))
    assert [np.argmax(list(map(fitness.on(noisy), log_odds))) for fitness in fitnesses] == [0, 1, 2]
