"""Tell from a column's values what kind of thing they are."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.cleaning.clean import clean
from evodedup.cleaning.dates import DAY_NUMBER_AS_TYPED, recognise_dates
from evodedup.cleaning.fold import Mask, among, as_mask, fold, matches, squeeze
from evodedup.cleaning.numbers import read_numbers
from evodedup.knowledge.meanings import Kind

# Values in a column of names, but gaps in any other, so they say nothing about the kind.
UNTELLING = ("na", "nan", "null")
# The kind "number" loses whatever is no number, so it takes more than a bare majority.
NUMBER_SHARE = 0.8
# Prices are often round, but identifiers hardly ever have a fraction.
FRACTION_SHARE = 0.05
PRICE = r".*\p{Sc}.*"
# Written with a dot, a local phone number would pass for a fraction. No longitude starts as it does.
DOTTED_PHONE = r"\s*[2-9]\d\d\.\d{4}\s*"
WEB_ADDRESS = r"\s*(?:\S+@\S+|https?://\S+|www\.\S+)\s*"
# A category has about as few values as there are months, typing errors aside, and they recur this often on average.
# Where there are more, as with towns, it pays to compare their spelling.
CATEGORY_VALUES = 12
CATEGORY_SHARE = 0.95
CATEGORY_REPEATS = 10
# Scripts without spaces: three characters are about a word, and a whole personal name.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
WORD = rf"[{_UNSPACED}]{{1,3}}|[^ {_UNSPACED}]+"
# This tells the street "12 elm st" from the postcode "sw1a 1aa".
HAS_PLAIN_WORD = rf"(?:.* )?[^\d ]{{3,}}(?: .*)?|.*[{_UNSPACED}]{{3}}.*"
# Names average up to two words and a middle name now and then; "12 high street" has three.
TEXT_WORDS = 2.5


def infer_kind(values: pa.StringArray, *, has_day_numbers: bool = False) -> Kind | None:
    """The kind of a column, from its raw cells with their repeats. None if all are missing.

    Only a header can tell a spreadsheet's day numbers from postcodes, so the caller says whether they count as dates.
    """
    wording = clean(values, "text", "")
    dated, undated = recognise_dates(values)
    if has_day_numbers:
        dated = dated | matches(values, DAY_NUMBER_AS_TYPED)
    present = as_mask(pc.not_equal(wording, "")) & ~undated
    if not present.any():
        return None
    telling = present & ~among(wording, UNTELLING)
    if not telling.any():
        return "name"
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


def _are_quantities(values: pa.StringArray) -> bool:
    numbers = read_numbers(values)
    readable = ~np.isnan(numbers)
    if readable.mean() < NUMBER_SHARE or matches(values, DOTTED_PHONE).mean() >= NUMBER_SHARE:
        return False
    return bool(((numbers % 1 > 0) | matches(values, PRICE))[readable].mean() >= FRACTION_SHARE)


def _is_code(values: pa.StringArray, wording: pa.StringArray) -> Mask:
    digits = _count(wording, r"\d")
    mostly_digits = 2 * digits >= pc.utf8_length(squeeze(wording)).to_numpy()
    return mostly_digits | (digits > 0) & ~matches(wording, HAS_PLAIN_WORD) | matches(fold(values), WEB_ADDRESS)


def _are_few(wording: pa.StringArray) -> bool:
    counts = np.sort(wording.value_counts().field("counts").to_numpy())[::-1]
    needed = int(np.searchsorted(counts.cumsum(), CATEGORY_SHARE * len(wording))) + 1
    return needed <= min(CATEGORY_VALUES, len(wording) / CATEGORY_REPEATS)


def _count(values: pa.StringArray, pattern: str) -> np.ndarray:
    return pc.count_substring_regex(values, pattern).to_numpy()
