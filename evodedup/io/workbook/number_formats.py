"""Excel's number formats, which show a stored number as a date, a time or a code with leading zeros."""

import datetime
import re
from functools import lru_cache
from typing import Any

# Marks a built-in format, which the file names only by id. The id is kept, as its pattern depends on the locale.
BUILT_IN = "built-in "
BUILT_IN_DATES = (14, 15, 16, 17, 22)

DAY = datetime.timedelta(days=1)
DAY_ZERO = datetime.datetime(1899, 12, 30)
LAST_DAY = 2_958_465  # 31 December 9999. Excel shows no larger number as a date or a duration.
FIRST_SAFE_DAY = datetime.datetime(1900, 3, 1)  # Excel's earlier dates are off by one: it treats 1900 as a leap year

LITERAL = r'"[^"]*"|\\.'
# Matches one token of a mask: a format of digit placeholders and fixed text, such as `00000-0000` for postcodes.
MASK_PART = re.compile(rf"[0#]|{LITERAL}|[-+() /]")
# A condition that chooses between two masks, as in `[<=99999]00000;00000-0000`.
TWO_MASKS = re.compile(r"\[(<=?|>=?)(\d+)\]([^;]+);([^;]+)")


def shows_date(number_format: str) -> bool:
    """Whether `number_format` shows a day or a year, and not just a time."""
    if number_format.startswith(BUILT_IN):
        return int(number_format.removeprefix(BUILT_IN)) in BUILT_IN_DATES
    return re.search("[dy]", re.sub(rf"{LITERAL}|\[.*?\]", "", number_format), re.IGNORECASE) is not None


def from_day_number(number: float) -> datetime.date | float:
    """Converts an Excel date serial to a date, or a datetime to the millisecond. Before year 1, returns `number`."""
    try:
        moment = DAY_ZERO + datetime.timedelta(milliseconds=round(number * 86_400_000))
    except OverflowError:
        return number
    return moment if number % 1 else moment.date()


def to_day_number(value: Any) -> tuple[float, str] | None:
    """The number and format with which Excel stores a date, time or duration. None if it cannot do so exactly."""
    if isinstance(value, datetime.datetime):
        since_zero, number_format = value - DAY_ZERO, "yyyy-mm-dd hh:mm:ss"
    elif isinstance(value, datetime.date):
        since_zero, number_format = value - DAY_ZERO.date(), "yyyy-mm-dd"
    elif isinstance(value, datetime.time):
        since_zero, number_format = datetime.datetime.combine(DAY_ZERO, value) - DAY_ZERO, "hh:mm:ss"
    elif isinstance(value, datetime.timedelta):
        since_zero, number_format = value, "[h]:mm:ss"
    else:
        return None
    earliest = FIRST_SAFE_DAY - DAY_ZERO if isinstance(value, datetime.date) else datetime.timedelta()
    if since_zero < earliest or since_zero.microseconds % 1000:
        return None
    return since_zero / DAY, number_format


def as_code(number: float, number_format: str) -> str | None:
    """Formats `number` with a zero-padding format: 2101 in `00000` gives `02101`. Returns None for other formats."""
    if number < 0 or number % 1:
        return None
    if two := TWO_MASKS.fullmatch(number_format):
        limit = int(two[2])
        holds = {"<": number < limit, "<=": number <= limit, ">": number > limit, ">=": number >= limit}[two[1]]
        number_format = two[3] if holds else two[4]
    parts = _padding_mask(number_format)
    if not parts:
        return None
    digits = list(str(int(number)))
    shown = list(parts)
    places = [at for at, part in enumerate(parts) if part in ("0", "#")]
    for at in reversed(places):
        shown[at] = digits.pop() if digits else parts[at].strip("#")
    shown[places[0]] = "".join(digits) + shown[places[0]]  # leftover digits go before the first placeholder
    return "".join(part[1:-1] if part.startswith('"') else part.removeprefix("\\") for part in shown)


@lru_cache
def _padding_mask(number_format: str) -> tuple[str, ...]:
    """Splits a format that can add leading zeros into digit placeholders and fixed text. Other formats give ()."""
    mask = re.sub(r"\[[^\]]*\]", "", number_format.partition(";")[0])  # strip [colour] and [locale] codes
    parts = MASK_PART.findall(mask)
    places = [part for part in parts if part in ("0", "#")]
    return tuple(parts) if "".join(parts) == mask and "0" in places[:-1] else ()
