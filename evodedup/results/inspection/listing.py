"""A run's clusters and near misses in the order in which a person should check them, a few at a time."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evodedup.labelling.sheet import source_names
from evodedup.matching.graph import FLOOR
from evodedup.records.pairs import Pairs, components, is_among, pack
from evodedup.results.explanation import Explanation, explain_all
from evodedup.results.inspection.rows import Rows
from evodedup.results.review.questions import sentence
from evodedup.results.run import Run


@dataclass(frozen=True)
class Row:
    number: int
    """Counted from 0 through all the tables."""
    id: str
    source: str
    values: dict[str, str]


@dataclass(frozen=True)
class Value:
    text: str
    count: int
    row: int
    """The number of a row that holds it."""
    is_kept: bool
    """Whether the merged record takes it."""


@dataclass(frozen=True)
class Cluster:
    size: int
    confidence: float
    """That of its least sure row."""
    is_confirmed: bool
    """Whether constraints and answers hold all its rows together."""
    rows: list[Row]
    """Those that the search found, then the least sure. Of a large cluster they are only the first."""
    values: dict[str, list[Value]]
    """For each column that holds any, commonest first."""
    why: str


@dataclass(frozen=True)
class NearMiss:
    """Two clusters that were kept apart. The first row of each is of the pair that came closest."""

    clusters: tuple[Cluster, Cluster]
    probability: float
    why: str


@dataclass(frozen=True)
class Listing:
    run: Run
    rows: Rows
    chosen: list[tuple[str, int]]

    @cached_property
    def of_row(self) -> np.ndarray:
        return self.run.clusters[self.run.records.of_row]

    def members(self, row: int) -> np.ndarray:
        return np.flatnonzero(self.of_row == self.of_row[row])

    def clusters(self, search: str, part: slice, most_rows: int) -> tuple[int, list[Cluster]]:
        found, ranked = self.rows.holding(search), self._ranked
        is_listed = np.bincount(self.of_row, found, len(self.of_row)) > (0 if search.strip() else 1)
        listed = ranked[is_listed[ranked]]
        groups = [self._ordered(cluster, found) for cluster in listed[part]]
        shared = [rows for rows in groups if len(rows) > 1]
        reasons = iter(self._why(np.array([[rows[0], rows[-1]] for rows in shared], int).reshape(-1, 2)))
        return len(listed), self._described(groups, [next(reasons) if len(g) > 1 else "" for g in groups], most_rows)

    def near_misses(self, search: str, part: slice, most_rows: int) -> tuple[int, list[NearMiss]]:
        ends, probability = self._near
        is_found = np.bincount(self.of_row, self.rows.holding(search), len(self.of_row)) > 0
        listed = np.flatnonzero(is_found[self.of_row[ends]].any(axis=1))
        ends, probability = ends[listed[part]], probability[listed[part]]
        groups = [self._ordered(self.of_row[row], np.arange(len(self.of_row)) == row) for row in ends.ravel()]
        sides = self._described(groups, [""] * len(groups), most_rows)
        pairs = zip(sides[::2], sides[1::2], strict=True)
        return len(listed), list(map(NearMiss, pairs, probability.tolist(), self._why(ends)))

    @cached_property
    def _is_confirmed(self) -> np.ndarray:
        clusters, bound = self.run.clusters, components(self.run.constraints.must, len(self.of_row))
        is_loose = (bound != bound[clusters]) & self.rows.is_named[self.run.records.rows]
        return np.bincount(clusters, is_loose, len(clusters)) == 0

    @cached_property
    def _ranked(self) -> np.ndarray:
        """The open clusters from the least sure up, then the confirmed ones, then the single rows."""
        lowest, sizes = np.ones(len(self.of_row)), np.bincount(self.of_row, minlength=len(self.of_row))
        np.minimum.at(lowest, self.run.clusters, self.run.confidence)
        return np.argsort(lowest + 2 * self._is_confirmed + 2 * (sizes < 2), kind="stable")

    @cached_property
    def _near(self) -> tuple[np.ndarray, np.ndarray]:
        """The two rows and the probability of the likeliest pair between any two clusters that may yet be merged."""
        run, graph = self.run, self.run.graph
        notable = np.flatnonzero(graph.probability > FLOOR)
        between = graph.pairs[notable].renamed(run.clusters)
        is_settled = is_among(between.packed(), run.constraints.never.renamed(run.clusters).packed())
        apart = notable[(between.left != between.right) & ~is_settled]
        apart = apart[np.argsort(-graph.probability[apart], kind="stable")]
        between = graph.pairs[apart].renamed(run.clusters)
        best = apart[np.sort(np.unique(pack(between.left, between.right), return_index=True)[1])]
        ends = np.column_stack([graph.pairs.left[best], graph.pairs.right[best]])
        return np.sort(run.records.rows[ends]), graph.probability[best]

    def _ordered(self, cluster: int, is_first: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero(self.of_row == cluster)
        return rows[np.lexsort((self.run.confidence[self.run.records.of_row[rows]], ~is_first[rows]))]

    def _why(self, ends: np.ndarray) -> list[str]:
        return list(map(_in_words, explain_all(self.run, Pairs(*self.run.records.of_row[ends].T))))

    def _described(self, groups: Sequence[np.ndarray], reasons: Sequence[str], most_rows: int) -> list[Cluster]:
        merged = self.rows.merged(groups) if groups else []
        return [self._cluster(*each, most_rows) for each in zip(groups, merged, reasons, strict=True)]

    def _cluster(self, rows: np.ndarray, kept: dict[str, str], why: str, most_rows: int) -> Cluster:
        cluster, numbers = self.of_row[rows[0]], rows.tolist()
        cells = {header: column.take(rows).to_pylist() for header, column in self.rows.cells.items()}
        kept |= {
            h: cells[h][numbers.index(row)] for h, row in self.chosen if h in cells and self.of_row[row] == cluster
        }
        values = {}
        for header, texts in cells.items():
            holder = dict(zip(texts, numbers, strict=True))
            if counts := Counter(text for text in texts if text.strip()).most_common():
                values[header] = [Value(text, count, holder[text], text == kept[header]) for text, count in counts]
        names = zip(self.rows.ids.take(rows).to_pylist(), source_names(self.run.ids, rows[:most_rows]), strict=False)
        shown = [
            Row(numbers[n], *name, {header: cells[header][n] for header in values}) for n, name in enumerate(names)
        ]
        confidence = float(self.run.confidence[self.run.records.of_row[rows]].min())
        return Cluster(len(rows), confidence, bool(self._is_confirmed[cluster]) and len(rows) > 1, shown, values, why)


def _in_words(why: Explanation) -> str:
    if why.cause in ("constraint", "rule"):
        return why.reason
    return sentence(why) if why.together or why.cause == "score" else f"{sentence(why)} {why.reason}"
