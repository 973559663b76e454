"""A column of a workbook as an Arrow type, so that each cell's details follow it through `take` and `filter`.

An Arrow column has one type, but in a sheet each cell has its own type, number format and link.
"""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

Column: TypeAlias = pa.Array | pa.ChunkedArray

# Each is null where it does not apply. A date is a number with a date format, as it is in the file.
DETAILS = {
    "number": pa.float64(),
    "boolean": pa.bool_(),
    "error": pa.string(),
    "format": pa.string(),
    "link": pa.string(),
}


class SheetCells(pa.ExtensionType):
    """A struct of the `DETAILS` and of `value`, the cell as it is compared and as other formats hold it."""

    def __init__(self, storage: pa.DataType) -> None:
        super().__init__(storage, "evodedup.sheet_cells")

    def __arrow_ext_serialize__(self) -> bytes:
        return b""

    @classmethod
    def __arrow_ext_deserialize__(cls, storage: pa.DataType, _serialized: bytes) -> "SheetCells":
        return cls(storage)


def sheet_cells(values: Column, details: Mapping[str, Column]) -> pa.ChunkedArray:
    """A column of `SheetCells` from its plain `values` and all its `details`."""
    table = pa.table({"value": values} | {name: details[name] for name in DETAILS})
    kind = SheetCells(pa.struct(table.schema))
    # Chunk by chunk, since Arrow aborts the process when it wraps a column that has no chunks.
    return pa.chunked_array([kind.wrap_array(batch.to_struct_array()) for batch in table.to_batches()], kind)


def detail(column: Column, name: str) -> Column:
    """The detail `name` of each cell of `column`. A plain column has none."""
    if not isinstance(column.type, SheetCells):
        return pa.nulls(len(column), DETAILS[name])
    return pc.struct_field(column.cast(column.type.storage_type), name)


def with_details_of(parts: Sequence[Column], values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Adds the cell details of `parts` to `values`, which is their concatenation."""
    if not any(isinstance(part.type, SheetCells) for part in parts):
        return values
    details = pa.concat_tables(pa.table({name: detail(part, name) for name in DETAILS}) for part in parts)
    return sheet_cells(values, {name: details[name] for name in DETAILS})


def compared_values(column: Column) -> Column:
    """`column` without a workbook's details. An error cell is missing."""
    return detail(column, "value") if isinstance(column.type, SheetCells) else column


def has_links(column: Column) -> bool:
    """Whether a cell of `column` is a link."""
    return isinstance(column.type, SheetCells) and detail(column, "link").null_count < len(column)
