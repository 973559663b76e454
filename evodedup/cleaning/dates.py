"""Read dates in their many spellings as YYYYMMDD."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.cleaning.fold import Mask, among, as_mask, change_where, fold, matches, rewriter, squeeze
from evodedup.errors import InputError

Order = Literal["dmy", "mdy", "ymd"]
DAY_FIRST: dict[Order | None, int] = {"dmy": 1, "mdy": -1, "ymd": 0, None: 0}
"""What each order says of a date that ends in its year: 1 if the day is first, -1 if the month is, else 0."""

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
TIME = r"(?:^|t|\s)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[ap]\.?m\b\.?)?\s*(?:z|utc|gmt|.[sd]t|ces?t)?(?:[+-][\d:]+)?"
# In order: what trails a compact date; weekdays and filler; ordinals and East Asian units; stray punctuation.
TRIMMINGS = (
    (r"^\s*(\d{8}|\d{4,5})[.,]00?\s*$|^\s*(\d{8})(?:t\d{4}\S*|\s?\d{6})\s*$", r"\1\2"),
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
# Dates such as 85-03-07, and those of them whose year must be first, or last, since no month has so many days.
SHORT = r"\d\d\W\d\d?\W\d\d?"
SHORT_YEAR_FIRST = r"(?:3[2-9]|[4-9]\d)\W(?:0?[1-9]|1[0-2])\W(?:[0-2]?\d|3[01])"
SHORT_YEAR_LAST = r"\d\d\W\d\d?\W(?:3[2-9]|[4-9]\d)"
# What a spreadsheet saves for a date that has lost its format: the days since DAY_ZERO, here from 1927 to 2091.
DAY_NUMBER = r"[1-6]\d{4}"
DAY_NUMBER_AS_TYPED = rf"\s*{DAY_NUMBER}(?:[.,]00?)?\s*"
DAY_ZERO = "1899-12-30"
# These have nothing to trim.
BARE = r"\d{8}|\d\d?\W\d\d?\W\d{4}"
# What is left of a date that fits no spelling. Mere filler, such as 000-000, leaves nothing.
ONLY_DIGITS = ((r"\D+", ""), (r"^(?:0+|9+)$", ""))
# Most cells look like this. Their first ten characters say it all, which spares them every other pattern.
ISO = r"\d{4}-\d\d-\d\d(?:[t ]\d\d:.*)?"
# A believable YYYYMMDD. Few identifiers of eight digits pass.
VALID = r"(?:1\d|2[01])\d\d(?:0[1-9]|1[0-2])(?:[0-2]\d|3[01])"
# A two-digit year below this is in the 2000s. Fixed, so that results do not change with the clock.
CENTURY_PIVOT = "40"
# One order must have this many times the other's votes: a few typing errors may dissent, a second convention may not.
VOTE_RATIO = 9
# Doubtful dates are strays, and are left unread, where the column has this many ISO dates for each.
STRAY_RATIO = 50
# What databases and spreadsheets write for "no date".
PLACEHOLDER_DATES = (
    *("00000000", "99999999", "00010101", "99991231"),
    *("17530101", "18991230", "18991231", "19000100", "19000101"),
)


class AmbiguousDates(InputError):
    """Nothing tells whether a column has the day or the month first."""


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
    folded = fold(values)
    dates = _read(folded, values, where, order)
    dates = change_where(as_mask(dates.is_null()), pc.coalesce(dates, folded), _digits)
    return pc.if_else(among(dates, PLACEHOLDER_DATES), "", dates)


def date_order(values: pa.StringArray) -> Order | None:
    """The order of day and month that the values themselves show, if they do."""
    folded = fold(values)
    text = _trim(_days(folded.filter(~matches(folded, ISO))).unique())
    if _has_years_first(text, None):
        return "ymd"
    verdict = _verdict(_year_last(text).votes)
    if verdict == 0:
        return None
    return "dmy" if verdict > 0 else "mdy"


def stray_dates(values: pa.StringArray) -> pa.StringArray:
    """The values that `clean_dates` leaves unread when it is given no order."""
    folded = fold(values)
    other = ~matches(folded, ISO)
    unsettled = values.filter(other).filter(_read_others(folded.filter(other), None)[1])
    return unsettled if STRAY_RATIO * len(unsettled) <= (~other).sum() else unsettled[:0]


def order_matters(columns: Sequence[pa.StringArray]) -> bool:
    """Whether it could change a result to take the day or the month first in these columns, one for each source.

    Dates of one spelling are equal, or a slip apart, under either order. It matters where one of them may be a date
    that is spelled in another way, or one that another source has the other way round.
    """
    day_first, month_first = ([clean_dates(cells, "", order) for cells in columns] for order in ("dmy", "mdy"))
    differs = [as_mask(pc.not_equal(one, other)) for one, other in zip(day_first, month_first, strict=True)]
    settled = pa.concat_arrays([dates.filter(~mask) for dates, mask in zip(day_first, differs, strict=True)])
    settled = settled.filter(pc.not_equal(pc.utf8_slice_codeunits(settled, 4, 6), pc.utf8_slice_codeunits(settled, 6)))
    doubtful = [
        [dates.filter(mask) for dates, mask in zip(read, differs, strict=True)] for read in (day_first, month_first)
    ]
    if any(pc.any(pc.is_in(a, b)).as_py() for n, a in enumerate(doubtful[0]) for b in doubtful[1][n + 1 :]):
        return True
    either = pa.concat_arrays([*doubtful[0], *doubtful[1]])
    # Two dates are at most a digit apart if they are equal once the same digit is left out of both.
    shortened = ([pc.utf8_replace_slice(dates, n, n + 1, "") for dates in (either, settled)] for n in range(8))
    return any(pc.any(pc.is_in(*two)).as_py() for two in shortened)


def recognise_dates(values: pa.StringArray) -> tuple[Mask, Mask]:
    """Which values are believable dates, and which are placeholder dates. A day number may as well be a postcode."""
    dates = _read(fold(values), values, "", "dmy").fill_null("")  # either order will do to recognise one
    return matches(dates, VALID) & ~matches(values, DAY_NUMBER_AS_TYPED), among(dates, PLACEHOLDER_DATES)


def _read(folded: pa.StringArray, raw: pa.StringArray, where: str, order: Order | None) -> pa.StringArray:
    """Each date as YYYYMMDD, and null for what fits no spelling or is a stray."""
    other = ~matches(folded, ISO)
    dates = squeeze(pc.utf8_slice_codeunits(folded, 0, len("yyyy-mm-dd")))
    if not other.any():
        return dates
    spelt, unsettled = _read_others(folded.filter(other), order)
    if STRAY_RATIO * unsettled.sum() > (~other).sum():
        example = pc.min(raw.filter(other).filter(unsettled)).as_py()
        raise AmbiguousDates(
            f"{where}: cannot tell whether {example.strip()!r} has the day or the month first. "
            'Put date_order = "dmy" (day first) or date_order = "mdy" (month first) in a file for --config. '
            "A trained model takes it in its own file, under the column."
        )
    return pc.replace_with_mask(dates, other, pc.if_else(unsettled, None, spelt))


def _read_others(folded: pa.StringArray, order: Order | None) -> tuple[pa.StringArray, Mask]:
    """The dates that are not ISO, and which of them are guesses."""
    days = _days(folded).dictionary_encode()  # so that a repeated date votes once
    text = _trim(days.dictionary)
    if _has_years_first(text, order):
        text = change_where(matches(text, SHORT), text, _with_century)
    text = change_where(matches(text, DAY_NUMBER), text, _from_day_numbers)
    dates = pc.if_else(matches(text, r"\d{8}"), text, None)
    for spelling in SPELLINGS:
        if (found := matches(text, spelling)).any():
            dates = pc.replace_with_mask(dates, found, _read_spelling(text.filter(found), spelling))
    parts = _year_last(text)
    day_first = _day_first(parts, order)
    month = pc.if_else(day_first >= 0, parts.second, parts.first)
    day = pc.if_else(day_first >= 0, parts.first, parts.second)
    unsettled = parts.found.copy()
    unsettled[parts.found] = (day_first == 0) & parts.doubtful
    dates = pc.replace_with_mask(dates, parts.found, _join(parts.year, month, day))
    return dates.take(days.indices), unsettled[days.indices.to_numpy()]


def _days(folded: pa.StringArray) -> pa.StringArray:
    return pc.replace_substring_regex(folded, TIME, " ")


def _digits(folded: pa.StringArray) -> pa.StringArray:
    return rewriter(ONLY_DIGITS)(_days(folded))


def _trim(text: pa.StringArray) -> pa.StringArray:
    text = change_where(~matches(text, BARE), text, rewriter(TRIMMINGS))
    # Only the column can tell 20011902 the year-last date from 20011902 the typing error.
    year_last = matches(text, COMPACT_YEAR_LAST)
    if 2 * year_last.sum() > matches(text, r"\d{8}").sum():
        return change_where(year_last, text, rewriter([(COMPACT_YEAR_LAST, r"\1 \2 \3")]))
    return text


def _has_years_first(text: pa.StringArray, order: Order | None) -> bool:
    """Whether the column's dates such as 05-03-07 start with the year. A few typing errors do not change the answer."""
    short = matches(text, SHORT).sum()
    is_shown = VOTE_RATIO * matches(text, SHORT_YEAR_FIRST).sum() > short
    is_refuted = VOTE_RATIO * matches(text, SHORT_YEAR_LAST).sum() > short
    return bool((is_shown or order == "ymd") and not is_refuted)


