"""The tables that tasks send to each other, and how their rows are divided among the receivers."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Rows: TypeAlias = dict[str, Any]
"""A table: equal-length columns by name. Each is a NumPy or Arrow array or, except for the first, a list of arrays."""


def take(rows: Any, places: np.ndarray) -> Any:
    """The given rows of a table or column. Dictionary-encoded text is decoded, so that no dictionary is sent along."""
    if isinstance(rows, dict):
        return {name: take(column, places) for name, column in rows.items()}
    if isinstance(rows, list):
        return [take(column, places) for column in rows]
    if isinstance(rows, pa.DictionaryArray):
        return rows.take(places).dictionary_decode()
    return rows.take(places, axis=0) if isinstance(rows, np.ndarray) else rows.take(places)


def concat(tables: Sequence[Any]) -> Any:
    """Concatenates tables, or columns, that have the same structure."""
    if isinstance(tables[0], dict):
        return {name: concat([rows[name] for rows in tables]) for name in tables[0]}
    if isinstance(tables[0], list):
        return [concat(columns) for columns in zip(*tables, strict=True)]
    return pa.concat_arrays(tables) if isinstance(tables[0], pa.Array) else np.concatenate(tables)


def split(rows: Rows | list[Rows], receivers: int) -> list[Any]:
    """Splits a table into one message per receiver. A row goes to receiver number `to % receivers`."""
    if isinstance(rows, list):
        return list(zip(*(split(table, receivers) for table in rows), strict=True))
    to = (rows["to"] % receivers).astype(np.min_scalar_type(receivers))  # a small type sorts fastest
    order = np.argsort(to, kind="stable")
    sent = {name: column for name, column in rows.items() if name not in ("to", "sender")}
    return [take(sent, order[start:stop]) for start, stop in pairwise(starts_of(np.bincount(to, minlength=receivers)))]


def received(messages: Sequence[Any]) -> Any:
    """Joins the messages from `split` that one receiver got, and adds the column "sender"."""
    if isinstance(messages[0], tuple):
        return [received(tables) for tables in zip(*messages, strict=True)]
    lengths = [len(next(iter(rows.values()))) for rows in messages]
    return concat(messages) | {"sender": np.repeat(np.arange(len(messages), dtype=np.int32), lengths)}


def starts_of(sizes: Sequence[int] | np.ndarray) -> np.ndarray:
    """The start offsets of consecutive ranges of these sizes, plus the end: [2, 3] gives [0, 2, 5]."""
    return np.cumsum([0, *sizes], dtype=np.int64)


def run_holding(starts: np.ndarray, places: np.ndarray) -> np.ndarray:
    """For each position in `places`, the index of the range that contains it, given the ranges' `starts`."""
    return np.searchsorted(starts, places, side="right") - 1


def look_up(keys: np.ndarray, values: np.ndarray, wanted: np.ndarray, default: np.ndarray | int) -> np.ndarray:
    """The value of each wanted key, or `default` for one that is not in `keys`."""
    found = pa.array(values).take(pc.index_in(wanted, pa.array(keys)))
    return np.where(found.is_null().to_numpy(zero_copy_only=False), default, found.fill_null(0).to_numpy())


def range_bounds(sample: list[np.ndarray], ranges: int) -> list[np.ndarray]:
    """Sorts the sample's rows lexicographically, and returns the rows that split it into `ranges` equal parts."""
    order = np.argsort(_sortable(sample))
    return take(sample, order[len(order) * np.arange(1, ranges) // ranges] if len(order) else order)


def range_of(columns: list[np.ndarray], bounds: list[np.ndarray]) -> np.ndarray:
    """The number of the range that each row falls in, between the `range_bounds`."""
    found = np.searchsorted(bounds[0], columns[0])
    if len(bounds[0]):
        tied = np.flatnonzero(bounds[0].take(found, mode="clip") == columns[0])  # ties on the first column
        found[tied] = np.searchsorted(_sortable(bounds), _sortable(take(columns, tied)))
    return found


def _sortable(columns: list[np.ndarray]) -> np.ndarray:
    """Encodes each row of non-negative integers as bytes, so that byte order equals the rows' lexicographic order."""
    numbers = np.stack([column.astype(">u8") for column in columns], axis=1, dtype=">u8")
    return numbers.view(f"S{8 * len(columns)}").ravel()
