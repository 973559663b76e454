"""All that evidence takes from the data at hand."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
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
"""The tokens of some columns, or their whole values if there is no cut."""


@dataclass(frozen=True)
class Memo:
    """Computes each value once, even when several threads ask at the same moment."""

    values: dict[Hashable, Any] = field(default_factory=dict)
    locks: dict[Hashable, Lock] = field(default_factory=dict)

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self.locks.setdefault(key, Lock()):
            if key not in self.values:
                self.values[key] = compute()
            return self.values[key]

    def __reduce__(self) -> tuple[type, tuple]:
        """What has been computed can go along to another process. Locks cannot be pickled."""
        return Memo, (dict(self.values),)


@dataclass(frozen=True)
class Census:
    """Counts over all the data, for records that are only a part of it."""

    records: int
    counts: Callable[[Counted, np.ndarray], np.ndarray]
    """For each token, or hash of a value, the records that hold it."""
    parts: Sequence["Statistics"] = ()
    """The tables that make up the data, if they are at hand. Measures of children count over them."""


@dataclass(frozen=True)
class Statistics:
    """The records, and what is counted over them when first needed."""

    records: Records
    memo: Memo = field(default_factory=Memo)
    census: Census | None = None

    @property
    def size(self) -> int:
        """The number of records that counts are taken over."""
        return self.census.records if self.census else len(self.records)

    def tokens(self, columns: tuple[str, ...], cut: Cut) -> Tokens:
        def compute() -> Tokens:
            tokens = tokenise(self.records.column(columns), cut)
            if not self.census:
                return tokens
            counts = self.census.counts((columns, cut), tokens.vocabulary)
            rarities = rarity(counts, self.census.records)
            tokens.weights.data[:] = rarities[tokens.weights.indices]
            return Tokens(tokens.weights, tokens.vocabulary, counts, rarities)

        return self.memo.get((columns, cut), compute)

    def rarities(self, columns: tuple[str, ...]) -> np.ndarray:
        """For each distinct value."""

        def compute() -> np.ndarray:
            column = self.records.column(columns)
            if column.rarities is not None:
                return column.rarities
            if not self.census:
                return rarity(column.counts, len(column.codes))
            return rarity(self.census.counts((columns, None), column.hashes), self.census.records)

        return self.memo.get((columns, None), compute)

    def derived(self, columns: tuple[str, ...], derive: Callable[[Column], Value]) -> Value:
        return self.memo.get((columns, derive), lambda: derive(self.records.column(columns)))


def census_of(parts: Sequence[Statistics]) -> Census:
    """The counts over several tables together."""

    def counts(counted: Counted, wanted: np.ndarray) -> np.ndarray:
        columns, cut = counted
        if cut:
            tokens = [part.tokens(columns, cut) for part in parts]
            return summed(wanted, [(own.vocabulary, own.counts) for own in tokens])
        values = [part.records.column(columns) for part in parts]
        return summed(wanted, [(own.hashes, own.counts) for own in values])

    return Census(sum(len(part.records) for part in parts), counts, parts)


def summed(wanted: np.ndarray, tallies: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """For each wanted hash, its count in all the tallies. A tally is sorted hashes and their counts."""
    total = np.zeros(len(wanted))
    for hashes, counts in tallies:
        places = places_among(wanted, hashes)
        total[places >= 0] += counts[places[places >= 0]]
    return total


@dataclass(frozen=True)
class Context:
    """A pair's evidence is a pure function of the pair and this: counts, and maxima over the candidates."""

    statistics: Statistics
    candidates: Pairs
    """What the model's own blocking finds. A record's rivals are its other candidates."""
    maxima: Memo = field(default_factory=Memo)
    kept: Memo | None = None
    """If several formulas are to be scored, this keeps the candidates' costly evidence as far as it is computed."""
    thinning: float = 1
    """See `blocking.plan.thinning`."""

    @property
    def records(self) -> Records:
        return self.statistics.records
