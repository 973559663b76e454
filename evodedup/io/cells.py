"""Converting typed values to the text that a person would type."""

import datetime
import json
import numbers
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.io.workbook.cell_type import Column, compared_values, detail, is_sheet_cells

# Whole-number floats below this are written as integers. In larger ones the last digits are only rounding noise.
LARGEST_WHOLE = 1e18
NEEDLESS_ZEROS = r"\.0+$|(\.\d*[1-9])0+$"
# Matches the years 2038 to 9998, where Arrow ignores daylight saving time. 9999 is left out, as Python could overflow.
LATE_YEAR = r"^(203[89]|20[4-9]\d|2[1-9]\d\d|[3-8]\d{3}|9[0-8]\d\d|99[0-8]\d|999[0-8])-"
STRING_TYPES = (pa.string(), pa.large_string(), pa.string_view())


def as_text(values: Column) -> pa.StringArray:
    """Any Arrow column as one chunk of text, with "" for what is missing."""
    text = _spelled(decoded(compared_values(values))).cast(pa.string())
    if text.null_count:
        text = text.fill_null("")
    if isinstance(text, pa.ChunkedArray):
        return text.chunk(0) if text.num_chunks == 1 else text.combine_chunks()
    return text


def as_written(values: Column) -> pa.StringArray:
    """Like `as_text`, but for output files: it loses no detail, and formats all values of a column alike.

    Timestamps keep their UTC offset, and keep 00:00:00 unless all are at midnight with no zone. Decimals keep their
    trailing zeros unless all are whole numbers.
    """
    values = decoded(_written_values(values))
    if pa.types.is_timestamp(values.type):
        text = _calendar_text(values)
        for needless in () if values.type.tz else (r"\.0+$", r" 00:00:00$"):
            if pc.all(pc.match_substring_regex(text, needless)).as_py():
                text = pc.replace_substring_regex(text, needless, "")
        return as_text(text)
    text = as_text(values)
    if pa.types.is_decimal(values.type) and pc.any(pc.match_substring(text, ".")).as_py():
        return as_text(_decimal_text(values))
    return text


def as_text_with_nulls(values: Column) -> pa.StringArray:
    """`as_written`, except that a missing value stays null."""
    return pc.if_else(values.is_null().to_numpy(zero_copy_only=False), None, as_written(values))


def _written_values(column: Column) -> Column:
    """The plain values of a workbook's `column`. If it has an error cell, such as `#REF!`, they are all text."""
    if is_sheet_cells(column) and (errors := detail(column, "error")).null_count < len(column):
        return pc.coalesce(errors, as_written(compared_values(column)))
    return compared_values(column)


def without_sheet_cells(table: pa.Table) -> pa.Table:
    """Replaces each workbook column (a struct of value, number format and link) with its plain values."""
    return pa.Table.from_arrays([_written_values(column) for column in table.columns], table.column_names)


def decoded(values: Column) -> Column:
    """`values` without dictionary encoding."""
    return values.cast(values.type.value_type) if pa.types.is_dictionary(values.type) else values


def _spelled(values: Column) -> Column:
    kind = values.type
    if pa.types.is_floating(kind):
        text = values.cast(pa.string())
        wide = values.cast(pa.float64())
        whole = pc.and_(pc.equal(pc.floor(wide), wide), pc.less(pc.abs(wide), LARGEST_WHOLE))
        if pc.any(whole).as_py():
            text = pc.if_else(whole, pc.if_else(whole, wide, None).cast(pa.int64()).cast(pa.string()), text)
        return pc.if_else(pc.is_nan(wide), "", text) if pc.any(pc.is_nan(wide)).as_py() else text
    if pa.types.is_decimal(kind):
        return pc.replace_substring_regex(_decimal_text(values), NEEDLESS_ZEROS, r"\1")
    if pa.types.is_timestamp(kind):
        return pc.replace_substring_regex(_calendar_text(values), r"( 00:00:00)?(\.0+)?(Z|[-+]\d{4})?$", "")
    if pa.types.is_time(kind):
        return pc.replace_substring_regex(values.cast(pa.string()), r"\.0+$", "")
    if pa.types.is_date(kind):
        return _calendar_text(values)
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind) or kind in STRING_TYPES:
        return values
    return pa.array([cell_text(value) for value in values.to_pylist()], pa.string())


