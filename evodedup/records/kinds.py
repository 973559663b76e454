"""Tell from a column's values what kind of thing they are."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.records.clean import Kind, clean
from evodedup.records.dates import PLACEHOLDER_DATES, read_dates
from evodedup.records.fold import Mask, as_mask, fold, matches, squeeze
from evodedup.records.numbers import read_numbers

# Values in a column of names, but gaps in any other, so they say nothing about the kind.
UNTELLING = ("na", "nan", "null")
VALID_DATE = r"(?:1\d|2[01])\d\d(?:0[1-9]|1[0-2])(?:[0-2]\d|3[01])"
# Prose that holds a date's worth of digits is no date: at most a weekday, a month and a time zone may come with them.
DATE_LETTERS = 20
# The kind "number" loses whatever is no number, so it takes more than a bare majority.
NUMBER_SHARE = 0.8
# Prices are often round, but identifiers hardly ever have a fraction.
FRACTION_SHARE = 0.05
PRICE = r".*\p{Sc}.*"
DOTTED_PHONE = r"\s*\d{3}\.\d{4}\s*"
ADDRESS = r"\s*(?:\S+@\S+|https?://\S+|www\.\S+)\s*"
# A category has at most this many values, apart from a few typing errors, and they recur this often on average.
CATEGORY_VALUES = 20
CATEGORY_SHARE = 0.95
CATEGORY_REPEATS = 10
# Scripts without spaces: three characters are about a word, and a whole personal name.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
WORD = rf"[{_UNSPACED}]{{1,3}}|[^ {_UNSPACED}]+"
HAS_PLAIN_WORD = rf"(?:.* )?[^\d ]{{3,}}(?: .*)?|.*[{_UNSPACED}]{{3}}.*"
# Names average up to two words and a middle name now and then; "12 high street" has three.
TEXT_WORDS = 2.5


def infer_kind(values: pa.StringArray) -> Kind | None:
    """The kind of a column, from its raw cells with their repeats. None if all are missing."""
    wording = clean(values, "text", "")
    present = as_mask(pc.not_equal(wording, ""))
    if not present.any():
        return None
    dates = read_dates(values, "", "dmy")  # either order will do to recognise a date
    dated = _is_date(dates, wording)
    telling = present & ~_among(wording, UNTELLING) & ~(_among(dates, PLACEHOLDER_DATES[1:]) & dated)
    if not telling.any():
        return "date" if dated.any() else "name"
    values, wording = values.filter(telling), wording.filter(telling)
    if dated[telling].mean() > 0.5:
        return "date"
    if _are_quantities(values):
        return "number"
    if _is_code(values, wording).mean() > 0.5:
        return "code"
    if _are_few(wording):
        return "category"
    return "text" if _count(wording, WORD).mean() > TEXT_WORDS else "name"


def _is_date(dates: pa.StringArray, wording: pa.StringArray) -> Mask:
    return matches(dates, VALID_DATE) & (_count(wording, r"\pL") <= DATE_LETTERS)


def _are_quantities(values: pa.StringArray) -> bool:
    numbers = read_numbers(values)
    readable = ~np.isnan(numbers)
    if readable.mean() < NUMBER_SHARE or matches(values, DOTTED_PHONE).mean() >= NUMBER_SHARE:
        return False
    return bool(((numbers % 1 > 0) | matches(values, PRICE))[readable].mean() >= FRACTION_SHARE)


def _is_code(values: pa.StringArray, wording: pa.StringArray) -> Mask:
    digits = _count(wording, r"\d")
    mostly_digits = 2 * digits >= pc.utf8_length(squeeze(wording)).to_numpy()
    return mostly_digits | (digits > 0) & ~matches(wording, HAS_PLAIN_WORD) | matches(fold(values), ADDRESS)


def _are_few(wording: pa.StringArray) -> bool:
    counts = np.sort(wording.value_counts().field("counts").to_numpy())[::-1]
    needed = int(np.searchsorted(counts.cumsum(), CATEGORY_SHARE * len(wording))) + 1
    return needed <= min(CATEGORY_VALUES, len(wording) / CATEGORY_REPEATS)


def _among(values: pa.StringArray, table: tuple[str, ...]) -> Mask:
    return as_mask(pc.is_in(values, pa.array(table)))


def _count(values: pa.StringArray, pattern: str) -> np.ndarray:
    return pc.count_substring_regex(values, pattern).to_numpy()
