"""Finding a few conditions that together single out the pairs which a formula gets wrong."""

import numpy as np

MOST_CONDITIONS = 4  # a longer rule no longer reads at a glance


def best_rule(holds: np.ndarray, gain: np.ndarray) -> tuple[list[int], float]:
    """The rows of `holds` whose conjunction covers the most `gain`, and that sum.

    `holds` has a row for each condition and a column for each pair. `gain` is negative for pairs that are to stay as
    they are. Conditions are added by their information gain, as in FOIL (Quinlan 1990), and a tie goes to the first.
    """
    rule: list[int] = []
    best: tuple[list[int], float] = [], 0.0
    holds, gain = holds[:, gain != 0], gain[gain != 0].astype(np.float32)
    while len(rule) < MOST_CONDITIONS and (gain > 0).any() and (not rule or (gain < 0).any()):
        wanted, unwanted = np.maximum(gain, 0), np.maximum(-gain, 0)
        covered, spoiled = (holds @ np.c_[wanted, unwanted]).T
        # The 1 makes a rule of many pairs purer than one of few. The 2 lets a rule gain that simply covers all.
        purity = np.log((covered + 1e-9) / (covered + spoiled + 1))
        merit = covered * (purity - np.log(wanted.sum() / (abs(gain).sum() + 2)))
        if merit[row := int(np.argmax(merit))] <= 0:
            break
        rule.append(row)
        holds, gain = holds[:, holds[row]], gain[holds[row]]
        if gain.sum() > best[1]:
            best = rule.copy(), float(gain.sum())
    return best
