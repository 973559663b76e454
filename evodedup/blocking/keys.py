"""Candidates that share a key, such as a surname with the start of a first name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from evodedup.arrays.hashing import combine, eight_bytes, hash_strings, order_by, sort_order, starts_of_runs, utf8
from evodedup.evidence.alignment import SMALL_WORDS
from evodedup.evidence.context import Statistics
from evodedup.evidence.tokens import digits, words
from evodedup.records.column import Column
from evodedup.records.pairs import within_groups
from evodedup.schema import Strict

WIDEST_WINDOW = 100
NARROWEST_WINDOW = 2
LARGE_DATA = 1_000_000  # records
SMALL_DATA = 250_000  # records; beyond it an optional key is not even counted
CHEAP_PAIRS = 300_000  # any key may make this many, since scoring them takes a moment

Take = Literal[
    "all", "first 2", "first 4", "first 5", "first 8", "last 4", "first word", "last word", "first number", "initials"
]


def _slice(start: int, stop: int | None = None) -> Callable[[Column], np.ndarray]:
    return lambda column: hash_strings(pc.utf8_slice_codeunits(column.values, start, stop))


def _token(cut: Callable[[pa.Array], tuple[np.ndarray, np.ndarray]], step: int) -> Callable[[Column], np.ndarray]:
    def take(column: Column) -> np.ndarray:
        tokens, owners = (found[::step] for found in cut(column.values))
        hashes, is_first = np.zeros(len(column.values), np.uint64), starts_of_runs(owners)
        hashes[owners[is_first]] = tokens[is_first]
        return hashes

    return take


def _initials(column: Column) -> np.ndarray:
    """A single word stands for itself, so that an acronym meets the name that it is short for."""
    spoken = pc.replace_substring_regex(column.values, f" (?:{'|'.join(SMALL_WORDS)}) ", " ")
    initials = pc.replace_substring_regex(spoken, r"(\S)\S*\s*", r"\1")
    return hash_strings(pc.if_else(pc.match_substring(spoken, " "), initials, spoken))


TAKES: dict[Take, Callable[[Column], np.ndarray]] = {
    "all": lambda column: column.hashes,
    "first 2": _slice(0, 2),
    "first 4": _slice(0, 4),
    "first 5": _slice(0, 5),
    "first 8": _slice(0, 8),
    "last 4": _slice(-4),
    "first word": _token(words, 1),
    "last word": _token(words, -1),
    "first number": _token(digits, 1),
    "initials": _initials,
}


class Part(Strict):
    column: str
    take: Take = "all"

    def hashes(self, statistics: Statistics, members: np.ndarray) -> np.ndarray:
        """0 where the value is missing."""
        codes = statistics.records.columns[self.column].codes
        return statistics.derived((self.column,), TAKES[self.take]).take(codes.take(members))

    def __str__(self) -> str:
        return self.column if self.take == "all" else f"{self.take} of {self.column}"


class Key(Strict):
    parts: tuple[Part, ...] = Field(min_length=1, max_length=4)
    sort_by: str
    """The column that orders a block which is too large for all its pairs."""
    optional: bool = False
    """Whether the key is used only on data small enough for its pairs to be cheap."""

    def suits(self, records: int) -> bool:
        return not self.optional or records <= SMALL_DATA

    def __str__(self) -> str:
        return " + ".join(map(str, self.parts))


@dataclass(frozen=True)
class Blocks:
    """Records in the order in which each is paired with the next `window` of its block."""

    members: np.ndarray
    block: np.ndarray
    window: int
    count: int
    """The pairs that this will make."""

    def pairs(self) -> np.ndarray:
        return within_groups(self.members, self.block, self.window)


NO_BLOCKS = Blocks(np.zeros(0, np.int32), np.zeros(0, np.int32), 0, 0)


def key_hashes(parts: list[np.ndarray]) -> np.ndarray:
    """0 where any part is missing, since a missing value makes no key."""
    hashes = parts[0]
    for part in parts[1:]:
        hashes = combine(hashes, part) * ((hashes != 0) & (part != 0))
    return hashes


def alphabetical(column: Column) -> np.ndarray:
    data, offsets = utf8(column.values)
    return eight_bytes(data, offsets[:-1], offsets[1:]).byteswap()


def pairs_by_window(sizes: np.ndarray) -> np.ndarray:
    """The pairs that blocks of these sizes make with a window of 1, 2 and so on."""
    # A block of s records has s - d pairs that stand d apart.
    blocks_above = np.bincount(sizes, minlength=WIDEST_WINDOW + 2)[::-1].cumsum()[::-1]
    return blocks_above[::-1].cumsum()[::-1][2 : WIDEST_WINDOW + 2].cumsum()


def widest_window(key: Key, pairs_within: np.ndarray, records: int, pairs_per_record: float) -> int:
    """0 if the key is not used."""
    if not key.suits(records):
        return 0
    # Chance fills more keys' budgets the larger the data is, so each must get less for time to stay linear.
    counted = min(records, (records * LARGE_DATA) ** 0.5)
    budget = CHEAP_PAIRS if key.optional else max(CHEAP_PAIRS, pairs_per_record * counted)
    affordable = int(np.searchsorted(pairs_within, budget, side="right"))
    return 0 if key.optional and affordable < NARROWEST_WINDOW else max(affordable, NARROWEST_WINDOW)


def arrange(key: Key, statistics: Statistics, members: np.ndarray, pairs_per_record: float) -> Blocks:
    """The key's blocks, with the widest window whose pairs stay within the budget."""
    if not key.suits(len(members)):
        return NO_BLOCKS
    hashes = key_hashes([part.hashes(statistics, members) for part in key.parts])
    keyed = np.flatnonzero(hashes)
    order = keyed[sort_order(hashes[keyed])]
    block = np.cumsum(starts_of_runs(hashes[order]))
    sizes = np.bincount(block)
    pairs_within = pairs_by_window(sizes)
    window = widest_window(key, pairs_within, len(members), pairs_per_record)
    if not window:
        return NO_BLOCKS
    shared = np.flatnonzero(sizes[block] > 1)
    members, block = members[order[shared]], block[shared].astype(np.int32)
    walked = np.flatnonzero(sizes[block] > window + 1)
    if len(walked):
        records, crowd = statistics.records, members[walked]
        spelling = statistics.derived((key.sort_by,), alphabetical)[records.columns[key.sort_by].codes[crowd]]
        members[walked] = crowd[order_by(block[walked], spelling, records.fingerprint[crowd])]
    return Blocks(members, block, window, int(pairs_within[window - 1]))
