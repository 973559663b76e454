"""Scoring many pairs. A pair is pruned as soon as its score's upper bound is too low for the pair to matter."""

from collections.abc import Callable
from functools import partial

import numpy as np

from evodedup.arrays.parallel import batches, spread
from evodedup.evidence.context import Context
from evodedup.evidence.registry import batches_for, best_of_each, by_work, rivalled, total_cost, values
from evodedup.formula.bounds import bounds
from evodedup.formula.evaluate import evaluate
from evodedup.formula.nodes import Leaf, Node, leaves
from evodedup.records.pairs import Pairs

TRIAL_PAIRS = 2_000  # the steps are planned on a sample of about this many pairs
MOST_PLANNED = 30  # up to this many comparisons get a step each; planning time is quadratic in the number of steps
LARGE_FORMULA_STEPS = 8  # a formula with more comparisons is computed in about this many steps
BOUNDS_COST = 3  # the cost of computing bounds, in nanoseconds per pair and leaf
ROUNDING = 1e-9

Step = list[Leaf]
"""Leaves of the formula that are computed together. Pairs can be pruned only between steps."""


def score_pairs(formula: Node, context: Context, pairs: Pairs, lowest: float = -np.inf) -> np.ndarray:
    """The score of each pair, or minus infinity if that is below `lowest`."""
    score, parts = scorer(formula, context, pairs, lowest)
    return np.concatenate(spread(lambda part: score(pairs[part]), parts, "Scoring"))


def scorer(
    formula: Node, context: Context, pairs: Pairs, lowest: float
) -> tuple[Callable[[Pairs], np.ndarray], list[slice]]:
    """Returns a function that acts as `score_pairs` on a batch of `pairs`, and slices that cut them into batches."""
    for leaf in rivalled(formula):
        best_of_each(leaf, context)  # fill the cache now, in parallel; inside a batch it would use only one core
    plan = _plan(formula, context, pairs, lowest - ROUNDING)

    def score(batch: Pairs) -> np.ndarray:
        scores = np.full(len(batch), -np.inf)
        alive = np.arange(len(batch))  # the pairs that may still reach `lowest`
        known: dict[Leaf, np.ndarray] = {}
        for step, prunes in plan:
            known |= _evidence(step, context, batch)
            if prunes:
                left = np.flatnonzero(bounds(formula, known)[1] >= lowest - ROUNDING)
                batch, alive = batch[left], alive[left]
                known = {leaf: known[leaf][left] for leaf in known}
        scores[alive] = evaluate(formula, known.__getitem__)
        return np.where(scores < lowest, -np.inf, scores)

    return score, batches_for(leaves(formula), context.statistics, len(pairs))


def _evidence(step: Step, context: Context, pairs: Pairs) -> dict[Leaf, np.ndarray]:
    return {leaf: found for group in by_work(step) for leaf, found in values(group, context, pairs).items()}


def _plan(formula: Node, context: Context, pairs: Pairs, lowest: float) -> list[tuple[Step, bool]]:
    """The steps in the order that rules out pairs soonest, each with whether pruning pays after it.

    The plan changes the time that scoring takes, never a score.
    """
    cost_of = partial(total_cost, statistics=context.statistics)
    if lowest == -np.inf or not len(pairs):
        return [(list(leaves(formula)), False)]
    groups = sorted(by_work(leaves(formula)), key=cost_of, reverse=True)  # costliest first, to balance the cores
    size = 1 if len(groups) <= MOST_PLANNED else len(groups) // LARGE_FORMULA_STEPS
    steps = [[leaf for group in groups[part] for leaf in group] for part in batches(len(groups), size) if groups]
    trial = pairs[:: len(pairs) // TRIAL_PAIRS + 1]
    # Evaluate every step on the trial pairs. This also tokenises and caches the columns, in parallel.
    remaining = spread(lambda step: (cost_of(step), _evidence(step, context, trial)), steps, "Preparing")[::-1]
    plan = []
    known: dict[Leaf, np.ndarray] = {}
    highest = np.full(len(trial), bounds(formula, {})[1])  # the upper bound of each trial pair's score
    alive = np.ones(len(trial), bool)
    while remaining:
        # Choose the step that lowers the upper bounds most per unit of cost. The bounds are halved to avoid overflow.
        options = [bounds(formula, known | tried)[1] for _, tried in remaining]
        falls = [np.minimum(highest / 2 - after / 2, 1e30) @ alive for after in options]
        best = int(np.argmax(np.divide(falls, [price for price, _ in remaining])))
        highest, (_, tried) = options[best], remaining.pop(best)
        known |= tried
        spared = (alive & (highest < lowest)).sum() * sum(price for price, _ in remaining)
        prunes = bool(spared > alive.sum() * BOUNDS_COST * len(leaves(formula)))
        plan.append((list(tried), prunes))
        if prunes:
            alive &= highest >= lowest
    return plan
