"""Candidates that share a blocking key, such as a surname with the start of a first name.

The records that share a key are a block. A small block gives all its pairs. A large one is sorted, and each record is
paired only with the next few: its window. Each key has a budget (a limit on its pairs) that sets the window's width.
"""

from collections.abc import Callable
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from evodedup.arrays.hashing import (
    HASHED_AT_ONCE,
    combine,
    eight_bytes,
    hash_strings,
    is_repeated,
    order_by,
    sort_hashes,
    starts_of_runs,
    utf8,
)
from evodedup.arrays.parallel import batches
from evodedup.evidence.alignment import SMALL_WORDS
from evodedup.evidence.context import Statistics
from evodedup.evidence.tokens import digits, words
from evodedup.records.column import Column
from evodedup.records.pairs import within_groups
from evodedup.schema import Strict

WIDEST_WINDOW = 100
NARROWEST_WINDOW = 2
LARGE_DATA = 1_000_000  # above this many records, a key's pair budget grows only with the square root of the count
SMALL_DATA = 250_000  # above this many records, optional keys are skipped
CHEAP_PAIRS = 300_000  # every key may make at least this many pairs, since scoring them takes only a moment
SMALL_WORD = (f" (?:{'|'.join(SMALL_WORDS)}) ", " ")
ALL_BUT_INITIALS = (r"(\S)\S*\s*", r"\1")
"""Two regular expressions with their replacements. Applied in turn, they reduce a name to its initials."""

Take = Literal[
    "all", "first 2", "first 4", "first 5", "first 8", "last 4", "first word", "last word", "first number", "initials"
]
"""The piece of a value's loose form that goes into a key."""


def _slice(start: int, stop: int | None = None) -> Callable[[Column], np.ndarray]:
    return lambda column: hash_strings(pc.utf8_slice_codeunits(column.loose, start, stop))


def _token(cut: Callable[[pa.Array], tuple[np.ndarray, np.ndarray]], step: int) -> Callable[[Column], np.ndarray]:
    """A function that hashes each value's first token if `step` is 1, or its last if `step` is -1."""

    def take(column: Column) -> np.ndarray:
        tokens, owners = (found[::step] for found in cut(column.loose))
        hashes = np.zeros(len(column.loose), np.uint64)
        is_first = starts_of_runs(owners)
        hashes[owners[is_first]] = tokens[is_first]
        return hashes

    return take


def _initials(column: Column) -> np.ndarray:
    """Hashes each value's initials. A single word is kept whole, so that an acronym matches the name it abbreviates."""
    main_words = pc.replace_substring_regex(column.loose, *SMALL_WORD)
    initials = pc.replace_substring_regex(main_words, *ALL_BUT_INITIALS)
    return hash_strings(pc.if_else(pc.match_substring(main_words, " "), initials, main_words))


