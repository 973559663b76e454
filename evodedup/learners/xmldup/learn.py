"""XMLDup, after Leitão, Calado and Herschel (2013): a Bayesian network shaped like the records.

Labels, if there are any, fit its weights and its threshold.
"""

import logging
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.optimize import minimize

from evodedup.formula.nodes import leaves
from evodedup.io.terminal import escape
from evodedup.learners.examples import Examples
from evodedup.learners.newton import log_loss
from evodedup.learners.odds import UNFITTED_SLOPE, with_threshold
from evodedup.learners.task import LearnedFormula, Task
from evodedup.learners.xmldup.network import Network, shaped_like
from evodedup.learners.xmldup.pruning import Order, Pruning, compared, ordered, tuned
from evodedup.schema import Strict

log = logging.getLogger("evodedup")

PUBLISHED_THRESHOLD = 0.7
LOG_SLOPES, LOG_WEIGHTS = (0, 5), (-4, 4)  # the ranges in which the logarithms of slope and weights are sought
RIDGE = 0.1  # L2 penalty on the log-weights, so that a column with few values keeps a weight near 1
MOST_STEPS = 30
TUNED_ON = 50_000  # lossy pruning is tuned on at most this many candidates


class Settings(Strict):
    threshold: float | None = Field(None, ge=0.01, le=1)
    children: Literal["best_match", "noisy_or"] = "best_match"
    recall_loss: float = Field(0, ge=0, lt=1)
    order: Order = "length"


def learn(task: Task, settings: Settings) -> LearnedFormula:
    pruning, slope = fit(task, settings)
    if settings.recall_loss:
        sample = task.context.candidates.sample(TUNED_ON, task.context.records)
        pruning = tuned(pruning, compared(pruning.network, task.context, sample), settings.recall_loss)
        factors = (f"{name} {pruning.factors.get(name, 1):g}" for name in pruning.order)
        log.info("Pruning factors: %s.", escape(", ".join(factors)))
    return LearnedFormula(pruning.formula(), pruning.threshold, slope, adapts=False)


def fit(task: Task, settings: Settings) -> tuple[Pruning, float]:
    """Builds and fits the network. Returns it with lossless pruning, and the slope (log-odds per unit of its score)."""
    statistics = task.context.statistics
    network = shaped_like(statistics, settings.children)
    if task.examples.match.any():
        network = _weighted(network, task.examples.with_leaves(leaves(network.formula()), task.context))
    learned = with_threshold(network.formula(), task, settings.threshold, PUBLISHED_THRESHOLD)
    return Pruning(network, learned.boundary, ordered(network, statistics, settings.order)), learned.slope


def _weighted(network: Network, examples: Examples) -> Network:
    """Fits the network's weights by minimising the log-loss of sigmoid(slope * (probability - boundary))."""
    nodes = network.nodes()
    # The gradient is taken by finite differences, which single precision would round away.
    examples = replace(examples, values=examples.values.astype(float))

    def with_weights(weights: np.ndarray) -> Network:
        return replace(network, weights=dict(zip(nodes, weights, strict=True)))

    def loss(point: np.ndarray) -> float:
        boundary, log_slope, log_weights = point[0], point[1], point[2:]
        probability = examples.score(with_weights(np.exp(log_weights)).formula())
        log_odds = np.exp(log_slope) * (probability - boundary)
        return log_loss(log_odds, examples.match) @ examples.weight + RIDGE * log_weights @ log_weights / 2

    start = np.r_[PUBLISHED_THRESHOLD, np.log(UNFITTED_SLOPE), np.zeros(len(nodes))]
    limits = [(0, 1), LOG_SLOPES, *[LOG_WEIGHTS] * len(nodes)]
    found = minimize(loss, start, method="L-BFGS-B", bounds=limits, options={"maxiter": MOST_STEPS})
    return with_weights(np.exp(found.x[2:]).round(2))
