"""The fitness of gp-classic and the swarms. They share it, so that a comparison is of their searches alone.

    F1 = 2 * matches found / (pairs called a match + true matches)

Each example counts by its weight.
"""

import numpy as np

from evodedup.learners.examples import Examples

NODE_PENALTY = 0.0002
"""The F1 that each leaf and operator costs. It picks the shorter of two formulas that do about as well."""


def f1(called: np.ndarray, examples: Examples) -> float:
    """The F1 of calling these examples matches."""
    return float(_f1((called & examples.match) @ examples.weight, called @ examples.weight, examples))


def best_cuts(scores: np.ndarray, examples: Examples, floor: float = -np.inf) -> tuple[np.ndarray, np.ndarray]:
    """For each row of scores, the highest F1 of any boundary above `floor`, and that boundary, midway in its gap."""
    order = np.argsort(-scores, axis=1)
    ranked = np.maximum(np.take_along_axis(scores, order, axis=1), floor)
    next_lower = np.c_[ranked[:, 1:], np.maximum(ranked[:, -1] - 1, floor)]
    # Weights are summed as whole multiples of a tiny unit. Those add up exactly, so the order of ties changes nothing.
    unit = examples.weight.sum() / 2**50
    weight = np.rint(examples.weight / unit)
    # Entry n is for the boundary just below the nth highest score. No boundary can part two equal scores.
    called = weight[order].cumsum(axis=1) * unit
    found = (weight * examples.match)[order].cumsum(axis=1) * unit
    reached = np.where(ranked > next_lower, _f1(found, called, examples), 0)
    best = np.arange(len(scores)), reached.argmax(axis=1)
    return reached[best], (ranked[best].astype(float) + next_lower[best]) / 2


def _f1(found: np.ndarray, called: np.ndarray, examples: Examples) -> np.ndarray:
    return 2 * found / (called + max(examples.match @ examples.weight, 1e-9))
