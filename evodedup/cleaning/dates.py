"""Read dates in their many spellings as YYYYMMDD."""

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
# In order: the tail of a float; weekdays and filler; ordinals and East Asian units; stray punctuation.
TRIMMINGS = (
    (r"^\s*(\d{8}|\d{4,5})[.,]00?\s*$", r"\1"),
    (r"\b(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|of|de|at)\b", " "),
    (r"(\d)(?:st|nd|rd|th|er)\b|[年月日년월일]", r"\1 "),
    (r"^\W+|\W+$", ""),
)
_DAY = _MONTH = r"(\d\d?)"
_YEAR, _SHORT_YEAR, _NAME = r"(\d{4})", r"(\d{4}|\d\d)", "([a-z]{3,})"
# The one spelling that leaves a doubt about which part is which.
YEAR_LAST = rf"{_DAY}\W+{_MONTH}\W+{_SHORT_YEAR}"
# Each spelling becomes "Y year month day", where the Y keeps it from the later rules. A part that is left out is 00.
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
# Two-digit years run from 1940 to 2039. That is fixed, so that results do not change with the clock.
CENTURY: Rules = ((r"^(Y )?([0-3]\d\W)", r"\120\2"), (r"^(Y )?(\d\d\W)", r"\119\2"))
_JOINED: Rules = ((r" (\d)\b", r" 0\1"), (r"^Y (\d{4}) (\d\d) (\d\d)$", r"\1\2\3"))
_UP_TO_12, _OVER_12 = r"(?:0\d|1[0-2])", r"(?:1[3-9]|[2-9]\d)"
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
# What is left of a date that fits no spelling. Mere filler, such as 000-000, leaves nothing.
ONLY_DIGITS = ((r"\D+", ""), (r"^(?:0+|9+)$", ""))
# Most cells look like this. Their first ten characters say it all, which spares them every other pattern.
ISO = r"\d{4}-\d\d-\d\d(?:[t ]\d\d:.*)?"
# An order needs this share of the votes: a few typing errors may dissent, a second convention may not.
MAJORITY = 0.9
# Up to this share of the dates may be typing errors that seem to have the year at the other end.
STRAY_YEARS = 1 / 9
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
class Reading(Generic[Text]):
    dates: Text
    """YYYYMMDD, or "" for what fits no spelling. Where nothing tells, the day is taken to be first."""
    either_order: Flags
    """Nothing tells the order of day and month, and the two readings differ."""
    unsettled: Flags
    """Both readings are dates, too."""
    shown: dict[Order, Flags]
    """Whether the column as a whole shows each order."""


def read_days(ops: Backend[Text], days: Text, order: Order | None) -> Reading[Text]:
    """Reads the dates that are not ISO, from their cells `without_time`."""
    text = ops.rewrite(days, TRIMMINGS)
    if ops.sees_column or order:  # only the column can tell 20011902 the year-last date from 20011902 the typing error
        is_compact = ops.matches(text, COMPACT_YEAR_LAST)
        are_most = ops.share(is_compact, ops.matches(text, r"\d{8}"), days) > 0.5
        text = ops.rewrite(text, ((COMPACT_YEAR_LAST, r"\1 \2 \3"),), where=is_compact & are_most)
    is_short = ops.matches(text, SHORT)
    year_first = ~(ops.share(ops.matches(text, SHORT_YEAR_LAST), is_short, days) > STRAY_YEARS)
    if order != "ymd":
        year_first &= ops.share(ops.matches(text, SHORT_YEAR_FIRST), is_short, days) > STRAY_YEARS
    text = ops.rewrite(text, CENTURY, where=is_short & year_first)
    is_count = ops.matches(text, DAY_NUMBER)
    text = ops.choose(is_count, ops.day_after(DAY_ZERO, ops.choose(is_count, text, "")), text)
    parts = ops.replace_words(ops.rewrite(text, SPELLINGS), MONTHS)
    dates = ops.rewrite(parts, CENTURY + _JOINED, where=ops.matches(parts, "Y.*"))
    dates = ops.choose(ops.matches(dates, r"\d{8}"), dates, "")

    # Dates with the same separator decide first, since a merged column may hold both 25.12.1985 and 12/25/1985.
    # Then come the date itself, the whole column and `order`.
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
    exchanged = ops.rewrite(dates, ((r"(\d\d)(\d\d)$", r"\2\1"),), where=is_year_last)
    either_order = ~(day_first | month_first | ops.equal(dates, exchanged))
    unsettled = either_order & ops.matches(dates, rf"\d{{4}}{_UP_TO_12}{_UP_TO_12}")
    return Reading(ops.choose(month_first, exchanged, dates), either_order, unsettled, shown)


def or_digits(ops: Backend[Text], dates: Text, days: Text, is_stray: Flags) -> Text:
    """A stray, and what fits no spelling, keeps its digits."""
    is_unread = is_stray | ops.matches(dates, "")
    return ops.rewrite(ops.choose(is_unread, days, dates), ONLY_DIGITS, where=is_unread)


def clean_dates(values: pa.StringArray, where: str, order: Order | None = None) -> pa.StringArray:
    """Each date as YYYYMMDD. What fits no spelling keeps its digits; a placeholder becomes ""."""
    dates, is_stray = _read(values, order)
    if is_stray.any() and not _are_few(is_stray, values):
        example = pc.min(values.filter(is_stray)).as_py()
        raise AmbiguousDates(
            f"{where}: cannot tell whether {example.strip()!r} has the day or the month first. "
            'Put date_order = "dmy" (day first) or date_order = "mdy" (month first) in a file for --config. '
            "A trained model takes it in its own file, under the column."
        )
    return pc.if_else(among(dates, PLACEHOLDER_DATES), "", dates)


def date_order(values: pa.StringArray) -> Order | None:
    """The order of day and month that the values themselves show, if they do."""
    folded = fold(values)
    shown = read_days(ARROW, without_time(ARROW, folded.filter(~matches(folded, ISO))).unique(), None).shown
    return next((order for order, is_shown in shown.items() if is_shown.any()), None)


def stray_dates(values: pa.StringArray) -> pa.StringArray:
    """The values that `clean_dates` leaves unread when it is given no order."""
    _, is_stray = _read(values, None)
    return values.filter(is_stray & _are_few(is_stray, values))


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
    dates, _ = _read(values, "dmy", keeps_digits=False)  # either order will do to recognise one
    return matches(dates, VALID) & ~matches(values, DAY_NUMBER_AS_TYPED), among(dates, PLACEHOLDER_DATES)


def _read(values: pa.StringArray, order: Order | None, *, keeps_digits: bool = True) -> tuple[pa.StringArray, Mask]:
    """The dates, and which of them are unsettled. ISO dates skip the patterns, and the others meet them once a day."""
    folded = fold(values)
    other = ~matches(folded, ISO)
    dates = squeeze(pc.utf8_slice_codeunits(folded, 0, len("yyyy-mm-dd")))
    if not other.any():
        return dates, other
    days = without_time(ARROW, folded.filter(other)).dictionary_encode()
    reading = read_days(ARROW, days.dictionary, order)
    found = or_digits(ARROW, reading.dates, days.dictionary, reading.unsettled) if keeps_digits else reading.dates
    unsettled = other.copy()
    unsettled[other] = reading.unsettled[days.indices.to_numpy()]
    return pc.replace_with_mask(dates, other, found.take(days.indices)), unsettled


def _are_few(is_stray: Mask, values: pa.StringArray) -> bool:
    return bool(STRAY_RATIO * is_stray.sum() <= matches(fold(values), ISO).sum())
