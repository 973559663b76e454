"""What the searching learners maximise. They share it, so that a comparison is of their searches alone.

    F-beta = (1 + beta^2) * matches found / (pairs called a match + beta^2 * true matches)

Each example counts by its weight.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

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

NODE_PENALTY = 0.0002
"""The fitness that each leaf and operator costs. It picks the shorter of two formulas that do about as well."""
EVEN = 0.5  # the probability from which a fitness takes a pair for a match

FitnessFunction = Callable[[np.ndarray, np.ndarray, np.ndarray], float]
"""A user's fitness. It takes each example's label, probability and weight."""
Scorer = Callable[[np.ndarray], float]
"""The fitness of a formula, from its log-odds for each example."""


@dataclass(frozen=True)
class Fitness:
    on: Callable[[Examples], Scorer]
    beta: float | None = None
    """That of an F-score, whose best boundary one sort finds."""
    threshold: float | None = EVEN
    """The model's. None for the usual one, which suits F1 and calibrated odds."""


def f1(called: np.ndarray, examples: Examples) -> float:
    """The F1 of calling these examples matches."""
    return _f_score_on(examples, beta=1)(called)


def best_cuts(
    scores: np.ndarray, examples: Examples, floor: float = -np.inf, beta: float = 1
) -> tuple[np.ndarray, np.ndarray]:
    """For each row of scores, the best F-score of any boundary above `floor`, and that boundary, midway in its gap."""
    # Weights are summed as whole multiples of a tiny unit. Those add up exactly, so the order of ties changes nothing.
    unit = examples.weight.sum() / 2**50
    weight = np.rint(examples.weight / unit).astype(np.int64)
    reached, boundaries = np.zeros(len(scores)), np.full(len(scores), float(floor))
    for number, row in enumerate(scores):  # one row at a time stays in the processor's cache
        above = np.flatnonzero(row > floor)
        order = above[np.argsort(-row[above])]
        ranked, weights = row[order], weight[order]
        # Entry n is for the boundary just below the nth highest score. No boundary can part two equal scores.
        ends = np.flatnonzero(np.diff(ranked, append=ranked.dtype.type(floor)))
        if len(ends):
            found, called = ((weights * examples.match[order]).cumsum()[ends], weights.cumsum()[ends])
            f_scores = _f_score(found * unit, called * unit, examples, beta)
            last = ends[f_scores.argmax()]
            next_lower = ranked[last + 1] if last + 1 < len(ranked) else max(ranked[last] - 1, floor)
            reached[number], boundaries[number] = f_scores.max(), (float(ranked[last]) + float(next_lower)) / 2
    return reached, boundaries


def _f_score(found: np.ndarray, called: np.ndarray, examples: Examples, beta: float) -> np.ndarray:
    return (1 + beta**2) * found / (called + beta**2 * max(examples.matches, 1e-9))


def _f_score_on(examples: Examples, beta: float) -> Scorer:
    def scorer(log_odds: np.ndarray) -> float:
        called = log_odds > 0
        return float(_f_score((called & examples.match) @ examples.weight, called @ examples.weight, examples, beta))

    return scorer


def _log_loss_on(examples: Examples) -> Scorer:
    """Negated, and for each match: the non-matches are as many as blocking happens to find."""
    return lambda log_odds: -float(log_loss(log_odds, examples.match) @ examples.weight) / max(examples.matches, 1e-9)


def _clusters_on(examples: Examples, records: Records) -> Scorer:
    """Clusters the examples' records, and counts the pairs in the clusters against the entities that the matches form.

    A synthetic non-match has no records, so it counts as a wrong pair if it is called a match.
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
        clusters = cluster(pairs, probability, EVEN, records.fingerprint[members], exclusive)
        right, found, true = quality(clusters, labels, source, list(within)).by_entity.sum(axis=1)
        return 2 * right / max(found + (log_odds[~is_real] > 0) @ examples.count[~is_real] + true, 1)

    return scorer


def _function_on(examples: Examples, function: FitnessFunction) -> Scorer:
    what = f"The fitness {name_of(function)}"

    def scorer(log_odds: np.ndarray) -> float:
        with running(what):
            returned = function(examples.match.copy(), sigmoid(log_odds.astype(float)), examples.weight.copy())
        return float(numbers(returned, (), what))

    return scorer


F1 = Fitness(partial(_f_score_on, beta=1), beta=1, threshold=None)
LOG_LOSS = Fitness(_log_loss_on, threshold=None)


def imported_fitness(asked: str | FitnessFunction | None) -> str | FitnessFunction | None:
    """An argument as a configuration takes it: with the function in place of `module:function`."""
    return imported("fitness", asked) if isinstance(asked, str) and ":" in asked else asked


def fitness_of(asked: str | FitnessFunction | None, records: Records) -> Fitness | None:
    """None leaves each learner its own."""
    if callable(asked):
        return Fitness(partial(_function_on, function=asked))
    named = {
        None: None,
        "f1": F1,
        "f0.5": Fitness(partial(_f_score_on, beta=0.5), beta=0.5),
        "f2": Fitness(partial(_f_score_on, beta=2), beta=2),
        "log-loss": LOG_LOSS,
        "cluster-f1": Fitness(partial(_clusters_on, records=records)),
    }
    return named[asked]
