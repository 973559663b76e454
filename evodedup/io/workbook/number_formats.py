"""What a cell's number format says about its value. Dates are day numbers, and codes may be padded numbers."""

import datetime
import re
from functools import lru_cache
from typing import Any

# A format that the file gives only by number. How it looks depends on the reader's language, so the number is kept.
BUILT_IN = "built-in "
BUILT_IN_DATES = (14, 15, 16, 17, 22)
DATE = "yyyy-mm-dd"
DATE_AND_TIME = "yyyy-mm-dd hh:mm:ss"
TIME = "hh:mm:ss"
DURATION = "[h]:mm:ss"

DAY = datetime.timedelta(days=1)
DAY_ZERO = datetime.datetime(1899, 12, 30)
LAST_DAY = 2_958_465  # 31 December 9999. Excel shows no larger number as a date or a duration.
FIRST_SAFE_DAY = datetime.datetime(1900, 3, 1)  # Excel shows no dates before 1900, and gives that year a leap day

LITERAL = r'"[^"]*"|\\.'
# Places for digits, and fixed text between them: postcodes, phone numbers and account numbers.
MASK_PART = re.compile(rf"[0#]|{LITERAL}|[-+() /]")
# As in `[<=99999]00000;00000-0000`.
TWO_MASKS = re.compile(r"\[(<=?|>=?)(\d+)\]([^;]+);([^;]+)")


def shows_date(number_format: str) -> bool:
    """Whether `number_format` shows a day or a year, and not just a time."""
    if number_format.startswith(BUILT_IN):
        return int(number_format.removeprefix(BUILT_IN)) in BUILT_IN_DATES
    return re.search("[dy]", re.sub(rf"{LITERAL}|\[.*?\]", "", number_format), re.IGNORECASE) is not None


def from_day_number(number: float) -> datetime.datetime | float:
    """The moment `number` days after day zero, to the millisecond. Before the year 1 it stays a number."""
    try:
        return DAY_ZERO + datetime.timedelta(milliseconds=round(number * 86_400_000))
    except OverflowError:
        return number


def to_day_number(value: Any) -> tuple[float, str] | None:
    """A date, time or duration `value` as Excel stores it, with a format. None if Excel cannot show it exactly."""
    if isinstance(value, datetime.datetime):
        since_zero = value - DAY_ZERO
        number_format = DATE_AND_TIME
    elif isinstance(value, datetime.date):
        since_zero = value - DAY_ZERO.date()
        number_format = DATE
    elif isinstance(value, datetime.time):
        since_zero = datetime.datetime.combine(DAY_ZERO, value) - DAY_ZERO
        number_format = TIME
    elif isinstance(value, datetime.timedelta):
        since_zero = value
        number_format = DURATION
    else:
        return None
    earliest = FIRST_SAFE_DAY - DAY_ZERO if isinstance(value, datetime.date) else datetime.timedelta()
    if since_zero < earliest or since_zero.microseconds % 1000:
        return None
    return since_zero / DAY, number_format


def as_code(number: float, number_format: str) -> str | None:
    """`number` as `number_format` shows it, if that pads it with zeros: 2101 in `00000` is `02101`."""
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
    shown[places[0]] = "".join(digits) + shown[places[0]]  # the first place takes all further digits
    return "".join(part[1:-1] if part.startswith('"') else part.removeprefix("\\") for part in shown)


@lru_cache
def _padding_mask(number_format: str) -> tuple[str, ...]:
    """The format's digit places and fixed texts, or nothing if it is no mask that can add a leading zero."""
    mask = re.sub(r"\[[^\]]*\]", "", number_format.partition(";")[0])  # colours and languages
    parts = MASK_PART.findall(mask)
    places = [part for part in parts if part in ("0", "#")]
    return tuple(parts) if "".join(parts) == mask and "0" in places[:-1] else ()
