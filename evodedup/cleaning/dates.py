"""Parses dates in their many spellings to YYYYMMDD."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Literal

import pyarrow as pa
import pyarrow.compute as pc

from evodedup.cleaning.backend import ARROW, Backend, Flags, Text
from evodedup.cleaning.fold import Mask, among, as_mask, fold, matches, squeeze
from evodedup.cleaning.times import VALID, without_time
from evodedup.errors import InputError
from evodedup.knowledge.rules import Rules

Order = Literal["dmy", "mdy", "ymd"]
DAY_FIRST: dict[Order | None, int] = {"dmy": 1, "mdy": -1, "ymd": 0, None: 0}
"""For each order, how to read a date such as 01/02/1985: 1 for day first, -1 for month first, 0 for undecided."""

# English, German, French and Spanish, folded. Any prefix of three or more letters counts.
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
    if name[:length] != "jui"  # it could be juin or juillet
}
TRIMMINGS = (
    (r"^\s*(\d{8}|\d{4,5})[.,]00?\s*$", r"\1"),  # a date that was stored as a float
    (r"\b(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|of|de|at)\b", " "),
    (r"(\d)(?:st|nd|rd|th|er)\b|[年月日년월일]", r"\1 "),  # ordinals, and the East Asian signs for year, month and day
    (r"^\W+|\W+$", ""),
)
_DAY = _MONTH = r"(\d\d?)"
_YEAR, _SHORT_YEAR, _NAME = r"(\d{4})", r"(\d{4}|\d\d)", "([a-z]{3,})"
YEAR_LAST = rf"{_DAY}\W+{_MONTH}\W+{_SHORT_YEAR}"  # the only spelling in which day and month can be confused
# Rewrites each date format as "Y year month day", with 00 for a missing part. The Y stops later rules from matching.
SPELLINGS: Rules = (
    (rf"^{_YEAR}\W+{_MONTH}\W+{_DAY}$", r"Y \1 \2 \3"),
    (rf"^{_YEAR}\W*{_NAME}\W*{_DAY}$", r"Y \1 \2 \3"),
    (rf"^{_DAY}\W*{_NAME}\W*{_SHORT_YEAR}$", r"Y \3 \2 \1"),
    (rf"^{_NAME}\W*{_DAY}\W+{_SHORT_YEAR}$", r"Y \3 \1 \2"),
    (rf"^{_NAME}\W*{_YEAR}$", r"Y \2 \1 00"),
    (rf"^{_MONTH}[-/]{_YEAR}$", r"Y \2 \1 00"),
    (rf"^{_YEAR}[-/]{_MONTH}$", r"Y \1 \2 00"),
    (rf"^{_YEAR}$", r"Y \1 00 00"),
    (f"^{YEAR_LAST}$", r"Y \3 \2 \1"),
)
# Two-digit years run from 1940 to 2039. The range is fixed, so that results do not depend on today's date.
CENTURY: Rules = ((r"^(Y )?([0-3]\d\W)", r"\120\2"), (r"^(Y )?(\d\d\W)", r"\119\2"))
_TO_YYYYMMDD: Rules = ((r" (\d)\b", r" 0\1"), (r"^Y (\d{4}) (\d\d) (\d\d)$", r"\1\2\3"))
_UP_TO_12, _OVER_12 = r"(?:0\d|1[0-2])", r"(?:1[3-9]|[2-9]\d)"
# DDMMYYYY or MMDDYYYY. No valid YYYYMMDD matches this, as there is no month 18, 19 or 20.
COMPACT_YEAR_LAST = r"([0-3]\d)([0-3]\d)((?:18|19|20)\d\d)"
# Dates with a two-digit year, such as 85-03-07. A number above 31 must be the year, which reveals the order.
SHORT = r"\d\d\W\d\d?\W\d\d?"
SHORT_YEAR_FIRST = r"(?:3[2-9]|[4-9]\d)\W(?:0?[1-9]|1[0-2])\W(?:[0-2]?\d|3[01])"
SHORT_YEAR_LAST = r"\d\d\W\d\d?\W(?:3[2-9]|[4-9]\d)"
# A spreadsheet stores a date as the number of days since DAY_ZERO. This pattern covers 1927 to 2091.
DAY_NUMBER = r"[1-6]\d{4}"
DAY_NUMBER_AS_TYPED = rf"\s*{DAY_NUMBER}(?:[.,]00?)?\s*"
DAY_ZERO = "1899-12-30"
# A value in no known date format is reduced to its digits, or to "" if they are all zeros or all nines.
ONLY_DIGITS = ((r"\D+", ""), (r"^(?:0+|9+)$", ""))
# Most cells are ISO dates. Only their first ten characters are read, and they skip all the other patterns.
ISO = r"\d{4}-\d\d-\d\d(?:[t ]\d\d:.*)?"
# The share of the unambiguous dates that must agree on day-first or month-first. It tolerates typos, not mixed orders.
MAJORITY = 0.9
# Infer year-first if over this share of SHORT dates match SHORT_YEAR_FIRST and at most this share SHORT_YEAR_LAST.
STRAY_YEARS = 1 / 9
# Ambiguous dates raise no error if ISO dates outnumber them by this factor. They stay unparsed and are called "strays".
STRAY_RATIO = 50
# Dates that databases and spreadsheets write for "no date".
PLACEHOLDER_DATES = (
    *("00000000", "99999999", "00010101", "99991231"),
    *("17530101", "18991230", "18991231", "19000100", "19000101"),
)


class AmbiguousDates(InputError):
    """Raised when it cannot be inferred whether a column's dates have the day or the month first."""


