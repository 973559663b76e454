"""Correcting the starting formula by labelled pairs.

The formula is the prior of a logistic regression on the labels, so one label moves it a little and many move it far.
The regression models the label given the pair, and never how common matches are among the labels. So it does not
matter that the pairs may have been chosen for being doubtful.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evodedup.formula.nodes import Const, Node, leaves
from evodedup.learners.newton import log_loss
from evodedup.matching.calibrate import sigmoid
from evodedup.training.agreement import total
from evodedup.training.pool import Pool
from evodedup.training.starting import Start

BIAS, EVIDENCE, VETO = 1.0, 1.5, 3.0
"""The priors' standard deviations, in log-odds: of the formula's constant, of a weight of evidence, and of a veto."""
SETTLED = 12.0  # log-odds; a labelled pair is beyond doubt


@dataclass(frozen=True)
class Corrector:
    pool: Pool
    start: Start

    @cached_property
    def prior(self) -> np.ndarray:
        """For each pair of the pool, its log-odds without labels."""
        return self.pool.score(self.start.formula())

    @cached_property
    def terms(self) -> list[tuple[float, Node]]:
        """What the correction may add to the formula, each with the standard deviation of its weight."""
        vetoes = [(VETO, clue.differs) for clue in self.start.clues if clue.is_defining or clue.is_telling]
        return [*((EVIDENCE, leaf) for leaf in leaves(self.start.formula())), *vetoes]

    @cached_property
    def design(self) -> tuple[np.ndarray, np.ndarray]:
        """The regression's design matrix, and what was subtracted from each of its rows.

        It has a row for the bias and for each term. A term's row is scaled so that its weight has a standard normal
        prior, and centred on its mean over the doubtful pairs.
        """
        rows = np.array(
            [np.zeros(len(self.pool)), *(sd * self.pool.score(term) for sd, term in self.terms)], np.float32
        )
        doubt = sigmoid(-abs(self.prior)).astype(np.float32)
        centres = rows @ doubt / max(doubt.sum(), 1)
        centres[0] = -BIAS  # so that the first row, of zeros, becomes the constant BIAS
        return rows - centres[:, None], centres

    def odds(self, asked: np.ndarray, match: np.ndarray) -> np.ndarray:
        """For each pair of the pool, given the labels at the places `asked`."""
        if not len(asked):
            return self.prior
        odds = self.prior + self._weights(asked, match).astype(np.float32) @ self.design[0]
        odds[asked] = np.where(match, SETTLED, -SETTLED)
        return odds

    def formula(self, asked: np.ndarray, match: np.ndarray) -> Node:
        if not len(asked):
            return self.start.formula()
        weights = self._weights(asked, match)
        added = [(round(weight * sd, 1), term) for weight, (sd, term) in zip(weights[1:], self.terms, strict=True)]
        return total((1, Const(round(float(-weights @ self.design[1]), 2))), (1, self.start.formula()), *added)

    def _weights(self, asked: np.ndarray, match: np.ndarray) -> np.ndarray:
        from scipy.optimize import minimize

        design = self.design[0][:, asked].astype(float)
        prior = self.prior[asked]

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            odds = prior + weights @ design
            value = log_loss(odds, match).sum() + weights @ weights / 2
            gradient = design @ (sigmoid(odds) - match) + weights
            return value, gradient

        return minimize(loss, np.zeros(len(design)), jac=True, method="L-BFGS-B").x
