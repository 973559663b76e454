"""The operations in which cleaning is written, and their implementation on Arrow arrays.

Each step of cleaning is a function of a `Backend`. With `ARROW` it cleans a column, and with the backend in
`export/cleaning.py` it writes the SQL that does the same.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import utf8
from evodedup.cleaning import fold, scripts
from evodedup.cleaning.fold import Mask, among, as_mask, change_where
from evodedup.knowledge.rules import Rules

Text = TypeVar("Text")
"""A column of texts, in which "" is missing."""
Flags: TypeAlias = Any
"""A column of truth values, which `&`, `|` and `~` combine."""
Shares: TypeAlias = Any
"""A column of numbers, which `>` and `>=` compare with a constant."""


class Backend(Protocol[Text]):
    sees_column: bool
    """False if each value is cleaned alone. `share` then counts only that value."""

    def matches(self, text: Text, pattern: str) -> Flags:
        """From start to end."""

    def holds(self, text: Text, characters: str) -> Flags:
        """Whether the value has any of the characters. This is much quicker than a pattern."""

    def equal(self, one: Text, other: Text) -> Flags: ...

    def spells(self, text: Text, table: tuple[str, ...]) -> Flags:
        """Whether the value's letters and digits are in the table."""

    def share(self, part: Flags, whole: Flags, distinct: Text, by: Text | None = None) -> Shares:
        """The share of `part` in `whole`, or 0 if that is empty. Each value of `distinct` counts once, and only among
        the values of its source that have the same `by`."""

    def choose(self, condition: Flags, then: Text | str, otherwise: Text | str) -> Text: ...

    def rewrite(self, text: Text, rules: Rules, where: Flags | None = None) -> Text:
        """Applies each rule in turn."""

    def extract(self, text: Text, pattern: str) -> Text:
        """The first match of a pattern's one group, which is written `(?P<found>...)`."""

    def join(self, *texts: Text | str) -> Text: ...

    def translate(self, text: Text, old: str, new: str) -> Text:
        """Replaces each ASCII character of `old` by the one at its place in `new`."""

    def words(self, text: Text) -> Text:
        """As `fold.words`."""

    def squeeze(self, text: Text) -> Text:
        """Only the letters and digits."""

    def without_leading_zeros(self, text: Text) -> Text: ...

    def replace_words(self, text: Text, table: Mapping[str, str]) -> Text:
        """A word that maps to "" is dropped."""

    def replace_phrases(self, text: Text, table: Mapping[str, str]) -> Text:
        """Replaces runs of whole words, from left to right. Of those that start at one word, the longest is taken."""

    def transliterate(self, text: Text, blocks: Sequence[range]) -> Text:
        """As `scripts.transliterate`."""

    def shortest_number(self, text: Text) -> Text:
        """The shortest text that gives the same float64, or "" if that is infinite."""

    def day_after(self, first_day: str, days: Text) -> Text:
        """As YYYYMMDD."""

    def in_utc(self, minute: Text, offset: Text) -> Text:
        """YYYYMMDDhhmm in a zone such as +0530, as the same in UTC. It is "" where `minute` is."""


