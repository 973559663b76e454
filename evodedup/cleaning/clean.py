"""Turn a column's raw cells into the form in which they are compared."""

from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import utf8
from evodedup.cleaning.dates import PLACEHOLDER_DATES, Order, clean_dates
from evodedup.cleaning.fold import Mask, among, change_where, fold, matches, rewriter, squeeze, words
from evodedup.cleaning.numbers import Mark, clean_numbers

Kind = Literal["name", "text", "code", "number", "date", "category"]

# A value is missing if its letters and digits spell one of these.
PLACEHOLDERS = (
    *("unknown", "none", "missing", "undefined", "unspecified", "unavailable", "nodata", "tbd"),
    *("notavailable", "notapplicable", "notknown", "notgiven", "notprovided", "notspecified", "notstated"),
    *(date + midnight for date in PLACEHOLDER_DATES for midnight in ("", "000000", "t000000")),
    "01011900",
    # Shorter runs are too often real: house number 0, the film xXx, postcode 9999.
    *(filler * length for filler, shortest in (("0", 4), ("x", 4), ("9", 7)) for length in range(shortest, 17)),
)
# Only the punctuation tells this from Namibia and the surname Na.
NOT_APPLICABLE = r"[^\pL\pN]*(?:n\s*[/.\\]\s*a|<na>)[^\pL\pN]*"
# What programs write for a missing value. They are also names (Null, Nan), but never codes.
CODE_PLACEHOLDERS = ("null", "nan")
# A whole number that went through a float. Three zeros would be thousands, and four a phone number.
FLOAT_TAIL = r"^(\s*[+-]?\d+(?:,\d{3})*)\.00?\s*$|^(\s*[+-]?\d+(?:\.\d{3})*),00?\s*$"


def clean(
    values: pa.StringArray, kind: Kind, where: str, order: Order | None = None, decimal: Mark | None = None
) -> pa.StringArray:
    """The cleaned form of each cell of one column, with "" for a missing value.

    `where` names the column in messages. Where the values do not tell, `order` settles day and month, and `decimal`
    the decimal mark.
    """
    if kind == "date":
        return clean_dates(values, where, order)
    if kind == "number":
        return clean_numbers(values, decimal)
    folded = fold(values)
    if kind == "code":
        return _blank_placeholders(squeeze(_drop_float_tails(folded)), folded, PLACEHOLDERS + CODE_PLACEHOLDERS)
    return _blank_placeholders(words(folded), folded, PLACEHOLDERS)


def _drop_float_tails(folded: pa.StringArray) -> pa.StringArray:
    data, offsets = utf8(folded)
    if len(data) == 0:
        return folded
    # The pattern is slow, so it sees only values that end in padding, or in a zero close to a decimal mark.
    last, second, third = (data.take(offsets[1:] - back, mode="clip") for back in (1, 2, 3))
    marked = (second == ord(".")) | (second == ord(",")) | (third == ord(".")) | (third == ord(","))
    suspects = (last == ord("0")) & marked | (last <= ord(" "))
    return change_where(suspects, folded, rewriter([(FLOAT_TAIL, r"\1\2")]))


def _blank_placeholders(cleaned: pa.StringArray, folded: pa.StringArray, table: tuple[str, ...]) -> pa.StringArray:
    suspects = _shares_ends(cleaned, pa.array([*table, "na"]))
    letters, missing, spells_na = squeeze(cleaned.filter(suspects)), suspects.copy(), suspects.copy()
    missing[suspects], spells_na[suspects] = among(letters, table), among(letters, ("na",))
    missing[spells_na] = matches(folded.filter(spells_na), NOT_APPLICABLE)
    return pc.if_else(missing, "", cleaned) if missing.any() else cleaned


def _shares_ends(values: pa.StringArray, table: pa.StringArray) -> Mask:
    """Which values start and end with the same bytes as an entry: a cheap way to rule out nearly all of them."""
    known = np.zeros(1 << 16, dtype=bool)
    known[_ends(table)] = True
    return known.take(_ends(values))


def _ends(values: pa.StringArray) -> np.ndarray:
    data, offsets = utf8(values)
    if len(data) == 0:
        return np.zeros(len(values), np.uint16)
    return data.take(offsets[:-1], mode="clip").astype(np.uint16) << 8 | data.take(offsets[1:] - 1, mode="clip")
