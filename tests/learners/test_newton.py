import numpy as np
from sklearn.linear_model import LogisticRegression

from evodedup.learners.newton import fit


def fitted(truth):
    rng = np.random.default_rng(0)
    design = np.vstack([np.ones(20_000), rng.random((3, 20_000))])
    match, weight = rng.random(20_000) < 1 / (1 + np.exp(-np.array(truth) @ design)), rng.uniform(0.5, 2, 20_000)
    return design, match, weight, fit(design, match, weight, np.array([-3.0, 0, 0, 0])).weights


def regression(terms, match, weight):
    found = LogisticRegression(C=1e6, tol=1e-8).fit(terms.T, match, sample_weight=weight)
    return [*found.intercept_, *found.coef_[0]]


def test_weights_are_those_of_logistic_regression():
    design, match, weight, weights = fitted([-6, 5, 3, 2])
    np.testing.assert_allclose(weights, regression(design[1:], match, weight), atol=0.1)


def test_a_term_that_speaks_the_wrong_way_gets_no_weight():
    design, match, weight, weights = fitted([-5, 5, 3, -2])
    np.testing.assert_allclose(weights, [*regression(design[1:3], match, weight), 0], atol=0.1)
