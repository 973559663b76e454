"""Reading dates and times of day as numbers, so that rows can be put in order of time."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.cleaning.dates import VALID, Order, clean_dates, recognise_dates
from evodedup.cleaning.fold import among, as_mask, fold, matches, rewriter
from evodedup.cleaning.numbers import read_numbers
from evodedup.errors import InputError

# In order, these give a colon to `20210301T0905`, to `14h30`, to `1.3.2021 14.30` and to `9 pm`.
WITH_COLON = (
    (r"^(\s*\d{8})[t ]?(\d\d)(\d\d)(\d\d)", r"\1 \2:\3:\4"),
    (r"^(\s*\d{8})t(\d\d)(\d\d)", r"\1 \2:\3"),
    (r"(\d) ?h ?(\d\d)\b", r"\1:\2"),
    (r"(\d{4}[\s,]+\d\d?)\.(\d\d)(?:\.(\d\d))?(\s|$)", r"\1:\2:\3\4"),
    (r"(^|\s)(\d\d?)(\s*[ap]\.?m\b)", r"\1\2:00\3"),
)
TIME_OF_DAY = (
    r"^(?P<before>|.*?[t\s,])(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?)?)?"
    r"(?:\s*(?P<half>[ap])\.?\s?m\b\.?)?(?:\s*uhr)?(?:\s*\(?(?P<zone>[a-z][a-z_/]*)\)?)?"
    r"(?:\s*(?P<sign>[+-])(?P<zone_hours>\d\d?):?(?P<zone_minutes>\d\d)?)?(?:\s*[\[(].*[\])])?(?P<after>.*)$"
)
# Hours ahead of UTC. Abbreviations with several common readings, such as IST, are left out.
ZONES = {
    "": 0,
    "z": 0,
    "utc": 0,
    "gmt": 0,
    "wet": 0,
    "west": 1,
    "bst": 1,
    "cet": 1,
    "cest": 2,
    "mez": 1,
    "mesz": 2,
    "eet": 2,
    "eest": 3,
    "msk": 3,
    "sgt": 8,
    "hkt": 8,
    "jst": 9,
    "kst": 9,
    "aest": 10,
    "aedt": 11,
    "nzst": 12,
    "nzdt": 13,
    "est": -5,
    "edt": -4,
    "cst": -6,
    "cdt": -5,
    "mst": -7,
    "mdt": -6,
    "pst": -8,
    "pdt": -7,
}
MINUTE = 60
HOUR = 3600


def in_order_of_time(cells: pa.Array, where: str, order: Order | None) -> np.ndarray:
    """A number for each cell that rises with time, and NaN where none can be read.

    Dates and times count in seconds, and a time without a zone is taken for UTC. A column that holds more plain numbers
    than dates, such as one of versions, gives those numbers. `where` names the column in messages.
    """
    encoded = pc.dictionary_encode(cells)
    days, seconds = _split_off_times(rewriter(WITH_COLON)(fold(encoded.dictionary)), where)
    numbers = read_numbers(encoded.dictionary)
    dates = recognise_dates(days)[0].sum()
    if dates and dates >= np.isfinite(numbers).sum():
        numbers = _midnights(clean_dates(days, where, order)) + np.nan_to_num(seconds)
    elif np.isfinite(seconds).sum() > np.isfinite(numbers).sum():
        numbers = seconds
    return numbers[encoded.indices.to_numpy()]


def _split_off_times(folded: pa.Array, where: str) -> tuple[pa.Array, np.ndarray]:
    """Each text without its time of day, and that time in seconds after midnight in UTC, or NaN if it has none."""
    found = pc.extract_regex(folded, TIME_OF_DAY)
    has_time = as_mask(found.is_valid())
    parts = {name: part.fill_null("") for name, part in zip(found.type.names, found.flatten(), strict=True)}

    def number(name: str) -> np.ndarray:
        return pc.ascii_lpad(pc.replace_substring(parts[name], ",", "."), 1, "0").cast(pa.float64()).to_numpy()

    hours = np.where(among(parts["half"], ("a", "p")), number("hour") % 12, number("hour"))
    hours = hours + 12 * among(parts["half"], ("p",))
    offset = number("zone_hours") * HOUR + number("zone_minutes") * MINUTE
    offset = np.where(among(parts["sign"], ("-",)), -offset, offset)
    has_offset = ~among(parts["sign"], ("",))
    offset = np.where(has_offset, offset, _zone_hours(pc.if_else(has_offset, "", parts["zone"]), where) * HOUR)
    seconds = hours * HOUR + number("minute") * MINUTE + number("second") - offset
    before = pc.replace_substring_regex(parts["before"], r"(\d)t$", r"\1")
    days = pc.if_else(has_time, pc.binary_join_element_wise(before, parts["after"], " "), folded)
    return days, np.where(has_time, seconds, np.nan)


def _zone_hours(zones: pa.Array, where: str) -> np.ndarray:
    """A zone that is not known does no harm if it is the only one."""
    named = set(zones.unique().to_pylist()) - {""}
    if len(named) > 1 and (unknown := named - set(ZONES)):
        raise InputError(
            f"{where} has times of several zones, and {min(unknown).upper()!r} is not a known one. "
            "Write offsets such as +05:30."
        )
    return pa.array(ZONES.values()).take(pc.index_in(zones, pa.array(ZONES))).fill_null(0).to_numpy()


def _midnights(dates: pa.Array) -> np.ndarray:
    """Seconds since 1970 for each YYYYMMDD, and NaN for anything else."""
    is_date = matches(dates, VALID)
    digits = pc.if_else(is_date, dates, "19700101").cast(pa.int64()).to_numpy()
    months = ((digits // 10_000 - 1970) * 12 + digits // 100 % 100 - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (digits % 100 - 1)
    return np.where(is_date, days.astype("datetime64[s]").astype(float), np.nan)
