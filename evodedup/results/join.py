"""Two tables side by side: each left row with its best partner among the right rows of its cluster."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import starts_of_runs
from evodedup.errors import InputError
from evodedup.io.annotate import annotated, annotated_pandas, free_names
from evodedup.io.frames import frame_like, wants_polars
from evodedup.io.source import find_header
from evodedup.matching.graph import FLOOR, Graph
from evodedup.records.frames import DataFrame
from evodedup.records.pairs import Pairs, pack, unpack
from evodedup.results.account import paired_headers
from evodedup.results.run import DECIMALS, Run

How = Literal["left", "inner", "outer"]

NONE = -1  # in place of a row or record that does not exist
CLOSE = 0.5
"""A runner-up is shown if it has this share of the partner's probability or, without a partner, of the threshold."""
SUFFIX = "_right"


@dataclass(frozen=True)
class Choices:
    """A right row for each of some left rows, or NONE, with the probability of that pair."""

    row: np.ndarray
    probability: np.ndarray

    def __getitem__(self, left_rows: np.ndarray) -> "Choices":
        """The choices of `left_rows`. The row NONE has none."""
        return Choices(np.append(self.row, NONE)[left_rows], np.append(self.probability, 0)[left_rows])

    def shown_probability(self) -> pa.Array:
        return pa.array(self.probability.round(DECIMALS), mask=self.row == NONE)


@dataclass(frozen=True)
class Join:
    """For each row of the joined table, the rows of the two sources that it is made of."""

    run: Run
    left: np.ndarray
    right: np.ndarray
    partner: Choices
    runner_up: Choices

    def table(self) -> pa.Table:
        left, right = (annotated([source], {}) for source in self.run.sources)
        columns = [*left.take(_indices(self.left)).columns, *right.take(_indices(self.right)).columns]
        headers = left.column_names + _right_headers(left.column_names, right.column_names)
        return pa.table([*columns, *self._added.columns], headers + self._added.column_names)

    def frame(self) -> DataFrame:
        """As `table`, with the dtypes of sources that were frames. Rows keep their left index, if all have one."""
        if wants_polars(self.run.sources):
            return frame_like(self.table(), self.run.sources)
        import pandas as pd

        whole_left, whole_right = (annotated_pandas([source], {}) for source in self.run.sources)
        left = _take_rows(whole_left, self.left)
        right = _take_rows(whole_right, self.right)
        right.columns = _right_headers(list(map(str, left.columns)), list(map(str, right.columns)))
        joined: DataFrame = pd.concat([left, right, self._added.to_pandas()], axis="columns")
        if (self.left != NONE).all():
            joined.index = whole_left.index[self.left]
        return joined

    @cached_property
    def _added(self) -> pa.Table:
        """The columns after those of the two sources. A name that a source has taken gets a prefix."""
        rows = _indices(self.runner_up.row)
        right = self.run.sources[1]
        headers = [header for _, header in paired_headers(self.run)]
        headers += [header for field in self.run.stored.columns for header in field.details_in(right)]
        values = [right.text(header).take(rows) for header in headers]
        columns = {
            "probability": self.partner.shown_probability(),
            "runner_up_id": self.run.ids.values[1].take(rows),
            "runner_up": pc.binary_join_element_wise(*values, " | ") if values else pa.nulls(len(rows), pa.string()),
            "runner_up_probability": self.runner_up.shown_probability(),
        }
        taken = [header for source in self.run.sources for header in source.columns]
        return pa.table(list(columns.values()), free_names(columns, taken))


def check_how(how: str) -> None:
    if how not in get_args(How):
        raise InputError(f"There is no join {how!r}. Choose one of: {', '.join(get_args(How))}.")


def join(run: Run, how: How) -> Join:
    check_how(how)
    if len(run.sources) != 2:
        raise InputError(f"A join takes two tables, not {len(run.sources)}.")
    partner, runner_up = _choose(run)
    left = np.flatnonzero(partner.row != NONE) if how == "inner" else np.arange(len(partner.row))
    right = partner.row[left]
    if how == "outer":
        unmatched = np.setdiff1d(np.arange(len(run.sources[1])), right)
        left = np.append(left, np.full(len(unmatched), NONE))
        right = np.append(right, unmatched)
    return Join(run, left, right, partner[left], runner_up[left])


def tally(joined: Join) -> str:
    """How many rows found a partner."""
    left, right = joined.run.sources
    matched = (joined.partner.row != NONE).sum()
    text = f"{matched:,} of {len(left):,} rows of {left.name} have a partner in {right.name}."
    records = joined.run.records
    if all(joined.run.stored.unique[role] for role in np.unique(records.source[records.rows < len(left)])):
        unless = ", unless a rule joins them" if joined.run.scores.rules.same_if else ""
        text += f" No two of them take the same partner{unless}; --link many-to-one allows that."
    else:
        text += " Several may take the same partner; --link one-to-one forbids that."
    if doubtful := (joined.runner_up.row != NONE).sum():
        text += f" Rows with a close runner-up, worth a look: {doubtful:,}."
    return text


