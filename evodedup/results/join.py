"""Two tables side by side: each left row with its partner, the likeliest right row of its cluster."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.errors import InputError
from evodedup.io.annotate import annotated, annotated_pandas, free_names
from evodedup.io.frames import frame_like, wants_polars
from evodedup.io.source import find_header
from evodedup.matching.graph import FLOOR
from evodedup.records.frames import DataFrame
from evodedup.records.pairs import Pairs, pack, unpack
from evodedup.results.display import paired_headers
from evodedup.results.run import DECIMALS, Run

How = Literal["left", "inner", "outer"]

NONE = -1  # the row index that means "no row"
CLOSE = 0.5
"""A runner-up is shown if its probability is at least CLOSE times the partner's (with no partner, the threshold)."""
SUFFIX = "_right"


@dataclass(frozen=True)
class Join:
    """A joined table. `left` and `right` hold, for each output row, its row index in that source, or NONE."""

    run: Run
    left: np.ndarray
    right: np.ndarray
    added: pa.Table
    """The columns appended after the sources' own: the match probability, and the runner-up with its probability."""

    def table(self) -> pa.Table:
        left, right = (annotated([source], {}) for source in self.run.sources)
        columns = [*left.take(_indices(self.left)).columns, *right.take(_indices(self.right)).columns]
        headers = left.column_names + _right_headers(left.column_names, right.column_names)
        return pa.table([*columns, *self.added.columns], headers + self.added.column_names)

    def frame(self) -> DataFrame:
        """As `table`, but keeps the dtypes of pandas sources, and the left index unless right rows were added."""
        if wants_polars(self.run.sources):
            return frame_like(self.table(), self.run.sources)
        import pandas as pd

        whole_left, whole_right = (annotated_pandas([source], {}) for source in self.run.sources)
        left, right = _take_rows(whole_left, self.left), _take_rows(whole_right, self.right)
        right.columns = _right_headers(list(map(str, left.columns)), list(map(str, right.columns)))
        joined: DataFrame = pd.concat([left, right, self.added.to_pandas()], axis="columns")
        return joined if NONE in self.left else joined.set_axis(whole_left.index[self.left])


def check_how(how: str) -> None:
    if how not in get_args(How):
        raise InputError(f"There is no join {how!r}. Choose one of: {', '.join(get_args(How))}.")


def join(run: Run, how: How) -> Join:
    check_how(how)
    if len(run.sources) != 2:
        raise InputError(f"A join takes two tables, not {len(run.sources)}.")
    options = _options(run)
    partner = options[options["cluster"] == options["cluster_right"]].groupby("row").first()
    to_beat = options["row"].map(partner["probability"]).fillna(run.threshold)
    is_other = options["row_right"] != options["row"].map(partner["row_right"])
    runner_up = options[is_other & (options["probability"] >= CLOSE * to_beat)].groupby("row").first()

    left = partner.index.to_numpy() if how == "inner" else np.arange(len(run.sources[0]))
    unmatched = np.setdiff1d(np.arange(len(run.sources[1]) if how == "outer" else 0), partner["row_right"])
    partner, runner_up = (best.reindex(np.r_[left, np.full(len(unmatched), NONE)]) for best in (partner, runner_up))
    right = np.r_[partner["row_right"][: len(left)].fillna(NONE).astype(int), unmatched]
    return Join(run, partner.index.to_numpy(), right, _added_columns(run, partner, runner_up))


