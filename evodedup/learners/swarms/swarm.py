"""What the swarm learners share: a position is a weight for each leaf, and the formula is their sum."""

from collections.abc import Callable, Iterator

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from evodedup.arrays.parallel import progress
from evodedup.evidence.registry import direction
from evodedup.formula.nodes import weighted_sum
from evodedup.formula.simplify import simplify
from evodedup.learners.fitness import NODE_PENALTY, best_cuts
from evodedup.learners.odds import with_odds
from evodedup.learners.task import LearnedFormula, Meter, Task
from evodedup.schema import Strict

Cost = Callable[[np.ndarray], np.ndarray]
"""Takes a row for each position, and gives what is to be minimised for each."""
Flight = Callable[[Cost, np.ndarray], Iterator[np.ndarray]]
"""From starting positions within -1 to 1, scores the swarm once a step and yields the best position so far."""

DECIMALS = 2  # weights are rounded before they are scored, so the printed formula is the one that won


class SwarmSettings(Strict):
    size: int = Field(40, ge=3, le=1000)
    steps: int = Field(150, ge=1)
    most_terms: int = Field(12, ge=1, le=100)
    node_penalty: float = Field(NODE_PENALTY, ge=0)


def learn_weights(task: Task, settings: SwarmSettings, fly: Flight) -> LearnedFormula:
    """The weighted sum of leaves with the best F1 that `fly` finds. Evidence against a match is subtracted."""
    examples = task.examples
    meter = Meter(task.budget)
    signs = np.array([direction(leaf) for leaf in examples.leaves])

    def cuts(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row of weights, its best F1 and the boundary that gives it."""
        # Records with nothing to compare score 0 at most, so the boundary stays above that.
        return best_cuts(csr_array((weights * signs).astype(np.float32)) @ examples.values, examples, floor=0)

    def cost(positions: np.ndarray) -> np.ndarray:
        weights = sparse_weights(positions, settings.most_terms)
        f1, _ = cuts(weights)
        meter.record(len(positions), f1.max())
        nodes = 2 * np.count_nonzero(weights, axis=1)  # each term is a leaf and its product with a weight
        return settings.node_penalty * nodes - f1

    flight = fly(cost, task.rng.uniform(-1, 1, (settings.size, len(signs))))
    for _ in progress(meter.rounds(settings.steps), "Swarming", settings.steps):
        best = next(flight)
    weights = sparse_weights(best[None], settings.most_terms)
    heaviest = np.argsort(-weights[0], kind="stable")[: np.count_nonzero(weights)]
    formula = simplify(weighted_sum(0, [(signs[row] * weights[0, row], examples.leaves[row]) for row in heaviest]))
    _, (boundary,) = cuts(weights)
    return with_odds(formula, round(float(boundary), 4), examples, adapts=True, history=meter.history)


def sparse_weights(positions: np.ndarray, most: int) -> np.ndarray:
    """The `most` highest coordinates of each position, if positive. All other leaves weigh nothing."""
    weights = np.maximum(positions, 0).round(DECIMALS)
    np.put_along_axis(weights, np.argsort(-positions, axis=1, kind="stable")[:, most:], 0, axis=1)
    return weights