def _choose(run: Run) -> tuple[Choices, Choices]:
    """The partner and the runner-up of each left row."""
    records = run.records
    left_count = len(run.sources[0])
    left, right, probability = _options(run, records.rows >= left_count)
    by_formula, probability = probability, run.scores.rules.overrule(Pairs(left, right), probability)
    # Records are sorted by content, so a tie does not depend on the order of the rows.
    order = np.lexsort((right, -by_formula, -probability, left))
    left_row = records.rows[left[order]]
    right_row = records.rows[right[order]] - left_count
    probability = probability[order]

    def best(is_allowed: np.ndarray) -> Choices:
        allowed = np.flatnonzero(is_allowed)
        chosen = allowed[starts_of_runs(left_row[allowed])]
        choices = Choices(np.full(left_count, NONE), np.zeros(left_count))
        choices.row[left_row[chosen]] = right_row[chosen]
        choices.probability[left_row[chosen]] = probability[chosen]
        return choices

    partner = best((run.clusters[left] == run.clusters[right])[order])
    to_beat = np.where(partner.row == NONE, run.threshold, partner.probability)
    runner_up = best((right_row != partner.row[left_row]) & (probability >= CLOSE * to_beat[left_row]))
    return partner, runner_up


def _options(run: Run, is_right: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Left records, right records and probabilities of the pairs among which partners and runners-up are chosen.

    Identical records are scored through one representative. Of a set of identical right records, a left record is
    offered the first two, so that a tie shows as a runner-up, and the first that lies in its own cluster.
    """
    graph, clusters = run.graph, run.clusters
    rights = np.flatnonzero(is_right)
    left, representative, probability = _scored_with(graph, np.flatnonzero(~is_right))

    first = _first_with_key(rights, graph.first[rights], representative)
    later = np.setdiff1d(rights, first)
    second = _first_with_key(later, graph.first[later], representative)
    in_cluster = _first_with_key(
        rights, _key(graph.first[rights], clusters[rights]), _key(representative, clusters[left])
    )

    # A record may have joined its cluster through others, with no likely pair of its own across the tables.
    indirect = np.setdiff1d(np.flatnonzero(~is_right), left[in_cluster != NONE])
    mate = _first_with_key(rights, clusters[rights], clusters[indirect])
    indirect, mate = indirect[mate != NONE], mate[mate != NONE]

    left = np.concatenate([left, left, left, indirect])
    right = np.concatenate([first, second, in_cluster, mate])
    probability = np.concatenate([*[probability] * 3, run.matcher.probabilities(unpack(pack(indirect, mate)))])
    exists = right != NONE
    return left[exists], right[exists], probability[exists]


def _scored_with(graph: Graph, records: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The likely pairs of `records`: the record, the other side's representative, and the probability."""
    from scipy.sparse import csr_array

    likely = np.flatnonzero(graph.probability > FLOOR)
    pairs = graph.pairs[likely].renamed(graph.first)
    size = len(graph.first)
    one_way = csr_array((graph.probability[likely], (pairs.left, pairs.right)), shape=(size, size))
    found = one_way.maximum(one_way.T)[graph.first[records]].tocoo()
    return records[found.row], found.col, found.data


def _key(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return one.astype(np.int64) << 32 | other


def _first_with_key(records: np.ndarray, keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each of `wanted`, the first of `records` that has that key, or NONE."""
    places = pc.index_in(pa.array(wanted, pa.int64()), pa.array(keys, pa.int64())).fill_null(NONE).to_numpy()
    return np.append(records, NONE)[places]


def _indices(rows: np.ndarray) -> pa.Array:
    return pa.array(rows, mask=rows == NONE)


def _right_headers(left: Sequence[str], right: Sequence[str]) -> list[str]:
    """The right table's headers, with SUFFIX where the left table has the same."""
    headers: list[str] = []
    for header in right:
        if find_header(header, left):
            while find_header(header, [*left, *right, *headers]):
                header += SUFFIX
        headers.append(header)
    return headers


def _take_rows(frame: DataFrame, rows: np.ndarray) -> DataFrame:
    """Blank rows for NONE. Whole numbers become nullable first, since pandas would round them to floats."""
    frame = frame.reset_index(drop=True)
    if (rows == NONE).any():
        for place, dtype in enumerate(frame.dtypes):
            if isinstance(dtype, np.dtype) and dtype.kind in "iub":
                frame.isetitem(place, frame.iloc[:, place].convert_dtypes())
    return frame.reindex(rows).reset_index(drop=True)
