"""Any minimiser as a learner: a point holds a weight for each leaf, and the formula is their sum."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy.sparse import csr_array

from evodedup.config import validated
from evodedup.evidence.registry import direction
from evodedup.extensions import ExtensionError, name_of, numbers
from evodedup.formula.nodes import weighted_sum
from evodedup.formula.simplify import simplify
from evodedup.learners.examples import Examples
from evodedup.learners.fitness import F1, NODE_PENALTY, Fitness, Scorer, best_cuts
from evodedup.learners.odds import CLEARANCE, guarded, with_odds
from evodedup.learners.registry import Learner
from evodedup.learners.task import Budget, LearnedFormula, Meter, Task
from evodedup.schema import Strict

Loss = Callable[[np.ndarray], np.ndarray]
"""Takes one point and gives its loss, or takes a row for each point and gives the loss of each."""
Minimiser = Callable[[Loss, np.ndarray, np.random.Generator], ArrayLike]

EVALUATIONS = 6_000  # as the swarms and gp-classic take by default
DECIMALS = 2  # weights are rounded before they are scored, so the printed formula is the one that won
BLANK_LOG_ODDS, BLANK_RANGE = -10, 5  # of a pair with nothing to compare: from -2 to -50


class SumSettings(Strict):
    most_terms: int = Field(12, ge=1, le=100)
    node_penalty: float = Field(NODE_PENALTY, ge=0)


class OptimiserSettings(SumSettings):
    evaluations: int = Field(EVALUATIONS, ge=1)


class BudgetSpent(BaseException):
    """Stops a minimiser from inside its loss. It passes through the minimiser's own `except Exception`."""


def from_optimiser(
    minimise: Minimiser,
    *,
    name: str | None = None,
    evaluations: int = EVALUATIONS,
    most_terms: int = 12,
    node_penalty: float = NODE_PENALTY,
) -> Learner:
    """A learner for `train` and `compare`, which searches the same weighted sums as `pso` and `bat`.

    Args:
        minimise: `minimise(loss, bounds, rng)` returns the best point that it found. `bounds` has a row of low and
            high for each coordinate. `loss` takes one point, or a row for each of many. Once the budget is spent,
            `loss` ends the search, and the best point that it has seen is taken.
        name: For rankings and the model; that of `minimise` by default.
        evaluations: The budget, unless `compare` sets one.
        most_terms: Only so many of a point's highest coordinates become weights.
        node_penalty: The fitness that a leaf or operator must gain.
    """
    if not callable(minimise):
        raise ExtensionError(f"from_optimiser takes a function of loss, bounds and rng, not {minimise!r:.40}.")
    given = {"evaluations": evaluations, "most_terms": most_terms, "node_penalty": node_penalty}
    settings = validated(OptimiserSettings, given, "from_optimiser")

    def learn(task: Task) -> LearnedFormula:
        fitness, what = task.fitness or F1, f"The optimiser {learn.__name__}"
        sums = WeightedSums(task.examples, fitness, settings.most_terms)
        meter = Meter(task.budget or Budget(settings.evaluations))
        best, lowest = np.zeros(sums.dimensions), np.inf

        def loss(given: np.ndarray) -> np.ndarray:
            nonlocal best, lowest
            if meter.is_spent:
                raise BudgetSpent
            points = np.atleast_2d(given).clip(-1, 1)
            if points.shape[1:] != best.shape or not len(points) or np.isnan(points).any():
                raise ExtensionError(f"{what} must give loss rows of {len(best)} numbers, and no NaN: {points.shape}.")
            reached, _, _ = sums.fitted(points)
            meter.record(len(points), reached.max())
            nodes = 2 * np.count_nonzero(sums.weights(points), axis=1)  # a leaf, and its product with a weight
            losses = settings.node_penalty * nodes - reached
            if losses.min() < lowest:
                best, lowest = points[losses.argmin()], losses.min()
            return losses if np.ndim(given) > 1 else losses[0]

        with suppress(BudgetSpent):
            returned = minimise(loss, np.tile([-1.0, 1.0], (sums.dimensions, 1)), task.rng)
            best = numbers(returned, best.shape, what).clip(-1, 1)
        return replace(sums.learned(best), history=meter.history, threshold=fitness.threshold)

    learn.__name__ = name or name_of(minimise)
    return learn


@dataclass(frozen=True)
class WeightedSums:
    """Reads points as formulas. Unless the fitness is an F-score, two last coordinates give boundary and slope."""

    examples: Examples
    fitness: Fitness
    most_terms: int

    @property
    def dimensions(self) -> int:
        return len(self.examples.leaves) + (0 if self.fitness.beta else 2)

    @cached_property
    def signs(self) -> np.ndarray:
        return np.array([direction(leaf) for leaf in self.examples.leaves])

    @cached_property
    def scorer(self) -> Scorer:
        return self.fitness.on(self.examples)

    def weights(self, points: np.ndarray) -> np.ndarray:
        """Evidence against a match is subtracted."""
        return self.signs * sparse_weights(points[:, : len(self.signs)], self.most_terms)

    def fitted(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The fitness, the boundary and the slope of each point."""
        scores = csr_array(self.weights(points).astype(np.float32)) @ self.examples.values
        # Records with nothing to compare score 0 at most, so the boundary stays above that.
        reached, cuts = best_cuts(scores, self.examples, floor=0, beta=self.fitness.beta or 1)
        if self.fitness.beta:
            return reached, cuts, np.ones(len(points))
        boundaries = np.maximum(cuts, CLEARANCE) * 2 ** points[:, -2]  # from half to twice the best for F1
        slopes = -BLANK_LOG_ODDS * BLANK_RANGE ** points[:, -1] / boundaries
        log_odds = slopes[:, None] * (scores - boundaries[:, None])
        return np.array([self.scorer(row) for row in log_odds]), boundaries, slopes

    def learned(self, point: np.ndarray) -> LearnedFormula:
        (weights,), (_, (boundary,), (slope,)) = self.weights(point[None]), self.fitted(point[None])
        heaviest = np.argsort(-abs(weights), kind="stable")[: np.count_nonzero(weights)]
        formula = simplify(weighted_sum(0, [(weights[row], self.examples.leaves[row]) for row in heaviest]))
        calibrated = with_odds(formula, round(float(boundary), 4), self.examples, adapts=True)
        if self.fitness.beta:
            return calibrated
        # A fitness that counts only decisions leaves the searched slope to chance, so the fitted one wins a tie.
        searched = guarded(LearnedFormula(formula, calibrated.boundary, float(f"{slope:.3g}")))
        margins = self.examples.score(formula) - calibrated.boundary
        return max(calibrated, searched, key=lambda option: self.scorer(option.slope * margins))


def sparse_weights(points: np.ndarray, most: int) -> np.ndarray:
    """The `most` highest coordinates of each point, if positive. All other leaves weigh nothing."""
    weights = np.maximum(points, 0).round(DECIMALS)
    np.put_along_axis(weights, np.argsort(-points, axis=1, kind="stable")[:, most:], 0, axis=1)
    return weights
