"""Read dates in their many spellings as YYYYMMDD."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.errors import InputError
from evodedup.records.fold import Mask, as_mask, change_where, fold, matches, squeeze

Order = Literal["dmy", "mdy"]

# English, German, French and Spanish, folded. Three or more of a name's first letters will do.
MONTH_NAMES = (
    "january januar janvier enero",
    "february februar fevrier febrero",
    "march marz maerz mrz mars marzo",
    "april avril abril",
    "may mai mayo",
    "june juni juin junio",
    "july juli juillet julio",
    "august aout agosto",
    "september septembre septiembre",
    "october oktober octobre octubre",
    "november novembre noviembre",
    "december dezember decembre diciembre",
)
MONTHS = {
    name[:length]: f"{month:02}"
    for month, names in enumerate(MONTH_NAMES, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
    if name[:length] != "jui"  # juin or juillet
}
# In order: the time of day; what trails a compact date; weekdays and filler; ordinals; stray punctuation.
TRIMMINGS = (
    (r"(?:t|\s)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[ap]\.?m\b\.?)?\s*(?:z|utc|gmt|[a-z]{1,3}t)?(?:[+-][\d:]+)?", " "),
    (r"^\s*(\d{8})(?:[.,]0+|t\d{4,6}\S*|\s?\d{6})\s*$", r"\1"),
    (r"\b(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|of|de|at)\b", " "),
    (r"(\d)(?:st|nd|rd|th|er)\b|[年月日년월일]", r"\1 "),
    (r"^\W+|\W+$", ""),
)
_DAY, _MONTH, _YEAR = r"(?P<day>\d\d?)", r"(?P<month>\d\d?)", r"(?P<year>\d{4})"
_NAME, _SHORT_YEAR = r"(?P<month>[a-z]{3,})", r"(?P<year>\d{4}|\d\d)"
# The spellings that leave no doubt about which part is which. A part that is left out becomes 00.
SPELLINGS = (
    rf"{_YEAR}\W+{_MONTH}\W+{_DAY}",
    rf"{_YEAR}\W*{_NAME}\W*{_DAY}",
    rf"{_DAY}\W*{_NAME}\W*{_SHORT_YEAR}",
    rf"{_NAME}\W*{_DAY}\W+{_SHORT_YEAR}",
    rf"{_NAME}\W*{_YEAR}",
    rf"{_MONTH}[-/]{_YEAR}",
    rf"{_YEAR}[-/]{_MONTH}",
    _YEAR,
)
YEAR_LAST = rf"(?P<first>\d\d?)(?P<separator>\W)\W*(?P<second>\d\d?)\W+{_SHORT_YEAR}"
# No true YYYYMMDD looks like this, as there is no month 18, 19 or 20.
COMPACT_YEAR_LAST = r"([0-3]\d)([0-3]\d)((?:18|19|20)\d\d)"
# Most cells look like this, and need only lose their hyphens.
PLAIN = r"\d{4}-\d\d-\d\d"
# A two-digit year below this is in the 2000s. Fixed, so that results do not change with the clock.
CENTURY_PIVOT = "40"
# One order must have this many times the other's votes: a few typing errors may dissent, a second convention may not.
VOTE_RATIO = 9
# What databases and spreadsheets write for "no date".
PLACEHOLDER_DATES = ("00000000", "00010101", "17530101", "18991230", "18991231", "19000100", "19000101")
PLACEHOLDER_DATES += ("99991231", "99999999")  # type: ignore[assignment]


@dataclass(frozen=True)
class _YearLast:
    """The values such as 05/01/1985 in a column: where they are, and their parts padded with zeros."""

    found: Mask
    first: pa.StringArray
    second: pa.StringArray
    year: pa.StringArray
    separator: pa.StringArray
    votes: np.ndarray  # 1 if the day must be first, -1 if it must be second, else 0
    doubtful: Mask  # either order gives a date, and not the same one


def clean_dates(values: pa.StringArray, where: str, order: Order | None = None) -> pa.StringArray:
    """Each date as YYYYMMDD. What fits no spelling keeps its digits; a placeholder becomes ""."""
    dates = read_dates(values, where, order)
    return pc.if_else(pc.is_in(dates, pa.array(PLACEHOLDER_DATES)), "", dates)


def read_dates(values: pa.StringArray, where: str, order: Order | None) -> pa.StringArray:
    """As `clean_dates`, but placeholders stay."""
    folded = fold(values)
    return squeeze(change_where(~matches(folded, PLAIN), folded, lambda some: _read(some, where, order)))


def date_order(values: pa.StringArray) -> Order | None:
    """The order of day and month that the values themselves show, if they do."""
    folded = fold(values)
    verdict = _verdict(_year_last(_trim(folded.filter(~matches(folded, PLAIN)).unique())).votes)
    return None if verdict == 0 else "dmy" if verdict > 0 else "mdy"


def _read(folded: pa.StringArray, where: str, order: Order | None) -> pa.StringArray:
    encoded = folded.dictionary_encode()  # so that a repeated value votes once
    text = _trim(encoded.dictionary)
    dates = pc.replace_substring_regex(text, r"\D+", "")
    for spelling in SPELLINGS:
        dates = change_where(matches(text, spelling), dates, lambda _, s=spelling: _spelt(text, dates, s))  # type: ignore[misc]
    parts = _year_last(text)
    day_first = _day_first(parts, order)
    unsettled = (day_first == 0) & parts.doubtful
    if unsettled.any():
        example = pc.min(text.filter(parts.found).filter(unsettled)).as_py()
        raise InputError(
            f"{where}: cannot tell whether {example!r} has the day or the month first. "
            'Put date_order = "dmy" (day first) or date_order = "mdy" (month first) in the configuration.'
        )
    month = pc.if_else(day_first >= 0, parts.second, parts.first)
    day = pc.if_else(day_first >= 0, parts.first, parts.second)
    return pc.replace_with_mask(dates, parts.found, _join(parts.year, month, day)).take(encoded.indices)


def _trim(text: pa.StringArray) -> pa.StringArray:
    for pattern, replacement in TRIMMINGS:
        text = pc.replace_substring_regex(text, pattern, replacement)
    # Only the column can tell 20011902 the year-last date from 20011902 the typing error.
    year_last = matches(text, COMPACT_YEAR_LAST)
    if 2 * year_last.sum() > matches(text, r"\d{8}").sum():
        text = change_where(
            year_last, text, lambda some: pc.replace_substring_regex(some, COMPACT_YEAR_LAST, r"\1 \2 \3")
        )
    return text


def _spelt(text: pa.StringArray, dates: pa.StringArray, spelling: str) -> pa.StringArray:
    found = matches(text, spelling)
    parts = pc.extract_regex(text.filter(found), f"^{spelling}$")
    month, day = (
        _pad(parts.field(name)) if name in parts.type.names else pa.repeat("00", len(parts))
        for name in ("month", "day")
    )
    if _NAME in spelling:
        month = pa.array(MONTHS.values()).take(pc.index_in(month, pa.array(MONTHS.keys())))
    return pc.coalesce(_join(parts.field("year"), month, day), dates.filter(found))


def _year_last(text: pa.StringArray) -> _YearLast:
    found = matches(text, YEAR_LAST)
    first, separator, second, year = pc.extract_regex(text.filter(found), f"^{YEAR_LAST}$").flatten()
    a, b = first.cast(pa.int8()).to_numpy(), second.cast(pa.int8()).to_numpy()
    votes = (a > 12).astype(np.int8) - (b > 12)
    return _YearLast(found, _pad(first), _pad(second), year, separator, votes, (a <= 12) & (b <= 12) & (a != b))


def _day_first(parts: _YearLast, order: Order | None) -> np.ndarray:
    """1 for day first, -1 for month first, 0 if nothing tells.

    Values with the same separator speak first, since a merged column may hold both 25.12.1985 and 12/25/1985.
    Then come the value itself, the whole column and `order`.
    """
    fallback = _verdict(parts.votes) or {"dmy": 1, "mdy": -1, None: 0}[order]
    day_first = np.where(parts.votes, parts.votes, fallback)
    for separator in parts.separator.unique():
        alike = as_mask(pc.equal(parts.separator, separator))
        if verdict := _verdict(parts.votes[alike]):
            day_first[alike] = verdict
    return day_first


def _verdict(votes: np.ndarray) -> int:
    day, month = int((votes > 0).sum()), int((votes < 0).sum())
    return (day >= VOTE_RATIO * month) - (month >= VOTE_RATIO * day)


def _pad(part: pa.StringArray) -> pa.StringArray:
    return pc.ascii_lpad(part, 2, "0")


def _join(year: pa.StringArray, month: pa.StringArray, day: pa.StringArray) -> pa.StringArray:
    century = pc.if_else(pc.equal(pc.binary_length(year), 2), pc.if_else(pc.less(year, CENTURY_PIVOT), "20", "19"), "")
    return pc.binary_join_element_wise(century, year, month, day, "")
