"""Lists a run's clusters and near misses (clusters that almost merged) page by page, most doubtful first."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from evodedup.labelling.sheet import source_names
from evodedup.records.pairs import Pairs, components
from evodedup.results.explanation import explain_all, in_short
from evodedup.results.inspection.rows import Rows
from evodedup.results.run import Run


@dataclass(frozen=True)
class Row:
    number: int
    """The row's index, from 0, in the concatenation of all the input tables."""
    id: str
    source: str
    values: dict[str, str]


@dataclass(frozen=True)
class Value:
    text: str
    count: int
    row: int
    """The `Row.number` of one row that holds this value."""
    is_kept: bool
    """Whether the cluster's merged record uses this value."""


@dataclass(frozen=True)
class Cluster:
    size: int
    confidence: float
    """The lowest confidence of its rows."""
    is_confirmed: bool
    """Whether must-match constraints and the user's answers connect all the cluster's rows."""
    rows: list[Row]
    """The first few rows: those that the search found, and then the others from the lowest confidence up."""
    values: dict[str, list[Value]]
    """For each column, its distinct non-blank values, commonest first. Columns that are all blank are left out."""
    why: str


@dataclass(frozen=True)
class NearMiss:
    """Two clusters that almost merged. The first row of each belongs to the likeliest pair between them."""

    clusters: tuple[Cluster, Cluster]
    probability: float
    why: str


@dataclass(frozen=True)
class Listing:
    run: Run
    rows: Rows
    chosen: list[tuple[str, int]]
    """The values that the user chose to keep, as (column, row)."""

    @cached_property
    def of_row(self) -> np.ndarray:
        return self.run.clusters[self.run.records.of_row]

    def members(self, row: int) -> np.ndarray:
        return np.flatnonzero(self.of_row == self.of_row[row])

    def clusters(self, search: str, part: slice, most_rows: int) -> tuple[int, list[Cluster]]:
        found, sizes = self.rows.holding(search), self.run.sizes
        # Unconfirmed clusters come first, from the lowest confidence up, then confirmed ones, then single rows.
        ranked = np.argsort(self.run.lowest_confidence + 2 * self._is_confirmed + 2 * (sizes < 2), kind="stable")
        listed = ranked[np.bincount(self.of_row, found, len(sizes))[ranked] > (0 if search.strip() else 1)]
        groups = [self._ordered(cluster, found) for cluster in listed[part]]
        reasons = self._reasons(np.array([rows[[0, -1]] for rows in groups], int).reshape(-1, 2))
        return len(listed), list(map(partial(self._cluster, most_rows), groups, self.rows.merged(groups), reasons))

    def near_misses(self, search: str, part: slice, most_rows: int) -> tuple[int, list[NearMiss]]:
        pairs, probability = self.run.borderline_pairs(joined=False)
        ends = np.sort(self.run.records.rows[np.column_stack([pairs.left, pairs.right])])
        is_found = np.bincount(self.of_row, self.rows.holding(search), len(self.of_row)) > 0
        listed = np.flatnonzero(is_found[self.of_row[ends]].any(axis=1) & ~self.run.is_forbidden(pairs))
        ends, probability = ends[listed[part]], probability[listed[part]]
        groups = [self._ordered(self.of_row[row], np.arange(len(self.of_row)) == row) for row in ends.ravel()]
        sides = list(map(partial(self._cluster, most_rows), groups, self.rows.merged(groups)))
        clusters = zip(sides[::2], sides[1::2], strict=True)
        return len(listed), list(map(NearMiss, clusters, probability.tolist(), self._reasons(ends)))

    @cached_property
    def _is_confirmed(self) -> np.ndarray:
        clusters, bound = self.run.clusters, components(self.run.constraints.must, len(self.of_row))
        is_loose = (bound != bound[clusters]) & self.rows.is_named[self.run.records.rows]
        return np.bincount(clusters, is_loose, len(clusters)) == 0

    def _ordered(self, cluster: int, is_first: np.ndarray) -> np.ndarray:
        """Returns a cluster's row indices, sorted with those marked in `is_first` first, then by rising confidence."""
        rows = np.flatnonzero(self.of_row == cluster)
        return rows[np.lexsort((self.run.confidence[self.run.records.of_row[rows]], ~is_first[rows]))]

    def _reasons(self, ends: np.ndarray) -> list[str]:
        """A short explanation for each pair of rows in `ends`."""
        return list(map(in_short, explain_all(self.run, Pairs(*self.run.records.of_row[ends].T))))

    def _cluster(self, most_rows: int, rows: np.ndarray, merged: dict[str, str], why: str = "") -> Cluster:
        cluster, numbers, size = self.of_row[rows[0]], rows.tolist(), len(rows)
        cells = {header: column.take(rows).to_pylist() for header, column in self.rows.cells.items()}
        chosen = {header: row for header, row in self.chosen if self.of_row[row] == cluster}
        values = {}
        for header, texts in cells.items():
            kept = texts[numbers.index(chosen[header])] if header in chosen else merged[header]
            holder = dict(zip(texts, numbers, strict=True))
            if counts := Counter(text for text in texts if text.strip()).most_common():
                values[header] = [Value(text, count, holder[text], text == kept) for text, count in counts]
        names = zip(self.rows.ids.take(rows).to_pylist(), source_names(self.run.ids, rows[:most_rows]), strict=False)
        shown = [Row(numbers[n], *name, {h: cells[h][n] for h in values}) for n, name in enumerate(names)]
        confidence, is_confirmed = float(self.run.lowest_confidence[cluster]), bool(self._is_confirmed[cluster])
        return Cluster(size, confidence, is_confirmed and size > 1, shown, values, why if size > 1 else "")
