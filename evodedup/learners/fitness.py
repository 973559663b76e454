"""The F1 that the classic searches maximise, so that they compare at equal fitness."""

import numpy as np

from evodedup.learners.examples import Examples

NODE_PENALTY = 0.0002
"""Of F1, for each leaf and operator. It picks the shorter of two formulas that do about as well."""


def f1(called: np.ndarray, examples: Examples) -> float:
    """The F1 of calling these examples matches."""
    return float(_f1((called & examples.match) @ examples.weight, called @ examples.weight, examples))


def best_cuts(scores: np.ndarray, examples: Examples, floor: float = -np.inf) -> tuple[np.ndarray, np.ndarray]:
    """For each row of scores, the highest F1 of any boundary above `floor`, and that boundary, midway in its gap."""
    order, rows = np.argsort(-scores, axis=1), np.arange(len(scores))
    ranked = np.maximum(np.take_along_axis(scores, order, axis=1), floor)
    below = np.c_[ranked[:, 1:], np.maximum(ranked[:, -1] - 1, floor)]
    # Whole numbers add up exactly, so the order in which equal scores were sorted changes nothing.
    unit = examples.weight.sum() / 2**50
    weight = np.rint(examples.weight / unit)
    found, called = ((part[order].cumsum(axis=1) * unit) for part in (weight * examples.match, weight))
    reached = _f1(found, called, examples) * (ranked > below)
    best = reached.argmax(axis=1)
    return reached[rows, best], (ranked[rows, best].astype(float) + below[rows, best]) / 2


def _f1(found: np.ndarray, called: np.ndarray, examples: Examples) -> np.ndarray:
    return 2 * found / (called + max(examples.match @ examples.weight, 1e-9))
