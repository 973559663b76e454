"""From any method's score and boundary to odds, under which records with nothing to compare never match."""

from dataclasses import replace

import numpy as np

from evodedup.formula.evaluate import evaluate
from evodedup.formula.nodes import Const, Leaf, Node, Op, joined, leaves
from evodedup.learners.examples import Examples
from evodedup.learners.newton import HIGHEST_BIAS, log_loss
from evodedup.learners.task import Learned, Step

RIDGE = 0.01  # keeps the slope finite when the boundary separates the examples cleanly
LOG_SLOPES = (-7, 7)  # once the nearer of the typical match and non-match lies 1 from the boundary
FARTHEST = 30  # times that distance; an exponential's outliers would else flatten the slope
STEEPEST = 2  # times the fitted slope, to spare the formula a guard; steeper odds mislead clustering
CLEARANCE = 1e-3  # between the score of nothing and the boundary, well beyond any rounding


def blank_value(leaf: Leaf) -> float:
    """What the leaf is worth for two records that have nothing to compare."""
    return float(leaf.measure == "missing" and not leaf.view)


def blank_score(formula: Node) -> float:
    return float(np.max(evaluate(formula, lambda leaf: np.full(1, blank_value(leaf), np.float32))))


def with_odds(
    formula: Node, boundary: float, examples: Examples, *, adapts: bool, history: tuple[Step, ...] = ()
) -> Learned:
    """Fits the slope by logistic regression through the boundary."""
    from scipy.optimize import minimize_scalar

    margins = examples.score(formula).astype(float) - boundary
    typical = [np.median(abs(margins[side])) for side in (examples.match, ~examples.match) if side.any()]
    scale = float(np.clip(min(typical, default=1), CLEARANCE, 1 / CLEARANCE))
    margins = np.clip(margins / scale, -FARTHEST, FARTHEST)

    def loss(log_slope: float) -> float:
        slope = np.exp(log_slope)
        return log_loss(slope * margins, examples.match) @ examples.weight + RIDGE * slope**2 / 2

    slope = np.exp(minimize_scalar(loss, bounds=LOG_SLOPES, method="bounded").x) / scale
    if adapts and (gap := boundary - blank_score(formula)) > CLEARANCE:
        unguarded = -HIGHEST_BIAS / gap * 1.01  # steep enough, even once rounded, to need no guard
        slope = unguarded if slope < unguarded <= STEEPEST * slope else slope
    return guarded(Learned(formula, boundary, float(f"{slope:.3g}"), adapts, history))


def guarded(learned: Learned) -> Learned:
    """The same, but behind a condition if it could match two records that have nothing to compare."""
    safe = learned.boundary + HIGHEST_BIAS / learned.slope
    if blank_score(learned.formula) <= (safe if learned.adapts else learned.boundary - CLEARANCE):
        return learned
    formula: Node = Const(float(np.floor(min(safe, learned.boundary - 1))))
    if telling := tuple(leaf for leaf in leaves(learned.formula) if not blank_value(leaf)):
        formula = Op("if", (joined("max", telling), Const(0.0), learned.formula, formula))
    return replace(learned, formula=formula)
