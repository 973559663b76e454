"""The weights of a sum of terms, fitted by Newton steps on log-loss."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from evodedup.matching.calibrate import sigmoid

RIDGE = 0.1
"""A prior on each weight that keeps it finite, and spreads it over several terms, when the sample separates cleanly."""
HIGHEST_BIAS = -2.0  # two records that hold nothing to compare are no match
MOST_STEPS = 30
FLAT = 1e-5  # most examples are beyond doubt, and add next to nothing to the curvature
CLOSE_ENOUGH = 0.01  # of log-loss


@dataclass(frozen=True)
class Fit:
    weights: np.ndarray
    """The bias, then a weight for each term."""
    loss: float
    scores: np.ndarray
    hessian: np.ndarray


def log_loss(scores: np.ndarray, match: np.ndarray) -> np.ndarray:
    wrongness = scores * (1 - 2 * match.astype(np.int8))
    return np.maximum(wrongness, 0) + np.log(1 + np.exp(-np.abs(wrongness)))  # several times faster than log1p


def fit(design: np.ndarray, match: np.ndarray, weight: np.ndarray, start: np.ndarray) -> Fit:
    """`design` has a row of ones and then a row for each term. No term's weight goes below 0."""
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
        curved = design.take(rows := np.flatnonzero(curvature > FLAT), axis=1)
        hessian = (curved * curvature[rows]) @ curved.T + np.diag(ridge)
        free = ~((weights <= lowest) & (gradient > 0) | (weights >= highest) & (gradient < 0))
        step = np.zeros(len(weights))
        step[free] = np.linalg.solve(hessian[np.ix_(free, free)], gradient[free])
        if step @ gradient < 2 * CLOSE_ENOUGH:
            break
        tried = (at(weights - step / 2**halvings) for halvings in range(12))
        if (better := next((found for found in tried if found[2] < loss), None)) is None:
            break
        weights, scores, loss = better
    return Fit(weights, loss, scores, hessian)


def optimism(design: np.ndarray, match: np.ndarray, weight: np.ndarray, fitted: Fit, shares: np.ndarray) -> float:
    """How much higher the log-loss is when each fold is scored with weights that were fitted without it.

    `shares` has a row for each fold, with how far each example lies in it. The weights without a fold are one Newton
    step from those with it (Pregibon 1981, Logistic regression diagnostics).
    """
    ridge, lowest, highest = _prior(len(design))
    p, kept = sigmoid(fitted.scores), weight * (shares == 0)
    gradients = (kept * (p - match)) @ design.T + ridge * fitted.weights
    hessians = (design * (kept * p * (1 - p))[:, None]) @ design.T + np.diag(ridge)
    if fitted.weights[0] >= HIGHEST_BIAS:  # at its limit the bias cannot give way
        hessians[:, 0, 0] = 1e9
    weights = (fitted.weights - np.linalg.solve(hessians, gradients[..., None])[..., 0]).clip(lowest, highest)
    rise = log_loss(weights.astype(design.dtype) @ design, match) - log_loss(fitted.scores, match)
    return float((rise * shares).sum(axis=0) @ weight)


@cache
def _prior(count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The ridge, the lowest and the highest value of so many weights, of which the bias is the first."""
    ridge, lowest, highest = np.full(count, RIDGE), np.zeros(count), np.full(count, np.inf)
    ridge[0], lowest[0], highest[0] = RIDGE / 100, -np.inf, HIGHEST_BIAS
    return ridge, lowest, highest
