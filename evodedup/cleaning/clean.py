"""Turn a column's raw cells into the form in which they are compared."""

from collections.abc import Mapping
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import utf8
from evodedup.cleaning.dates import PLACEHOLDER_DATES, Order, clean_dates
from evodedup.cleaning.fold import Mask, among, as_mask, change_where, fold, matches, rewriter, squeeze, words
from evodedup.cleaning.numbers import CURRENCY, Mark, clean_numbers
from evodedup.knowledge.meanings import UNSTATED, Kind, Meaning
from evodedup.knowledge.rules import CLOCK, Rules

# A value is missing if its letters and digits spell one of these.
PLACEHOLDERS = (
    *("redacted", "withheld", "unknown", "none", "missing", "undefined", "unspecified", "unavailable", "nodata", "tbd"),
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
NEGATIVE = rf"\s*-\s*(?:{CURRENCY}\s*)?\d[\d,.' ]*{CURRENCY}?\s*"
TIME_OF_DAY = r"^.*?(?:^|t|\s)(\d\d:\d\d(?::\d\d(?:\.\d*[1-9])?)?).*$"
BYTES_AT_ONCE = 4_000_000  # cleaning takes some ten times as many
MIDNIGHT = "0000"  # what programs write for a date that has no time


def clean(
    values: pa.StringArray,
    kind: Kind,
    where: str = "",
    order: Order | None = None,
    decimal: Mark | None = None,
    meaning: Meaning = UNSTATED,
) -> pa.StringArray:
    """The cleaned form of each cell of one column, with "" for a missing value.

    `where` names the column in messages. Where the values do not tell, `order` settles day and month, and `decimal`
    the decimal mark.
    """
    if kind == "date":
        dates = clean_dates(values, where, order)
        return _with_times(dates, fold(values)) if meaning.cleaning.keeps_time else dates
    if kind == "number":
        return clean_numbers(values, decimal)
    if len(values) > 1 and values.nbytes > BYTES_AT_ONCE:
        halves = values[: len(values) // 2], values[len(values) // 2 :]
        return pa.concat_arrays([clean(half, kind, meaning=meaning) for half in halves])
    folded = fold(values)
    if kind != "code":
        cleaned = _blank_placeholders(words(by_rules(folded, meaning.cleaning.rules)), folded, PLACEHOLDERS)
        return _by_table(cleaned, meaning.cleaning.words)
    rewritten = by_rules(_drop_float_tails(folded), meaning.cleaning.rules)
    cleaned = _blank_placeholders(squeeze(rewritten), folded, PLACEHOLDERS + CODE_PLACEHOLDERS)
    if meaning.cleaning.drops_zeros:
        cleaned = pc.ascii_ltrim(cleaned, "0")
    return _with_signs(cleaned, rewritten)


def by_rules(folded: pa.StringArray, rules: Rules) -> pa.StringArray:
    """Each rule in turn. One quick search first finds the values that any rule applies to."""
    if not rules or not len(folded):
        return folded
    applies = pc.match_substring_regex(folded, "|".join(f"(?:{pattern})" for pattern, _ in rules))
    return change_where(as_mask(applies), folded, rewriter(rules))


def _by_table(cleaned: pa.StringArray, table: Mapping[str, str]) -> pa.StringArray:
    if not table:
        return cleaned
    lists = pc.split_pattern(cleaned, " ")
    places = pc.index_in(lists.values, pa.array(table, pa.string()))
    if places.null_count == len(places):
        return cleaned
    replaced = pc.coalesce(pa.array(table.values()).take(places), lists.values)
    is_kept = pc.binary_length(replaced).to_numpy() > 0
    offsets = np.r_[0, is_kept.cumsum()][lists.offsets.to_numpy()].astype(np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(offsets, replaced.filter(is_kept)), " ")


def _with_signs(cleaned: pa.StringArray, folded: pa.StringArray) -> pa.StringArray:
    """A refund of -500 is not its charge of 500."""
    # The pattern is slow, so it sees only values that start with a minus or with padding.
    is_negative = np.isin(_ends(folded) >> 8, list(b"- \t\n\r\f"))
    if not is_negative.any():
        return cleaned
    is_blank = among(cleaned.filter(is_negative), ("",))
    is_negative[is_negative] = matches(folded.filter(is_negative), NEGATIVE) & ~is_blank
    return change_where(is_negative, cleaned, lambda digits: pc.binary_join_element_wise("-", digits, ""))


def _with_times(dates: pa.StringArray, folded: pa.StringArray) -> pa.StringArray:
    """YYYYMMDD, then hours and minutes, then any seconds."""

    def digits(texts: pa.StringArray) -> pa.StringArray:
        texts = by_rules(texts, CLOCK)
        times = squeeze(pc.replace_substring_regex(texts, TIME_OF_DAY, r"\1"))
        return pc.if_else(matches(texts, TIME_OF_DAY) & ~among(times, (MIDNIGHT,)), times, "")

    is_long = pc.binary_length(folded).to_numpy() >= len("yyyymmddhhmmss")
    has_time = (as_mask(pc.match_substring(folded, ":")) | is_long) & ~among(dates, ("",))
    times = change_where(has_time, pc.if_else(has_time, folded, ""), digits)
    return pc.binary_join_element_wise(dates, times, "")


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
    suspects = _known_ends((*table, "na")).take(_ends(cleaned))
    if not suspects.any():
        return cleaned
    letters = squeeze(cleaned.filter(suspects))
    missing = suspects.copy()
    missing[suspects] = among(letters, table)
    spells_na = suspects.copy()
    spells_na[suspects] = among(letters, ("na",))
    missing[spells_na] = matches(folded.filter(spells_na), NOT_APPLICABLE)
    return pc.if_else(missing, "", cleaned) if missing.any() else cleaned


@cache
def _known_ends(table: tuple[str, ...]) -> Mask:
    """For each first and last byte, whether an entry has them: a cheap way to rule out nearly all values."""
    known = np.zeros(1 << 16, dtype=bool)
    known[_ends(pa.array(table))] = True
    return known


def _ends(values: pa.StringArray) -> np.ndarray:
    """Each value's first and last byte as one number, with the first in the high eight bits."""
    data, offsets = utf8(values)
    if len(data) == 0:
        return np.zeros(len(values), np.uint16)
    return data.take(offsets[:-1], mode="clip").astype(np.uint16) << 8 | data.take(offsets[1:] - 1, mode="clip")
