"""Converting between Arrow and the tables of pandas, polars and other libraries, without altering a value."""

import re
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from evodedup.errors import InputError
from evodedup.io.cells import as_text_with_nulls, cell_text, from_cells, without_sheet_cells
from evodedup.io.header import named
from evodedup.io.nested.document import with_tree
from evodedup.io.source import Source

if TYPE_CHECKING:
    import pandas as pd

NOT_UNICODE = "holds text that is not valid Unicode. Load it again in its true encoding."
WITHOUT_VIEW = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
# DuckDB types to cast to text: Arrow receives them altered or as raw bytes, or pandas cannot convert them.
DUCKDB_ONLY = re.compile(r"\b(UHUGEINT|BIGNUM|VARINT|TIME WITH TIME ZONE|TIME_NS|BIT|UNION|VARIANT|GEOMETRY)\b")


def is_frame_of(library: str, table: object) -> bool:
    """Whether `table` is a DataFrame of "pandas" or "polars". The check does not import the library."""
    module = sys.modules.get(library)
    return module is not None and isinstance(table, module.DataFrame)


def wants_polars(sources: Sequence[Source]) -> bool:
    """Whether results should be polars frames: some of the data is polars, and none of it pandas."""
    frames = [source.frame for source in sources]
    return any(is_frame_of("polars", f) for f in frames) and not any(is_frame_of("pandas", f) for f in frames)


def frame_like(table: pa.Table, sources: Sequence[Source]) -> Any:
    """Converts `table` to a polars DataFrame if the sources were polars, and otherwise to a pandas one."""
    return _to_polars(table) if wants_polars(sources) else to_frame(table)


def _to_polars(table: pa.Table) -> Any:
    import polars as pl

    table = without_sheet_cells(table)
    # A polars Enum becomes an ordered dictionary in Arrow. Restore it, or it would come back as a Categorical.
    enums = {
        field.name: pl.Enum(table[field.name].combine_chunks().dictionary.to_pylist())
        for field in table.schema
        if pa.types.is_dictionary(field.type) and field.type.ordered
    }
    return pl.DataFrame(table).with_columns(pl.Series(name, table[name]).cast(enum) for name, enum in enums.items())


def to_frame(table: pa.Table) -> "pd.DataFrame":
    """`table` in pandas. A column with a date outside Python's years 1 to 9999, such as `infinity`, becomes text."""
    table = without_sheet_cells(table)
    for at, column in enumerate(table.columns):
        if pa.types.is_date(column.type):
            try:
                pc.min_max(column).as_py()
            except OverflowError:
                table = table.set_column(at, table.column_names[at], as_text_with_nulls(column))
    return table.to_pandas(integer_object_nulls=True)  # otherwise integers with nulls become floats, rounding long ids


def read_frame(frame: Any, name: str) -> Source:
    """Converts an in-memory table to a `Source`. `name` identifies it in messages."""
    if is_frame_of("pandas", frame):
        source = _read_pandas(frame, name)
    elif hasattr(frame, "__arrow_c_stream__"):
        table = _from_stream(frame, name)
        source = with_tree(Source(name, named(table.column_names, table.columns, name), frame=frame))
    else:
        raise InputError(
            f"{name} is a {type(frame).__name__}. Give a pandas or polars DataFrame, an Arrow table, a DuckDB "
            "relation or the path of a file."
        )
    if not source.columns:
        raise InputError(f"{name} has no columns. Give a table with the fields of a record as columns.")
    return source


