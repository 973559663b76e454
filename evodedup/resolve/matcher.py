"""The part of a model that turns cleaned records into probabilities and clusters."""

from dataclasses import dataclass
from hashlib import sha256

import numpy as np

from evodedup.evidence.context import Context
from evodedup.formula.nodes import Node
from evodedup.formula.printing import to_text
from evodedup.records.pairs import Pairs, pack
from evodedup.records.table import Records
from evodedup.resolve.calibrate import NEAR, Calibration, estimate_shift, shift_by_size, sigmoid
from evodedup.resolve.cluster import cluster
from evodedup.resolve.scoring import score_pairs

FLOOR = 0.05
"""Clustering sees no probability below this, so a pair that is sure to be below it needs no exact score."""
CALIBRATED_ON = 100_000  # candidates


def digest(formula: Node) -> str:
    return sha256(to_text(formula).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Matcher:
    """A formula, calibrated for one context. A probability is a pure function of this and the pair."""

    formula: Node
    calibration: Calibration
    context: Context
    shift: float
    drawn: np.ndarray
    """The candidates that the shift was estimated from. Their scores are kept, to be computed once."""
    drawn_scores: np.ndarray

    def probability(self, scores: np.ndarray) -> np.ndarray:
        return sigmoid(self.calibration.log_odds(scores) + self.shift)

    def probabilities(self, pairs: Pairs) -> np.ndarray:
        """Exact, for any pairs."""
        first = self.context.records.first_like
        return self.probability(score_pairs(self.formula, self.context, Pairs(first[pairs.left], first[pairs.right])))

    def floored(self) -> np.ndarray:
        """The probability of each candidate, or FLOOR if that is higher."""
        candidates, lowest = (
            self.context.candidates,
            self.calibration.score_at(np.log(FLOOR / (1 - FLOOR)) - self.shift),
        )
        scores = np.empty(len(candidates))
        scores[self.drawn] = self.drawn_scores
        scores[~self.drawn] = score_pairs(self.formula, self.context, candidates[~self.drawn], lowest)
        return np.maximum(self.probability(scores), FLOOR)


def calibrated(formula: Node, calibration: Calibration, context: Context) -> Matcher:
    sample, pairs, records = calibration.sample, context.candidates, context.records
    if sample is None or sample.formula != digest(formula):
        shift = shift_by_size(sample, len(records)) if sample else 0
        return Matcher(formula, calibration, context, shift, np.zeros(len(pairs), bool), np.zeros(0))
    each_for = max(len(pairs) / CALIBRATED_ON, 1)
    drawn = pairs.draws(records) <= 1 / each_for
    # Below NEAR a score counts neither for the shift nor, after any shift, for clustering.
    scores = score_pairs(formula, context, pairs[drawn], calibration.score_at(NEAR))
    shift = estimate_shift(sample, calibration.log_odds(scores), each_for, len(records))
    return Matcher(formula, calibration, context, shift, drawn, scores)


def clusters_of(context: Context, probability: np.ndarray, threshold: float, unique: list[bool]) -> np.ndarray:
    """For each record, one record of its cluster. `unique` marks the sources that give a cluster one record at most."""
    records, pairs = context.records, context.candidates
    first, everyone = records.first_like, np.arange(len(records))
    with_copy = first[pairs.right] == pairs.left
    exclusive = (np.array(unique, np.int64) << np.arange(len(unique)))[records.source]
    found = cluster(pairs[~with_copy], probability[~with_copy], threshold, records.fingerprint, exclusive)
    # Identical rows were scored once. They go where the first went, unless that is nowhere and they do not match.
    is_joined = np.bincount(found, minlength=len(records))[found] > 1
    is_joined[pairs.left[with_copy & (probability >= threshold)]] = True
    found = np.where(is_joined[first], found[first], everyone)
    # From unique sources, the second copies form a cluster of their own, and so on.
    later = np.flatnonzero((everyone != first) & (exclusive != 0) & is_joined[first])
    _, earliest, group = np.unique(
        pack(found[later], later - first[later] + len(records)), return_index=True, return_inverse=True
    )
    found[later] = later[earliest][group]
    return found


def confidence(records: Records, pairs: Pairs, probability: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """A record's mean probability with the rest of its cluster or, if it is alone, 1 less its best with any other."""
    notable = np.flatnonzero((probability > FLOOR) | (clusters[pairs.left] == clusters[pairs.right]))
    pairs, probability = pairs[notable], probability[notable]
    inside = clusters[pairs.left] == clusters[pairs.right]
    total, count, best = np.zeros((3, len(records)))
    for end in (pairs.left, pairs.right):
        total += np.bincount(end, probability * inside, len(records))
        count += np.bincount(end, inside, len(records))
        np.maximum.at(best, end, probability)
    first = records.first_like
    return np.where(np.bincount(clusters)[clusters] > 1, (total / np.maximum(count, 1))[first], 1 - best[first])
