"""Read quantities written with decimal points or commas, thousands separators and currency signs."""

from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.cleaning.fold import Mask, change_where, fold, matches, rewriter

Mark = Literal[".", ","]

# Folding has already turned every currency sign but the dollar into a space.
CURRENCY = r"(?:[a-z]{0,2}\$|usd|eur|gbp|chf|jpy|cny|inr|cad|aud|sek|nok|dkk|pln|kr\.?|zl|rs\.?|元|円|원|%)"
# In order: the currency; a round price as in "12,-"; a debit in brackets or with its minus last;
# padding and a plus sign.
TRIMMINGS = (
    (rf"^([\s(+-]*){CURRENCY}|{CURRENCY}([\s)]*)$", r"\1\2"),
    (r"(\d)[.,]-\s*$", r"\1"),
    (r"^\s*\((.*)\)\s*$", r"-\1"),
    (r"^\s*(\d[^-]*)-\s*$", r"-\1"),
    (r"^\s*(?:\+|(-))?\s*|\s+$", r"\1"),
)


def _grammar(mark: str, grouped: str) -> str:
    return rf"-?(?:(?:\d+|{grouped})(?:{mark}\d*)?|{mark}\d+)(?:e[+-]?\d{{1,3}})?"


WITH_POINT = _grammar(r"\.", r"[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}")  # the latter is Indian
WITH_COMMA = _grammar(",", r"[1-9]\d{0,2}(?:[.' ]\d{3})+")
# Most cells look like this, and have nothing to trim.
PLAIN = r"-?\d+(?:\.\d+)?"


def clean_numbers(values: pa.StringArray, decimal: Mark | None = None) -> pa.StringArray:
    """Each number as the shortest text that gives the same float64, and "" for anything else."""
    numbers = read_numbers(values, decimal)
    return pa.array(numbers, mask=np.isnan(numbers)).cast(pa.string()).fill_null("")


def read_numbers(values: pa.StringArray, decimal: Mark | None = None) -> np.ndarray:
    """Each number as a float64, and NaN for anything else.

    A value that fits both conventions, as "1,234" does, follows most of the distinct values that fit only one.
    Without any, it follows `decimal`, and without that the point is the decimal mark.
    """
    text, point, comma = _readings(values)
    if (_majority(text, point, comma) or decimal) != ",":
        comma = comma & ~point
    text = change_where(comma, text, rewriter([(r"\.", ""), (",", ".")]))
    text = pc.replace_substring_regex(pc.if_else(point | comma, text, "nan"), "[,' ]", "")
    numbers = text.cast(pa.float64()).to_numpy() + 0.0  # adding turns -0 into 0
    return np.where(np.isfinite(numbers), numbers, np.nan)


def decimal_mark(values: pa.StringArray) -> Mark | None:
    """The mark that the values themselves show, if they do."""
    return _majority(*_readings(values))


def points_mark_thousands(values: pa.StringArray) -> bool:
    """Whether values such as 1.200 are whole numbers, in a column that shows no decimal mark.

    They are if they stand beside values such as 567: whoever pads decimals with zeros would have written 567.000.
    """
    text, point, comma = _readings(values)
    is_padded = matches(text, r"-?[1-9]\d{0,2}\.\d\d0")
    is_bare = matches(text, r"-?[1-9]\d{0,2}")
    return bool(is_padded.any() and is_bare.any()) and _majority(text, point, comma) is None


def _readings(values: pa.StringArray) -> tuple[pa.StringArray, Mask, Mask]:
    """The trimmed values, and which of them are numbers with a decimal point, and with a decimal comma."""
    text = fold(values)
    text = change_where(~matches(text, PLAIN), text, rewriter(TRIMMINGS))
    return text, matches(text, WITH_POINT), matches(text, WITH_COMMA)


def _majority(text: pa.StringArray, point: Mask, comma: Mask) -> Mark | None:
    points, commas = (len(text.filter(only).unique()) for only in (point & ~comma, comma & ~point))
    if points == commas:
        return None
    return "." if points > commas else ","
