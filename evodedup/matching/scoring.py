"""A formula's score for many pairs, computing no evidence that cannot matter."""

from dataclasses import dataclass

import numpy as np

from evodedup.arrays.parallel import batches, spread
from evodedup.evidence.context import Context
from evodedup.evidence.registry import PAIRS_AT_ONCE, RIVAL_VIEWS, best_of_each, by_work, cost, values
from evodedup.formula.bounds import bounds
from evodedup.formula.evaluate import evaluate
from evodedup.formula.nodes import Leaf, Node, leaves
from evodedup.records.pairs import Pairs

TRIAL_PAIRS = 2_000
MOST_PLANNED = 30  # measures; planning takes time with the square of their number
MOST_CHECKS = 15  # of the bounds of a formula with more; each visits the whole formula
BOUNDS_COST = 3  # nanoseconds a pair for each leaf
LIGHT, LONGER = 500, 4  # evidence of this cost needs little memory, so its batches can be so many times longer
ROUNDING = 1e-9


@dataclass(frozen=True)
class Step:
    """One comparison of some columns, with the formula's leaves that it serves."""

    views: list[Leaf]
    cost: float

    def values(self, context: Context, pairs: Pairs) -> dict[Leaf, np.ndarray]:
        return values(self.views, context, pairs)


@dataclass(frozen=True)
class Scorer:
    """Gives each pair of a batch its score, or minus infinity if that is below `lowest`."""

    formula: Node
    context: Context
    lowest: float
    plan: list[tuple[Step, bool]]

    def __call__(self, batch: Pairs) -> np.ndarray:
        scores, alive, known = np.full(len(batch), -np.inf), np.arange(len(batch)), dict[Leaf, np.ndarray]()
        for step, prunes in self.plan:
            known |= step.values(self.context, batch)
            if prunes:
                kept = np.flatnonzero(bounds(self.formula, known)[1] >= self.lowest - ROUNDING)
                batch, alive, known = batch[kept], alive[kept], {leaf: known[leaf][kept] for leaf in known}
        scores[alive] = evaluate(self.formula, known.__getitem__)
        return np.where(scores < self.lowest, -np.inf, scores)

    def batches(self, count: int) -> list[slice]:
        return batches(count, PAIRS_AT_ONCE * (LONGER if all(step.cost <= LIGHT for step, _ in self.plan) else 1))


def scorer(formula: Node, context: Context, pairs: Pairs, lowest: float) -> Scorer:
    """Planned for pairs like these."""
    trial = pairs[:: len(pairs) // TRIAL_PAIRS + 1]
    return Scorer(formula, context, lowest, _plan(formula, context, trial, lowest - ROUNDING))


def score_pairs(formula: Node, context: Context, pairs: Pairs, lowest: float = -np.inf) -> np.ndarray:
    score = scorer(formula, context, pairs, lowest)
    return np.concatenate(spread(lambda part: score(pairs[part]), score.batches(len(pairs)), "Scoring"))


def _plan(formula: Node, context: Context, trial: Pairs, lowest: float) -> list[tuple[Step, bool]]:
    """The steps in the order that soonest rules out the trial pairs, each with whether pruning pays after it.

    The plan changes the time that scoring takes, never a score.
    """
    for leaf in leaves(formula):
        if leaf.view in RIVAL_VIEWS:
            best_of_each(leaf, context)  # now, on all cores, rather than inside one batch
    steps = sorted(
        (Step(views, cost(views[0], context.statistics)) for views in by_work(leaves(formula))), key=lambda s: s.cost
    )
    if lowest == -np.inf or not len(trial):
        return [(step, False) for step in steps]
    # This also has the columns tokenised side by side.
    left = list(zip(steps, spread(lambda step: step.values(context, trial), steps, "Preparing"), strict=True))
    plan, known, highest = [], dict[Leaf, np.ndarray](), np.full(len(trial), bounds(formula, {})[1])
    alive, bounds_cost = np.ones(len(trial), bool), BOUNDS_COST * len(leaves(formula))
    while left:
        if len(steps) > MOST_PLANNED and len(left) % (len(steps) // MOST_CHECKS):
            step, tried = left.pop(0)
            known |= tried
            plan.append((step, False))
            continue
        options = [bounds(formula, known | tried)[1] for _, tried in left[: 1 if len(steps) > MOST_PLANNED else None]]
        gains = [np.minimum(highest / 2 - after / 2, 1e30) @ alive / left[n][0].cost for n, after in enumerate(options)]
        best = int(np.argmax(gains))
        (step, tried), highest = left.pop(best), options[best]
        known |= tried
        spared = (alive & (highest < lowest)).sum() * sum(later.cost for later, _ in left)
        plan.append((step, prunes := bool(spared > alive.sum() * bounds_cost)))
        alive &= (highest >= lowest) | (not prunes)
    return plan
