"""The part of a model that turns cleaned records into probabilities and clusters."""

from dataclasses import dataclass
from hashlib import sha256

import numpy as np

from evodedup.arrays.parallel import spread
from evodedup.evidence.context import Context
from evodedup.formula.evaluate import evaluate
from evodedup.formula.nodes import Node
from evodedup.formula.printing import to_text
from evodedup.matching.calibrate import NEAR, Calibration, estimate_shift, shift_by_size
from evodedup.matching.graph import FLOOR, graph_of
from evodedup.matching.scoring import score_pairs, scorer
from evodedup.records.pairs import Pairs

CALIBRATED_ON = 100_000  # the shift is estimated from a sample of about this many candidates


def digest(formula: Node) -> str:
    return sha256(to_text(formula).encode()).hexdigest()[:12]


def blank_log_odds(formula: Node, calibration: Calibration) -> float:
    """The log-odds of a pair with nothing to compare."""
    score = evaluate(formula, lambda leaf: np.full(1, float(leaf.measure == "missing")))
    return round(float(calibration.log_odds(np.atleast_1d(score))[0]), 4)


@dataclass(frozen=True)
class Matcher:
    """A formula calibrated for one data set. A pair's probability depends only on this object and the pair."""

    formula: Node
    calibration: Calibration
    context: Context
    shift: float
    drawn: np.ndarray
    """A mask of the candidates that the shift was estimated from. Their scores are kept and used again."""
    drawn_scores: np.ndarray

    def probability(self, scores: np.ndarray) -> np.ndarray:
        return self.calibration.probability(scores, self.shift)

    def probabilities(self, pairs: Pairs) -> np.ndarray:
        """The exact probability of any pairs, whether or not they are candidates."""
        return self.probability(score_pairs(self.formula, self.context, pairs.renamed(self.context.records.first_like)))

    def floored(self) -> np.ndarray:
        """The probability of each candidate pair, clipped from below at FLOOR."""
        pairs = self.context.candidates
        found = np.empty(len(self.drawn))
        lowest = self.calibration.score_at(np.log(FLOOR / (1 - FLOOR)) - self.shift)
        found[self.drawn] = np.maximum(self.probability(self.drawn_scores), FLOOR)
        if self.drawn.all():
            return found
        score, parts = scorer(self.formula, self.context, pairs, lowest)

        def fill(part: slice) -> None:
            rest = np.flatnonzero(~self.drawn[part])
            found[part][rest] = np.maximum(self.probability(score(pairs[part][rest])), FLOOR)

        spread(fill, parts, "Scoring")
        return found


def fixed_shift(formula: Node, calibration: Calibration, records: int) -> float | None:
    """Returns the shift if no scores are needed (no training sample, or an edited formula), else None."""
    if calibration.sample is None:
        return 0
    return None if calibration.sample.formula == digest(formula) else shift_by_size(calibration.sample, records)


def calibrated(formula: Node, calibration: Calibration, context: Context) -> Matcher:
    pairs, records = context.candidates, context.records
    if (shift := fixed_shift(formula, calibration, len(records))) is not None:
        return Matcher(formula, calibration, context, shift, np.zeros(len(pairs), bool), np.zeros(0))
    each_for = max(len(pairs) / CALIBRATED_ON, 1)
    drawn = pairs.marked(lambda some: some.draws(records) <= 1 / each_for)
    # Exact scores are not needed below NEAR: such pairs affect neither the shift nor, after any shift, the clusters.
    scores = score_pairs(formula, context, pairs[np.flatnonzero(drawn)], calibration.score_at(NEAR))
    assert calibration.sample
    shift = estimate_shift(calibration.sample, calibration.log_odds(scores), each_for, len(records), context.thinning)
    return Matcher(formula, calibration, context, shift, drawn, scores)


def clusters_of(context: Context, probability: np.ndarray, threshold: float, unique: list[bool]) -> np.ndarray:
    """Returns each record's cluster as the index of one member. It has at most one record of a `unique` source."""
    return graph_of(context.records, context.candidates, probability).clusters(threshold, unique)
