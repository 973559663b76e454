"""The evidence of DogmatiX (see docs/nested.md): the summed soft IDF of similar and of contradictory values.

The soft IDF of two values is log(records / records that have either of them).
"""

from functools import partial

import numpy as np

from evodedup.arrays.hashing import number
from evodedup.evidence import children as nested
from evodedup.evidence.children import CELL_COST, MOST_COMPARED, Side, best, of_children
from evodedup.evidence.context import Statistics
from evodedup.evidence.measure import Measure
from evodedup.evidence.tokens import FEWEST_RECORDS
from evodedup.records.pairs import Pairs

SIMILAR_ABOVE = 0.85  # DogmatiX calls values similar if their normalised edit distance is below 0.15
SCALE = MOST_COMPARED
"""The sums of soft IDF are divided by SCALE and by the highest possible soft IDF, so that they lie between 0 and 1."""


def _summed(similar: bool, statistics: Statistics, columns: tuple[str, ...], pairs: Pairs) -> np.ndarray:
    """Sums the soft IDF of similar children or, if not `similar`, of the unmatched children, paired off in order."""
    children = statistics.derived(columns, nested.children_of)
    tokens = nested.as_tokens(statistics, columns)
    # For each child, the number of records that hold its value.
    holders = statistics.memo.get((columns, _summed), lambda: tokens.counts[number(children.hashes)[0]])
    records = max(statistics.size, FEWEST_RECORDS)

    def soft_idf(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        either = holders[a] + holders[b] * (children.hashes[a] != children.hashes[b])
        return np.log(records / np.minimum(either, records)) / np.log(records) / SCALE

    found = []
    for left, right in nested.grids(children, pairs.left, pairs.right):
        hits = np.flatnonzero(nested.spelled_alike(children, left, right) > SIMILAR_ABOVE)
        if similar:
            weights = soft_idf(left.cells[hits], right.cells[hits])
            found.append(sum(x.total(best(x.of_cell[hits], weights, len(x.pair))) for x in (left, right)) / 2)
        else:
            both, a, b = np.intersect1d(_leftovers(left, hits), _leftovers(right, hits), return_indices=True)
            a, b = a[both >= 0], b[both >= 0]
            found.append(np.bincount(left.pair[a], soft_idf(left.place[a], right.place[b]), left.pair[-1] + 1))
    return np.concatenate(found)


def _leftovers(side: Side, hits: np.ndarray) -> np.ndarray:
    """For each child, -1 if it has a similar counterpart, else a key of (pair, rank among its unmatched children)."""
    is_left = np.ones(len(side.pair), bool)
    is_left[side.of_cell[hits]] = False
    before = np.cumsum(is_left) - is_left
    return np.where(is_left, side.pair * MOST_COMPARED + before - before[np.searchsorted(side.pair, side.pair)], -1)


SIMILAR_WORDS = "{} has rare entries that are similar", "{} has no rare entries that are similar"
MEASURES = {
    "similar": Measure(of_children(partial(_summed, True)), (), CELL_COST, *SIMILAR_WORDS),
    "contradictory": Measure(of_children(partial(_summed, False)), (), CELL_COST, "{} has rare entries that conflict"),
}