def _options(run: Run) -> DataFrame:
    """Returns a DataFrame of the (left, right) pairs from which partners and runners-up are chosen, likeliest first.

    Identical records share the score of their representative, `first`. From a set of identical right records, a left
    record is paired with the first two (so that a tie shows as a runner-up) and with the first in its own cluster.
    """
    import pandas as pd

    graph, left_count = run.graph, len(run.sources[0])
    columns = {"first": graph.first, "cluster": run.clusters, "row": run.records.rows}
    records = pd.DataFrame(columns).reset_index(names="record")
    left, right = records[records["row"] < left_count], records[records["row"] >= left_count]
    right = right.assign(row=right["row"] - left_count).add_suffix("_right")

    likely = np.flatnonzero(graph.probability > FLOOR)
    pairs = graph.pairs[likely].renamed(graph.first)
    ends = {"first": np.r_[pairs.left, pairs.right], "first_right": np.r_[pairs.right, pairs.left]}
    scored = left.merge(pd.DataFrame(ends).assign(score=np.tile(graph.probability[likely], 2)).drop_duplicates())
    first_two = scored.merge(right.groupby("first_right").head(2))
    one_per_cluster = right.drop_duplicates(["first_right", "cluster_right"])
    in_cluster = scored.assign(cluster_right=scored["cluster"]).merge(one_per_cluster)
    # A left record may be in a cluster only transitively. Pair it with that cluster's first right record.
    indirect = left[~left["record"].isin(in_cluster["record"])]
    indirect = indirect.merge(right.drop_duplicates("cluster_right"), left_on="cluster", right_on="cluster_right")
    indirect["score"] = run.matcher.probabilities(_pairs(indirect))

    options = pd.concat([first_two, in_cluster, indirect], ignore_index=True)
    options["probability"] = run.scores.rules.overrule(_pairs(options), options["score"].to_numpy())
    # Records are sorted by content, so ties are broken in the same way for any order of the rows.
    return options.sort_values(["probability", "score", "record_right"], ascending=[False, False, True])


def _pairs(options: DataFrame) -> Pairs:
    return unpack(pack(options["record"].to_numpy(), options["record_right"].to_numpy()))


def _added_columns(run: Run, partner: DataFrame, runner_up: DataFrame) -> pa.Table:
    right, rows = run.sources[1], _indices(runner_up["row_right"].fillna(NONE).to_numpy(int))
    headers = [header for _, header in paired_headers(run)]
    headers += [header for field in run.stored.columns for header in field.details_in(right)]
    values = [right.text(header).take(rows) for header in headers]
    columns = {
        "probability": pa.array(partner["probability"].to_numpy().round(DECIMALS), from_pandas=True),
        "runner_up_id": run.ids.values[1].take(rows),
        "runner_up": pc.binary_join_element_wise(*values, " | ") if values else pa.nulls(len(rows), pa.string()),
        "runner_up_probability": pa.array(runner_up["probability"].to_numpy().round(DECIMALS), from_pandas=True),
    }
    return pa.table(list(columns.values()), free_names(columns, [*run.sources[0].columns, *right.columns]))


def tally(joined: Join) -> str:
    """Returns a message on how many left rows found a partner, and whether several may share the same one."""
    run, (left, right) = joined.run, joined.run.sources
    matched = ((joined.left != NONE) & (joined.right != NONE)).sum()
    text = f"{matched:,} of {len(left):,} rows of {left.name} have a partner in {right.name}."
    if run.stored.unique[run.roles[0]]:
        unless = ", unless a rule joins them" if run.scores.rules.same_if else ""
        text += f" No two of them take the same partner{unless}; --link many-to-one allows that."
    else:
        text += " Several may take the same partner; --link one-to-one forbids that."
    if doubtful := pc.count(joined.added.columns[-1]).as_py():
        text += f" Check the rows that have a close runner-up: {doubtful:,} in all."
    return text


def _indices(rows: np.ndarray) -> pa.Array:
    return pa.array(rows, mask=rows == NONE)


def _right_headers(left: Sequence[str], right: Sequence[str]) -> list[str]:
    """The right table's headers, with SUFFIX on those that the left table has too."""
    headers: list[str] = []
    for header in right:
        if find_header(header, left):
            while find_header(header, [*left, *right, *headers]):
                header += SUFFIX
        headers.append(header)
    return headers


def _take_rows(frame: DataFrame, rows: np.ndarray) -> DataFrame:
    """Takes rows, with a blank row for NONE. Integers are made nullable first, or pandas would make them floats."""
    frame = frame.reset_index(drop=True)
    if NONE in rows:
        for place, dtype in enumerate(frame.dtypes):
            if isinstance(dtype, np.dtype) and dtype.kind in "iub":
                frame.isetitem(place, frame.iloc[:, place].convert_dtypes())
    return frame.reindex(rows).reset_index(drop=True)
