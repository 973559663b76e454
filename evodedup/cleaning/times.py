"""Parses the time of day and the zone that follow a date."""

from evodedup.cleaning.backend import Backend, Text
from evodedup.knowledge.rules import CLOCK, Rules

# Abbreviations that stand for several zones, such as IST, are left out.
_ZONES_BY_HOURS_AHEAD = {
    0: "z utc gmt wet",
    1: "west bst cet mez",
    2: "cest mesz eet",
    3: "eest msk",
    8: "sgt hkt",
    9: "jst kst",
    10: "aest",
    11: "aedt",
    12: "nzst",
    13: "nzdt",
    -4: "edt",
    -5: "est cdt",
    -6: "cst mdt",
    -7: "mst pdt",
    -8: "pst",
}
ZONES = {zone: f"{hours:+03}00" for hours, zones in _ZONES_BY_HOURS_AHEAD.items() for zone in zones.split()}
OFFSET = r"[+-]\d{4}"
# A plausible YYYYMMDD. Few eight-digit identifiers match it.
VALID = r"(?:1\d|2[01])\d\d(?:0[1-9]|1[0-2])(?:[0-2]\d|3[01])"

_BEFORE_TIME = r"(?:^|[t\s,])"
_TIME = r"\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?"
_ZONE_NAME = rf"(?:[a-z]+/[a-z_/]+|{'|'.join(ZONES)}|[a-z]{{1,2}}[sd]t)\b|[a-z]+$"
_ZONE = rf"(?:\s*\(?(?:{_ZONE_NAME})\)?)?(?:\s*[+-]\d\d?(?::?\d\d)?\b)?"
_WITHOUT_TIME: Rules = ((rf"{_BEFORE_TIME}{_TIME}{_ZONE}(?:\s*[\[(].*[\])])?", " "),)
# Normalises a zone. A numeric offset overrides the name before it, and is zero-padded: GMT+1 becomes +0100.
_PADDED_ZONE: Rules = (
    (r"[\s():]", ""),
    (r"^[a-z_/]+([+-])", r"\1"),
    (r"^([+-])(\d(?:\d\d)?)$", r"\10\2"),
    (r"^([+-]\d\d)$", r"\100"),
)


def without_time(ops: Backend[Text], folded: Text) -> Text:
    return ops.rewrite(ops.rewrite(folded, CLOCK), _WITHOUT_TIME)


def time_and_zone(ops: Backend[Text], folded: Text) -> tuple[Text, Text]:
    """Extracts the time's digits and the zone (an offset such as +0100, or an unknown name). Either may be ""."""
    clock = ops.rewrite(folded, CLOCK)
    time = ops.squeeze(ops.extract(clock, f"{_BEFORE_TIME}(?P<found>{_TIME})"))
    zone = ops.rewrite(ops.extract(clock, f"{_BEFORE_TIME}{_TIME}(?P<found>{_ZONE})"), _PADDED_ZONE)
    return time, ops.replace_words(zone, ZONES)


def with_time(ops: Backend[Text], dates: Text, folded: Text) -> Text:
    """Appends the time in each `folded` cell to its YYYYMMDD date, as hhmm[ss]. Times with a zone become UTC."""
    has_time = ops.matches(dates, ".+") & ~ops.matches(folded, r"[^:]{0,11}")
    time, zone = time_and_zone(ops, ops.choose(has_time, folded, ""))
    local = ops.join(dates, time)
    is_zoned = ops.matches(zone, OFFSET) & ~ops.matches(zone, ".0000") & ops.matches(local, rf"{VALID}\d{{4,}}")
    zoned = ops.choose(is_zoned, local, "")
    minute, seconds = ops.extract(zoned, r"^(?P<found>\d{12})"), ops.extract(zoned, r"^\d{12}(?P<found>\d*)")
    instant = ops.choose(is_zoned, ops.join(ops.in_utc(minute, zone), seconds), local)
    return ops.rewrite(instant, ((r"^(\d{8})0000$", r"\1"),))  # drop 00:00, which usually means "no time given"
