"""Converts any learner's score to log-odds, and stops two blank records (all values missing) from matching.

log-odds = slope * (score - boundary)
"""

from dataclasses import replace

import numpy as np

from evodedup.formula.evaluate import evaluate
from evodedup.formula.nodes import Const, Leaf, Node, Op, joined, leaves
from evodedup.learners.examples import Examples
from evodedup.learners.fitness import best_boundaries
from evodedup.learners.newton import HIGHEST_BIAS, log_loss
from evodedup.learners.task import LearnedFormula, Task

RIDGE = 0.01  # keeps the slope finite when the boundary separates the examples cleanly
# margin = score - boundary. Before the slope is fitted, margins are scaled so that a typical one is 1.
LOG_SLOPES = (-7, 7)  # the range in which the slope's logarithm is sought
LARGEST_MARGIN = 30  # scaled margins are clipped here, or the huge scores that `exp` gives would flatten the slope
STEEPEST = 2  # the slope may be raised by up to this factor so that `guarded` adds no guard; more misleads clustering
CLEARANCE = 1e-3  # the least gap between the boundary and the score of blank records, well beyond any rounding
UNFITTED_SLOPE = 20  # the slope used without labels: 0.1 above the threshold gives a probability of 0.88


def blank_value(leaf: Leaf) -> float:
    """The leaf's value for two blank records."""
    return float(leaf.measure == "missing" and not leaf.view)


def blank_score(formula: Node) -> float:
    """The formula's score for two blank records."""
    return float(np.max(evaluate(formula, lambda leaf: np.full(1, blank_value(leaf), np.float32))))


def with_odds(formula: Node, boundary: float, examples: Examples, *, adapts: bool) -> LearnedFormula:
    """Fits the slope by logistic regression, with the probability at the boundary fixed at 0.5."""
    from scipy.optimize import minimize_scalar

    margins = examples.score(formula).astype(float) - boundary
    typical = [np.median(abs(margins[side])) for side in (examples.match, ~examples.match) if side.any()]
    scale = float(np.clip(min(typical, default=1), CLEARANCE, 1 / CLEARANCE))
    margins = np.clip(margins / scale, -LARGEST_MARGIN, LARGEST_MARGIN)

    def loss(log_slope: float) -> float:
        slope = np.exp(log_slope)
        return log_loss(slope * margins, examples.match) @ examples.weight + RIDGE * slope**2 / 2

    slope = np.exp(minimize_scalar(loss, bounds=LOG_SLOPES, method="bounded").x) / scale
    if adapts and (gap := boundary - blank_score(formula)) > CLEARANCE:
        # The smallest slope at which blank records are unlikely enough to need no guard, plus 1% for rounding.
        unguarded = -HIGHEST_BIAS / gap * 1.01
        if slope < unguarded <= STEEPEST * slope:
            slope = unguarded
    return guarded(LearnedFormula(formula, boundary, float(f"{slope:.3g}"), adapts))


def with_threshold(similarity: Node, task: Task, stated: float | None, published: float) -> LearnedFormula:
    """Sets the boundary of a 0-1 similarity: `stated` if given, else the best for F1 on labels, else `published`."""
    if not task.examples.match.any():
        return LearnedFormula(similarity, stated or published, UNFITTED_SLOPE, adapts=False)
    examples = task.examples.with_leaves(leaves(similarity), task.context)
    # Blank records score 0, so keep the threshold safely above that.
    _, (best,) = best_boundaries(examples.score(similarity)[None], examples, floor=2 * CLEARANCE)
    return with_odds(similarity, stated or round(float(best), 4), examples, adapts=False)


def guarded(learned: LearnedFormula) -> LearnedFormula:
    """If the formula could match two blank records, wraps it in a guard: a condition that some evidence is above 0."""
    # If `adapts` is set, calibration may raise the log-odds on new data, so blank records need a wider safety margin.
    unlikely = learned.boundary + HIGHEST_BIAS / learned.slope
    highest_allowed = unlikely if learned.adapts else learned.boundary - CLEARANCE
    if blank_score(learned.formula) <= highest_allowed:
        return learned
    no_match = Const(float(np.floor(min(unlikely, learned.boundary - 1))))
    evidence = tuple(leaf for leaf in leaves(learned.formula) if not blank_value(leaf))
    if not evidence:
        return replace(learned, formula=no_match)
    return replace(learned, formula=Op("if", (joined("max", evidence), Const(0.0), learned.formula, no_match)))
