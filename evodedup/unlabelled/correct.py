"""Correcting a guess by a few answers.

The guess is the prior of a logistic regression on the answers. That models the answer given the pair, and never how
common matches are among the answers, so it does not matter that the pairs were chosen for being doubtful.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evodedup.learners.newton import log_loss
from evodedup.matching.calibrate import sigmoid
from evodedup.unlabelled.guess import NO_RIVAL, Guess

# How far, in log-odds, the guess may be off: on the whole, and for one unit of each thing that it may have misjudged.
BIAS = 1.0
ODDS = 0.15
LIKENESS = 4.0
TOGETHER = 1.0
LEAD = 0.4
EVIDENCE = 0.7
CLEAR_LEAD = 4.0
SETTLED = 12.0  # log-odds; an answered pair is beyond doubt


@dataclass(frozen=True)
class Corrector:
    guess: Guess

    @cached_property
    def design(self) -> np.ndarray:
        """Scaled so that each weight has a standard normal prior, and centred on the doubtful pairs."""
        guess, pool = self.guess, self.guess.pool
        rows = [ODDS * guess.odds, LIKENESS * pool.likeness, TOGETHER * pool.together(guess.clusters())]
        if not any(pool.within):
            rows.append(LEAD * pool.leads(guess.odds, NO_RIVAL).clip(-CLEAR_LEAD, CLEAR_LEAD))
        design = np.vstack([EVIDENCE * pool.design, *rows], dtype=np.float32)
        doubt = sigmoid(-abs(guess.odds)).astype(np.float32)
        design -= (design @ doubt / max(doubt.sum(), 1))[:, None]
        design[0] = BIAS
        return design

    def odds(self, asked: np.ndarray, match: np.ndarray) -> np.ndarray:
        """For each pair of the pool, given the answers at the places `asked`."""
        from scipy.optimize import minimize

        design, prior = self.design[:, asked].astype(float), self.guess.odds[asked]

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            odds = prior + weights @ design
            return log_loss(odds, match).sum() + weights @ weights / 2, design @ (sigmoid(odds) - match) + weights

        weights = minimize(loss, np.zeros(len(design)), jac=True, method="L-BFGS-B").x
        odds = self.guess.odds + weights.astype(np.float32) @ self.design
        odds[asked] = np.where(match, SETTLED, -SETTLED)
        return odds