class Arrow:
    sees_column = True
    matches = staticmethod(fold.matches)
    words = staticmethod(fold.words)
    squeeze = staticmethod(fold.squeeze)
    transliterate = staticmethod(scripts.transliterate)

    def holds(self, text: pa.Array, characters: str) -> Mask:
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
        suspects = _possible_ends(table).take(_ends(text))
        if suspects.any():
            suspects[suspects] = among(fold.squeeze(text.filter(suspects)), table)
        return suspects

    def share(self, part: Mask, whole: Mask, distinct: pa.Array, by: pa.Array | None = None) -> np.ndarray:
        shares = np.zeros(len(distinct))
        groups = [np.True_] if by is None else [as_mask(pc.equal(by, key)) for key in by.filter(whole).unique()]
        for group in groups:
            counts = [len(distinct.filter(flags & group).unique()) for flags in (part, whole)]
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
        # Searching is much quicker than replacing, and most values need no rule.
        applies = pc.match_substring_regex(text, "|".join(f"(?:{pattern})" for pattern, _ in rules))
        return change_where(as_mask(applies), text, fold.rewriter(rules))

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
        places = pc.index_in(lists.values, pa.array(table, pa.string()))
        if places.null_count == len(places):
            return text
        replaced = pc.replace_with_mask(
            lists.values, places.is_valid(), pa.array(table.values()).take(places.drop_null())
        )
        is_kept = pc.binary_length(replaced).to_numpy() > 0
        offsets = lists.offsets.to_numpy()
        if not is_kept.all():
            offsets, replaced = np.r_[0, is_kept.cumsum()][offsets].astype(np.int32), replaced.filter(is_kept)
        return pc.binary_join(pa.ListArray.from_arrays(offsets, replaced), " ")

    def replace_phrases(self, text: pa.Array, table: Mapping[str, str]) -> pa.Array:
        def replaced(value: str) -> str:
            words, done = value.split(" "), []
            while words:
                runs = (" ".join(words[:length]) for length in range(min(longest, len(words)), 0, -1))
                phrase = next((run for run in runs if run in table), words[0])
                done.append(table.get(phrase, phrase))
                del words[: phrase.count(" ") + 1]
            return " ".join(done)

        longest = max((phrase.count(" ") + 1 for phrase in table), default=0)
        lists, may_change = pc.split_pattern(text, " "), np.zeros(len(text), bool)
        is_start = pc.is_in(lists.values, pa.array({phrase.partition(" ")[0] for phrase in table}, pa.string()))
        may_change[pc.list_parent_indices(lists).filter(is_start).to_numpy()] = True
        return change_where(may_change, text, lambda some: pa.array(map(replaced, some.to_pylist()), text.type))

    def shortest_number(self, text: pa.Array) -> pa.Array:
        numbers = as_numbers(text)
        return pa.array(numbers, mask=np.isnan(numbers)).cast(pa.string()).fill_null("")

    def day_after(self, first_day: str, days: pa.Array) -> pa.Array:
        def spelled(days: pa.Array) -> pa.Array:
            return fold.squeeze(pa.array(np.datetime64(first_day) + days.cast(pa.int64()).to_numpy()).cast(pa.string()))

        return change_where(~among(days, ("",)), days, spelled)

    def in_utc(self, minute: pa.Array, offset: pa.Array) -> pa.Array:
        is_given = ~among(minute, ("",))
        ahead = as_numbers(offset.filter(is_given)).astype(np.int64)
        ahead = np.sign(ahead) * (abs(ahead) // 100 * 60 + abs(ahead) % 100)

        def spelled(local: pa.Array) -> pa.Array:
            moments = pa.array((as_moments(local) - ahead).astype("datetime64[s]")).cast(pa.string())
            return fold.squeeze(pc.utf8_slice_codeunits(moments, 0, len("yyyy-mm-dd hh:mm")))

        return change_where(is_given, minute, spelled)


ARROW: Backend[pa.Array] = Arrow()


def as_numbers(plain: pa.Array) -> np.ndarray:
    """Plainly written numbers as float64, with NaN for "" and for what is too large."""
    numbers = pc.if_else(pc.equal(plain, ""), "nan", plain).cast(pa.float64()).to_numpy() + 0.0  # turns -0 into 0
    return np.where(np.isfinite(numbers), numbers, np.nan)


def as_moments(minutes: pa.Array) -> np.ndarray:
    """Each YYYYMMDDhhmm as a datetime64. A day that its month lacks counts on into the next."""
    digits = minutes.cast(pa.int64()).to_numpy()
    month, day, hour, minute = (digits // 100**place % 100 for place in (3, 2, 1, 0))
    months = ((digits // 100**4 - 1970) * 12 + month - 1).astype("datetime64[M]")
    return months.astype("datetime64[m]") + ((day - 1) * 24 + hour) * 60 + minute


@cache
def _possible_ends(table: tuple[str, ...]) -> Mask:
    """For each first and last byte, whether a value with them may spell an entry. It rules out nearly all values."""
    is_sign = ~fold.is_letter(np.arange(256, dtype=np.uint8))
    possible = np.logical_or.outer(is_sign, is_sign).ravel()
    possible[_ends(pa.array(table))] = True
    return possible


def _ends(values: pa.Array) -> np.ndarray:
    """Each value's first and last byte as one number, with the first in the high eight bits."""
    data, offsets = utf8(values)
    if len(data) == 0:
        return np.zeros(len(values), np.uint16)
    return data.take(offsets[:-1], mode="clip").astype(np.uint16) << 8 | data.take(offsets[1:] - 1, mode="clip")
