"""Turns any minimiser into a learner: a point holds one weight per leaf, and its formula is the weighted sum."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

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
from evodedup.learners.fitness import F1, NODE_PENALTY, Fitness, best_boundaries
from evodedup.learners.odds import CLEARANCE, guarded, with_odds
from evodedup.learners.registry import Learner
from evodedup.learners.task import Budget, LearnedFormula, Meter, Task
from evodedup.schema import Strict

Loss = Callable[[np.ndarray], np.ndarray]
"""Maps one point to its loss, or a 2-D array with one point per row to an array of losses."""
Minimiser = Callable[[Loss, np.ndarray, np.random.Generator], ArrayLike]

EVALUATIONS = 6_000  # about as many as the swarms and gp-classic take by default
DECIMALS = 2  # weights are rounded before they are scored, so the printed formula is the one that won
BLANK_LOG_ODDS, BLANK_RANGE = -10, 5  # the slope's search range: blank records get log-odds from -2 to -50


class SumSettings(Strict):
    most_terms: int = Field(12, ge=1, le=100)
    node_penalty: float = Field(NODE_PENALTY, ge=0)


class OptimiserSettings(SumSettings):
    evaluations: int = Field(EVALUATIONS, ge=1)


class SwarmSettings(SumSettings):
    size: int = Field(40, ge=3, le=1000)
    steps: int = Field(150, ge=1)

    @property
    def evaluations(self) -> int:
        return self.size * self.steps


class BudgetSpent(BaseException):
    """Stops a minimiser from inside its loss. A minimiser's own `except Exception` cannot catch it."""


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
        name: The learner's name in rankings and in the model. Defaults to the name of `minimise`.
        evaluations: How many points may be scored, unless `compare` sets its own budget.
        most_terms: The most terms in a formula. Only this many of a point's highest coordinates become weights.
        node_penalty: Subtracted from the fitness for each leaf and operator, to favour short formulas.
    """
    if not callable(minimise):
        raise ExtensionError(f"from_optimiser takes a function of loss, bounds and rng, not {minimise!r:.40}.")
    given = {"evaluations": evaluations, "most_terms": most_terms, "node_penalty": node_penalty}
    settings = validated(OptimiserSettings, given, "from_optimiser")

    def learn(task: Task) -> LearnedFormula:
        return search(minimise, task, settings, learn.__name__)

    learn.__name__ = name or name_of(minimise)
    return learn


def search(
    minimise: Minimiser, task: Task, settings: OptimiserSettings | SwarmSettings, name: str = ""
) -> LearnedFormula:
    """Runs the minimiser until it returns or reaches the evaluation or time limit. `name` is for error messages."""
    fitness, what = task.fitness or F1, f"The optimiser {name}"
    encoding = Encoding(task.examples, fitness, settings.most_terms)
    meter = Meter(task.budget or Budget(settings.evaluations))
    best, lowest = np.zeros(encoding.dimensions), np.inf

    def loss(given: np.ndarray) -> np.ndarray:
        nonlocal best, lowest
        if meter.is_spent:
            raise BudgetSpent
        points = np.atleast_2d(given).clip(-1, 1)
        if points.shape[1:] != best.shape or not len(points) or np.isnan(points).any():
            raise ExtensionError(f"{what} must give loss rows of {len(best)} numbers, and no NaN: {points.shape}.")
        weights, reached, _, _ = encoding.decoded(points)
        meter.record(len(points), reached.max())
        nodes = 2 * np.count_nonzero(weights, axis=1)  # each weight adds two nodes: a leaf and a product
        losses = settings.node_penalty * nodes - reached
        if losses.min() < lowest:
            best, lowest = points[losses.argmin()], losses.min()
        return losses if np.ndim(given) > 1 else losses[0]

    with suppress(BudgetSpent):
        returned = minimise(loss, np.tile([-1.0, 1.0], (encoding.dimensions, 1)), task.rng)
        best = numbers(returned, best.shape, what).clip(-1, 1)
    return replace(encoding.learned(best), history=meter.history, threshold=fitness.threshold)


class Encoding:
    """Decodes points to formulas: one weight per leaf, then a boundary and a slope unless the fitness is an F-score."""

    def __init__(self, examples: Examples, fitness: Fitness, most_terms: int) -> None:
        self.examples, self.most_terms = examples, most_terms
        self.scorer, self.beta = fitness.on(examples), fitness.beta
        self.signs = np.array([direction(leaf) for leaf in examples.leaves])  # evidence against a match is subtracted
        self.dimensions = len(examples.leaves) + (0 if self.beta else 2)

    def decoded(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Returns four arrays with an entry per point: leaf weights, fitness, boundary and slope."""
        weights = self.signs * sparse_weights(points[:, : len(self.signs)], self.most_terms)
        scores = csr_array(weights.astype(np.float32)) @ self.examples.values
        # Records with nothing to compare score 0 at most, so the boundary stays above that.
        reached, boundaries = best_boundaries(scores, self.examples, floor=0, beta=self.beta or 1)
        if self.beta:
            return weights, reached, boundaries, np.ones(len(points))
        boundaries = np.maximum(boundaries, CLEARANCE) * 2 ** points[:, -2]  # half to twice the F1-optimal boundary
        slopes = -BLANK_LOG_ODDS * BLANK_RANGE ** points[:, -1] / boundaries
        log_odds = slopes[:, None] * (scores - boundaries[:, None])
        return weights, np.array([self.scorer(row) for row in log_odds]), boundaries, slopes

    def learned(self, point: np.ndarray) -> LearnedFormula:
        (weights,), _, (boundary,), (slope,) = self.decoded(point[None])
        heaviest = np.argsort(-abs(weights), kind="stable")[: np.count_nonzero(weights)]
        formula = simplify(weighted_sum(0, [(weights[row], self.examples.leaves[row]) for row in heaviest]))
        calibrated = with_odds(formula, round(float(boundary), 4), self.examples, adapts=True)
        if self.beta:
            return calibrated
        # A fitness that uses only match decisions leaves the searched slope arbitrary, so the fitted slope wins a tie.
        searched = guarded(LearnedFormula(formula, calibrated.boundary, float(f"{slope:.3g}")))
        margins = self.examples.score(formula) - calibrated.boundary
        return max(calibrated, searched, key=lambda option: self.scorer(option.slope * margins))


def sparse_weights(points: np.ndarray, most: int) -> np.ndarray:
    """Keeps the `most` highest positive coordinates of each point, and zeroes the rest. Ties go to the earlier one."""
    cutoff = np.sort(points)[:, -most:][:, :1]  # several times faster than a stable argsort
    is_higher, is_tied = points > cutoff, points == cutoff
    places_left = most - is_higher.sum(axis=1, keepdims=True)
    return np.maximum(points, 0).round(DECIMALS) * (is_higher | is_tied & (is_tied.cumsum(axis=1) <= places_left))
