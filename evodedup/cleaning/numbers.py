"""Parses quantities written with decimal points or commas, thousands separators and currency signs."""

from typing import Literal

import numpy as np
import pyarrow as pa

from evodedup.cleaning.backend import ARROW, Backend, Flags, Text, as_numbers
from evodedup.cleaning.fold import fold, matches
from evodedup.knowledge.rules import CURRENCIES

Mark = Literal[".", ","]

_CURRENCY_NAMES = r"usd|eur|gbp|chf|jpy|cny|inr|cad|aud|sek|nok|dkk|pln|kr\.?|zl|rs\.?|元|円|원"
CURRENCY = rf"(?:[a-z]{{0,2}}\$|[%{CURRENCIES}]|{_CURRENCY_NAMES})"
TRIMMINGS = (
    (rf"^([\s(+-]*){CURRENCY}|{CURRENCY}([\s)]*)$", r"\1\2"),
    (r"(\d)[.,]-\s*$", r"\1"),  # a round price: 12,-
    (r"^\s*\((.*)\)\s*$", r"-\1"),  # a debit: (12)
    (r"^\s*(\d[^-]*)-\s*$", r"-\1"),  # a debit: 12-
    (r"^\s*(?:\+|(-))?\s*|\s+$", r"\1"),  # spaces and a plus sign
)


def _grammar(mark: str, grouped: str) -> str:
    return rf"-?(?:(?:\d+|{grouped})(?:{mark}\d*)?|{mark}\d+)(?:e[+-]?\d{{1,3}})?"


WITH_POINT = _grammar(r"\.", r"[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}")  # also 12,34,567
WITH_COMMA = _grammar(",", r"[1-9]\d{0,2}(?:[.' ]\d{3})+")
PLAIN = r"-?\d+(?:\.\d+)?"  # most cells look like this, and need no trimming
BOUND = r"\s*[<>]=?"


def number_steps(ops: Backend[Text], folded: Text, decimal: Mark | None) -> Text:
    """Normalises each number ($1,200.50 becomes 1200.5) and turns other values into "". <5 and >5 keep the < or >."""
    is_bound = ops.matches(folded, BOUND + ".*")
    sign = ops.extract(ops.choose(is_bound, folded, ""), "(?P<found>[<>]=?)")
    number = ops.shortest_number(_plain(ops, ops.rewrite(folded, ((f"^{BOUND}", ""),), where=is_bound), decimal))
    return ops.choose(is_bound & ops.matches(number, ".+"), ops.join(sign, number), number)


def read_numbers(values: pa.StringArray) -> np.ndarray:
    """Each number as a float64, and NaN for anything else."""
    return as_numbers(_plain(ARROW, fold(values), None))


def decimal_mark(values: pa.StringArray) -> Mark | None:
    """Infers the decimal mark from the values. Returns None if they do not decide it."""
    text, point, comma = _readings(ARROW, fold(values))
    if _prevails(ARROW, text, point, comma).any():
        return "."
    return "," if _prevails(ARROW, text, comma, point).any() else None


def points_mark_thousands(values: pa.StringArray) -> bool:
    """Whether 1.200 means 1200, in a column whose decimal mark cannot be inferred.

    It does if the column also has values such as 567: a program that pads decimals would have written 567.000.
    """
    text, _, _ = _readings(ARROW, fold(values))
    is_padded = matches(text, r"-?[1-9]\d{0,2}\.\d\d0")
    is_bare = matches(text, r"-?[1-9]\d{0,2}")
    return bool(is_padded.any() and is_bare.any()) and decimal_mark(values) is None


def _plain(ops: Backend[Text], folded: Text, decimal: Mark | None) -> Text:
    """Rewrites each number with a decimal point and no thousands separators. Other values become "".

    An ambiguous value such as "1,234" is read with the decimal mark that most unambiguous distinct values use.
    Without such a majority it is read with `decimal`, which defaults to the point.
    """
    text, point, comma = _readings(ops, folded)
    prefers_comma = ~_prevails(ops, text, point, comma) if decimal == "," else _prevails(ops, text, comma, point)
    text = ops.rewrite(text, ((r"\.", ""), (",", ".")), where=comma & (prefers_comma | ~point))
    return ops.rewrite(ops.choose(point | comma, text, ""), (("[,' ]", ""),))


def _readings(ops: Backend[Text], folded: Text) -> tuple[Text, Flags, Flags]:
    """Returns the trimmed values and two masks: which parse with a decimal point, and which with a decimal comma."""
    text = ops.rewrite(folded, TRIMMINGS, where=~ops.matches(folded, PLAIN))
    return text, ops.matches(text, WITH_POINT), ops.matches(text, WITH_COMMA)


def _prevails(ops: Backend[Text], text: Text, fits: Flags, fits_other: Flags) -> Flags:
    """Whether `fits` outnumbers `fits_other`, counting the distinct values that are in only one of the two masks."""
    return ops.share(fits & ~fits_other, fits & ~fits_other | fits_other & ~fits, text) > 0.5
