import numpy as np
import pytest
from scipy.special import ndtr

from evodedup.learners import probit
from evodedup.learners.rule_induction import best_rule


@pytest.mark.parametrize("seed", range(5))
def test_the_posterior_and_the_evidence_are_those_that_sampling_finds(seed):
    rng = np.random.default_rng(seed)
    points, mean = rng.normal(size=(5, 2)), rng.normal(size=5) / 2
    covariance = np.exp(-((points[:, None] - points) ** 2).sum(axis=2) / 2) + 0.25
    match = rng.multivariate_normal(mean, covariance) > 0
    latent = rng.multivariate_normal(mean, covariance, 200_000)
    likelihood = (
        probit.LABEL_ERROR_RATE + (1 - 2 * probit.LABEL_ERROR_RATE) * ndtr(np.where(match, latent, -latent))
    ).prod(axis=1)
    fit = probit.fit(mean, covariance, match)
    assert fit.log_evidence == pytest.approx(np.log(likelihood.mean()), abs=0.03)
    assert mean + covariance @ fit.weights == pytest.approx(likelihood @ latent / likelihood.sum(), abs=0.05)
    backwards = probit.fit(mean[::-1], covariance[::-1, ::-1], match[::-1])
    assert backwards.weights[::-1] == pytest.approx(fit.weights, abs=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_a_planted_rule_is_found(seed):
    rng = np.random.default_rng(seed)
    holds, planted = rng.random((20, 2000)) < 0.5, rng.choice(20, 3, replace=False)
    is_wrong = holds[planted].all(axis=0)
    rule, gained = best_rule(holds, np.where(is_wrong, 1, -2))
    assert (sorted(rule), gained) == (sorted(planted), is_wrong.sum())


def test_no_rule_is_offered_that_would_do_harm():
    assert best_rule(np.ones((3, 4), bool), np.array([1, -2, 0, 0])) == ([], 0)
