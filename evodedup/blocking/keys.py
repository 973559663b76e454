"""Candidates that share a key, such as a surname with the start of a first name.

The records that share a key are a block. A small block gives all its pairs. A large one is sorted, and each record is
paired only with the next few: its window. Each key gets the widest window that its budget of pairs allows.
"""

from collections.abc import Callable
from dataclasses import dataclass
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
    order_by,
    sort_order,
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
LARGE_DATA = 1_000_000  # records, beyond which a key's budget grows more slowly than the data
SMALL_DATA = 250_000  # records, beyond which optional keys are skipped
CHEAP_PAIRS = 300_000  # the least budget of a key, since scoring this many pairs takes only a moment
SMALL_WORD = (f" (?:{'|'.join(SMALL_WORDS)}) ", " ")
ALL_BUT_INITIALS = (r"(\S)\S*\s*", r"\1")
"""Two patterns with their replacements, which leave the initials of a name."""

Take = Literal[
    "all", "first 2", "first 4", "first 5", "first 8", "last 4", "first word", "last word", "first number", "initials"
]
"""The piece of a value's loose form that goes into a key."""


def _slice(start: int, stop: int | None = None) -> Callable[[Column], np.ndarray]:
    return lambda column: hash_strings(pc.utf8_slice_codeunits(column.loose, start, stop))


def _token(cut: Callable[[pa.Array], tuple[np.ndarray, np.ndarray]], step: int) -> Callable[[Column], np.ndarray]:
    """Takes each value's first token if `step` is 1, and its last if it is -1."""

    def take(column: Column) -> np.ndarray:
        tokens, owners = (found[::step] for found in cut(column.loose))
        hashes = np.zeros(len(column.loose), np.uint64)
        is_first = starts_of_runs(owners)
        hashes[owners[is_first]] = tokens[is_first]
        return hashes

    return take


def _initials(column: Column) -> np.ndarray:
    """A single word stands for itself, so that an acronym meets the name that it is short for."""
    spoken = pc.replace_substring_regex(column.loose, *SMALL_WORD)
    initials = pc.replace_substring_regex(spoken, *ALL_BUT_INITIALS)
    return hash_strings(pc.if_else(pc.match_substring(spoken, " "), initials, spoken))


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
"""Each gives a hash for every distinct value of a column, or 0 for a value that lacks the piece."""


class Part(Strict):
    """A piece of one column's values."""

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
    """The column that orders a block which is too large for all its pairs."""
    optional: bool = False
    """Whether the key is used only on data small enough for its pairs to be cheap."""

    def suits(self, records: int) -> bool:
        return not self.optional or records <= SMALL_DATA

    def hashes(self, statistics: Statistics, members: np.ndarray) -> np.ndarray:
        batched = (members[batch] for batch in batches(len(members), HASHED_AT_ONCE))
        return np.concatenate([key_hashes([part.hashes(statistics, some) for part in self.parts]) for some in batched])

    def sort_keys(self, statistics: Statistics, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What orders the members of a large block: the start of their `sort_by` value, and then their fingerprint."""
        records = statistics.records
        codes = records.columns[self.sort_by].codes[members]
        return statistics.derived((self.sort_by,), alphabetical)[codes], records.fingerprint[members]

    def __str__(self) -> str:
        return " + ".join(map(str, self.parts))


@dataclass(frozen=True)
class Blocks:
    """Records in the order in which each is paired with the next `window` of its block."""

    members: np.ndarray
    block: np.ndarray
    """For each member, the number of its block."""
    window: int
    count: int
    """The number of pairs that `pairs` will give."""
    forgone: int = 0
    """See `pairs_forgone`."""

    def pairs(self) -> np.ndarray:
        return within_groups(self.members, self.block, self.window)


NO_BLOCKS = Blocks(np.zeros(0, np.int32), np.zeros(0, np.int32), 0, 0)


def key_hashes(parts: list[np.ndarray]) -> np.ndarray:
    """One hash of all the parts for each record, or 0 where any part is missing."""
    hashes = parts[0]
    for part in parts[1:]:
        hashes = combine(hashes, part) * ((hashes != 0) & (part != 0))
    return hashes


def alphabetical(column: Column) -> np.ndarray:
    """For each distinct value, an integer that sorts as its first eight bytes do."""
    data, offsets = utf8(column.loose)
    return eight_bytes(data, offsets[:-1], offsets[1:]).byteswap()


def pairs_by_window(sizes: np.ndarray) -> np.ndarray:
    """The pairs that blocks of these sizes make with a window of 1, 2 and so on."""
    # A block of s records has s - d pairs that stand d apart: one for each size from d + 1 to s that it reaches.
    blocks_reaching = _sums_from_each(np.bincount(sizes, minlength=WIDEST_WINDOW + 2))
    pairs_at_distance = _sums_from_each(blocks_reaching)[2 : WIDEST_WINDOW + 2]
    return pairs_at_distance.cumsum()


def _sums_from_each(values: np.ndarray) -> np.ndarray:
    """For each place, the sum of the values from there to the end."""
    return values[::-1].cumsum()[::-1]


def widest_window(key: Key, pairs_within: np.ndarray, records: int, pairs_per_record: float) -> int:
    """The widest window within the key's budget, or 0 if the key is not used. `pairs_by_window` gives the counts."""
    if not key.suits(records):
        return 0
    # In larger data more keys use up their budgets on chance pairs. To keep the time linear, each then gets less.
    counted = min(records, (records * LARGE_DATA) ** 0.5)
    budget = CHEAP_PAIRS if key.optional else max(CHEAP_PAIRS, pairs_per_record * counted)
    affordable = int(np.searchsorted(pairs_within, budget, side="right"))
    return 0 if key.optional and affordable < NARROWEST_WINDOW else max(affordable, NARROWEST_WINDOW)


def pairs_forgone(key: Key, pairs_within: np.ndarray, records: int, pairs_per_record: float) -> int:
    """How many more pairs the key would make if its budget kept pace with the data beyond LARGE_DATA."""
    budgets = pairs_per_record, pairs_per_record * max(records / LARGE_DATA, 1) ** 0.5
    narrow, wide = (widest_window(key, pairs_within, records, budget) for budget in budgets)
    return int(pairs_within[wide - 1] - pairs_within[narrow - 1])


def arrange(key: Key, statistics: Statistics, members: np.ndarray, pairs_per_record: float) -> Blocks:
    """The key's blocks, with the widest window whose pairs stay within the budget."""
    if not key.suits(len(members)):
        return NO_BLOCKS
    hashes = key.hashes(statistics, members)
    keyed = np.flatnonzero(hashes)
    order = keyed[sort_order(hashes[keyed])]
    block = np.cumsum(starts_of_runs(hashes[order]))
    sizes = np.bincount(block)
    pairs_within = pairs_by_window(sizes)
    window = widest_window(key, pairs_within, len(members), pairs_per_record)
    if not window:
        return NO_BLOCKS
    forgone = pairs_forgone(key, pairs_within, len(members), pairs_per_record)
    shared = np.flatnonzero(sizes[block] > 1)
    members = members[order[shared]]
    block = block[shared].astype(np.int32)
    # Order matters only in the blocks that the window does not span.
    in_large = np.flatnonzero(sizes[block] > window + 1)
    if len(in_large):
        unsorted = members[in_large]
        members[in_large] = unsorted[order_by(block[in_large], *key.sort_keys(statistics, unsorted))]
    return Blocks(members, block, window, int(pairs_within[window - 1]), forgone)
