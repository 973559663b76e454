"""Pairing the columns of two sources whose headers differ, by their meanings, headers and values."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from math import sqrt

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz import fuzz, process

from evodedup.cleaning.clean import clean
from evodedup.cleaning.fold import as_mask, matches
from evodedup.cleaning.numbers import read_numbers
from evodedup.cleaning.profile import Profile
from evodedup.columns.anchors import wording
from evodedup.knowledge.meanings import UNKNOWN, WORDS, Kind, Meaning

# The minimum share of words in common. It is low, as lists overlap only in part and unrelated columns hardly at all.
SHARED_WORDS = 0.3
LIKE_HEADERS = 0.7  # the minimum string similarity, from 0 to 1, for two headers to count as alike
AGREEING = 0.5  # the minimum Cohen's kappa on the anchors; merely related columns, such as town and airport, score less
FEWEST_ANCHORS = 3
LIKE_SPELLING = 80  # two values agree if their string similarity is at least this, in per cent
NEAR = 0.02  # two numbers or dates agree if they differ by at most this share of the median gap between unrelated rows
SEVERAL_WORDS = r"[^\s,]+[\s,]+\S.*"


@dataclass(frozen=True, eq=False)
class Unpaired:
    """A column of one source."""

    profile: Profile
    meaning: Meaning
    cells: pa.Array
    anchored: pa.Array
    """This column's cells in the anchors: the rows known to match a row of the other source."""
    _words: dict[tuple[Kind, bool], pa.Array] = field(default_factory=dict)

    @property
    def header(self) -> str:
        return self.profile.header

    def words(self, kind: Kind, *, sampled: bool) -> pa.Array:
        """The distinct words of the sampled cells, or of all, when they are read as values of `kind`."""
        if (kind, sampled) not in self._words:
            self._words[kind, sampled] = _words((self.profile.cells if sampled else self.cells).unique(), kind)
        return self._words[kind, sampled]

    @cached_property
    def anchored_words(self) -> np.ndarray:
        return wording(self.anchored).to_numpy(zero_copy_only=False)

    @cached_property
    def anchored_numbers(self) -> np.ndarray:
        """The anchor cells as floats: numbers without signs (ledgers may flip them), dates in days, or else NaN."""
        if self.profile.kind != "date":
            return abs(read_numbers(self.anchored))
        dates = pc.utf8_slice_codeunits(clean(self.anchored, "date", order="dmy"), 0, 8)
        digits = read_numbers(pc.if_else(matches(dates, r"\d{8}"), dates, ""))
        return digits // 10_000 * 365 + digits // 100 % 100 * 365 / 12 + digits % 100


def _words(cells: pa.Array, kind: Kind) -> pa.Array:
    """The distinct words, without short numbers, which any two columns of counts share."""
    if kind == "date":
        cleaned = pa.concat_arrays([clean(cells, "date", order=order) for order in ("dmy", "mdy")])
    elif kind == "code":
        cleaned = pc.ascii_ltrim(clean(cells, "code"), "0")
    else:
        cleaned = pc.replace_substring(clean(cells, "text"), "-", "")
    words = pc.split_pattern(cleaned, " ").flatten()
    return words.filter(pc.match_substring_regex(words, r"\D.|\d{5}")).unique()


def ranked_pairs(left: Sequence[Unpaired], right: Sequence[Unpaired]) -> list[tuple[Unpaired, Unpaired]]:
    """Lists the plausible (left, right) column pairs, best fit first. A column may be in several pairs."""
    fits = [(_fit(one, other), one, other) for one, other in product(left, right)]
    return [(one, other) for fit, one, other in sorted(fits, key=lambda item: -item[0]) if fit > 0]


def full_name_for(parts: Sequence[Unpaired], wholes: Sequence[Unpaired]) -> tuple[Unpaired, Unpaired, Unpaired] | None:
    """Finds given-name and family-name columns in `parts`, and the matching full-name column in `wholes`, or None."""
    given, family = ([c for c in parts if c.meaning.name_part == part] for part in ("given", "family"))
    if not given or not family:
        return None

    def fit(whole: Unpaired) -> float:
        """Averages the word overlap of both parts, since a column of firms may share family names too."""
        shared = (max(_shared_words(given[0], whole)) + max(_shared_words(family[0], whole))) / 2
        return (whole.meaning.name_part == "whole") + shared

    # Most values must have several words, or a column of family names alone would fit too.
    worded = (c for c in wholes if c.meaning.confusable and c.profile.share(SEVERAL_WORDS) > 0.5)
    whole = max(worded, key=fit, default=None)
    return (given[0], family[0], whole) if whole and fit(whole) >= SHARED_WORDS else None


