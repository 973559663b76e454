"""Dividing rows among the tasks that will receive them, and finding rows by key."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import mix

Rows: TypeAlias = Sequence[np.ndarray]
"""Columns of numbers, all of one length."""

LIGHT = 8
"""A task that holds a few numbers for each record takes the records of this many partitions."""


def few(parts: int) -> int:
    """The number of tasks for such light work."""
    return -(-parts // LIGHT)


def starts_of(sizes: Sequence[int] | np.ndarray) -> np.ndarray:
    """Where each of some runs starts, and then where the last ends."""
    return np.cumsum([0, *sizes], dtype=np.int64)


def run_holding(starts: np.ndarray, places: np.ndarray) -> np.ndarray:
    """For each place, the number of the run that it lies in."""
    return np.searchsorted(starts, places, side="right") - 1


def places_for(to: np.ndarray, receivers: int) -> list[np.ndarray]:
    """For each receiver, the places in `to` that name it, in order."""
    order = np.argsort(to.astype(np.min_scalar_type(receivers)), kind="stable")
    return [order[start:stop] for start, stop in pairwise(starts_of(np.bincount(to, minlength=receivers)))]


def split(rows: Rows, to: np.ndarray, receivers: int) -> list[Rows]:
    """Each row for the receiver that `to` names."""
    return [[column.take(places) for column in rows] for places in places_for(to, receivers)]


def by_hash(keys: np.ndarray, receivers: int) -> np.ndarray:
    """A receiver for each key, the same for equal ones."""
    return ((mix(keys) >> 32) * receivers >> 32).astype(np.int64)


def scatter(rows: Rows, receivers: int) -> list[Rows]:
    """Rows that are equal in the first column for the same receiver."""
    return split(rows, by_hash(rows[0], receivers), receivers)


def together(messages: Sequence[Rows]) -> list[np.ndarray]:
    """The rows of all the messages, one after another."""
    return [np.concatenate(columns) for columns in zip(*messages, strict=True)]


def for_senders(messages: Sequence[Rows], values: np.ndarray) -> list[np.ndarray]:
    """Cuts what has been found for the rows of all `messages` into an answer to each."""
    return np.split(values, starts_of([len(rows[0]) for rows in messages])[1:-1])


def look_up(known: Rows, keys: np.ndarray, otherwise: np.ndarray | int) -> np.ndarray:
    """The value of each key. `known` has keys and their values."""
    found = pa.array(known[1]).take(pc.index_in(keys, pa.array(known[0])))
    return np.where(found.is_null().to_numpy(zero_copy_only=False), otherwise, found.fill_null(0).to_numpy())


def range_bounds(sample: Rows, ranges: int) -> Rows:
    """The rows that cut a sample, sorted by its columns in turn, into ranges of equal length."""
    order = np.argsort(_sortable(sample))
    picks = order[len(order) * np.arange(1, ranges) // ranges] if len(order) else order
    return [column[picks] for column in sample]


def range_of(rows: Rows, bounds: Rows) -> np.ndarray:
    """For each row, the number of its range."""
    found = np.searchsorted(bounds[0], rows[0])
    if len(bounds[0]):
        tied = np.flatnonzero(bounds[0].take(found, mode="clip") == rows[0])  # only these need the other columns
        found[tied] = np.searchsorted(_sortable(bounds), _sortable([column[tied] for column in rows]))
    return found


def _sortable(rows: Rows) -> np.ndarray:
    """Each row of whole numbers from 0 as a string of bytes that sorts as the row does."""
    numbers = np.stack([column.astype(np.uint64) for column in rows], axis=1)
    return numbers.astype(">u8").view(f"S{8 * len(rows)}").ravel()
