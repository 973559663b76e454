"""Measures for repeated children, such as a film's actors. A plain value is treated as a list of one child."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow.compute as pc
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist

from evodedup.arrays.hashing import number
from evodedup.cleaning.backend import ARROW
from evodedup.cleaning.clean import loosened
from evodedup.evidence.context import Statistics, summed
from evodedup.evidence.measure import EVERY_KIND, LONGEST, LOOSE_AGREEMENT, Compare, Measure
from evodedup.evidence.spelling import for_rapidfuzz
from evodedup.evidence.tokens import Tokens, rarity
from evodedup.records.children import Children, expand
from evodedup.records.column import MISSING, Column
from evodedup.records.pairs import Pairs

MOST_COMPARED = 100  # only this many children per parent are compared by spelling, as the time is quadratic
CELLS_AT_ONCE = 250_000  # a cell is one comparison of a left record's child with a right record's child
CELL_COST = 300  # rough nanoseconds per cell

Pool = Callable[[np.ndarray, np.ndarray, int], np.ndarray]
"""Reduces many similarities to one per child, e.g. by max. Takes (child of each, similarities, child count)."""


def children_of(column: Column) -> Children:
    """The column's children, with their text in the loose form."""

    def loose(children: Children) -> Children:
        text = loosened(ARROW, children.text, column.kind, column.meaning.cleaning)
        return replace(children, text=text, parts=tuple(map(loose, children.parts)))

    if column.children:
        return loose(column.children)
    return Children(column.codes, (column.codes != MISSING).astype(np.int64), column.loose, column.hashes)


def of_children(compare: Compare) -> Compare:
    """Wraps `compare` so that it returns NaN for a pair in which either record has no children."""

    def compare_pairs(statistics: Statistics, columns: tuple[str, ...], pairs: Pairs) -> np.ndarray:
        count = statistics.derived(columns, children_of).count
        result = np.full(len(pairs), np.nan)
        at = np.flatnonzero((count[pairs.left] > 0) & (count[pairs.right] > 0))
        if len(at):
            result[at] = compare(statistics, columns, pairs[at])
        return result

    return compare_pairs


@dataclass(frozen=True)
class Side:
    """The children on one side of some pairs."""

    pair: np.ndarray
    """For each child, the pair that it belongs to."""
    place: np.ndarray
    """For each child, its index among the column's children."""
    of_cell: np.ndarray
    """For each cell (a left child paired with a right child), the index of this side's child in `pair` and `place`."""

    def total(self, values: np.ndarray) -> np.ndarray:
        """Sums `values`, which has an entry per child, for each pair."""
        return np.bincount(self.pair, values)

    @property
    def cells(self) -> np.ndarray:
        return self.place[self.of_cell]


