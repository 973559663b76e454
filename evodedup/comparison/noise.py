"""How much of a figure is luck: a bootstrap over entities, the same for all learners, and over each learner's seeds."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from evodedup.matching.quality import rates

DRAWS = 4_000
CONFIDENCE = 0.95
MOST_BUNDLES = 1_000  # more entities than this are drawn in random bundles, which vary as much and take less memory


@dataclass(frozen=True)
class Estimate:
    value: float
    draws: np.ndarray
    """What it might have been with other entities and seeds. One draw means the same entities for every learner."""

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.draws - other.draws)

    @property
    def interval(self) -> tuple[float, float]:
        low, high = np.quantile(self.draws, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
        return float(low), float(high)


def estimates(counts: Mapping[str, np.ndarray], rng: np.random.Generator) -> dict[str, dict[str, Estimate]]:
    """Precision, recall and F1 by learner, from counts with the axes fold, seed, kind of count and entity."""
    from scipy.sparse import coo_array

    entities = next(iter(counts.values())).shape[-1]
    bundles = min(entities, MOST_BUNDLES)
    bundling = coo_array((np.ones(entities), (np.arange(entities), rng.permutation(entities) % bundles))).tocsr()
    times_drawn = rng.multinomial(bundles, np.full(bundles, 1 / bundles), DRAWS).astype(float)
    found = {}
    for name, own in counts.items():
        folds, seeds = own.shape[:2]
        totals = (own.reshape(-1, entities) @ bundling @ times_drawn.T).reshape(folds, seeds, 3, DRAWS)
        # The mean of n - 1 drawn from n varies as much as a mean of n new seeds would; that of n would vary less.
        taken = max(seeds - 1, 1)
        shares = rng.multinomial(taken, np.full(seeds, 1 / seeds), (folds, DRAWS)) / taken
        values, draws = rates(own.mean(axis=1).sum(axis=(0, 2))), rates(np.einsum("fskd,fds->kd", totals, shares))
        found[name] = {measure: Estimate(float(values[measure]), draws[measure]) for measure in values}
    return found


def clear_differences(figures: Mapping[str, Estimate]) -> set[frozenset[str]]:
    """The pairs of learners that differ by more than noise, allowing for the number of pairs that were looked at."""
    gaps = {frozenset(two): figures[two[0]] - figures[two[1]] for two in combinations(figures, 2)}
    errors = {two: error for two, gap in gaps.items() if (error := gap.draws.std()) > 1e-12}
    strays = [abs(gaps[two].draws - gaps[two].draws.mean()) / error for two, error in errors.items()]
    limit = np.quantile(np.max(strays, axis=0), CONFIDENCE) if strays else 0
    return {two for two, gap in gaps.items() if abs(gap.value) > max(limit * errors.get(two, 0), 1e-12)}
