"""A formula's score for many pairs, computing no evidence that cannot matter."""

from dataclasses import dataclass

import numpy as np

from evodedup.arrays.hashing import places_among
from evodedup.arrays.parallel import batches, spread
from evodedup.evidence.context import Context
from evodedup.evidence.registry import PAIRS_AT_ONCE, RIVAL_VIEWS, best_of_each, by_work, cost, values
from evodedup.formula.bounds import bounds
from evodedup.formula.evaluate import evaluate
from evodedup.formula.nodes import Leaf, Node, leaves
from evodedup.records.pairs import Pairs

TRIAL_PAIRS = 2_000
MOST_PLANNED = 30  # measures; planning takes time with the square of their number
MOST_CHECKS = 15  # about how often the bounds of a larger formula are checked; each check visits the whole formula
BOUNDS_COST = 3  # nanoseconds per pair and leaf
LIGHT = 500  # evidence of up to this cost needs little memory
LONGER = 4  # how many times longer the batches are if all the evidence is light
ROUNDING = 1e-9


@dataclass(frozen=True)
class Step:
    """One comparison of some columns, with the formula's leaves that it serves."""

    views: list[Leaf]
    cost: float

    def values(self, context: Context, pairs: Pairs) -> dict[Leaf, np.ndarray]:
        if context.kept is None or self.cost <= LIGHT:
            return values(self.views, context, pairs)
        places = places_among(pairs.packed(), context.candidates.packed())
        if (places < 0).any():
            return values(self.views, context, pairs)
        kept = {leaf: context.kept.get(leaf, lambda: np.full(len(context.candidates), np.nan)) for leaf in self.views}
        new = places[np.isnan([row[places] for row in kept.values()]).any(axis=0)]
        for leaf, found in values(self.views, context, context.candidates[new]).items():
            kept[leaf][new] = found
        return {leaf: row[places] for leaf, row in kept.items()}


@dataclass(frozen=True)
class Scorer:
    """Gives each pair of a batch its score, or minus infinity if that is below `lowest`."""

    formula: Node
    context: Context
    lowest: float
    plan: list[tuple[Step, bool]]

    def __call__(self, batch: Pairs) -> np.ndarray:
        scores = np.full(len(batch), -np.inf)
        alive = np.arange(len(batch))  # the pairs that may still reach `lowest`
        known: dict[Leaf, np.ndarray] = {}
        for step, prunes in self.plan:
            known |= step.values(self.context, batch)
            if prunes:
                kept = np.flatnonzero(bounds(self.formula, known)[1] >= self.lowest - ROUNDING)
                batch, alive = batch[kept], alive[kept]
                known = {leaf: known[leaf][kept] for leaf in known}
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
    # Trying every step also tokenises the columns, in parallel.
    remaining = list(zip(steps, spread(lambda step: step.values(context, trial), steps, "Preparing"), strict=True))
    plan = []
    known: dict[Leaf, np.ndarray] = {}
    highest = np.full(len(trial), bounds(formula, {})[1])  # the upper bound of each trial pair's score
    alive = np.ones(len(trial), bool)
    bounds_cost = BOUNDS_COST * len(leaves(formula))
    is_large = len(steps) > MOST_PLANNED  # then the steps stay in the order of their cost
    while remaining:
        if is_large and len(remaining) % (len(steps) // MOST_CHECKS) != 0:
            step, tried = remaining.pop(0)
            known |= tried
            plan.append((step, False))
            continue
        # The next step is the one that lowers the upper bounds most for its cost.
        choices = remaining[:1] if is_large else remaining
        options = [bounds(formula, known | tried)[1] for _, tried in choices]
        gains = [
            np.minimum(highest / 2 - after / 2, 1e30) @ alive / choice.cost
            for (choice, _), after in zip(choices, options, strict=True)
        ]
        best = int(np.argmax(gains))
        step, tried = remaining.pop(best)
        highest = options[best]
        known |= tried
        spared = (alive & (highest < lowest)).sum() * sum(later.cost for later, _ in remaining)
        prunes = bool(spared > alive.sum() * bounds_cost)
        plan.append((step, prunes))
        if prunes:
            alive &= highest >= lowest
    return plan