@dataclass(frozen=True)
class ParsedDates(Generic[Text]):
    dates: Text
    """YYYYMMDD, or "" for a value in no known format. Where the order is unknown, the day is assumed to be first."""
    order_unknown: Flags
    """Whether the value's day and month differ and their order could not be inferred."""
    is_ambiguous: Flags
    """Whether the order is unknown and both orders give a valid month, as in 01/02/1985."""
    shown: dict[Order, Flags]
    """For each order, whether the column's values as a whole indicate that order."""


def parse_dates(ops: Backend[Text], days: Text, order: Order | None) -> ParsedDates[Text]:
    """Parses non-ISO dates. `days` holds their cells after `fold` and `without_time`."""
    text = ops.rewrite(days, TRIMMINGS)
    # A single value cannot show whether 20011902 is 20 January 1902 or a mistyped YYYYMMDD.
    if ops.sees_column or order:
        is_compact = ops.matches(text, COMPACT_YEAR_LAST)
        are_most = ops.share(is_compact, ops.matches(text, r"\d{8}"), days) > 0.5
        text = ops.rewrite(text, ((COMPACT_YEAR_LAST, r"\1 \2 \3"),), where=is_compact & are_most)
    is_short = ops.matches(text, SHORT)
    year_first = ~(ops.share(ops.matches(text, SHORT_YEAR_LAST), is_short, days) > STRAY_YEARS)
    if order != "ymd":
        year_first &= ops.share(ops.matches(text, SHORT_YEAR_FIRST), is_short, days) > STRAY_YEARS
    text = ops.rewrite(text, CENTURY, where=is_short & year_first)
    is_day_number = ops.matches(text, DAY_NUMBER)
    text = ops.choose(is_day_number, ops.add_days(DAY_ZERO, ops.choose(is_day_number, text, "")), text)
    parts = ops.replace_words(ops.rewrite(text, SPELLINGS), MONTHS)
    dates = ops.rewrite(parts, CENTURY + _TO_YYYYMMDD, where=ops.matches(parts, "Y.*"))
    dates = ops.choose(ops.matches(dates, r"\d{8}"), dates, "")

    # An unambiguous date such as 25/12/1985 votes for an order. Precedence: the majority among dates with the same
    # separator (a column may mix 25.12.1985 and 12/25/1985), the date's own vote, the overall majority, then `order`.
    is_year_last = ops.matches(text, YEAR_LAST)
    day_vote = is_year_last & ops.matches(dates, rf"\d{{4}}{_UP_TO_12}{_OVER_12}")
    month_vote = is_year_last & ops.matches(dates, rf"\d{{4}}{_OVER_12}{_UP_TO_12}")

    def majorities(by: Text | None) -> list[Flags]:
        return [ops.share(vote, day_vote | month_vote, days, by) >= MAJORITY for vote in (day_vote, month_vote)]

    day_first, month_first = majorities(None)
    shown: dict[Order, Flags] = {"ymd": year_first, "dmy": day_first, "mdy": month_first}
    for day, month in ((day_vote, month_vote), majorities(ops.extract(text, r"(?P<found>\W)"))):
        day_first, month_first = day | day_first & ~month, month | month_first & ~day
    if order == "dmy":
        day_first = ~month_first
    elif order == "mdy":
        month_first = ~day_first
    swapped = ops.rewrite(dates, ((r"(\d\d)(\d\d)$", r"\2\1"),), where=is_year_last)
    order_unknown = ~(day_first | month_first | ops.equal(dates, swapped))
    is_ambiguous = order_unknown & ops.matches(dates, rf"\d{{4}}{_UP_TO_12}{_UP_TO_12}")
    return ParsedDates(ops.choose(month_first, swapped, dates), order_unknown, is_ambiguous, shown)


