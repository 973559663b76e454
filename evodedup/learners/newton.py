"""Ridge logistic regression with non-negative weights, fitted by Newton's method."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from evodedup.matching.calibrate import sigmoid

RIDGE = 0.1  # keeps the weights finite, and spread over several terms, when the examples separate cleanly
HIGHEST_BIAS = -2.0  # upper bound on the bias, so that a pair with nothing to compare is not a match
MOST_STEPS = 30
LEAST_CURVATURE = 1e-5  # for speed, examples with less curvature (most of them) are left out of the Hessian
TOLERANCE = 0.01  # fitting stops when a step would save less log-loss than this


@dataclass(frozen=True)
class Fit:
    weights: np.ndarray
    """The bias, then a weight for each term."""
    loss: float
    scores: np.ndarray
    hessian: np.ndarray


def log_loss(scores: np.ndarray, match: np.ndarray) -> np.ndarray:
    wrongness = scores * (1 - 2 * match.astype(np.int8))
    return np.maximum(wrongness, 0) + np.log(1 + np.exp(-np.abs(wrongness)))  # softplus; log is much faster than log1p


def fit(design: np.ndarray, match: np.ndarray, weight: np.ndarray, start: np.ndarray) -> Fit:
    """Fits a bias and non-negative term weights. `design` has a row of ones, then a row of values for each term."""
    ridge, lowest, highest = _prior(len(design))

    def at(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        weights = weights.clip(lowest, highest)
        scores = weights.astype(design.dtype) @ design
        return weights, scores, float(log_loss(scores, match) @ weight + ridge @ weights**2 / 2)

    weights, scores, loss = at(start)
    for _ in range(MOST_STEPS):
        p = sigmoid(scores)
        gradient = design @ (weight * (p - match)) + ridge * weights
        curvature = weight * p * (1 - p)
        curved = design.take(rows := np.flatnonzero(curvature > LEAST_CURVATURE), axis=1)
        hessian = (curved * curvature[rows]) @ curved.T + np.diag(ridge)
        free = ~((weights <= lowest) & (gradient > 0) | (weights >= highest) & (gradient < 0))
        step = np.zeros(len(weights))
        step[free] = np.linalg.solve(hessian[np.ix_(free, free)], gradient[free])
        if step @ gradient < 2 * TOLERANCE:
            break
        tried = (at(weights - step / 2**halvings) for halvings in range(12))
        if (better := next((found for found in tried if found[2] < loss), None)) is None:
            break
        weights, scores, loss = better
    return Fit(weights, loss, scores, hessian)


def optimism(design: np.ndarray, match: np.ndarray, weight: np.ndarray, fitted: Fit, shares: np.ndarray) -> float:
    """Estimates cross-validated log-loss minus training log-loss, without refitting for each fold.

    `shares` has a row for each fold, as `Examples.share_in` gives it. The weights without a fold are approximated by
    one Newton step from the fitted ones (Pregibon 1981, Logistic regression diagnostics).
    """
    ridge, lowest, highest = _prior(len(design))
    p, kept = sigmoid(fitted.scores), weight * (shares == 0)
    gradients = (kept * (p - match)) @ design.T + ridge * fitted.weights
    hessians = (design * (kept * p * (1 - p))[:, None]) @ design.T + np.diag(ridge)
    if fitted.weights[0] >= HIGHEST_BIAS:  # a bias at its upper bound is held fixed, by a huge curvature
        hessians[:, 0, 0] = 1e9
    weights = (fitted.weights - np.linalg.solve(hessians, gradients[..., None])[..., 0]).clip(lowest, highest)
    rise = log_loss(weights.astype(design.dtype) @ design, match) - log_loss(fitted.scores, match)
    return float((rise * shares).sum(axis=0) @ weight)


@cache
def _prior(count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The ridge, lower bound and upper bound for each of `count` weights. The first weight is the bias."""
    ridge, lowest, highest = np.full(count, RIDGE), np.zeros(count), np.full(count, np.inf)
    ridge[0], lowest[0], highest[0] = RIDGE / 100, -np.inf, HIGHEST_BIAS
    return ridge, lowest, highest
