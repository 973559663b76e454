"""The weights of a sum of terms, fitted by Newton steps on log-loss."""

from dataclasses import dataclass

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
    ridge = np.r_[RIDGE / 100, np.full(len(design) - 1, RIDGE)]
    lowest, highest = np.r_[-np.inf, np.zeros(len(design) - 1)], np.r_[HIGHEST_BIAS, np.full(len(design) - 1, np.inf)]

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