def or_digits(ops: Backend[Text], dates: Text, days: Text, is_stray: Flags) -> Text:
    """Returns `dates`, but with the cell's bare digits for each value that did not parse or is flagged `is_stray`."""
    is_unparsed = is_stray | ops.matches(dates, "")
    return ops.rewrite(ops.choose(is_unparsed, days, dates), ONLY_DIGITS, where=is_unparsed)


def clean_dates(values: pa.StringArray, where: str, order: Order | None = None) -> pa.StringArray:
    """Converts each date to YYYYMMDD. A value in no known format keeps its digits, and a placeholder becomes ""."""
    dates, is_ambiguous, are_strays = _parse_column(values, order)
    if not are_strays:
        example = pc.min(values.filter(is_ambiguous)).as_py()
        raise AmbiguousDates(
            f"{where}: cannot tell whether {example.strip()!r} has the day or the month first. "
            'Put date_order = "dmy" (day first) or date_order = "mdy" (month first) in a file for --config. '
            "A trained model takes it in its own file, under the column."
        )
    return ARROW.choose(among(dates, PLACEHOLDER_DATES), "", dates)


def date_order(values: pa.StringArray) -> Order | None:
    """Infers the order of day, month and year from the values. Returns None if they do not decide it."""
    folded = fold(values)
    shown = parse_dates(ARROW, without_time(ARROW, folded.filter(~matches(folded, ISO))).unique(), None).shown
    return next((order for order, is_shown in shown.items() if is_shown.any()), None)


def stray_dates(values: pa.StringArray) -> pa.StringArray:
    """The ambiguous values that `clean_dates` leaves unparsed when it is given no order."""
    _, is_ambiguous, are_strays = _parse_column(values, None)
    return values.filter(is_ambiguous & are_strays)


def order_matters(columns: Sequence[pa.StringArray]) -> bool:
    """Whether the order of day and month could change a result. `columns` has one column for each source.

    Ambiguous dates compare with each other in the same way under either order. The order matters only if such a date
    is within one digit of an unambiguous date, or if another source has it with day and month swapped.
    """
    day_first, month_first = ([clean_dates(cells, "", order) for cells in columns] for order in ("dmy", "mdy"))
    differs = [as_mask(pc.not_equal(one, other)) for one, other in zip(day_first, month_first, strict=True)]
    certain = pa.concat_arrays([dates.filter(~mask) for dates, mask in zip(day_first, differs, strict=True)])
    certain = certain.filter(pc.not_equal(pc.utf8_slice_codeunits(certain, 4, 6), pc.utf8_slice_codeunits(certain, 6)))
    as_dmy, as_mdy = (list(map(pc.filter, parsed, differs)) for parsed in (day_first, month_first))
    if any(pc.any(pc.is_in(one, other)).as_py() for n, one in enumerate(as_dmy) for other in as_mdy[n + 1 :]):
        return True
    ambiguous = pa.concat_arrays(as_dmy + as_mdy)
    # Two dates differ in at most one digit if they are equal once the same position is left out of both.
    shortened = ([pc.utf8_replace_slice(dates, n, n + 1, "") for dates in (ambiguous, certain)] for n in range(8))
    return any(pc.any(pc.is_in(*two)).as_py() for two in shortened)


def recognise_dates(values: pa.StringArray) -> tuple[Mask, Mask]:
    """Returns masks of plausible dates and of placeholders. Date serials look like postcodes, so are in neither."""
    dates, _, _ = _parse_column(values, "dmy", keeps_digits=False)  # "dmy" is arbitrary: "mdy" works as well
    return matches(dates, VALID) & ~matches(values, DAY_NUMBER_AS_TYPED), among(dates, PLACEHOLDER_DATES)


def _parse_column(values: pa.Array, order: Order | None, *, keeps_digits: bool = True) -> tuple[pa.Array, Mask, bool]:
    """Returns the dates, a mask of the ambiguous ones, and whether those are rare enough to ignore (`STRAY_RATIO`)."""
    folded = fold(values)
    not_iso = ~matches(folded, ISO)
    dates = squeeze(pc.utf8_slice_codeunits(folded, 0, len("yyyy-mm-dd")))
    is_ambiguous = not_iso.copy()
    if not_iso.any():
        days = without_time(ARROW, folded.filter(not_iso)).dictionary_encode()  # so that each day is parsed once
        parsed = parse_dates(ARROW, days.dictionary, order)
        found = or_digits(ARROW, parsed.dates, days.dictionary, parsed.is_ambiguous) if keeps_digits else parsed.dates
        dates = pc.replace_with_mask(dates, not_iso, found.take(days.indices))
        is_ambiguous[not_iso] = parsed.is_ambiguous[days.indices.to_numpy()]
    return dates, is_ambiguous, bool(STRAY_RATIO * is_ambiguous.sum() <= (~not_iso).sum())
