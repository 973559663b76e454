"""The input rows, untouched, with result columns beside them."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.io.cells import as_written
from evodedup.io.frames import frame_like, is_frame_of, to_frame, wants_polars
from evodedup.io.source import Source, find_header
from evodedup.io.workbook.cell_type import compared_values, with_details_of

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger("evodedup")

Added = Mapping[str, np.ndarray | pa.Array]


def annotated(sources: Sequence[Source], added: Added) -> pa.Table:
    """Every row of `sources` in order, under their united headers, and then the `added` columns.

    A workbook's columns come as `SheetCells`, which `write_table` and `to_frame` understand.
    """
    names = _united([source.columns for source in sources])
    tables = [_as_stored(source).rename_columns(own) for source, own in zip(sources, names, strict=True)]
    columns = {header: _stacked(tables, header) for header in dict.fromkeys(h for own in names for h in own)}
    for name, values in zip(free_names(added, columns), added.values(), strict=True):
        columns[name] = values
    return pa.table(columns)


def annotated_frame(sources: Sequence[Source], added: Added) -> Any:
    """As `annotated`, in polars if the data is, and else in pandas."""
    return frame_like(annotated(sources, added), sources) if wants_polars(sources) else annotated_pandas(sources, added)


def annotated_pandas(sources: Sequence[Source], added: Added) -> "pd.DataFrame":
    """As `annotated`, keeping the dtypes and index of sources that were pandas frames."""
    import pandas as pd

    has_index = [is_frame_of("pandas", source.frame) for source in sources]
    frames = [
        s.frame if is_pandas else to_frame(_as_stored(s)) for s, is_pandas in zip(sources, has_index, strict=True)
    ]
    if len(frames) == 1:
        result = frames[0].copy()
    else:
        labels: dict[str, Any] = {}  # pandas' label for each header, since a label need not be text
        names = _united([list(map(str, frame.columns)) for frame in frames])
        frames = [
            frame.set_axis([labels.setdefault(*pair) for pair in zip(own, frame.columns, strict=True)], axis="columns")
            for frame, own in zip(frames, names, strict=True)
        ]
        result = pd.concat(_without_rounding(frames), ignore_index=not any(has_index))
    taken = [*map(str, result.columns), *(header for source in sources for header in source.columns)]
    for name, values in zip(free_names(added, taken), added.values(), strict=True):
        # An array, not a Series, so that pandas does not align it on an index that may repeat.
        result[name] = values if isinstance(values, np.ndarray) else values.to_pandas().array
    return result


def _united(headers: Sequence[Sequence[str]]) -> list[list[str]]:
    """Each source's headers, spelled as in the first source that has them."""
    known: list[str] = []
    united = []
    for own in headers:
        free = [header for header in known if header not in own]  # each earlier header can take in one of this source's
        names = []
        for header in own:
            match = None if header in known else find_header(header, free)
            if match:
                free.remove(match)
            names.append(match or header)
        known += [name for name in names if name not in known]
        united.append(names)
    return united


def _as_stored(source: Source) -> pa.Table:
    """The source's table, with the details of each cell if it is a workbook."""
    columns = [source.sheet_cells.get(header, source.table[header]) for header in source.columns]
    return pa.Table.from_arrays(columns, source.columns)


def _stacked(tables: Sequence[pa.Table], header: str) -> pa.ChunkedArray:
    """One column of all tables."""
    return stacked([table[header] if header in table.column_names else pa.nulls(len(table)) for table in tables])


def stacked(parts: Sequence[pa.Array | pa.ChunkedArray]) -> pa.ChunkedArray:
    """The columns `parts`, end to end. Where their types differ the result is text, which can hold any value."""
    values = [compared_values(part) for part in parts]
    kinds = {part.type for part in values} - {pa.null()} or {pa.null()}
    kind = next(iter(kinds)) if len(kinds) == 1 else pa.string()
    chunks: list[pa.Array] = []
    for part in values:
        if part.type == pa.null():
            part = pa.nulls(len(part), kind)
        elif part.type != kind:
            part = pc.if_else(part.is_null(), None, as_written(part))
        chunks += part.chunks if isinstance(part, pa.ChunkedArray) else [part]
    return with_details_of(parts, pa.chunked_array(chunks, kind))


def free_names(wanted: Iterable[str], taken: Iterable[str]) -> list[str]:
    """Names are compared loosely, since SQL engines and `Source.find` cannot tell `Source` from `source`."""
    headers = list(taken)
    names = []
    for name in wanted:
        free = name
        while find_header(free, headers) is not None:
            free = f"evodedup_{free}"
        if free != name:
            log.info("The input has a column %r already, so the new one is named %r.", find_header(name, headers), free)
        headers.append(free)
        names.append(free)
    return names


def _without_rounding(frames: Sequence["pd.DataFrame"]) -> list["pd.DataFrame"]:
    """Stop pandas from turning whole numbers into floats where another source lacks them or has another type."""
    result = [frame.copy(deep=False) for frame in frames]
    for frame in result:
        for label, series in list(frame.items()):
            if series.dtype.kind in "iub":
                if any(label in other and other[label].dtype != series.dtype for other in frames):
                    frame[label] = series.astype(object)
                elif any(label not in other for other in frames):
                    frame[label] = series.convert_dtypes()
    return result
