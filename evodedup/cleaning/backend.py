"""The string operations that the cleaning steps are built from, and their implementation on Arrow arrays.

Each step is a function of a `Backend`. With `ARROW` it cleans a column, and with the backend in `export/backend.py` it
writes the SQL that does the same.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import utf8
from evodedup.cleaning import fold, scripts
from evodedup.cleaning.fold import Mask, among, as_mask, change_each, change_where
from evodedup.knowledge.rules import Rules

Text = TypeVar("Text")  # a column of strings, in which "" means missing
Flags: TypeAlias = Any  # a column of booleans, which supports `&`, `|` and `~`
Shares: TypeAlias = Any  # a column of numbers, which supports `>` and `>=` with a constant


class Backend(Protocol[Text]):
    sees_column: bool
    """Whether the backend sees the whole column. If not, `share` is computed from each single value alone."""

    def matches(self, text: Text, pattern: str) -> Flags:
        """Whether the whole value matches the pattern."""

    def contains_any(self, text: Text, characters: str) -> Flags:
        """Whether the value contains any of the characters. This is much faster than a pattern."""

    def equal(self, one: Text, other: Text) -> Flags: ...

    def spells(self, text: Text, table: tuple[str, ...]) -> Flags:
        """Whether the value, reduced to its letters and digits, is in the table."""

    def share(self, part: Flags, whole: Flags, values: Text, by: Text | None = None) -> Shares:
        """For each row: the count of distinct `values` flagged by `part`, divided by the count flagged by `whole`
        (0 if that is 0). Only rows of the same source, and with the same value of `by`, are counted."""

    def choose(self, condition: Flags, then: Text | str, otherwise: Text | str) -> Text: ...

    def rewrite(self, text: Text, rules: Rules, where: Flags | None = None) -> Text:
        """Applies each rule in turn."""

    def extract(self, text: Text, pattern: str) -> Text:
        """Returns what the pattern's only group, `(?P<found>...)`, captures in its first match, or "" if none."""

    def join(self, *texts: Text | str) -> Text: ...

    def translate(self, text: Text, old: str, new: str) -> Text:
        """Replaces each ASCII character of `old` by the one at the same position in `new`."""

    def words(self, text: Text) -> Text:
        """See `fold.words`."""

    def squeeze(self, text: Text) -> Text:
        """Keeps only the letters and digits."""

    def without_leading_zeros(self, text: Text) -> Text: ...

    def replace_words(self, text: Text, table: Mapping[str, str]) -> Text:
        """Replaces whole words and phrases from left to right, longest first. A word that maps to "" is dropped."""

    def transliterate(self, text: Text, blocks: Sequence[range]) -> Text:
        """See `scripts.transliterate`."""

    def shortest_number(self, text: Text) -> Text:
        """Rewrites each number as the shortest text that parses to the same float64, or as "" if it overflows."""

    def add_days(self, first_day: str, days: Text) -> Text:
        """Adds `days` to the ISO date `first_day`, and returns YYYYMMDD. An empty `days` gives ""."""

    def in_utc(self, minute: Text, offset: Text) -> Text:
        """Converts YYYYMMDDhhmm from an offset such as +0530 to UTC. An empty `minute` gives ""."""


