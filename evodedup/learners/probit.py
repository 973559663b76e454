"""Gaussian-process classification of a few labels, by expectation propagation (Rasmussen and Williams 2006, 3.6).

A pair has a latent value f, and matches with the probability Φ(f). A label is wrong with the probability e:

    P(yes | f) = e + (1 - 2e) Φ(f)
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

LABEL_ERROR_RATE = 0.03
ROUNDS, DAMPING = 16, 0.6  # EP iterations; all sites are updated in parallel, which needs damping to converge


@dataclass(frozen=True)
class Probit:
    """The posterior. If k holds the prior covariances of a pair with the labelled pairs, then the labels add
    `k @ weights` to the mean of its f, and subtract `k @ precision @ k` from the variance."""

    weights: np.ndarray
    precision: np.ndarray
    held_out: np.ndarray
    """The leave-one-out probability of each label, given all the other labels."""
    log_evidence: float
    """The logarithm of the probability of all the labels."""


def chance(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The probability of a match, if f is normal with this mean and variance."""
    return ndtr(mean / np.sqrt(1 + np.maximum(variance, 0)))


def update(mean: np.ndarray, variance: np.ndarray, match: np.ndarray | bool) -> tuple[np.ndarray, ...]:
    """Returns the probability of the label `match`, a `step` and a `shrinkage`. If another pair's f has covariance c
    with this pair's, the label adds `c * step` to its mean and subtracts `c**2 * shrinkage` from its variance."""
    sign, spread = np.float32(2) * match - 1, np.sqrt(1 + variance)
    z = sign * mean / spread
    likelihood = LABEL_ERROR_RATE + (1 - 2 * LABEL_ERROR_RATE) * ndtr(z)
    slope = (1 - 2 * LABEL_ERROR_RATE) * np.exp(-z * z / 2) / (2 * np.pi) ** 0.5 / likelihood
    return likelihood, sign * slope / spread, slope * (slope + z) / spread**2


def fit(mean: np.ndarray, covariance: np.ndarray, match: np.ndarray) -> Probit:
    """Runs expectation propagation from the labelled pairs' prior `mean` and `covariance`. Pair order is irrelevant."""
    tau, nu = np.zeros((2, len(match)))  # EP site parameters: a label acts as exp(nu * f - tau * f**2 / 2)
    for rounds_left in reversed(range(ROUNDS)):
        root = np.sqrt(tau)
        inner = np.eye(len(match)) + root[:, None] * covariance * root
        precision = root[:, None] * np.linalg.inv(inner) * root
        posterior = covariance - covariance @ precision @ covariance
        moved, variance = posterior @ nu, posterior.diagonal()
        # The cavity distribution: the posterior of a pair's f without its own label.
        cavity_variance = 1 / (1 / variance - tau)
        cavity = cavity_variance * (moved / variance - nu)
        held_out, step, shrinkage = update(mean + cavity, cavity_variance, match)
        if rounds_left:
            # A probably wrong label would give a negative site precision, so clamp it at 0.
            new_tau = np.maximum(shrinkage / (1 - shrinkage * cavity_variance), 0)
            new_nu = step + (cavity + cavity_variance * step) * new_tau
            tau, nu = tau + DAMPING * (new_tau - tau), nu + DAMPING * (new_nu - nu)
    sites = np.log1p(tau * cavity_variance) - moved**2 / variance + cavity**2 / cavity_variance
    log_evidence = np.log(held_out).sum() + (sites.sum() - np.linalg.slogdet(inner)[1] + nu @ moved) / 2
    weights = nu - precision @ covariance @ nu
    return Probit(weights.astype(np.float32), precision.astype(np.float32), held_out, float(log_evidence))
