"""DogmatiX's evidence: how telling the values are on which two records agree, and those on which they differ."""

from functools import partial

import numpy as np

from evodedup.evidence.children import CELL_COST, MOST_COMPARED, Side, best, grids, holdings, of_children, spelled_alike
from evodedup.evidence.context import Statistics
from evodedup.evidence.measure import Measure
from evodedup.evidence.tokens import FEWEST_RECORDS
from evodedup.records.children import Children

SIMILAR_ABOVE = 0.85  # the method's normalised edit distance of under 0.15
SCALE = MOST_COMPARED
"""The sums are divided by this and by the highest soft IDF, to lie between 0 and 1 as all evidence does."""


def _weighed(
    similar: bool,
    statistics: Statistics,
    columns: tuple[str, ...],
    children: Children,
    one: np.ndarray,
    other: np.ndarray,
) -> np.ndarray:
    holders = holdings(statistics, columns).holders
    records = max(statistics.size, FEWEST_RECORDS)

    def soft_idf(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        either = holders[a] + holders[b] * (children.hashes[a] != children.hashes[b])
        return np.log(records / np.minimum(either, records)) / np.log(records) / SCALE

    found = []
    for left, right in grids(children, one, other):
        hits = np.flatnonzero(spelled_alike(children, left, right) > SIMILAR_ABOVE)
        if similar:
            weights = soft_idf(left.cells[hits], right.cells[hits])
            found.append(
                sum(side.total(best(side.of_cell[hits], weights, len(side.pair))) for side in (left, right)) / 2
            )
        else:
            both, a, b = np.intersect1d(_leftovers(left, hits), _leftovers(right, hits), return_indices=True)
            a, b = a[both >= 0], b[both >= 0]
            found.append(np.bincount(left.pair[a], soft_idf(left.place[a], right.place[b]), left.pair[-1] + 1))
    return np.concatenate(found)


def _leftovers(side: Side, hits: np.ndarray) -> np.ndarray:
    """For each child without a similar one, its pair and its rank among such children as one number; else -1."""
    is_left = np.ones(len(side.pair), bool)
    is_left[side.of_cell[hits]] = False
    before = np.cumsum(is_left) - is_left
    return np.where(is_left, side.pair * MOST_COMPARED + before - before[np.searchsorted(side.pair, side.pair)], -1)


MEASURES = {
    "similar": Measure(of_children(partial(_weighed, True)), (), CELL_COST, "rare {} similar", "no rare {} similar"),
    "contradictory": Measure(of_children(partial(_weighed, False)), (), CELL_COST, "rare {} contradictory"),
}