def grids(children: Children, one: np.ndarray, other: np.ndarray) -> Iterator[tuple[Side, Side]]:
    """Pairs every child of `one` with every child of `other`, in batches of about CELLS_AT_ONCE cells."""
    rows, columns = (np.minimum(children.count[owners], MOST_COMPARED) for owners in (one, other))
    ends = np.flatnonzero(np.diff(np.cumsum(rows * columns) // CELLS_AT_ONCE)) + 1
    for part in np.split(np.arange(len(one)), ends):
        (left, left_rank), (right, right_rank) = expand(rows[part]), expand(columns[part])
        row, column = expand(columns[part][left])
        column += np.flatnonzero(right_rank == 0)[left][row]
        yield (
            Side(left, children.first[one[part]][left] + left_rank, row),
            Side(right, children.first[other[part]][right] + right_rank, column),
        )


def spelled_alike(children: Children, left: Side, right: Side) -> np.ndarray:
    """The normalised Levenshtein similarity of each left child and right child that are paired in a cell."""
    a, b = (for_rapidfuzz(pc.utf8_slice_codeunits(children.text.take(x.place), 0, LONGEST)) for x in (left, right))
    alike = cpdist(a[left.of_cell], b[right.of_cell], scorer=Levenshtein.normalized_similarity, dtype=np.float64)
    alike[(alike == 1) & (children.hashes[left.cells] != children.hashes[right.cells])] = LOOSE_AGREEMENT
    return alike


def best(child: np.ndarray, likeness: np.ndarray, count: int) -> np.ndarray:
    result = np.zeros(count)
    np.maximum.at(result, child, likeness)
    return result


def _noisy_or(child: np.ndarray, likeness: np.ndarray, count: int) -> np.ndarray:
    none = np.ones(count)
    np.multiply.at(none, child, 1 - likeness)
    return 1 - none


def _matched(pool: Pool, children: Children, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The mean pooled similarity of each parent's children, averaged over the two parents."""
    found = []
    for left, right in grids(children, one, other):
        if children.parts:
            alike = _network(pool, children, left.cells, right.cells)
        else:
            alike = spelled_alike(children, left, right)
        means = [
            side.total(pool(side.of_cell, alike, len(side.pair))) / np.bincount(side.pair) for side in (left, right)
        ]
        found.append((means[0] + means[1]) / 2)
    return np.concatenate(found)


def _network(pool: Pool, children: Children, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """XMLDup's match probability of two nested children: mean value similarity * mean similarity of child lists."""
    totals, counts = np.zeros((2, 2, len(one)))
    for part in children.parts:
        at = np.flatnonzero((part.count[one] > 0) & (part.count[other] > 0))
        if len(at):
            totals[int(part.is_value), at] += _matched(pool, part, one[at], other[at])
            counts[int(part.is_value), at] += 1
    return np.where(counts > 0, totals / np.maximum(counts, 1), 1).prod(axis=0) * counts.any(axis=0)


def _pooled(pool: Pool, statistics: Statistics, columns: tuple[str, ...], pairs: Pairs) -> np.ndarray:
    return _matched(pool, statistics.derived(columns, children_of), pairs.left, pairs.right)


def as_tokens(statistics: Statistics, columns: tuple[str, ...]) -> Tokens:
    """Treats each child as one token, identified by its hash. The result's `weights` has a row for each record."""

    def compute() -> Tokens:
        from scipy.sparse import csr_array

        children = statistics.derived(columns, children_of)
        owners, places = children.listed()
        codes, examples = number(children.hashes)
        distinct = children.hashes[examples]
        held = csr_array((np.ones(len(owners)), (owners, codes[places])), shape=(len(children.count), len(distinct)))
        counts = np.bincount(held.indices, minlength=len(distinct))
        if statistics.census:
            parts = [as_tokens(part, columns) for part in statistics.census.parts]
            counts = summed(distinct, [(part.vocabulary, part.counts) for part in parts])
        return Tokens(held.indices, held.indptr, distinct, counts, rarity(counts, statistics.size))

    return statistics.memo.get((columns, as_tokens), compute)


def _shared(statistics: Statistics, columns: tuple[str, ...], pairs: Pairs) -> np.ndarray:
    """The Dice coefficient of the two sets of children, weighted by rarity."""
    held = as_tokens(statistics, columns)
    shared = held.weights[pairs.left].minimum(held.weights[pairs.right]) @ np.ones(held.weights.shape[1])
    return np.minimum(2 * shared / (held.mass[pairs.left] + held.mass[pairs.right]), 1)


def _as_many(statistics: Statistics, columns: tuple[str, ...], pairs: Pairs) -> np.ndarray:
    count = statistics.derived(columns, children_of).count
    return np.minimum(count[pairs.left], count[pairs.right]) / np.maximum(count[pairs.left], count[pairs.right])


def mean_children(column: Column) -> float:
    """The mean number of children among the records that have any."""
    counts = children_of(column).count
    return float(np.minimum(counts, MOST_COMPARED).sum() / max(np.count_nonzero(counts), 1))


def _measure(compare: Compare, cost: float, similar: str, different: str) -> Measure:
    return Measure(
        of_children(compare), EVERY_KIND, cost, f"{{}} has {similar} entries", f"{{}} has {different} entries"
    )


EACH_WITH_EACH = {
    "best_match": _measure(partial(_pooled, best), CELL_COST, "[mostly|some] similar", "[mostly|some] dissimilar"),
    "noisy_or": _measure(partial(_pooled, _noisy_or), CELL_COST, "[mostly|some] matching", "[mostly|some] unmatched"),
}
"""The measures whose cost grows with the square of the number of children."""
MEASURES = EACH_WITH_EACH | {
    "shared": _measure(_shared, 500, "[mostly|partly] the same", "[mostly|partly] different"),
    "as_many": _measure(_as_many, 20, "a similar number of", "a [very |]different number of"),
}
