"""The input rows, unchanged, with the result columns beside them."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from evodedup.io.cells import as_text_with_nulls
from evodedup.io.frames import frame_like, is_frame_of, to_frame, wants_polars
from evodedup.io.source import Source, find_header
from evodedup.io.workbook.cell_type import DETAILS, compared_values, detail, is_sheet_cells, sheet_cells

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger("evodedup")

Added = Mapping[str, np.ndarray | pa.Array]


def annotated(sources: Sequence[Source], added: Added) -> pa.Table:
    """Concatenates the rows of `sources`, aligning columns with matching headers, and appends the `added` columns.

    Columns from a workbook stay structs of value and format (see `cell_type`). `write_table` and `to_frame` take them.
    """
    parts: dict[str, list[pa.ChunkedArray]] = {}  # for each united header, a column for each source
    blanks = [pa.chunked_array([pa.nulls(len(source))]) for source in sources]
    for at, (source, names) in enumerate(zip(sources, _united([s.columns for s in sources]), strict=True)):
        for header, name in zip(source.columns, names, strict=True):
            parts.setdefault(name, list(blanks))[at] = source.sheet_cells.get(header, source.table[header])
    columns = {name: _stacked(own) for name, own in parts.items()}
    return pa.table(columns | dict(zip(free_names(added, columns), added.values(), strict=True)))


def annotated_frame(sources: Sequence[Source], added: Added) -> Any:
    """`annotated` as a polars DataFrame if the data is polars, and otherwise as a pandas one."""
    return frame_like(annotated(sources, added), sources) if wants_polars(sources) else annotated_pandas(sources, added)


def annotated_pandas(sources: Sequence[Source], added: Added) -> "pd.DataFrame":
    """`annotated` in pandas. Sources that were pandas frames keep their dtypes and index."""
    frames = [s.frame if is_frame_of("pandas", s.frame) else to_frame(annotated([s], {})) for s in sources]
    has_index = any(is_frame_of("pandas", source.frame) for source in sources)
    result = frames[0].copy() if len(frames) == 1 else _concatenated(frames, has_index)
    taken = [*map(str, result.columns), *(header for source in sources for header in source.columns)]
    for name, values in zip(free_names(added, taken), added.values(), strict=True):
        # Assign an array, not a Series, so that pandas does not align it on an index that may have duplicates.
        result[name] = values if isinstance(values, np.ndarray) else values.to_pandas().array
    return result


def _concatenated(frames: Sequence["pd.DataFrame"], keep_index: bool) -> "pd.DataFrame":
    import pandas as pd

    labels: dict[str, Any] = {}  # header text -> the original pandas label, which need not be a string
    names = _united([list(map(str, frame.columns)) for frame in frames])
    frames = [
        frame.set_axis([labels.setdefault(*pair) for pair in zip(own, frame.columns, strict=True)], axis="columns")
        for frame, own in zip(frames, names, strict=True)
    ]
    # pandas would round whole numbers to floats where another frame lacks their column or gives it another type.
    exact = [frame.copy(deep=False) for frame in frames]
    for frame in exact:
        for label, series in [item for item in frame.items() if item[1].dtype.kind in "iub"]:
            if any(label in other and other[label].dtype != series.dtype for other in frames):
                frame[label] = series.astype(object)
            elif any(label not in other for other in frames):
                frame[label] = series.convert_dtypes()
    return pd.concat(exact, ignore_index=not keep_index)


def _united(headers: Sequence[Sequence[str]]) -> list[list[str]]:
    """Each source's headers, respelled as in the first source that has a matching header."""
    known: list[str] = []
    united = []
    for own in headers:
        names: list[str] = []
        for header in own:
            unclaimed = [] if header in known else [name for name in known if name not in own and name not in names]
            names.append(find_header(header, unclaimed) or header)
        known += [name for name in names if name not in known]
        united.append(names)
    return united


def _stacked(parts: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    """Concatenates the columns `parts`. If their types differ the result is text, which can hold any value."""
    values = [compared_values(part) for part in parts]
    kinds = {part.type for part in values} - {pa.null()} or {pa.null()}
    kind = kinds.pop() if len(kinds) == 1 else pa.string()
    chunks = []
    for part in values:
        if part.type == kind:
            chunks += part.chunks
        else:
            chunks.append(pa.nulls(len(part), kind) if part.type == pa.null() else as_text_with_nulls(part))
    stacked = pa.chunked_array(chunks, kind)
    if not any(map(is_sheet_cells, parts)):
        return stacked
    return sheet_cells(stacked, pa.concat_tables(pa.table({n: detail(part, n) for n in DETAILS}) for part in parts))


def free_names(wanted: Iterable[str], taken: Iterable[str]) -> list[str]:
    """Prefixes `evodedup_` to each `wanted` name that is already `taken`. As in SQL, letter case is ignored."""
    headers = list(taken)
    names: list[str] = []
    for name in wanted:
        free = name
        while find_header(free, headers + names) is not None:
            free = f"evodedup_{free}"
        if free != name:
            own = find_header(name, headers + names)
            log.info("The input has a column %r already, so the new one is named %r.", own, free)
        names.append(free)
    return names
