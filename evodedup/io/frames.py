"""Between pandas and Arrow, without altering a value."""

from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from evodedup.io.cells import as_written, fits_python, from_cells, without_sheet_cells

if TYPE_CHECKING:
    import pandas as pd


def to_frame(table: pa.Table) -> "pd.DataFrame":
    """`table` as a DataFrame. A column with a date that Python cannot hold, such as `infinity`, becomes text."""
    table = without_sheet_cells(table)
    for at, column in enumerate(table.columns):
        if pa.types.is_date(column.type) and not fits_python(column):
            table = table.set_column(at, table.column_names[at], pc.if_else(column.is_null(), None, as_written(column)))
    return table.to_pandas(integer_object_nulls=True)  # as floats, long ids would be rounded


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