def _fit(one: Unpaired, other: Unpaired) -> float:
    """How well the two columns fit, or 0 if they are not to be paired.

    Disagreement on the anchor rows does not rule a pair out: if the anchors are only namesakes, the two birth date
    columns disagree although they belong together.
    """
    if one.profile.numbers_rows and other.profile.numbers_rows:  # row numbers agree only through the sort order
        return 0
    agreement = _agreement(one, other)
    is_same = one.meaning is other.meaning is not UNKNOWN
    if agreement < AGREEING and not _may_be_alike(one, other):
        return 0
    shares = _shared_words(one, other)
    shared = max(shares)
    headers = fuzz.ratio(*("".join(column.profile.header_words) for column in (one, other))) / 100
    is_coded_once = [one.profile.kind, other.profile.kind].count("code") == 1
    needs_proof = one.meaning.broad or one.meaning.confusable and is_coded_once
    is_proven = agreement >= AGREEING or shared >= SHARED_WORDS or is_same and (shared > 0 or not needs_proof)
    if is_proven or headers >= LIKE_HEADERS and (is_same or shared > 0):
        # Average the overlap in both directions (geometric mean), or a brand would fit a description as a title does.
        return 3 * agreement + is_same + sqrt(shares[0] * shares[1]) + _range_overlap(one, other) + headers / 2
    return 0


def _may_be_alike(one: Unpaired, other: Unpaired) -> bool:
    """Whether their meanings and kinds allow the two columns to be paired."""
    if not (one.meaning.describes and other.meaning.describes):
        return False
    kinds = {one.profile.kind, other.profile.kind}
    is_open = UNKNOWN in (one.meaning, other.meaning) or one.meaning.confusable and other.meaning.confusable
    return one.meaning is other.meaning is not UNKNOWN or is_open and (len(kinds) == 1 or kinds <= set(WORDS))


def _agreement(one: Unpaired, other: Unpaired) -> float:
    """Cohen's kappa on the anchors: 1 if the columns always agree, and 0 if no more often than in other rows."""
    is_held = (one.anchored_words != "") & (other.anchored_words != "")
    if is_held.sum() < FEWEST_ANCHORS:
        return 0
    a, b = one.anchored_numbers[is_held], other.anchored_numbers[is_held]
    if np.isnan(a + b).mean() < 0.5:
        gaps, other_gaps = abs(a - b), abs(a - np.roll(b, 1))
        near = NEAR * np.median(np.nan_to_num(other_gaps))
        return _kappa(gaps <= near, other_gaps <= near)
    a, b = one.anchored_words[is_held], other.anchored_words[is_held]
    alike = (process.cpdist(a, c, scorer=fuzz.token_sort_ratio) >= LIKE_SPELLING for c in (b, np.roll(b, 1)))
    return _kappa(*alike)


def _kappa(agrees: np.ndarray, agrees_by_chance: np.ndarray) -> float:
    """Cohen's kappa, with smoothed rates of agreement so that a few anchors cannot give a high value."""
    observed, chance = agrees.sum() / (len(agrees) + 1), (agrees_by_chance.sum() + 1) / (len(agrees) + 2)
    return float(max(observed - chance, 0) / (1 - chance))


def _range_overlap(one: Unpaired, other: Unpaired) -> float:
    """The overlap of two numeric columns' ranges, from 0 to 1. It tells a latitude from a longitude."""
    if not one.profile.kind == other.profile.kind == "number":
        return 0
    lows, highs = np.transpose([np.nanquantile(read_numbers(c.profile.cells), [0.05, 0.95]) for c in (one, other)])
    return float(max(highs.min() - lows.max(), 0) / (highs.max() - lows.min() or 1))


def _shared_words(one: Unpaired, other: Unpaired) -> list[float]:
    """For each of the two columns, the share of its words that the other holds too."""
    kinds = {one.profile.kind, other.profile.kind}
    kind: Kind = "date" if kinds == {"date"} else "code" if "code" in kinds else "text"
    both_ways = ((one, other), (other, one))
    held = (as_mask(pc.is_in(a.words(kind, sampled=True), b.words(kind, sampled=False))) for a, b in both_ways)
    return [float(found.mean()) if len(found) else 0 for found in held]
