"""Converts scores to probabilities that are calibrated for the data being matched.

Near misses are non-matches that look alike by chance. Their number grows faster with the data than that of duplicates,
and the training sample may have another duplicate rate than the data. So a shift is added to every log-odds:

    shift = log(matches now / matches in training) - log(near misses now / near misses in training)

"Matches now" is the sum of the shifted probabilities, so the equation is solved by fixed-point iteration. That is
the expectation maximisation of Saerens, Latinne and Decaestecker (2002) for a change in class priors.
"""

import numpy as np
from pydantic import Field

from evodedup.schema import Strict

NEAR = -5.0
"""Calibration counts only pairs with higher log-odds. The number of clearer non-matches mostly reflects blocking."""
NEAR_AMONG_CHOSEN = -2.5  # replaces NEAR if the labels were individual pairs, which include few easy non-matches
PRIOR_PAIRS = 5  # pseudo-count that smooths `_growth` towards the growth expected from the number of records
HIGHEST_SHIFT = 1.0  # a cap on the shift, so that a pair with nothing to compare cannot become a match
CLEAR_MATCH = 0.9  # the shift is bounded below, so that training matches above this quantile remain matches
FEWEST_MATCHES = 0.03
"""The matches per record that calibration assumes at least (or the training sample's rate, if lower). Otherwise a
record looked up alone in a clean master list would get a lower probability than the same record in a large batch."""
MOST_SURPRISE = 2  # the prior growth of near misses is capped at this multiple of their observed growth
MOST_ITERATIONS = 200
GRID = 64  # log-odds are binned in steps of 1 / GRID, so that the order of the pairs cannot change a sum


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.clip(log_odds, -60, 60)))


class Sample(Strict):
    """The numbers of records, matches and near misses in the training sample, as scored by the trained formula."""

    formula: str
    """A hash of the trained formula. If the formula is edited, the hash differs and the counts no longer apply."""
    records: int = Field(gt=0, lt=10**12)
    matches: float = Field(ge=0, lt=1e15)
    near_misses: float = Field(ge=0, lt=1e15)
    lowest_shift: float = Field(le=0)
    near: float = Field(default=NEAR, ge=NEAR, lt=0, exclude_if=NEAR.__eq__)
    """The log-odds above which a pair was counted."""
    blank: float | None = Field(default=None, allow_inf_nan=False, exclude_if=lambda value: value is None)
    """The log-odds of a pair with nothing to compare. Such pairs are not counted, as they do not look alike."""
    damping: float = Field(default=1, gt=0, le=1, exclude_if=lambda value: value == 1)
    """A factor on the estimated shift. If training shrank the log-odds, the shift is shrunk too."""


class Calibration(Strict):
    """The log-odds of a match are `slope * (score - boundary)`, shifted for the data unless `sample` is None."""

    boundary: float = Field(default=0, gt=-1e38, lt=1e38)
    slope: float = Field(default=1, gt=1e-38, lt=1e38)
    sample: Sample | None = None

    def log_odds(self, scores: np.ndarray) -> np.ndarray:
        return self.slope * (np.clip(scores, -1e100, 1e100) - self.boundary)

    def probability(self, scores: np.ndarray, shift: float) -> np.ndarray:
        return sigmoid(self.log_odds(scores) + shift)

    def score_at(self, log_odds: float) -> float:
        return log_odds / self.slope + self.boundary


def _is_counted(log_odds: np.ndarray, above: float, blank: float | None) -> np.ndarray:
    is_near = log_odds > above
    return is_near if blank is None else is_near & (abs(log_odds - blank) > 1 / GRID / 2)


def summarise(
    log_odds: np.ndarray,
    match: np.ndarray,
    count: np.ndarray,
    records: int,
    digest: str,
    above: float = NEAR,
    blank: float | None = None,
) -> Sample:
    near = _is_counted(log_odds, above, blank)
    matches = float(sigmoid(log_odds[near]) @ count[near])
    return Sample(
        formula=digest,
        records=records,
        matches=round(matches, 1),
        near_misses=round(max(float(count[near].sum()) - matches, 0), 1),
        lowest_shift=round(min(0.5 - float(np.quantile(log_odds[match], CLEAR_MATCH)), 0), 2) if match.any() else 0,
        near=above,
        blank=blank,
    )


def shift_by_size(sample: Sample, records: int) -> float:
    """Estimates the shift from the record counts alone, assuming the sample is a random subset of the entities."""
    return -float(np.log(max(records / sample.records, 1)))


def estimate_shift(sample: Sample, log_odds: np.ndarray, each_for: float, records: int, thinning: float = 1) -> float:
    """Estimates the shift for data with `records` records, from the `log_odds` of one in `each_for` candidate pairs.

    On very large data, blocking narrows its windows and finds `thinning` times fewer candidates. It loses easy near
    misses but keeps the hard ones, so the count of near misses is multiplied by `thinning`. This favours precision.
    """
    counted = log_odds[_is_counted(log_odds, sample.near, sample.blank)]
    levels, counts = np.unique(np.rint(np.minimum(counted, 60) * GRID), return_counts=True)
    shift = shift_by_size(sample, records)
    size_ratio = max(records, 1) / sample.records
    least_growth = _growth(min(FEWEST_MATCHES * records, sample.matches * size_ratio), sample.matches, size_ratio)
    for _ in range(MOST_ITERATIONS):
        matches = (counts * sigmoid(levels / GRID + shift)).sum()
        of_matches = _growth(matches * each_for, sample.matches, size_ratio)
        near_misses = (counts.sum() - matches) * each_for * thinning
        # Cap the prior growth of near misses: from size alone it can be 100 times too high and swamp the counts.
        credible = max(MOST_SURPRISE * (near_misses + 1) / (sample.near_misses + 1), size_ratio)
        of_near_misses = _growth(near_misses, sample.near_misses, min(size_ratio * max(size_ratio, 1), credible))
        # Raise the growth of matches to the FEWEST_MATCHES floor, but never so far that this makes the shift positive.
        of_matches = max(of_matches, min(least_growth, of_near_misses))
        before, shift = shift, min(max(float(np.log(of_matches / of_near_misses)), sample.lowest_shift), HIGHEST_SHIFT)
        if abs(shift - before) < 1e-10:
            break
    return round(sample.damping * shift, 3)


def _growth(now: float, then: float, expected: float) -> float:
    """The ratio of two counts, smoothed towards `expected` when either is small."""
    prior = PRIOR_PAIRS * max(expected, 1)
    return (now + prior) / (then + prior / expected)
