"""Dates and numbers whose reading depends on the rest of their source: day or month first, decimal point or comma.

Such cells are gathered from all pieces of the input and cleaned in one place, as a local run cleans them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.cleaning.dates import ISO, AmbiguousDates
from evodedup.cleaning.field import Field
from evodedup.cleaning.fold import matches
from evodedup.distributed.tasks import NUMBER, Parts, each, gather, keep, measured, reduced
from evodedup.io.source import Source, first_rows
from evodedup.records.column import Column, build_column, encode
from evodedup.records.gaps import notice_stray_dates

PLAIN = {"date": f"(?i:{ISO})?", "number": r"(?:-?\d+)?"}
"""Cells that are read in the same way whatever stands beside them."""
MOST_TIMES = 200_000
"""ISO dates only outnumber stray ones, and show which days occur. Beyond this many, one for each day is kept."""


@measured
@dataclass(frozen=True)
class Reading:
    """How the cells of one column of one source are read."""

    cells: pa.Array
    cleaned: pa.Array
    doubt: AmbiguousDates | None


Readings: TypeAlias = Mapping[tuple[str, int], Reading]
"""By the name of a column and the number of a source."""
Telling: TypeAlias = Mapping[tuple[str, int], pa.Array]


def votes(piece: Source, fields: Sequence[Field]) -> set[str]:
    """The columns in which a piece has cells that are not plain."""
    plain = ((f, matches(f.cells_in(piece).unique(), PLAIN[f.kind])) for f in fields if f.kind in PLAIN)
    return {field.name for field, is_plain in plain if not is_plain.all()}


def find_readings(
    fields: Sequence[Field], names: Sequence[str], sources: np.ndarray, pieces: Parts
) -> Parts | Readings:
    """`names` has one for each source, and `sources` the source of each piece."""
    if not fields:
        return {}
    pooled = keep(reduced(partial(_pool, fields), each(_telling, fields, sources, NUMBER, pieces)))
    readings = keep(each(_read_together, fields, names, pooled))
    gather(_notice_strays, fields, names, pooled, readings)
    return readings


def _telling(fields: Sequence[Field], sources: np.ndarray, number: int, piece: Source) -> Telling:
    return {(field.name, int(sources[number])): _telling_cells(field.cells_in(piece), field) for field in fields}


def _pool(fields: Sequence[Field], parts: Sequence[Telling]) -> Telling:
    named = {field.name: field for field in fields}
    keys = dict.fromkeys(key for part in parts for key in part)
    return {k: _telling_cells(pa.concat_arrays([part[k] for part in parts if k in part]), named[k[0]]) for k in keys}


def _telling_cells(cells: pa.Array, field: Field) -> pa.Array:
    """The distinct cells that have a say in how the column is read. Those of several parts can be reduced again."""
    cells = cells.unique()
    is_plain = matches(cells, PLAIN[field.kind])
    kept = cells.filter(is_plain) if field.kind == "date" else cells[:0]
    if len(kept) > MOST_TIMES:
        days = pc.utf8_slice_codeunits(kept := kept.sort(), 0, len("yyyy-mm-dd"))
        kept = kept.take(np.union1d(np.arange(MOST_TIMES), pc.index_in(days.unique(), days)))
    return pa.concat_arrays([cells.filter(~is_plain), kept])


def _as_sources(field: Field, names: Sequence[str], pooled: Telling) -> list[Source]:
    return [Source(name, pa.table({field.name: pooled[field.name, number]})) for number, name in enumerate(names)]


def _read_together(fields: Sequence[Field], names: Sequence[str], pooled: Telling) -> Readings:
    readings = {}
    for field in fields:
        column = build_column(sources := _as_sources(field, names, pooled), field)
        for number, codes in enumerate(np.split(column.codes, first_rows(sources)[1:-1])):
            readings[field.name, number] = Reading(pooled[field.name, number], column.values.take(codes), column.doubt)
    return readings


def _notice_strays(
    fields: Sequence[Field], names: Sequence[str], pooled: Telling, _read_without_error: Readings
) -> None:
    for field in fields:
        notice_stray_dates(_as_sources(field, names, pooled), [field])


def column_of(piece: Source, field: Field, reading: Reading | None) -> Column:
    """As `build_column`, for a piece of a source."""
    if reading is None:
        return build_column([piece], field)
    cells = field.cells_in(piece).dictionary_encode()
    known = reading.cleaned.take(pc.index_in(cells.dictionary, reading.cells))
    cleaned = pc.replace_with_mask(known, known.is_null(), field.clean(cells.dictionary.filter(known.is_null())))
    return replace(encode(field.kind, cleaned, cells.indices.to_numpy(), field.means), doubt=reading.doubt)
