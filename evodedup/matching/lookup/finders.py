"""Indexes over a segment of the master list, which find the candidates of a query without visiting other records."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from evodedup.arrays.hashing import order_by, places_among, starts_of_runs
from evodedup.blocking.keys import Key, pairs_by_window, widest_window
from evodedup.blocking.neighbours import CUTS, lookups_each, nearest, postings_of, rarest, vectors
from evodedup.evidence.context import Statistics
from evodedup.evidence.registry import counted_by
from evodedup.matching.model_file import ModelFile
from evodedup.records.children import expand
from evodedup.records.column import MISSING
from evodedup.records.pairs import unpack
from evodedup.records.table import Records

NOTHING = np.zeros(0, np.int64)

Finder = Callable[[Statistics], np.ndarray]
"""Maps queries to pairs packed as `query << 32 | candidate`. Among identical candidates, it returns only the first."""


@dataclass(frozen=True)
class Segment:
    """A part of the master list with its search indexes. `records.rows` holds row numbers in the whole list."""

    statistics: Statistics
    finders: Sequence[Finder]

    @property
    def records(self) -> Records:
        return self.statistics.records

    def rows_with(self, fingerprint: np.uint64) -> np.ndarray:
        own = self.records.fingerprint
        return self.records.rows[own.searchsorted(fingerprint) : own.searchsorted(fingerprint, "right")]


def segment_of(stored: ModelFile, statistics: Statistics) -> Segment:
    records, plan = statistics.records, stored.blocking
    for counted in counted_by(stored.tree):  # fill the cache of token counts now, so that lookups need not
        statistics.tally(counted)
    if not len(records):
        return Segment(statistics, [])
    keys = [key for key in plan.keys if isinstance(key, Key) and key.suits(len(records.distinct))]
    finders: list[Finder] = [partial(_identical, records)]
    finders += [_by_key(key, statistics, plan.pairs_per_record) for key in keys]
    finders += [_by_value(field.name, records) for field in stored.columns if field.same_if]
    # Sorted-neighbourhood passes would re-sort all records per lookup, so use more nearest neighbours instead.
    if count := plan.neighbours + sum(key.window for key in plan.keys if not isinstance(key, Key)):
        finders.append(_by_neighbours(statistics, count))
    return Segment(statistics, finders)


def _identical(records: Records, queries: Statistics) -> np.ndarray:
    """Finds the record identical to each query. A batch run compares such records even without a blocking key."""
    found = places_among(queries.records.fingerprint, records.fingerprint)
    asked = np.flatnonzero(found >= 0)
    return asked << 32 | found[asked]


def _ranges(queries: Statistics, members: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Pairs each distinct query with its `members[start:end]`."""
    asked, step = expand(end - start)
    return queries.records.distinct[asked].astype(np.int64) << 32 | members[start[asked] + step]


def _by_value(name: str, records: Records) -> Finder:
    """Finds every record that has the query's value in one column."""
    column = records.columns[name]
    members = records.distinct[column.codes[records.distinct] != MISSING]
    members = members[np.argsort(column.codes[members])]  # sorting by code also sorts by hash
    hashes = column.hashes[column.codes[members]]

    def find(queries: Statistics) -> np.ndarray:
        own = queries.records.columns[name]
        wanted = own.hashes[own.codes[queries.records.distinct]]
        return _ranges(queries, members, hashes.searchsorted(wanted), hashes.searchsorted(wanted, "right"))

    return find


def _by_key(key: Key, statistics: Statistics, pairs_per_record: float) -> Finder:
    """Finds the records that share a blocking key with the query, within the window that a batch would use."""
    distinct = statistics.records.distinct
    hashes = key.hashes(statistics, distinct)
    members, hashes = distinct[hashes != 0], hashes[hashes != 0]
    order = order_by(hashes, key.sort_keys(statistics, members)[0])  # ties stay in fingerprint order
    members, hashes = members[order], hashes[order]
    sizes = np.bincount(np.cumsum(starts_of_runs(hashes)))
    if not (window := widest_window(key, pairs_by_window(sizes), len(distinct), pairs_per_record)):
        return lambda queries: NOTHING

    def find(queries: Statistics) -> np.ndarray:
        wanted = key.hashes(queries, queries.records.distinct)
        low, high = start, end = hashes.searchsorted(wanted), hashes.searchsorted(wanted, "right")
        if (end - start).max() <= window:
            return _ranges(queries, members, start, end)
        # A binary search, for all queries at once, finds where each would stand in its sorted block.
        spelling, fingerprint = key.sort_keys(queries, queries.records.distinct)
        while (is_open := low < high).any():
            middle = (low + high) // 2
            there, tie_break = key.sort_keys(statistics, members.take(middle, mode="clip"))
            is_later = (spelling > there) | (spelling == there) & (fingerprint > tie_break)
            low, high = np.where(is_open & is_later, middle + 1, low), np.where(is_open & ~is_later, middle, high)
        return _ranges(queries, members, np.maximum(start, low - window), np.minimum(end, low + window))

    return find


def _by_neighbours(statistics: Statistics, count: int) -> Finder:
    """Finds the query's `count` nearest neighbours."""
    targets = statistics.records.distinct
    postings = postings_of(statistics, targets)

    def find(queries: Statistics) -> np.ndarray:
        seekers, rows = queries.records.distinct, _token_rows(statistics, queries)
        holders = np.where(rows >= 0, postings.indptr[rows + 1] - postings.indptr[rows], 0)
        sought = rarest(vectors(queries, seekers), holders, lookups_each(len(targets)))
        # The sparse product costs more for wider matrices, so keep only the query's tokens and the records with them.
        tokens = np.flatnonzero(np.bincount(sought.indices, minlength=len(rows)) * holders)
        if not len(tokens):
            return NOTHING
        held = postings[rows[tokens]]
        reached, columns = np.unique(held.indices, return_inverse=True)
        held = type(held)((held.data, columns, held.indptr), (len(tokens), len(reached)))
        # Offset the target numbers, so that `nearest`, which puts the lower number first, keeps queries on the left.
        offset = len(queries.records)
        pairs = unpack(nearest(sought[:, tokens], held, seekers, targets[reached] + offset, count, True))
        return pairs.left.astype(np.int64) << 32 | pairs.right - offset

    return find


def _token_rows(statistics: Statistics, queries: Statistics) -> np.ndarray:
    """For each token of the queries' vectors, its row in the segment's postings, or -1."""
    rows, first_row = [], 0
    for cut in CUTS:
        vocabulary = statistics.tokens((), cut).vocabulary
        found = places_among(queries.tokens((), cut).vocabulary, vocabulary)
        rows.append(np.where(found >= 0, found + first_row, -1))
        first_row += len(vocabulary)
    return np.concatenate(rows)
