import numpy as np
import pytest

from evodedup.blocking.timing import Timing
from evodedup.formula.nodes import Leaf
from evodedup.learners.examples import Examples
from evodedup.learners.gp.sums import Prices, Search
from evodedup.learners.gp.terms import Breeder
from evodedup.learners.newton import fit, log_loss, optimism
from evodedup.matching.calibrate import sigmoid

BANK = (Leaf("typos", ("a",)), Leaf("aligned", ("b",)), Leaf("rare_words", ("b",)), Leaf("gram_cosine"))
TERMS = Breeder(BANK, 1).seeds()
COUNT = 3000


@pytest.fixture
def search():
    rng, ones = np.random.default_rng(0), np.ones(COUNT)
    values = rng.random((len(BANK), COUNT)).astype(np.float32)
    match = rng.random(COUNT) < sigmoid(np.array([3, 1, 0.7, 0.6]) @ values - 4)
    folds = np.tile(np.arange(COUNT) % 4, (2, 1))
    examples = Examples(BANK, np.array([70, 800, 800, 1000]), values, match, ones, ones, folds, folds)
    return Search(examples, Timing(fixed=1000, pairs=2), most_terms=12)


def test_the_score_test_foretells_what_a_fit_saves(search):
    before = search.fitted(TERMS[:1], np.zeros(2))
    foretold = search.score_test(before, search.new_terms(TERMS[1:]), Prices(0, 0, 0, 0))[:, -1]
    saved = [before.fit.loss - search.fitted([TERMS[0], term], np.zeros(3)).fit.loss for term in TERMS[1:]]
    assert min(saved) > 2
    np.testing.assert_allclose(foretold, saved, rtol=0.1)


def test_shared_work_is_paid_for_once(search):
    assert search.time(TERMS[:1]) == 1000 + 2 * 70
    assert search.time(TERMS[1:2]) == search.time(TERMS[1:3]) == 1000 + 2 * 800
    assert search.time(TERMS) == 1000 + 2 * (70 + 800 + 1000)


def test_one_newton_step_gives_the_loss_of_cross_validation(search):
    total, examples = search.fitted(TERMS, np.zeros(5)), search.examples
    shares, exact = np.array([examples.share_in(fold) for fold in range(4)], np.float32), 0
    for share in shares:
        scores = fit(total.design, examples.match, 1 - share, np.zeros(5)).scores
        exact += (log_loss(scores, examples.match) - log_loss(total.fit.scores, examples.match)) @ share
    assert exact > 1
    assert optimism(total.design, examples.match, search.weight, total.fit, shares) == pytest.approx(exact, rel=0.15)
