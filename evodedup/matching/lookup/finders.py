"""A blocking plan, prepared so that it finds the candidates of new records without visiting the others."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from evodedup.arrays.hashing import order_by, places_among, starts_of_runs
from evodedup.blocking.keys import Key, pairs_by_window, widest_window
from evodedup.blocking.neighbours import CUTS, lookups_each, nearest, postings_of, rarest, vectors
from evodedup.blocking.plan import Plan
from evodedup.evidence.context import Statistics
from evodedup.records.children import expand
from evodedup.records.column import MISSING
from evodedup.records.pairs import unpack
from evodedup.records.table import Records

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

NOTHING = np.zeros(0, np.int64)


class Finder(Protocol):
    def find(self, queries: Statistics) -> np.ndarray:
        """Each pair of a query and a candidate as `query << 32 | candidate`. Of identical rows it finds the first."""


def finders(plan: Plan, statistics: Statistics) -> list[Finder]:
    """A finder for each of the plan's sources of candidates.

    A pass of sorted neighbourhood would have to sort all records again for a new one. As many nearest neighbours as
    its window holds are found instead.
    """
    if not len(statistics.records):
        return []
    keys = [key for key in plan.keys if isinstance(key, Key)]
    count = plan.neighbours + sum(key.window for key in plan.keys if not isinstance(key, Key))
    found: list[Finder] = [_Copies(statistics)]
    found += filter(None, (_sorted_key(key, statistics, plan.pairs_per_record) for key in keys))
    if count:
        found.append(_Neighbours(statistics, postings_of(statistics, statistics.records.distinct), count))
    return found


@dataclass(frozen=True)
class _Copies:
    """Finds the record that is identical to a query. A batch compares those even if they hold no key."""

    statistics: Statistics

    def find(self, queries: Statistics) -> np.ndarray:
        places = places_among(queries.records.fingerprint, self.statistics.records.fingerprint)
        asked = np.flatnonzero(places >= 0)
        return asked << 32 | places[asked]


@dataclass(frozen=True)
class _Holders:
    """Finds every record that has a query's value in one column. `members` are sorted by their `hashes`."""

    column: str
    hashes: np.ndarray
    members: np.ndarray

    def find(self, queries: Statistics) -> np.ndarray:
        column, seekers = queries.records.columns[self.column], queries.records.distinct
        hashes = column.hashes[column.codes[seekers]]
        start = self.hashes.searchsorted(hashes)
        asked, step = expand(self.hashes.searchsorted(hashes, "right") - start)
        return seekers[asked].astype(np.int64) << 32 | self.members[start[asked] + step]


def holders_of(name: str, records: Records) -> Finder:
    column = records.columns[name]
    members = records.distinct[column.codes[records.distinct] != MISSING]
    members = members[np.argsort(column.codes[members])]  # codes follow the hashes
    return _Holders(name, column.hashes[column.codes[members]], members)


@dataclass(frozen=True)
class _SortedKey:
    """The records that hold a key, sorted by its hash and, within a block, as a batch sorts them."""

    key: Key
    statistics: Statistics
    hashes: np.ndarray
    members: np.ndarray
    window: int

    def find(self, queries: Statistics) -> np.ndarray:
        hashes = self.key.hashes(queries, queries.records.distinct)
        start = self.hashes.searchsorted(hashes)
        end = self.hashes.searchsorted(hashes, "right")
        largest = (end - start).max()
        if not largest:
            return NOTHING
        if largest > self.window:
            place = self._place_in_block(queries, start, end)
            start = np.maximum(start, place - self.window)
            end = np.minimum(end, place + self.window)
        asked, step = expand(end - start)
        return queries.records.distinct[asked].astype(np.int64) << 32 | self.members[start[asked] + step]

    def _place_in_block(self, queries: Statistics, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """Where each query would stand in its sorted block. A binary search, for all queries at once."""
        spelling, fingerprint = self.key.sort_keys(queries, queries.records.distinct)
        while (is_open := low < high).any():
            middle = (low + high) // 2
            there, tie_break = self.key.sort_keys(self.statistics, self.members.take(middle, mode="clip"))
            is_later = (spelling > there) | (spelling == there) & (fingerprint > tie_break)
            low = np.where(is_open & is_later, middle + 1, low)
            high = np.where(is_open & ~is_later, middle, high)
        return low


def _sorted_key(key: Key, statistics: Statistics, pairs_per_record: float) -> _SortedKey | None:
    """None for a key that a batch of these records would not use."""
    distinct = statistics.records.distinct
    if not key.suits(len(distinct)):
        return None
    hashes = key.hashes(statistics, distinct)
    members = distinct[hashes != 0]
    hashes = hashes[hashes != 0]
    spelling, _ = key.sort_keys(statistics, members)  # the members are in the order of their fingerprints
    order = order_by(hashes, spelling)
    sizes = np.bincount(np.cumsum(starts_of_runs(hashes[order])))
    window = widest_window(key, pairs_by_window(sizes), len(distinct), pairs_per_record)
    return _SortedKey(key, statistics, hashes[order], members[order], window) if window else None


@dataclass(frozen=True)
class _Neighbours:
    statistics: Statistics
    postings: "csr_matrix"
    """A row for each token, and a column for each distinct record."""
    count: int

    def find(self, queries: Statistics) -> np.ndarray:
        """Searches a cut-out of the postings: the tokens that the queries use, and the records that hold those.

        With all the postings, the sparse product would take time for every record of the list.
        """
        from scipy.sparse import csr_matrix

        seekers = queries.records.distinct
        targets = self.statistics.records.distinct
        tokens = self._token_rows(queries)
        holders = np.where(tokens >= 0, self.postings.indptr[tokens + 1] - self.postings.indptr[tokens], 0)
        sought = rarest(vectors(queries, seekers), holders, lookups_each(len(targets)))
        is_used = np.bincount(sought.indices, minlength=len(tokens)) > 0
        sizes = holders * is_used
        token, step = expand(sizes)
        entries = self.postings.indptr[tokens[token]] + step
        reached, renumbered = np.unique(self.postings.indices[entries], return_inverse=True)
        if not len(reached):
            return NOTHING
        starts = np.concatenate([[0], sizes.cumsum()])
        postings = csr_matrix((self.postings.data[entries], renumbered, starts), (len(tokens), len(reached)))
        # Targets are numbered after the seekers, since `nearest` puts the lower number of a pair first.
        offset = len(queries.records)
        pairs = unpack(nearest(sought, postings, seekers, targets[reached] + offset, self.count, True))
        return pairs.left.astype(np.int64) << 32 | pairs.right - offset

    def _token_rows(self, queries: Statistics) -> np.ndarray:
        """For each token of the queries' vectors, its row in the postings, or -1."""
        rows = []
        first_row = 0
        for cut in CUTS:
            vocabulary = self.statistics.tokens((), cut).vocabulary
            places = places_among(queries.tokens((), cut).vocabulary, vocabulary)
            rows.append(np.where(places >= 0, places + first_row, -1))
            first_row += len(vocabulary)
        return np.concatenate(rows)