class Arrow:
    sees_column = True
    matches = staticmethod(fold.matches)
    words = staticmethod(fold.words)
    squeeze = staticmethod(fold.squeeze)
    transliterate = staticmethod(scripts.transliterate)

    def contains_any(self, text: pa.Array, characters: str) -> Mask:
        found = np.zeros(len(text), bool)
        data, offsets = utf8(text)
        everything = data.tobytes()
        for character in characters:
            if character.encode()[-1] not in everything:
                continue
            if character.isascii():
                found[offsets.searchsorted(np.flatnonzero(data == ord(character)), "right") - 1] = True
            else:
                found |= as_mask(pc.match_substring(text, character))
        return found

    def equal(self, one: pa.Array, other: pa.Array) -> Mask:
        return as_mask(pc.equal(one, other))

    def spells(self, text: pa.Array, table: tuple[str, ...]) -> Mask:
        # Filter by first and last byte first. That rules out nearly all values, and is ten times faster than `squeeze`.
        possible = _possible_ends(table).take(_ends(text))
        if possible.any():
            possible[possible] = among(fold.squeeze(text.filter(possible)), table)
        return possible

    def share(self, part: Mask, whole: Mask, values: pa.Array, by: pa.Array | None = None) -> np.ndarray:
        shares = np.zeros(len(values))
        groups = [np.True_] if by is None else [as_mask(pc.equal(by, key)) for key in by.filter(whole).unique()]
        for group in groups:
            counts = [len(values.filter(flags & group).unique()) for flags in (part, whole)]
            shares[group] = counts[0] / max(counts[1], 1)
        return shares

    def choose(self, condition: Mask, then: pa.Array | str, otherwise: pa.Array | str) -> pa.Array:
        if isinstance(otherwise, pa.Array) and not condition.any():
            return otherwise
        return pc.if_else(condition, then, otherwise)

    def rewrite(self, text: pa.Array, rules: Rules, where: Mask | None = None) -> pa.Array:
        if where is not None:
            return change_where(where, text, lambda chosen: self.rewrite(chosen, rules))
        if not rules or not len(text):
            return text
        # Searching is much faster than replacing, and most values need no rule.
        applies = pc.match_substring_regex(text, "|".join(f"(?:{pattern})" for pattern, _ in rules))
        return change_where(as_mask(applies), text, lambda chosen: fold.apply_rules(chosen, rules))

    def extract(self, text: pa.Array, pattern: str) -> pa.Array:
        return pc.extract_regex(text, pattern).flatten()[0].fill_null("")

    def join(self, *texts: pa.Array | str) -> pa.Array:
        return pc.binary_join_element_wise(*texts, "")

    def translate(self, text: pa.Array, old: str, new: str) -> pa.Array:
        data, offsets = utf8(text)
        everything = data.tobytes()
        if not any(byte in everything for byte in old.encode()):
            return text
        return fold.pack(everything.translate(bytes.maketrans(old.encode(), new.encode())), offsets)

    def without_leading_zeros(self, text: pa.Array) -> pa.Array:
        return pc.ascii_ltrim(text, "0")

    def replace_words(self, text: pa.Array, table: Mapping[str, str]) -> pa.Array:
        if not table:
            return text
        lists = pc.split_pattern(text, " ")
        places = pc.index_in(lists.values, pa.array([phrase.partition(" ")[0] for phrase in table]))
        if places.null_count == len(places):
            return text
        is_listed = places.is_valid()
        if longest := max(phrase.count(" ") for phrase in table):  # multi-word phrases can overlap: loop in Python
            may_change = np.zeros(len(text), bool)
            may_change[pc.list_parent_indices(lists).filter(is_listed).to_numpy()] = True
            return change_each(may_change, text, lambda value: _replace_phrases(value, table, longest + 1))
        replaced = pc.replace_with_mask(lists.values, is_listed, pa.array(table.values()).take(places.drop_null()))
        is_kept = pc.binary_length(replaced).to_numpy() > 0
        offsets = lists.offsets.to_numpy()
        if not is_kept.all():
            offsets, replaced = np.r_[0, is_kept.cumsum()][offsets].astype(np.int32), replaced.filter(is_kept)
        return pc.binary_join(pa.ListArray.from_arrays(offsets, replaced), " ")

    def shortest_number(self, text: pa.Array) -> pa.Array:
        numbers = as_numbers(text)
        return pa.array(numbers, mask=np.isnan(numbers)).cast(pa.string()).fill_null("")

    def add_days(self, first_day: str, days: pa.Array) -> pa.Array:
        def added(days: pa.Array) -> pa.Array:
            return fold.squeeze(pa.array(np.datetime64(first_day) + days.cast(pa.int64()).to_numpy()).cast(pa.string()))

        return change_where(~among(days, ("",)), days, added)

    def in_utc(self, minute: pa.Array, offset: pa.Array) -> pa.Array:
        is_given = ~among(minute, ("",))
        hhmm = as_numbers(offset.filter(is_given)).astype(np.int64)
        minutes_ahead = np.sign(hhmm) * (abs(hhmm) // 100 * 60 + abs(hhmm) % 100)

        def converted(local: pa.Array) -> pa.Array:
            moments = pa.array((as_moments(local) - minutes_ahead).astype("datetime64[s]")).cast(pa.string())
            return fold.squeeze(pc.utf8_slice_codeunits(moments, 0, len("yyyy-mm-dd hh:mm")))

        return change_where(is_given, minute, converted)


ARROW: Backend[pa.Array] = Arrow()


def as_numbers(plain: pa.Array) -> np.ndarray:
    """Parses plain numbers such as -1234.5 (no thousands separators). The result is NaN for "" and on overflow."""
    numbers = pc.if_else(pc.equal(plain, ""), "nan", plain).cast(pa.float64()).to_numpy() + 0.0  # turns -0 into 0
    return np.where(np.isfinite(numbers), numbers, np.nan)


def as_moments(minutes: pa.Array) -> np.ndarray:
    """Parses YYYYMMDDhhmm as datetime64. A day such as 31 February runs over into the next month."""
    digits = minutes.cast(pa.int64()).to_numpy()
    month, day, hour, minute = (digits // 100**place % 100 for place in (3, 2, 1, 0))
    months = ((digits // 100**4 - 1970) * 12 + month - 1).astype("datetime64[M]")
    return months.astype("datetime64[m]") + ((day - 1) * 24 + hour) * 60 + minute


def _replace_phrases(value: str, table: Mapping[str, str], most_words: int) -> str:
    words, done = value.split(" "), []
    while words:
        runs = (" ".join(words[:length]) for length in range(min(most_words, len(words)), 0, -1))
        phrase = next((run for run in runs if run in table), words[0])
        done.append(table.get(phrase, phrase))
        del words[: phrase.count(" ") + 1]
    return " ".join(filter(None, done))


@cache
def _possible_ends(table: tuple[str, ...]) -> Mask:
    """A mask indexed by `_ends`: whether a value with this first and last byte could match an entry of `table`."""
    is_punctuation = ~fold.is_letter(np.arange(256, dtype=np.uint8))
    possible = np.logical_or.outer(is_punctuation, is_punctuation).ravel()
    possible[_ends(pa.array(table))] = True
    return possible


def _ends(values: pa.Array) -> np.ndarray:
    """Packs each value's first and last byte into one integer: 256 * first + last."""
    data, offsets = utf8(values)
    if len(data) == 0:
        return np.zeros(len(values), np.uint16)
    return data.take(offsets[:-1], mode="clip").astype(np.uint16) << 8 | data.take(offsets[1:] - 1, mode="clip")
