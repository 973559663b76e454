"""Fitness functions. All searching learners share them, so comparing learners compares only their search methods.

    F-beta = (1 + beta^2) * true positives / (predicted matches + beta^2 * true matches)

Each example counts by its weight.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from evodedup.arrays.hashing import sort_order
from evodedup.extensions import imported, name_of, numbers, running
from evodedup.learners.examples import SYNTHETIC, Examples
from evodedup.learners.newton import log_loss
from evodedup.matching.calibrate import sigmoid
from evodedup.matching.cluster import cluster
from evodedup.matching.graph import FLOOR
from evodedup.matching.quality import quality
from evodedup.records.labels import Labels
from evodedup.records.pairs import Pairs, components
from evodedup.records.table import Records

NODE_PENALTY = 0.0002  # subtracted from the fitness per leaf and operator, so that the shorter formula wins a near tie
THRESHOLD = 0.5  # a fitness function counts a pair as a match at or above this probability

FitnessFunction = Callable[[np.ndarray, np.ndarray, np.ndarray], float]
"""A user's fitness. It takes each example's label, probability and weight."""
Scorer = Callable[[np.ndarray], float]
"""Computes the fitness of a formula from its log-odds for each example."""


@dataclass(frozen=True)
class Fitness:
    on: Callable[[Examples], Scorer]
    beta: float | None = None
    """The beta of an F-score, whose best boundary `best_boundaries` can find. None for any other fitness."""
    threshold: float | None = THRESHOLD
    """The model's match threshold. None lets training choose it, which is right for F1 and for log-loss."""


def f1(called: np.ndarray, examples: Examples) -> float:
    """The F1 of predicting a match for the examples where `called` is true."""
    return _f_score_on(examples, beta=1)(called)


def best_boundaries(
    scores: np.ndarray, examples: Examples, floor: float = -np.inf, beta: float = 1
) -> tuple[np.ndarray, np.ndarray]:
    """For each row of `scores`, finds the best boundary above `floor`. Returns arrays (F-scores, boundaries)."""
    # Sum the weights as fixed-point integers. Those sums are exact, so the order of tied scores changes nothing.
    unit = examples.weight.sum() / 2**50
    weight = np.rint(examples.weight / unit).astype(np.int64)
    match_weight, all_matches = weight * examples.match, max(examples.matches, 1e-9) / unit
    best, boundaries = np.zeros(len(scores)), np.full(len(scores), float(floor))
    for number, row in enumerate(scores):  # one row at a time stays in the processor's cache
        if len(above := np.flatnonzero(row > floor)):
            order = above.take(_highest_first(row.take(above)))
            ranked = row.take(order)
            # Entry n is for a boundary just below the nth highest score. No boundary can separate two equal scores.
            ratios = match_weight.take(order).cumsum() / (weight.take(order).cumsum() + beta**2 * all_matches)
            ratios[:-1] -= ranked[:-1] == ranked[1:]
            last = ratios.argmax()
            next_lower = ranked[last + 1] if last + 1 < len(ranked) else max(ranked[last] - 1, floor)
            best[number] = (1 + beta**2) * ratios[last]
            boundaries[number] = (float(ranked[last]) + float(next_lower)) / 2
    return best, boundaries


def _highest_first(scores: np.ndarray) -> np.ndarray:
    """A faster `argsort(-scores)` on integer keys: flips the sign bit of positive floats and every bit of negatives."""
    bits = (-scores).astype(float).view(np.int64)
    return sort_order((bits ^ (bits >> 63 | -(2**63))).view(np.uint64))


def _f_score_on(examples: Examples, beta: float) -> Scorer:
    def scorer(log_odds: np.ndarray) -> float:
        right, predicted = ((log_odds > 0) & examples.match) @ examples.weight, (log_odds > 0) @ examples.weight
        return float((1 + beta**2) * right / (predicted + beta**2 * max(examples.matches, 1e-9)))

    return scorer


def _log_loss_on(examples: Examples) -> Scorer:
    """Returns a scorer of -log-loss per match. It is not per example, as the non-match count depends on blocking."""
    return lambda log_odds: -float(log_loss(log_odds, examples.match) @ examples.weight) / max(examples.matches, 1e-9)


def _cluster_f1_on(examples: Examples, records: Records) -> Scorer:
    """Returns a scorer that clusters the examples' records and gives the pairwise F1 against the labelled entities.

    A synthetic non-match has no records to cluster, so it is a false positive if its own log-odds are positive.
    """
    is_real = examples.records[0] != SYNTHETIC
    members, ends = np.unique(examples.records[:, is_real], return_inverse=True)
    pairs, source = Pairs(*ends.reshape(2, -1).astype(np.int32)), records.source[members]
    labels = Labels(components(pairs[examples.match[is_real]], len(members)))
    sources = np.arange(records.sources)
    within = np.isin(sources, source[pairs.left][source[pairs.left] == source[pairs.right]])
    has_repeats = [np.bincount(labels.entity[source == number]).max(initial=0) > 1 for number in sources]
    exclusive = ((~within & ~np.array(has_repeats)).astype(np.int64) << sources)[source]

    def scorer(log_odds: np.ndarray) -> float:
        probability = np.maximum(sigmoid(log_odds[is_real].astype(float)), FLOOR)
        clusters = cluster(pairs, probability, THRESHOLD, records.fingerprint[members], exclusive)
        right, found, true = quality(clusters, labels, source, list(within)).by_entity.sum(axis=1)
        return 2 * right / max(found + (log_odds[~is_real] > 0) @ examples.count[~is_real] + true, 1)

    return scorer


def _function_on(examples: Examples, function: FitnessFunction) -> Scorer:
    def scorer(log_odds: np.ndarray) -> float:
        with running(what := f"The fitness {name_of(function)}"):
            returned = function(examples.match.copy(), sigmoid(log_odds.astype(float)), examples.weight.copy())
        return float(numbers(returned, (), what))

    return scorer


F1 = Fitness(partial(_f_score_on, beta=1), beta=1, threshold=None)
LOG_LOSS = Fitness(_log_loss_on, threshold=None)


def imported_fitness(asked: str | FitnessFunction | None) -> str | FitnessFunction | None:
    """Imports the function that a "module:function" string names. Any other argument is returned unchanged."""
    return imported("fitness", asked) if isinstance(asked, str) and ":" in asked else asked


def fitness_of(asked: str | FitnessFunction | None, records: Records) -> Fitness | None:
    """Builds the `Fitness` for a name or a function. Returns None for None, so that each learner uses its default."""
    if callable(asked):
        return Fitness(partial(_function_on, function=asked))
    named = {
        "f1": F1,
        "f0.5": Fitness(partial(_f_score_on, beta=0.5), beta=0.5),
        "f2": Fitness(partial(_f_score_on, beta=2), beta=2),
        "log-loss": LOG_LOSS,
        "cluster-f1": Fitness(partial(_cluster_f1_on, records=records)),
    }
    return named[asked] if asked else None
