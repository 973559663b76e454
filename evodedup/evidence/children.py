"""Evidence from repeated children, such as tracks or actors. A plain value counts as an only child."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow.compute as pc
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist

from evodedup.arrays.hashing import number
from evodedup.cleaning.backend import ARROW
from evodedup.cleaning.clean import loosened
from evodedup.evidence.context import Statistics, summed
from evodedup.evidence.equality import EVERY_KIND
from evodedup.evidence.measure import LONGEST, LOOSE_AGREEMENT, Compare, Measure
from evodedup.evidence.tokens import rarity
from evodedup.records.children import Children, expand
from evodedup.records.column import MISSING, Column
from evodedup.records.pairs import Pairs

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_COMPARED = 100  # children of one owner that are compared by spelling; time grows with the square
CELLS_AT_ONCE = 250_000
CELL_COST = 300  # rough nanoseconds for two children

CompareChildren = Callable[[Statistics, tuple[str, ...], Children, np.ndarray, np.ndarray], np.ndarray]
Pool = Callable[[np.ndarray, np.ndarray, int], np.ndarray]
"""From each cell's child and likeness, and the number of children, how well each child is matched."""


def children_of(column: Column) -> Children:
    """With their text in the loose form."""

    def loose(children: Children) -> Children:
        text = loosened(ARROW, children.text, column.kind, column.meaning.cleaning)
        return replace(children, text=text, parts=tuple(map(loose, children.parts)))

    if column.children:
        return loose(column.children)
    return Children(column.codes, (column.codes != MISSING).astype(np.int64), column.loose, column.hashes)


def of_children(compare: CompareChildren) -> Compare:
    """Lifts a comparison of two records that both have children to any pairs."""

    def compare_pairs(statistics: Statistics, columns: tuple[str, ...], pairs: Pairs) -> np.ndarray:
        children = statistics.derived(columns, children_of)
        result = np.full(len(pairs), np.nan)
        at = np.flatnonzero((children.count[pairs.left] > 0) & (children.count[pairs.right] > 0))
        if len(at):
            result[at] = compare(statistics, columns, children, pairs.left[at], pairs.right[at])
        return result

    return compare_pairs


@dataclass(frozen=True)
class Side:
    """The children on one side of some pairs."""

    pair: np.ndarray
    """For each child, the pair that it belongs to."""
    place: np.ndarray
    """For each child, its place among the column's children."""
    of_cell: np.ndarray
    """For each cell, its child on this side. A cell is one child of the left with one of the right."""

    def total(self, values: np.ndarray) -> np.ndarray:
        """For each pair, the sum over its children."""
        return np.bincount(self.pair, values)

    @property
    def cells(self) -> np.ndarray:
        return self.place[self.of_cell]


def grids(children: Children, one: np.ndarray, other: np.ndarray) -> Iterator[tuple[Side, Side]]:
    """Every child of `one` with every child of `other`, for as many pairs at a time as suit the memory."""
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
    """For each cell, 1 minus the edit distance as a share of the longer text."""
    texts = (pc.utf8_slice_codeunits(children.text.take(side.place), 0, LONGEST) for side in (left, right))
    a, b = (text.to_numpy(zero_copy_only=False) for text in texts)
    alike = cpdist(a[left.of_cell], b[right.of_cell], scorer=Levenshtein.normalized_similarity, dtype=np.float64)
    alike[(alike == 1) & (children.hashes[left.cells] != children.hashes[right.cells])] = LOOSE_AGREEMENT
    return alike


def best(child: np.ndarray, likeness: np.ndarray, count: int) -> np.ndarray:
    result = np.zeros(count)
    np.maximum.at(result, child, likeness)
    return result


def _any(child: np.ndarray, likeness: np.ndarray, count: int) -> np.ndarray:
    none = np.ones(count)
    np.multiply.at(none, child, 1 - likeness)
    return 1 - none


def _matched(pool: Pool, children: Children, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """How well the children of two owners are matched, on average and both ways."""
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
    """XMLDup's probability for two children: the mean over their values times the mean over their types of child."""
    totals, counts = np.zeros((2, 2, len(one)))
    for part in children.parts:
        at = np.flatnonzero((part.count[one] > 0) & (part.count[other] > 0))
        if len(at):
            totals[int(part.is_value), at] += _matched(pool, part, one[at], other[at])
            counts[int(part.is_value), at] += 1
    return np.where(counts > 0, totals / np.maximum(counts, 1), 1).prod(axis=0) * counts.any(axis=0)


def _pooled(
    pool: Pool, statistics: Statistics, columns: tuple[str, ...], children: Children, one: np.ndarray, other: np.ndarray
) -> np.ndarray:
    return _matched(pool, children, one, other)


@dataclass(frozen=True)
class Holdings:
    weights: "csr_array"
    """A row for each record, with the rarity of each distinct child that it holds."""
    mass: np.ndarray
    holders: np.ndarray
    """For each child, the number of records that hold an equal one."""
    tally: tuple[np.ndarray, np.ndarray]
    """The sorted hashes of the distinct children, and the records that hold each."""


def holdings(statistics: Statistics, columns: tuple[str, ...]) -> Holdings:
    def compute() -> Holdings:
        from scipy.sparse import csr_array

        children = statistics.derived(columns, children_of)
        owners, places = children.listed()
        codes, examples = number(children.hashes)
        distinct = children.hashes[examples]
        weights = csr_array((np.ones(len(owners)), (owners, codes[places])), shape=(len(children.count), len(distinct)))
        holders = np.bincount(weights.indices, minlength=len(distinct))
        if statistics.census:
            holders = summed(distinct, [holdings(part, columns).tally for part in statistics.census.parts])
        weights.data = rarity(holders, statistics.size)[weights.indices]
        return Holdings(weights, weights @ np.ones(len(distinct)), holders[codes], (distinct, holders))

    return statistics.memo.get((columns, holdings), compute)


def _shared(
    statistics: Statistics, columns: tuple[str, ...], children: Children, one: np.ndarray, other: np.ndarray
) -> np.ndarray:
    held = holdings(statistics, columns)
    shared = held.weights[one].minimum(held.weights[other]) @ np.ones(held.weights.shape[1])
    return np.minimum(2 * shared / (held.mass[one] + held.mass[other]), 1)


def _as_many(
    statistics: Statistics, columns: tuple[str, ...], children: Children, one: np.ndarray, other: np.ndarray
) -> np.ndarray:
    counts = children.count[one], children.count[other]
    return np.minimum(*counts) / np.maximum(*counts)


def mean_children(column: Column) -> float:
    """Among the records that have any."""
    counts = children_of(column).count
    return float(np.minimum(counts, MOST_COMPARED).sum() / max(np.count_nonzero(counts), 1))


def _measure(compare: CompareChildren, cost: float, words: str, opposite: str) -> Measure:
    return Measure(of_children(compare), EVERY_KIND, cost, words, opposite)


EACH_WITH_EACH = {
    "best_match": _measure(partial(_pooled, best), CELL_COST, "each {} has a close match", "some {} lacks a match"),
    "noisy_or": _measure(partial(_pooled, _any), CELL_COST, "each {} probably matches", "some {} probably differs"),
}
"""Their cost grows with the square of the number of children."""
MEASURES = EACH_WITH_EACH | {
    "shared": _measure(_shared, 500, "rare {} shared", "{} not shared"),
    "as_many": _measure(_as_many, 20, "as many {}", "not as many {}"),
}
