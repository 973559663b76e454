"""Pairing the columns of two sources whose headers differ, by their meanings, headers and values."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from math import sqrt

import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz import fuzz

from evodedup.cleaning.clean import clean
from evodedup.cleaning.fold import as_mask
from evodedup.cleaning.profile import Profile
from evodedup.cleaning.recognise import SEVERAL_WORDS
from evodedup.knowledge import meanings as m
from evodedup.knowledge.meanings import Kind, Meaning

SHARED_WORDS = 0.3  # of a column's words; two lists seldom overlap fully, and unrelated columns share next to none
LIKE_HEADERS = 0.7
OPEN_TO_DOUBT = (m.UNKNOWN, m.TITLE, m.DESCRIPTION, m.ORGANISATION, m.FULL_NAME, m.BRAND, m.PLACE, m.MODEL_NUMBER)
"""A column of names or codes may be taken for any of these, so its values can overrule them."""
VAGUE = (m.PLACE, m.VARIANT, m.PART_NUMBER, *m.IDENTIFIERS, m.EVENT_TIME, m.TITLE, m.DESCRIPTION)
"""Such a meaning pairs no columns by itself. A town and a country are both places, one firm's stock codes are not
another's, and a day of purchase is not that of the last use."""


@dataclass(frozen=True)
class Unpaired:
    """A column for which the other source has no equal header."""

    profile: Profile
    meaning: Meaning
    cells: pa.Array
    _words: dict[tuple[Kind, bool], pa.Array] = field(default_factory=dict)

    @property
    def header(self) -> str:
        return self.profile.header

    def words(self, kind: Kind, *, sampled: bool) -> pa.Array:
        """Those of the sample or of all the cells, when they are read as values of `kind`."""
        if (kind, sampled) not in self._words:
            self._words[kind, sampled] = _words((self.profile.cells if sampled else self.cells).unique(), kind)
        return self._words[kind, sampled]


def _words(cells: pa.Array, kind: Kind) -> pa.Array:
    """Without short numbers, which any two columns of counts share."""
    if kind == "date":
        cleaned = pa.concat_arrays([clean(cells, "date", order=order) for order in ("dmy", "mdy")])
    elif kind == "code":
        cleaned = pc.ascii_ltrim(clean(cells, "code"), "0")
    else:
        cleaned = pc.replace_substring(clean(cells, "text"), "-", "")
    words = pc.split_pattern(cleaned, " ").flatten()
    return words.filter(pc.match_substring_regex(words, r"\D.|\d{5}")).unique()


def pair_columns(left: Sequence[Unpaired], right: Sequence[Unpaired]) -> list[tuple[Unpaired, Unpaired]]:
    """Each column is in one pair at most, and the best fits are paired first."""
    fits = [(_fit(one, other), one, other) for one, other in product(left, right)]
    pairs: list[tuple[Unpaired, Unpaired]] = []
    for fit, one, other in sorted(fits, key=lambda item: -item[0]):
        if fit > 0 and not any(one is a or other is b for a, b in pairs):
            pairs.append((one, other))
    return pairs


def full_name_for(parts: Sequence[Unpaired], wholes: Sequence[Unpaired]) -> tuple[Unpaired, Unpaired, Unpaired] | None:
    """A given and a family name among `parts`, and the column of `wholes` that holds both."""
    given = [c for c in parts if c.meaning is m.GIVEN_NAME]
    family = [c for c in parts if c.meaning is m.FAMILY_NAME]
    if not given or not family:
        return None
    # Most values must have several words, or a column of family names alone would fit too.
    worded = (c for c in wholes if c.meaning in OPEN_TO_DOUBT and c.profile.share(SEVERAL_WORDS) > 0.5)
    # Both parts count, since firms are named after families too.
    fits = [
        ((c.meaning is m.FULL_NAME) + (max(_shared_words(given[0], c)) + max(_shared_words(family[0], c))) / 2, c)
        for c in worded
    ]
    fit, whole = max(fits, key=lambda item: item[0], default=(0, None))
    return (given[0], family[0], whole) if whole and fit >= SHARED_WORDS else None


def _fit(one: Unpaired, other: Unpaired) -> float:
    """0 if the two are not to be paired."""
    if {one.meaning, other.meaning} & {m.BOOKKEEPING, m.RECORD_KEY}:
        return 0
    kinds = {one.profile.kind, other.profile.kind}
    is_same = one.meaning is other.meaning is not m.UNKNOWN
    is_open = m.UNKNOWN in (one.meaning, other.meaning) or {one.meaning, other.meaning} <= set(OPEN_TO_DOUBT)
    is_open |= {one.meaning, other.meaning} == set(m.IDENTIFIERS)  # a book's barcode is its ISBN
    is_coded = "code" in kinds and bool({one.meaning, other.meaning} & set(m.IDENTIFIERS))  # such as KA BT 114
    if not is_same and not (is_open and (len(kinds) == 1 or kinds <= set(m.WORDS) or is_coded)):
        return 0
    shares = _shared_words(one, other)
    shared = max(shares)
    headers = fuzz.ratio(*("".join(column.profile.header_words) for column in (one, other))) / 100
    needs_proof = one.meaning in VAGUE or one.meaning in OPEN_TO_DOUBT and "code" in kinds and len(kinds) > 1
    is_proven = is_same and (shared > 0 or not needs_proof)
    if is_proven or shared >= SHARED_WORDS or headers >= LIKE_HEADERS and (is_same or shared > 0):
        # Both ways round count here, or a brand would fit a description as well as the title does.
        return is_same + sqrt(shares[0] * shares[1]) + headers / 2
    return 0


def _shared_words(one: Unpaired, other: Unpaired) -> list[float]:
    """For each of the two columns, the share of its words that the other holds too."""
    kinds = {one.profile.kind, other.profile.kind}
    kind: Kind = "date" if kinds == {"date"} else "code" if "code" in kinds else "text"
    both_ways = ((one, other), (other, one))
    held = (as_mask(pc.is_in(a.words(kind, sampled=True), b.words(kind, sampled=False))) for a, b in both_ways)
    return [float(found.mean()) if len(found) else 0 for found in held]
