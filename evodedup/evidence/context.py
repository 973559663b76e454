"""What measures need to know about the data: frequencies of values and tokens, and each record's best candidates."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from threading import Lock
from typing import Any, TypeVar

import numpy as np

from evodedup.arrays.hashing import places_among
from evodedup.evidence.tokens import Cut, Tokens, rarity, tokenise
from evodedup.records.column import Column
from evodedup.records.pairs import Pairs
from evodedup.records.table import Records

Value = TypeVar("Value")
Counted = tuple[tuple[str, ...], Cut | None]
"""Identifies a frequency table: the columns, and the tokeniser (None to count whole values)."""
Tally = tuple[np.ndarray, np.ndarray]
"""Tokens or hashes of values, and how many records hold each."""


@dataclass(frozen=True)
class Memo:
    """A thread-safe cache that computes each value once."""

    values: dict[Hashable, Any] = field(default_factory=dict)
    locks: dict[Hashable, Lock] = field(default_factory=dict)

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self.locks.setdefault(key, Lock()):
            if key not in self.values:
                self.values[key] = compute()
            return self.values[key]

    def __reduce__(self) -> tuple[type, tuple]:
        """Pickles the values without the locks, which cannot be pickled."""
        return Memo, (dict(self.values),)


@dataclass(frozen=True)
class PairCache:
    """Caches the results of one comparison function by record pair."""

    batches: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)
    """A list of (sorted pair keys, results). Batches are never merged, since only appending is thread-safe."""

    def get(self, pairs: Pairs, compute: Callable[[Pairs], np.ndarray]) -> np.ndarray:
        """Returns results with pairs on the last axis, calling `compute` only for uncached pairs. Do not modify it."""
        keys, batches = pairs.left.astype(np.int64) << 32 | pairs.right, self.batches[::-1]
        for known, values in batches:
            if np.array_equal(known, keys):  # the usual case: training scores the same candidates again and again
                return values
        order = lacking = np.argsort(keys, stable=True)
        parts = []
        for known, values in batches:
            found = places_among(keys.take(lacking), known)
            parts.append((lacking[found >= 0], values.take(found[found >= 0], axis=-1)))
            lacking = lacking[found < 0]
        if is_new := len(lacking) or not parts:
            parts.append((lacking, compute(pairs[lacking])))
        result = np.empty((*parts[0][1].shape[:-1], len(pairs)))
        for places, values in parts:
            result[..., places] = values
        if is_new:
            self.batches.append((keys.take(order), result.take(order, axis=-1)))
        return result


@dataclass(frozen=True)
class Census:
    """Frequencies in the full data, for use when the records at hand are only one partition of it."""

    records: int
    counts: Callable[[Counted, np.ndarray], np.ndarray]
    """Given tokens or hashes of values, returns the number of records that have each."""
    parts: Sequence["Statistics"] = ()
    """The partitions, if they are in memory. `children.as_tokens` sums the frequencies of children over them."""


@dataclass(frozen=True)
class Statistics:
    """The records, with frequencies and other derived arrays that are computed on first use."""

    records: Records
    memo: Memo = field(default_factory=Memo)
    census: Census | None = None
    caches_pairs: bool = False
    """Whether costly comparisons are cached. Training on a sample needs the same ones many times."""

    @property
    def size(self) -> int:
        """The number of records that frequencies are counted over: the full data, if this is one partition."""
        return self.census.records if self.census else len(self.records)

    def tokens(self, columns: tuple[str, ...], cut: Cut) -> Tokens:
        def compute() -> Tokens:
            tokens = tokenise(self.records.column(columns), cut)
            if not self.census:
                return tokens
            counts = self.census.counts((columns, cut), tokens.vocabulary)
            return replace(tokens, counts=counts, rarities=rarity(counts, self.census.records))

        return self.memo.get((columns, cut), compute)

    def rarities(self, columns: tuple[str, ...]) -> np.ndarray:
        """The rarity of each distinct value of a column."""

        def compute() -> np.ndarray:
            column = self.records.column(columns)
            if column.rarities is not None:
                return column.rarities
            if not self.census:
                return rarity(column.counts, len(column.codes))
            return rarity(self.census.counts((columns, None), column.hashes), self.census.records)

        return self.memo.get((columns, None), compute)

    def tally(self, counted: Counted) -> Tally:
        columns, cut = counted
        if cut:
            tokens = self.tokens(columns, cut)
            return tokens.vocabulary, tokens.counts
        column = self.records.column(columns)
        return column.hashes, column.counts

    def derived(self, columns: tuple[str, ...], derive: Callable[[Column], Value]) -> Value:
        """Returns `derive(column)`, computing it only once for each column and function."""
        return self.memo.get((columns, derive), lambda: derive(self.records.column(columns)))


def census_of(parts: Sequence[Statistics]) -> Census:
    """The frequencies in several partitions together."""

    def counts(counted: Counted, wanted: np.ndarray) -> np.ndarray:
        return summed(wanted, [part.tally(counted) for part in parts])

    return Census(sum(len(part.records) for part in parts), counts, parts)


def summed(wanted: np.ndarray, tallies: Sequence[Tally]) -> np.ndarray:
    """Sums the count of each `wanted` hash over the `tallies`. The hashes of each tally must be sorted."""
    total = np.zeros(len(wanted))
    for hashes, counts in tallies:
        places = places_among(wanted, hashes)
        total[places >= 0] += counts[places[places >= 0]]
    return total


@dataclass(frozen=True)
class Context:
    """Everything that a pair's evidence depends on, besides the pair itself."""

    statistics: Statistics
    candidates: Pairs
    """The pairs that the model's own blocking finds. A pair's rivals are the other candidates of its records."""
    maxima: Memo = field(default_factory=Memo)
    """The results of `registry.best_of_each`, by measure and columns."""
    thinning: float = 1
    """The factor by which blocking cut the candidates on very large data (`blocking.plan.thinning`); 1 if no cut."""

    @property
    def records(self) -> Records:
        return self.statistics.records
