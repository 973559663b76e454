"""The part of a model that turns cleaned records into probabilities and clusters."""

from dataclasses import dataclass
from hashlib import sha256

import numpy as np

from evodedup.evidence.context import Context
from evodedup.formula.nodes import Node
from evodedup.formula.printing import to_text
from evodedup.records.pairs import Pairs
from evodedup.records.table import Records
from evodedup.resolve.calibrate import NEAR, Calibration, estimate_shift, shift_by_size, sigmoid
from evodedup.resolve.graph import FLOOR, graph_of
from evodedup.resolve.scoring import score_pairs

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
        return shifted(formula, calibration, context, shift_by_size(sample, len(records)) if sample else 0)
    each_for = max(len(pairs) / CALIBRATED_ON, 1)
    drawn = pairs.draws(records) <= 1 / each_for
    # Below NEAR a score counts neither for the shift nor, after any shift, for clustering.
    scores = score_pairs(formula, context, pairs[drawn], calibration.score_at(NEAR))
    shift = estimate_shift(sample, calibration.log_odds(scores), each_for, len(records))
    return Matcher(formula, calibration, context, shift, drawn, scores)


def shifted(formula: Node, calibration: Calibration, context: Context, shift: float) -> Matcher:
    """With a shift that is known already."""
    return Matcher(formula, calibration, context, shift, np.zeros(len(context.candidates), bool), np.zeros(0))


def clusters_of(context: Context, probability: np.ndarray, threshold: float, unique: list[bool]) -> np.ndarray:
    """For each record, one record of its cluster. `unique` marks the sources that give a cluster one record at most."""
    return graph_of(context.records, context.candidates, probability).clusters(threshold, unique)


def confidence(records: Records, pairs: Pairs, probability: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """For each record, without constraints."""
    return graph_of(records, pairs, probability).confidence(clusters)
