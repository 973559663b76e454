"""Typed values as the text that a person would type."""

import datetime
import json
import numbers
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

if TYPE_CHECKING:
    import pandas as pd

# Larger floats are all whole, and their last digits mean nothing, so they keep the exponent.
LARGEST_WHOLE = 1e18


def as_text(values: pa.Array | pa.ChunkedArray) -> pa.StringArray:
    """Any Arrow column as one chunk of text, with "" for what is missing."""
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    text = _spelled(values).cast(pa.string())
    if text.null_count:
        text = text.fill_null("")
    if isinstance(text, pa.ChunkedArray):
        return text.chunk(0) if text.num_chunks == 1 else text.combine_chunks()
    return text


def as_written(values: pa.Array | pa.ChunkedArray) -> pa.StringArray:
    """As `as_text`, for an output: a time keeps its zone's offset, which comparing does without."""
    return as_text(values.cast(pa.string()) if getattr(values.type, "tz", None) else values)


def _spelled(values: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    kind = values.type
    if pa.types.is_floating(kind):
        text = values.cast(pa.string())
        wide = values.cast(pa.float64())
        whole = pc.and_(pc.equal(pc.floor(wide), wide), pc.less(pc.abs(wide), LARGEST_WHOLE))
        if pc.any(whole).as_py():
            text = pc.if_else(whole, pc.if_else(whole, wide, None).cast(pa.int64()).cast(pa.string()), text)
        return pc.if_else(pc.is_nan(wide), "", text) if pc.any(pc.is_nan(wide)).as_py() else text
    if pa.types.is_timestamp(kind):
        text = (pc.local_timestamp(values) if kind.tz else values).cast(pa.string())
        return pc.replace_substring_regex(text, r"( 00:00:00(\.0+)?|\.0+)$", "")
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_date(kind) or _is_text(kind):
        return values
    return pa.array([cell_text(value) for value in values.to_pylist()], pa.string())


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def cell_text(value: Any) -> str:
    """One Python value, spelled as `as_text` spells a column of them."""
    if isinstance(value, str):
        return value
    if _is_missing(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating) and abs(float(value)) < LARGEST_WHOLE and value == int(value):
        return str(int(value))
    if isinstance(value, np.datetime64):
        return cell_text(value.astype("datetime64[us]").item())
    if isinstance(value, datetime.datetime):
        return value.replace(tzinfo=None).isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, list | tuple | dict | np.ndarray):
        plain = value.tolist() if isinstance(value, np.ndarray) else value
        return json.dumps(plain, ensure_ascii=False, default=cell_text) if plain else ""
    return str(value)


def _is_missing(value: Any) -> bool:
    pandas = sys.modules.get("pandas")  # its blanks can only turn up once it is loaded
    if value is None or (pandas and (value is pandas.NA or value is pandas.NaT)):
        return True
    return isinstance(value, numbers.Number) and bool(value != value)


def from_cells(cells: Sequence[Any]) -> pa.Array:
    """Python values as a typed column if they share a type, else as text, so that none is converted into another."""
    cells = [None if _is_missing(cell) else cell for cell in cells]
    if len({type(cell) for cell in cells if cell is not None}) == 1:
        try:
            return pa.array(cells)
        except (pa.ArrowException, OverflowError):
            pass
    return pa.array([None if cell is None else cell_text(cell) for cell in cells], pa.string())


def from_series(series: "pd.Series[Any]") -> pa.Array | pa.ChunkedArray:
    """A DataFrame's column in Arrow. Types that Arrow lacks become text."""
    import pandas as pd

    if isinstance(series.dtype, pd.CategoricalDtype):
        codes = series.cat.codes.to_numpy()
        return from_series(series.cat.categories.to_series()).take(pa.array(codes, mask=codes < 0))
    if isinstance(series.dtype, pd.PeriodDtype | pd.IntervalDtype):
        return pa.array(series.astype("str"))
    if isinstance(series.dtype, pd.SparseDtype) or series.dtype.kind == "c":
        return from_cells(series.tolist())
    if series.dtype == object and pd.api.types.infer_dtype(series) != "string":
        return from_cells(series.tolist())
    return pa.array(series, from_pandas=True)
