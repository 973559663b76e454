"""Reading dates and times of day as numbers, so that rows can be put in order of time."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.cleaning.backend import ARROW, as_moments, as_numbers
from evodedup.cleaning.dates import Order, clean_dates, recognise_dates
from evodedup.cleaning.fold import fold, matches
from evodedup.cleaning.numbers import read_numbers
from evodedup.cleaning.times import OFFSET, VALID, time_and_zone, with_time
from evodedup.errors import InputError

ANY_DAY = "19700101"  # for times without a date


def in_order_of_time(cells: pa.Array, where: str, order: Order | None) -> np.ndarray:
    """Returns a numeric sort key for each cell, higher for later times, and NaN for a cell that cannot be read.

    Dates and times become seconds, read as UTC if they have no zone. If the column holds more plain numbers than dates
    (version numbers, say), those numbers are the keys. `where` names the column in error messages.
    """
    encoded = pc.dictionary_encode(cells)
    values, folded = encoded.dictionary, fold(encoded.dictionary)
    times, zones = time_and_zone(ARROW, folded)
    _check_zones(zones.unique(), where)
    has_time = matches(times, ".+")
    numbers = read_numbers(values)
    dates = recognise_dates(values)[0].sum()
    if dates and dates >= np.isfinite(numbers).sum():
        numbers = _seconds(with_time(ARROW, clean_dates(values, where, order), folded))
    elif has_time.sum() > np.isfinite(numbers).sum():
        numbers = _seconds(with_time(ARROW, pc.if_else(has_time, ANY_DAY, ""), folded))
    return numbers[encoded.indices.to_numpy()]


def _check_zones(zones: pa.Array, where: str) -> None:
    """Refuses an unknown time zone, unless it is the only zone and so cannot change the order."""
    named = zones.filter(matches(zones, ".+"))
    if len(named) > 1 and (unknown := named.filter(~matches(named, OFFSET)).to_pylist()):
        raise InputError(
            f"{where} has times of several zones, and {min(unknown).upper()!r} is not a known one. "
            "Write offsets such as +05:30."
        )


def _seconds(instants: pa.Array) -> np.ndarray:
    """Seconds since 1970 for each cleaned date and time, and NaN for anything else."""
    is_date = matches(instants, rf"{VALID}(?:\d{{4,}})?")
    padded = pc.ascii_rpad(pc.if_else(is_date, instants, ANY_DAY), len("yyyymmddhhmmss"), "0")
    minutes = as_moments(pc.utf8_slice_codeunits(padded, 0, len("yyyymmddhhmm")))
    seconds = as_numbers(pc.replace_substring_regex(padded, r"^\d{12}(\d\d)", r"\1."))
    return np.where(is_date, minutes.astype("datetime64[s]").astype(float) + seconds, np.nan)
