"""All that evidence takes from the data at hand."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from threading import Lock
from typing import Any, TypeVar

from evodedup.evidence.tokens import Cut, Tokens, tokenise
from evodedup.records.pairs import Pairs
from evodedup.records.table import Column, Records

Value = TypeVar("Value")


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
class Statistics:
    """The records, and what is counted over them when first needed."""

    records: Records
    memo: Memo = field(default_factory=Memo)

    def tokens(self, columns: tuple[str, ...], cut: Cut) -> Tokens:
        return self.memo.get((columns, cut), lambda: tokenise(self.records.column(columns), cut))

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
