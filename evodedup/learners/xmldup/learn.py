"""XMLDup: a Bayesian network shaped like the records. Labels, if there are any, fit its weights and threshold."""

import logging
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.optimize import minimize

from evodedup.evidence.bank import offer
from evodedup.formula.nodes import Leaf
from evodedup.io.terminal import escape
from evodedup.learners.examples import Examples
from evodedup.learners.fitness import best_cuts
from evodedup.learners.newton import log_loss
from evodedup.learners.odds import CLEARANCE, with_odds
from evodedup.learners.task import Learned, Task
from evodedup.learners.tfidf import SLOPE
from evodedup.learners.xmldup.network import Network, shaped_like
from evodedup.learners.xmldup.pruning import Order, Pruning, compared, ordered, tuned
from evodedup.schema import Strict

log = logging.getLogger("evodedup")

THRESHOLD = 0.7  # without labels
LOG_WEIGHTS = (-4, 4)
RIDGE = 0.1  # on the logarithms of the weights, so that a column with little to go by keeps its 1
MOST_STEPS = 30
TUNED_ON = 50_000  # candidates


class Settings(Strict):
    threshold: float | None = Field(None, ge=0.01, le=1)
    children: Literal["best_match", "noisy_or"] = "best_match"
    recall_loss: float = Field(0, ge=0, lt=1)
    order: Order = "length"


def learn(task: Task, settings: Settings) -> Learned:
    pruning, slope = fit(task, settings)
    if settings.recall_loss:
        context, pairs = task.context, task.context.candidates
        drawn = compared(pruning.network, context, pairs[pairs.draws(context.records) * len(pairs) <= TUNED_ON])
        pruning = tuned(pruning, drawn, settings.recall_loss)
        factors = (f"{name} {pruning.factors.get(name, 1):g}" for name in pruning.order)
        log.info("Pruning factors: %s.", escape(", ".join(factors)))
    return Learned(pruning.formula(), pruning.threshold, slope, adapts=False)


def fit(task: Task, settings: Settings) -> tuple[Pruning, float]:
    """The network with lossless pruning, and the log-odds for each unit of its probability."""
    statistics = task.context.statistics
    network = shaped_like(statistics, set(task.examples.leaves or offer(statistics, rivals=False)), settings.children)
    order = ordered(network, statistics, settings.order)
    if not task.examples.match.any():
        return Pruning(network, settings.threshold or THRESHOLD, order), SLOPE
    examples = _for_network(task.examples, network)
    network = _weighted(network, examples)
    cut = best_cuts(examples.score(network.formula())[None], examples, floor=2 * CLEARANCE)[1][0]
    threshold = settings.threshold or round(float(cut), 4)
    return Pruning(network, threshold, order), with_odds(network.formula(), threshold, examples, adapts=False).slope


def _for_network(examples: Examples, network: Network) -> Examples:
    """With the network's leaves alone. A value is missing where it is neither alike nor unlike."""
    rows = {leaf: examples.score(leaf) for leaf in network.leaves.values()}
    for name, leaf in network.leaves.items():
        rows[Leaf("missing", (name,))] = rows[leaf] + examples.score(replace(leaf, view="unlike")) == 0
    return replace(examples, leaves=tuple(rows), costs=np.zeros(len(rows)), values=np.array([*rows.values()], float))


def _weighted(network: Network, examples: Examples) -> Network:
    """With the weights under which a logistic curve over the network's probability has the least log-loss."""
    nodes = network.nodes()

    def at(weights: np.ndarray) -> Network:
        return replace(network, weights=dict(zip(nodes, weights, strict=True)))

    def loss(point: np.ndarray) -> float:
        boundary, log_slope, log_weights = point[0], point[1], point[2:]
        log_odds = np.exp(log_slope) * (examples.score(at(np.exp(log_weights)).formula()) - boundary)
        return log_loss(log_odds, examples.match) @ examples.weight + RIDGE * log_weights @ log_weights / 2

    start, limits = np.r_[THRESHOLD, np.log(SLOPE), np.zeros(len(nodes))], [(0, 1), (0, 5), *[LOG_WEIGHTS] * len(nodes)]
    found = minimize(loss, start, method="L-BFGS-B", bounds=limits, options={"maxiter": MOST_STEPS})
    return at(np.exp(found.x[2:]).round(2))