def _decimal_text(values: Column) -> Column:
    """Formats decimals without an exponent. Arrow's own cast writes zero and tiny values as, for example, `0E-10`."""
    return _rewritten(values.cast(pa.string()), "E", lambda number: f"{Decimal(number):f}")


def _calendar_text(values: Column) -> Column:
    """Formats dates or timestamps as ISO text. Values beyond Arrow's range, a database's infinity, give `infinity`."""
    text = values.cast(pa.string())
    if pc.any(pc.starts_with(text, "<")).as_py():
        text = pc.replace_substring_regex(text, r"^<value out of range: (-?)\d+>$", r"\1infinity")
    zone = getattr(values.type, "tz", None)
    return _rewritten(text, LATE_YEAR, partial(_in_zone, zone)) if zone and zone[0] not in "+-" else text


def _in_zone(zone: str, timestamp: str) -> str:
    """Corrects Arrow's text of a `timestamp` to the local time and offset that Python's rules give for `zone`."""
    if timestamp.endswith("Z"):
        return timestamp
    moment = datetime.datetime.fromisoformat(timestamp).astimezone(ZoneInfo(zone))
    return f"{moment:%Y-%m-%d %H:%M:%S}{timestamp[19:-5]}{moment:%z}"  # the slice is the fraction of a second


def _rewritten(text: Column, pattern: str, rewrite: Callable[[str], str]) -> Column:
    """`text` with `rewrite` applied to each value in which `pattern` occurs."""
    found = text.filter(pc.match_substring_regex(text, pattern)).unique()
    rewritten = pa.array(map(rewrite, found.to_pylist()), pa.string())
    return pc.coalesce(rewritten.take(pc.index_in(text, found)), text)


def cell_text(value: Any) -> str:
    """Converts one Python value to text, in the same format as `as_text` uses for a column."""
    if isinstance(value, str):
        return value
    if _is_missing(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating) and abs(float(value)) < LARGEST_WHOLE and value == int(value):
        return str(int(value))
    if isinstance(value, Decimal):
        return re.sub(NEEDLESS_ZEROS, r"\1", f"{value:f}")
    if isinstance(value, np.datetime64):
        return cell_text(value.astype("datetime64[us]").item())
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, list | tuple | dict | np.ndarray):
        plain = value.tolist() if isinstance(value, np.ndarray) else value
        return json.dumps(plain, ensure_ascii=False, default=cell_text) if plain else ""
    return str(value)


def _is_missing(value: Any) -> bool:
    pandas = sys.modules.get("pandas")  # no need to import it: pd.NA and pd.NaT cannot occur unless it is loaded
    if value is None or (pandas and (value is pandas.NA or value is pandas.NaT)):
        return True
    return isinstance(value, numbers.Number) and bool(value != value)


def from_cells(cells: Sequence[Any]) -> pa.Array:
    """Python values as a typed column if they share a type, and otherwise as text, so that no value is altered."""
    cells = [None if _is_missing(cell) else cell for cell in cells]
    types = {type(cell) for cell in cells} - {type(None)}
    if types == {datetime.date, datetime.datetime}:  # the workbook reader, calamine, returns midnight as a date
        cells = [datetime.datetime.combine(c, datetime.time()) if type(c) is datetime.date else c for c in cells]
        types = {datetime.datetime}
    # Arrow would move all timestamps to the first one's zone, and drop the zone of a time of day.
    has_times = any(issubclass(kind, datetime.datetime | datetime.time) for kind in types)
    zones = {getattr(cell, "tzinfo", None) for cell in cells if cell is not None} if has_times else {None}
    keeps_zones = zones == {None} or (len(zones) == 1 and datetime.time not in types)
    if (len(types) == 1 or types == {int, float}) and keeps_zones:
        with suppress(pa.ArrowException, OverflowError):  # e.g. an integer that a float cannot hold exactly
            return pa.array(cells)
    return pa.array([None if cell is None else cell_text(cell) for cell in cells], pa.string())
