"""Pairing the columns of two sources whose headers differ, by their meanings, headers and values."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz import fuzz

from evodedup.cleaning import meanings as m
from evodedup.cleaning.clean import clean
from evodedup.cleaning.fold import as_mask
from evodedup.cleaning.meanings import Meaning
from evodedup.cleaning.recognise import SEVERAL_WORDS, Profile

SHARED_WORDS = 0.3  # of a column's words; two lists seldom overlap fully, and unrelated columns share next to none
SPELLED_OUT = 0.5  # of a column's words
LIKE_HEADERS = 0.7
DETAILS = (m.UNKNOWN, m.BRAND, m.VARIANT, m.MODEL_NUMBER, m.TITLE)
OPEN_TO_DOUBT = (m.UNKNOWN, m.TITLE, m.DESCRIPTION, m.ORGANISATION, m.FULL_NAME, m.BRAND, m.PLACE, m.MODEL_NUMBER)
"""A column of names or codes may be taken for any of these, so its values can overrule them."""


@dataclass(frozen=True)
class Unpaired:
    """A column for which the other source has no equal header."""

    profile: Profile
    meaning: Meaning
    cells: pa.Array

    @property
    def header(self) -> str:
        return self.profile.header

    @cached_property
    def sampled_words(self) -> pa.Array:
        return self._words(self.profile.cells)

    @cached_property
    def all_words(self) -> pa.Array:
        return self._words(self.cells.unique())

    def _words(self, cells: pa.Array) -> pa.Array:
        """Without short numbers, which any two columns of counts share."""
        words = pc.split_pattern(clean(cells, "code" if self.profile.kind == "code" else "text"), " ").flatten()
        return words.filter(pc.match_substring_regex(words, r"\D.|\d{5}")).unique()


def pair_columns(left: Sequence[Unpaired], right: Sequence[Unpaired]) -> list[tuple[Unpaired, Unpaired]]:
    """Each column is in one pair at most, and the best fits are paired first."""
    fits = [(_fit(one, other), one, other) for one, other in product(left, right)]
    pairs: list[tuple[Unpaired, Unpaired]] = []
    for fit, one, other in sorted(fits, key=lambda item: -item[0]):
        if fit > 0 and not any(one is a or other is b for a, b in pairs):
            pairs.append((one, other))
    return pairs


def full_name_for(parts: Sequence[Unpaired], wholes: Sequence[Unpaired]) -> dict[str, Unpaired]:
    """For the headers of a given and a family name among `parts`, the column of `wholes` that holds both."""
    given = [c for c in parts if c.meaning is m.GIVEN_NAME]
    family = [c for c in parts if c.meaning is m.FAMILY_NAME]
    if not given or not family:
        return {}
    # Most values must have several words, or a column of family names alone would fit too.
    worded = (c for c in wholes if c.meaning in OPEN_TO_DOUBT and c.profile.share(SEVERAL_WORDS) > 0.5)
    fits = [((column.meaning is m.FULL_NAME) + _shared_words(family[0], column), column) for column in worded]
    fit, whole = max(fits, key=lambda item: item[0], default=(0, None))
    return {given[0].header: whole, family[0].header: whole} if whole and fit >= SHARED_WORDS else {}


def details_of(text: Unpaired, parts: Sequence[Unpaired]) -> list[Unpaired]:
    """Those of `parts` that the other source spells out inside `text`, as a shop's title holds brand and colour."""
    if text.profile.kind not in m.WORDS or text.meaning not in OPEN_TO_DOUBT:
        return []
    worded = (part for part in parts if part.meaning in DETAILS and len(part.sampled_words))
    return [part for part in worded if as_mask(pc.is_in(part.sampled_words, text.all_words)).mean() >= SPELLED_OUT]


def _fit(one: Unpaired, other: Unpaired) -> float:
    """0 if the two are not to be paired."""
    if {one.meaning, other.meaning} & {m.BOOKKEEPING, m.RECORD_KEY}:
        return 0
    kinds = {one.profile.kind, other.profile.kind}
    is_same = one.meaning is other.meaning is not m.UNKNOWN
    is_open = m.UNKNOWN in (one.meaning, other.meaning) or {one.meaning, other.meaning} <= set(OPEN_TO_DOUBT)
    if not is_same and not (is_open and (len(kinds) == 1 or kinds <= set(m.WORDS))):
        return 0
    shared = _shared_words(one, other)
    headers = fuzz.ratio(*("".join(column.profile.header_words) for column in (one, other))) / 100
    # A town and a country are both places, and one firm's stock codes are not another's.
    is_proven = is_same and (shared > 0 or one.meaning not in (m.PLACE, m.VARIANT, m.PART_NUMBER, m.IDENTIFIER))
    if is_proven or shared >= SHARED_WORDS or headers >= LIKE_HEADERS and (is_same or shared > 0):
        return is_same + shared + headers / 2
    return 0


def _shared_words(one: Unpaired, other: Unpaired) -> float:
    """The share of one column's words that the other holds too, whichever way round is more."""
    held = (as_mask(pc.is_in(a.sampled_words, b.all_words)) for a, b in ((one, other), (other, one)))
    return max((float(found.mean()) for found in held if len(found)), default=0)
