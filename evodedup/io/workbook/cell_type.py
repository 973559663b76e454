"""Sheet cells: a workbook's column as an Arrow struct, in which each cell has its own type, number format and link.

These details are stored beside the value, so that they follow the cell through `take` and `filter`.
"""

from collections.abc import Mapping
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

Column: TypeAlias = pa.Array | pa.ChunkedArray

# The struct field for the plain value, used for comparing and for other formats. Its name identifies sheet cells.
VALUE = "evodedup.value"
# The other fields. Each is null where it does not apply. A date is a number with a date format, as it is in the file.
DETAILS = {
    "number": pa.float64(),
    "boolean": pa.bool_(),
    "error": pa.string(),
    "format": pa.string(),
    "link": pa.string(),
}


def sheet_cells(values: Column, details: Mapping[str, Column] | pa.Table) -> Column:
    """Sheet cells from a column's plain `values` and all its `details`."""
    return pc.make_struct(values, *(details[name] for name in DETAILS), field_names=[VALUE, *DETAILS])


def is_sheet_cells(column: Column) -> bool:
    return pa.types.is_struct(column.type) and column.type.get_field_index(VALUE) == 0


def detail(column: Column, name: str) -> Column:
    """The detail `name` of each cell of `column`. A plain column has none."""
    return pc.struct_field(column, name) if is_sheet_cells(column) else pa.nulls(len(column), DETAILS[name])


def compared_values(column: Column) -> Column:
    """The plain values of sheet cells, with null for an error cell. Any other column stays as it is."""
    return pc.struct_field(column, 0) if is_sheet_cells(column) else column