def _with_century(text: pa.StringArray) -> pa.StringArray:
    """For dates that start with a year of two digits."""
    return pc.binary_join_element_wise(pc.if_else(pc.less(text, CENTURY_PIVOT), "20", "19"), text, "")


def _from_day_numbers(text: pa.StringArray) -> pa.StringArray:
    days = np.datetime64(DAY_ZERO) + text.cast(pa.int64()).to_numpy()
    return squeeze(pa.array(days).cast(pa.string()))


def _read_spelling(text: pa.StringArray, spelling: str) -> pa.StringArray:
    """Null where the month's name is not known."""
    found = pc.extract_regex(text, f"^{spelling}$")
    parts = dict(zip(found.type.names, found.flatten(), strict=True))
    month, day = (_pad(parts.get(name, "")) for name in ("month", "day"))
    if _NAME in spelling:
        month = pa.array(MONTHS.values()).take(pc.index_in(month, pa.array(MONTHS.keys())))
    return _join(parts["year"], month, day)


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
    fallback = _verdict(parts.votes) or DAY_FIRST[order]
    day_first = np.where(parts.votes, parts.votes, fallback)
    for separator in parts.separator.unique():
        alike = as_mask(pc.equal(parts.separator, separator))
        if verdict := _verdict(parts.votes[alike]):
            day_first[alike] = verdict
    return day_first


def _verdict(votes: np.ndarray) -> int:
    """1 if the votes clearly put the day first, -1 if the month, and 0 if they are split or there are none."""
    day, month = int((votes > 0).sum()), int((votes < 0).sum())
    return (day >= VOTE_RATIO * month) - (month >= VOTE_RATIO * day)


def _pad(part: pa.StringArray) -> pa.StringArray:
    return pc.ascii_lpad(part, 2, "0")


def _join(year: pa.StringArray, month: pa.StringArray, day: pa.StringArray) -> pa.StringArray:
    year = pc.if_else(pc.equal(pc.binary_length(year), 2), _with_century(year), year)
    return pc.binary_join_element_wise(year, month, day, "")
