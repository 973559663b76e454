"""Rule induction: finding a conjunction of a few conditions that covers the pairs which a formula gets wrong."""

import numpy as np

MOST_CONDITIONS = 4  # a longer rule is hard to read


def best_rule(holds: np.ndarray, gain: np.ndarray) -> tuple[list[int], float]:
    """Finds the conditions whose AND covers the pairs with the most total `gain`. Returns their indices and the total.

    `holds` is a boolean array of shape (conditions, pairs). `gain` is negative for pairs that should not be
    covered. Conditions are added by their information gain, as in FOIL (Quinlan 1990). The first wins a tie.
    """
    rule: list[int] = []
    best: tuple[list[int], float] = [], 0.0
    holds, gain = holds[:, gain != 0], gain[gain != 0].astype(np.float32)
    while len(rule) < MOST_CONDITIONS and (gain > 0).any() and (not rule or (gain < 0).any()):
        wanted, unwanted = np.maximum(gain, 0), np.maximum(-gain, 0)
        covered, wrongly_covered = (holds @ np.c_[wanted, unwanted]).T
        # Smoothing: the + 1 favours rules that cover more pairs; the + 2 keeps `merit` positive if all are covered.
        log_precision = np.log((covered + 1e-9) / (covered + wrongly_covered + 1))
        merit = covered * (log_precision - np.log(wanted.sum() / (abs(gain).sum() + 2)))
        if merit[row := int(np.argmax(merit))] <= 0:
            break
        rule.append(row)
        holds, gain = holds[:, holds[row]], gain[holds[row]]
        if gain.sum() > best[1]:
            best = rule.copy(), float(gain.sum())
    return best