def _from_stream(frame: Any, name: str) -> pa.Table:
    """Converts any table that has Arrow's stream interface, such as a polars frame or a DuckDB relation."""
    if is_frame_of("polars", frame):  # a polars Object column would reach Arrow as memory addresses
        for header, dtype in frame.schema.items():
            if dtype.is_object():
                raise InputError(f"{name}: {header[:80]!r} holds Python objects. Turn them into text, or drop it.")
    try:
        table = pa.table(_with_text_casts(frame) if type(frame).__name__ == "DuckDBPyRelation" else frame)
    except pa.ArrowException as error:
        raise InputError(f"{name} is a {type(frame).__name__}, which Arrow cannot read as a table: {error}.") from None
    for field, column in zip(table.schema, table.columns, strict=True):
        if isinstance(field.type, pa.OpaqueType):
            raise InputError(f"{name}: {field.name[:80]!r} is a {field.type.type_name} in raw bytes. Cast it to text.")
        if pa.types.is_time(field.type) and pc.any(pc.starts_with(column.cast(pa.string()), "<")).as_py():
            raise InputError(f"{name}: {field.name[:80]!r} holds 24:00, which Python takes for 00:00. Cast it to text.")
    return table.cast(pa.schema(map(_without_views, table.schema)))


def _with_text_casts(relation: Any) -> Any:
    """A DuckDB relation in which the columns of `DUCKDB_ONLY` types are text."""
    columns = []
    for number, (header, kind) in enumerate(zip(relation.columns, relation.types, strict=True), 1):
        cast = "::VARCHAR" if DUCKDB_ONLY.search(str(kind)) else ""
        quoted = header.replace('"', '""')
        columns.append(f'#{number}{cast} AS "{quoted}"')
    return relation.project(", ".join(columns))


def _without_views(field: pa.Field) -> pa.Field:
    """Replaces string views in `field`'s type with plain strings, since Arrow cannot filter or compute on views."""
    kind = field.type
    if pa.types.is_dictionary(kind):
        kind = pa.dictionary(kind.index_type, WITHOUT_VIEW.get(kind.value_type, kind.value_type), kind.ordered)
    elif pa.types.is_struct(kind):
        kind = pa.struct(map(_without_views, kind))
    elif pa.types.is_fixed_size_list(kind):
        kind = pa.list_(_without_views(kind.value_field), kind.list_size)
    elif pa.types.is_large_list(kind):
        kind = pa.large_list(_without_views(kind.value_field))
    elif pa.types.is_list(kind):
        kind = pa.list_(_without_views(kind.value_field))
    return field.with_type(WITHOUT_VIEW.get(kind, kind))


def _read_pandas(frame: "pd.DataFrame", name: str) -> Source:
    import pandas as pd

    frame = frame.copy()  # so that the caller's later edits do not reach a result or an index
    levels = (label if isinstance(label, tuple) else (label,) for label in frame.columns)
    headers = [" ".join(filter(None, map(cell_text, label))) for label in levels]
    try:
        table = named(headers, [_from_series(series) for _, series in frame.items()], name)
    except UnicodeError:
        raise InputError(f"{name} {NOT_UNICODE}") from None
    mixed = {  # only these columns can hold lists or dicts
        header: series.tolist()
        for header, (_, series) in zip(headers, frame.items(), strict=True)
        if header.strip() and series.dtype == object and pd.api.types.infer_dtype(series).startswith("mixed")
    }
    return with_tree(Source(name, table, frame=frame), mixed)


def _from_series(series: "pd.Series[Any]") -> pa.Array | pa.ChunkedArray:
    """A pandas column in Arrow. Types that Arrow lacks become text."""
    import pandas as pd

    if isinstance(series.dtype, pd.CategoricalDtype):
        codes = series.cat.codes.to_numpy()
        return _from_series(series.cat.categories.to_series()).take(pa.array(codes, mask=codes < 0))
    if isinstance(series.dtype, pd.PeriodDtype | pd.IntervalDtype):
        return pa.array(series.astype("string"))
    holds_objects = series.dtype == object and pd.api.types.infer_dtype(series) != "string"
    if holds_objects or isinstance(series.dtype, pd.SparseDtype) or series.dtype.kind == "c":
        return from_cells(series.tolist())
    return pa.array(series, from_pandas=True)
