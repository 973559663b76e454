"""All that evidence takes from the data at hand."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from threading import Lock
from typing import Any, TypeVar

import numpy as np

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


@dataclass(frozen=True)
class Census:
    """Counts over all the data, for records that are only a part of it."""

    records: int
    counts: Callable[[Counted, np.ndarray], np.ndarray]
    """For each token, or hash of a value, the records that hold it."""


@dataclass(frozen=True)
class Statistics:
    """The records, and what is counted over them when first needed."""

    records: Records
    memo: Memo = field(default_factory=Memo)
    census: Census | None = None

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
            if not self.census:
                return rarity(column.counts, len(column.codes))
            return rarity(self.census.counts((columns, None), column.hashes), self.census.records)

        return self.memo.get((columns, None), compute)

    def derived(self, columns: tuple[str, ...], derive: Callable[[Column], Value]) -> Value:
        return self.memo.get((columns, derive), lambda: derive(self.records.column(columns)))


@dataclass(frozen=True)
class Context:
    """A pair's evidence is a pure function of the pair and this: counts, and maxima over the candidates."""

    statistics: Statistics
    candidates: Pairs
    """What the model's own blocking finds. A record's rivals are its other candidates."""
    maxima: Memo = field(default_factory=Memo)

    @property
    def records(self) -> Records:
        return self.statistics.records
