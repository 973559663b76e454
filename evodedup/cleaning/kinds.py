"""Infers a column's kind from its values: name, text, category, code, number or date."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.cleaning.clean import clean
from evodedup.cleaning.dates import DAY_NUMBER_AS_TYPED, recognise_dates
from evodedup.cleaning.fold import Mask, among, as_mask, fold, matches, squeeze
from evodedup.cleaning.numbers import read_numbers
from evodedup.knowledge.meanings import Kind

# These are real values in a column of names and mean missing in any other, so they say nothing about the kind.
AMBIGUOUS_PLACEHOLDERS = ("na", "nan", "null")
# The share of values that must parse as numbers for the kind "number". It is high, as unparsed values become missing.
NUMBER_SHARE = 0.8
# Numbers are quantities, not ids, if this share of them has decimals or a currency sign. Low, as many prices are round.
FRACTION_SHARE = 0.05
PRICE = r".*\p{Sc}.*"
# A local phone number such as 555.0100 looks like a decimal. Longitudes stay below 200, so they do not match.
DOTTED_PHONE = r"\s*[2-9]\d\d\.\d{4}\s*"
WEB_ADDRESS = r"\s*(?:\S+@\S+|https?://\S+|www\.\S+)\s*"
# A column is a category if at most CATEGORY_VALUES values cover CATEGORY_SHARE of its cells, and they average at least
# CATEGORY_REPEATS cells each. Columns with more values, such as towns, are better compared by spelling.
CATEGORY_VALUES = 12
CATEGORY_SHARE = 0.95
CATEGORY_REPEATS = 10
# In Chinese and Japanese, which have no spaces, count up to three characters (a typical personal name) as one word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
WORD = rf"[{_UNSPACED}]{{1,3}}|[^ {_UNSPACED}]+"
# Matches a value with a word of three or more letters: the street "12 elm st", but not the postcode "sw1a 1aa".
HAS_PLAIN_WORD = rf"(?:.* )?[^\d ]{{3,}}(?: .*)?|.*[{_UNSPACED}]{{3}}.*"
# A column is text if its values average more words than this. Names have about two; "12 high street" has three.
TEXT_WORDS = 2.5


def infer_kind(values: pa.StringArray, *, has_day_numbers: bool = False) -> Kind | None:
    """Infers a column's kind from its raw cells, including repeated ones. Returns None if all are missing.

    `has_day_numbers` makes spreadsheet date serials (45123) count as dates. By value alone they look like postcodes.
    """
    wording = clean(values, "text", "")
    is_date, is_placeholder = recognise_dates(values)
    if has_day_numbers:
        is_date = is_date | matches(values, DAY_NUMBER_AS_TYPED)
    present = as_mask(pc.not_equal(wording, "")) & ~is_placeholder
    if not present.any():
        return None
    informative = present & ~among(wording, AMBIGUOUS_PLACEHOLDERS)
    if not informative.any():
        return "name"
    values, wording = values.filter(informative), wording.filter(informative)
    if is_date[informative].mean() > 0.5:
        return "date"
    if _are_quantities(values):
        return "number"
    if _is_code(values, wording).mean() > 0.5:
        return "code"
    if _is_category(wording):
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


def _is_category(wording: pa.StringArray) -> bool:
    counts = np.sort(wording.value_counts().field("counts").to_numpy())[::-1]
    needed = int(np.searchsorted(counts.cumsum(), CATEGORY_SHARE * len(wording))) + 1
    return needed <= min(CATEGORY_VALUES, len(wording) / CATEGORY_REPEATS)


def _count(values: pa.StringArray, pattern: str) -> np.ndarray:
    return pc.count_substring_regex(values, pattern).to_numpy()
