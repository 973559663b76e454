"""Dates and numbers whose reading depends on the rest of their source: day or month first, decimal point or comma.

Such cells are gathered from all parts of the input and cleaned in one place, as a local run cleans them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.cleaning.dates import ISO, AmbiguousDates
from evodedup.cleaning.field import Field
from evodedup.cleaning.fold import matches
from evodedup.io.source import Source
from evodedup.records.column import Column, build_column, encode
from evodedup.records.gaps import notice_stray_dates

PLAIN = {"date": f"(?i:{ISO})?", "number": r"(?:-?\d+)?"}
"""Cells that are read in the same way whatever stands beside them."""
MOST_TIMES = 200_000
"""ISO dates only outnumber stray ones, and show which days occur. Beyond this many, one for each day is kept."""


@dataclass(frozen=True)
class Reading:
    """How the cells of one column of one source are read."""

    cells: pa.Array
    cleaned: pa.Array
    doubt: AmbiguousDates | None


def telling_cells(cells: pa.Array, field: Field) -> pa.Array:
    """The distinct cells that have a say in how the column is read. Those of several parts can be reduced again."""
    cells = cells.unique()
    is_plain = matches(cells, PLAIN[field.kind])
    kept = cells.filter(is_plain) if field.kind == "date" else cells[:0]
    if len(kept) > MOST_TIMES:
        days = pc.utf8_slice_codeunits(kept := kept.sort(), 0, len("yyyy-mm-dd"))
        kept = kept.take(np.union1d(np.arange(MOST_TIMES), pc.index_in(days.unique(), days)))
    return pa.concat_arrays([cells.filter(~is_plain), kept])


def read_together(field: Field, names: Sequence[str], telling: Sequence[pa.Array]) -> list[Reading]:
    """A reading for each source, from its name and its telling cells."""
    sources = [Source(name, pa.table({field.name: cells})) for name, cells in zip(names, telling, strict=True)]
    column = build_column(sources, field)
    notice_stray_dates(sources, [field])
    codes = np.split(column.codes, np.cumsum([len(cells) for cells in telling[:-1]], dtype=int))
    return [Reading(cells, column.values.take(own), column.doubt) for cells, own in zip(telling, codes, strict=True)]


def cells_of(part: Source, field: Field) -> pa.Array:
    header = field.header_in(part)
    return pa.repeat("", len(part)) if header is None else part.text(header)


def column_of(part: Source, field: Field, reading: Reading | None) -> Column:
    """As `build_column`, for a part of a source."""
    if reading is None:
        return build_column([part], field)
    cells = cells_of(part, field).dictionary_encode()
    known = reading.cleaned.take(pc.index_in(cells.dictionary, reading.cells))
    cleaned = pc.replace_with_mask(known, known.is_null(), field.clean(cells.dictionary.filter(known.is_null())))
    return replace(encode(field.kind, cleaned, cells.indices.to_numpy(), field.means), doubt=reading.doubt)
