"""A formula's score for many pairs, computing no evidence that cannot matter."""

import numpy as np

from evodedup.evidence.context import Context
from evodedup.evidence.registry import PAIRS_AT_ONCE, RIVAL_VIEWS, best_of_each, compare, cost, view
from evodedup.formula.bounds import bounds
from evodedup.formula.evaluate import evaluate
from evodedup.formula.nodes import Leaf, Node, leaves
from evodedup.records.pairs import Pairs
from evodedup.work import batches, spread

WORTH_PRUNING = 75  # nanoseconds; cheaper evidence takes less time than finding the bounds
ROUNDING = 1e-9


def score_pairs(formula: Node, context: Context, pairs: Pairs, lowest: float = -np.inf) -> np.ndarray:
    """Each pair's score, or minus infinity once it is sure to be below `lowest`."""
    steps: dict[Leaf, list[Leaf]] = {}
    for leaf in sorted(leaves(formula), key=lambda leaf: cost(leaf, context.statistics)):
        steps.setdefault(Leaf(leaf.measure, leaf.columns), []).append(leaf)
        if leaf.view in RIVAL_VIEWS:
            best_of_each(leaf, context)  # now, on all cores, rather than inside one batch

    def score_batch(part: slice) -> np.ndarray:
        batch, known = pairs[part], dict[Leaf, np.ndarray]()
        scores, alive = np.full(len(batch), -np.inf), np.arange(len(batch))
        for measure, views in steps.items():
            if lowest > -np.inf and known and cost(measure, context.statistics) > WORTH_PRUNING:
                kept = np.flatnonzero(np.broadcast_to(bounds(formula, known)[1], len(alive)) >= lowest - ROUNDING)
                if len(kept) < len(alive):
                    batch, alive, known = batch[kept], alive[kept], {leaf: known[leaf][kept] for leaf in known}
            measured = compare(measure, context.statistics, batch)
            known |= {leaf: view(leaf, measured, context, batch) for leaf in views}
        scores[alive] = evaluate(formula, known.__getitem__)
        return scores

    return np.concatenate(spread(score_batch, batches(len(pairs), PAIRS_AT_ONCE), "Scoring"))