TAKES: dict[Take, Callable[[Column], np.ndarray]] = {
    "all": lambda column: column.hashes if column.loose is column.values else hash_strings(column.loose),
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
"""Each function gives a hash for every distinct value of a column, or 0 for a value that lacks the piece."""


class Part(Strict):
    """One component of a key: a column, and the piece of its values that is taken."""

    column: str
    take: Take = "all"

    def hashes(self, statistics: Statistics, members: np.ndarray) -> np.ndarray:
        """A hash for each of the records `members`, or 0 where the value is missing."""
        codes = statistics.records.columns[self.column].codes
        return statistics.derived((self.column,), TAKES[self.take]).take(codes.take(members))

    def __str__(self) -> str:
        return self.column if self.take == "all" else f"{self.take} of {self.column}"


class Key(Strict):
    """Two records share a key if they agree on all its parts."""

    parts: tuple[Part, ...] = Field(min_length=1, max_length=4)
    sort_by: str
    """The column to sort an oversized block by, so that only nearby records in it are paired."""
    optional: bool = False
    """Whether the key is skipped on large data, where it would make too many pairs."""

    def suits(self, records: int) -> bool:
        return not self.optional or records <= SMALL_DATA

    def hashes(self, statistics: Statistics, members: np.ndarray) -> np.ndarray:
        batched = (members[batch] for batch in batches(len(members), HASHED_AT_ONCE))
        return np.concatenate([key_hashes([part.hashes(statistics, some) for part in self.parts]) for some in batched])

    def sort_keys(self, statistics: Statistics, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The two arrays to sort a large block by: the start of each member's `sort_by` value, then its fingerprint."""
        records = statistics.records
        codes = records.columns[self.sort_by].codes[members]
        return statistics.derived((self.sort_by,), alphabetical)[codes], records.fingerprint[members]

    def pairs(self, statistics: Statistics, pairs_per_record: float) -> tuple[np.ndarray, int]:
        """Returns the key's candidate pairs, packed and limited by `pairs_per_record`, and its `pairs_forgone`."""
        distinct = statistics.records.distinct
        if not self.suits(len(distinct)):
            return np.zeros(0, np.int64), 0
        hashes, order = sort_hashes(self.hashes(statistics, distinct))
        shared = np.flatnonzero(is_repeated(hashes) & (hashes != 0))
        members, block = distinct.take(order.take(shared)), np.cumsum(starts_of_runs(hashes.take(shared)))
        sizes = np.bincount(block)
        pairs_within = pairs_by_window(sizes)
        window = widest_window(self, pairs_within, len(distinct), pairs_per_record)
        # Sort only the blocks that are larger than the window. Smaller ones yield all their pairs in any order.
        if window and len(in_large := np.flatnonzero(sizes[block] > window + 1)):
            unsorted = members[in_large]
            members[in_large] = unsorted[order_by(block[in_large], *self.sort_keys(statistics, unsorted))]
        return within_groups(members, block, window), pairs_forgone(self, pairs_within, len(distinct), pairs_per_record)

    def __str__(self) -> str:
        return " + ".join(map(str, self.parts))


def key_hashes(parts: list[np.ndarray]) -> np.ndarray:
    """One hash of all the parts for each record, or 0 where any part is missing."""
    hashes = parts[0]
    for part in parts[1:]:
        hashes = combine(hashes, part) * ((hashes != 0) & (part != 0))
    return hashes


def alphabetical(column: Column) -> np.ndarray:
    """For each distinct value, an integer sort key that orders the values by their first eight bytes."""
    data, offsets = utf8(column.loose)
    return eight_bytes(data, offsets[:-1], offsets[1:]).byteswap()


def pairs_by_window(sizes: np.ndarray) -> np.ndarray:
    """The number of pairs that blocks of these sizes make with a window of 1, 2 and so on up to WIDEST_WINDOW."""
    blocks_of_size = np.bincount(sizes)
    size = np.flatnonzero(blocks_of_size)
    distance = np.arange(1, WIDEST_WINDOW + 1)[:, None]
    # In a sorted block of s records, s - d pairs are exactly d positions apart.
    return (np.maximum(size - distance, 0) @ blocks_of_size[size]).cumsum()


def widest_window(key: Key, pairs_within: np.ndarray, records: int, pairs_per_record: float) -> int:
    """The widest window within the key's pair limit, or 0 to skip the key. `pairs_within` is from `pairs_by_window`."""
    if not key.suits(records):
        return 0
    # Above LARGE_DATA the budget grows as sqrt(records). More keys hit their budget there, so total time stays linear.
    counted = min(records, (records * LARGE_DATA) ** 0.5)
    budget = CHEAP_PAIRS if key.optional else max(CHEAP_PAIRS, pairs_per_record * counted)
    affordable = int(np.searchsorted(pairs_within, budget, side="right"))
    return 0 if key.optional and affordable < NARROWEST_WINDOW else max(affordable, NARROWEST_WINDOW)


def pairs_forgone(key: Key, pairs_within: np.ndarray, records: int, pairs_per_record: float) -> int:
    """How many more pairs the key would make if its budget stayed linear in the records beyond LARGE_DATA."""
    budgets = pairs_per_record, pairs_per_record * max(records / LARGE_DATA, 1) ** 0.5
    narrow, wide = (widest_window(key, pairs_within, records, budget) for budget in budgets)
    return int(pairs_within[wide - 1] - pairs_within[narrow - 1])
