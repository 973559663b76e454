"""Confidence intervals, from a paired bootstrap (Efron and Tibshirani 1993) over entities and seeds.

Each draw resamples the entities with replacement, and recounts their pairs. All learners get the same
entities in a draw, so the sampling error that they share cancels in their difference.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from evodedup.matching.quality import rates

DRAWS = 4_000
CONFIDENCE = 0.95
MOST_BUNDLES = 1_000  # to save memory, entities are grouped at random into at most this many bundles for resampling


@dataclass(frozen=True)
class Estimate:
    value: float
    draws: np.ndarray
    """The value in each bootstrap draw."""

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.draws - other.draws)

    @property
    def interval(self) -> tuple[float, float]:
        low, high = np.quantile(self.draws, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
        return float(low), float(high)


def estimates(counts: Mapping[str, np.ndarray], rng: np.random.Generator) -> dict[str, dict[str, Estimate]]:
    """Returns bootstrap estimates of precision, recall and F1, as `result[learner][measure]`.

    Each learner's `counts` have four axes: fold, seed, kind of pair (true positive, predicted, true match) and entity.
    """
    from scipy.sparse import coo_array

    entities = next(iter(counts.values())).shape[-1]
    bundles = min(entities, MOST_BUNDLES)
    bundle_of = rng.permutation(entities) % bundles
    bundling = coo_array((np.ones(entities), (np.arange(entities), bundle_of))).tocsr()  # a 0/1 matrix
    times_drawn = rng.multinomial(bundles, np.full(bundles, 1 / bundles), DRAWS).astype(float)
    found = {}
    for name, own in counts.items():
        folds, seeds = own.shape[:2]
        totals = (own.reshape(-1, entities) @ bundling @ times_drawn.T).reshape(folds, seeds, 3, DRAWS)
        # Resample n - 1 of each fold's n seeds. Resampling all n would understate the variance of
        # their mean by the factor (n - 1) / n.
        taken = max(seeds - 1, 1)
        shares = rng.multinomial(taken, np.full(seeds, 1 / seeds), (folds, DRAWS)) / taken
        values = rates(own.mean(axis=1).sum(axis=(0, 2)))
        draws = rates(np.einsum("fskd,fds->kd", totals, shares))  # f: fold, s: seed, k: kind of pair, d: draw
        found[name] = {measure: Estimate(float(values[measure]), draws[measure]) for measure in values}
    return found


def clear_differences(figures: Mapping[str, Estimate]) -> set[frozenset[str]]:
    """Returns the pairs of learners whose difference is statistically significant.

    Corrects for multiple comparisons by the max-T method (Westfall and Young 1993): in standard errors, a difference
    must exceed the CONFIDENCE quantile of each draw's largest chance difference between any two learners.
    """
    gaps = {frozenset(two): figures[two[0]] - figures[two[1]] for two in combinations(figures, 2)}
    errors = {two: error for two, gap in gaps.items() if (error := gap.draws.std()) > 1e-12}
    by_chance = [abs(gaps[two].draws - gaps[two].draws.mean()) / error for two, error in errors.items()]
    limit = np.quantile(np.max(by_chance, axis=0), CONFIDENCE) if by_chance else 0
    return {two for two, gap in gaps.items() if abs(gap.value) > max(limit * errors.get(two, 0), 1e-12)}
