"""Finding the threshold that gives a stated precision. It is never below the model's own threshold."""

import logging
from collections.abc import Callable

import numpy as np

from evodedup.errors import InputError

log = logging.getLogger("evodedup")

# The thresholds to try, evenly spaced in log-odds since the useful ones lie close to 1.
LADDER = np.unique((1 / (1 + np.exp(-np.arange(-3, 13.5, 0.25)))).round(6))


def expected_threshold(probability: np.ndarray, lowest: float, precision: float) -> float:
    """The lowest threshold at which the matches' mean probability (their expected precision) reaches `precision`."""

    def expected(threshold: float) -> float:
        matching = probability[probability >= threshold]
        return float(matching.mean()) if len(matching) else 0

    return lowest_threshold(expected, lowest, precision, "an expected")


def lowest_threshold(precision_at: Callable[[float], float], lowest: float, precision: float, sort: str) -> float:
    best = 0.0
    for threshold in [lowest, *LADDER[lowest < LADDER].tolist()]:
        if (reached := precision_at(threshold)) >= precision:
            log.info("A threshold of %g gives %s precision of %.4f.", threshold, sort, reached)
            return threshold
        best = max(best, reached)
    raise InputError(f"No threshold gives {sort} precision of {precision:g}; the best is {best:.4f}. Ask for less.")
