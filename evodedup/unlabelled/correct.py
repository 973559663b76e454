"""Correcting a guess by a few answers.

The guess is the prior of a logistic regression on the answers. That models the answer given the pair, and never how
common matches are among the answers, so it does not matter that the pairs were chosen for being doubtful.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evodedup.learners.newton import log_loss
from evodedup.resolve.calibrate import sigmoid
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
class Correction:
    odds: np.ndarray
    """For each pair of the pool."""
    spread: np.ndarray
    """A square root of the covariance of the correction's weights."""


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
        design -= (design @ doubt / doubt.sum())[:, None]
        design[0] = BIAS
        return design

    def fit(self, asked: np.ndarray, match: np.ndarray) -> Correction:
        """`asked` are places in the pool."""
        from scipy.optimize import minimize

        design, prior = self.design[:, asked].astype(float), self.guess.odds[asked]

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            odds = prior + weights @ design
            return log_loss(odds, match).sum() + weights @ weights / 2, design @ (sigmoid(odds) - match) + weights

        weights = minimize(loss, np.zeros(len(design)), jac=True, method="L-BFGS-B").x
        odds = self.guess.odds + weights.astype(np.float32) @ self.design
        p = sigmoid(odds[asked])
        precision = (design * p * (1 - p)) @ design.T + np.eye(len(design))
        odds[asked] = np.where(match, SETTLED, -SETTLED)
        return Correction(odds, np.linalg.inv(np.linalg.cholesky(precision)).astype(np.float32))

    def corrected(self, asked: np.ndarray, match: np.ndarray) -> Guess:
        return replace(self.guess, odds=self.fit(asked, match).odds)

    def variance(self, correction: Correction, places: np.ndarray) -> np.ndarray:
        """Of the log-odds of some pairs: high where the answers so far say nothing about such a pair."""
        return ((correction.spread @ self.design[:, places]) ** 2).sum(axis=0)
