"""Parses dates and numbers whose format must be inferred from the whole source: day/month order and decimal mark.

Such cells are collected from all pieces of the input and cleaned together in one task, as a local run cleans them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.cleaning.dates import ISO, AmbiguousDates
from evodedup.cleaning.field import Field
from evodedup.cleaning.fold import matches
from evodedup.distributed.tasks import Chunks, each, gather, keep, reduced
from evodedup.io.source import Source, first_rows
from evodedup.records.column import Column, build_column, encode
from evodedup.records.gaps import notice_stray_dates

PLAIN = {"date": f"(?i:{ISO})?", "number": r"(?:-?\d+)?"}
"""For each kind of column, the cells that are read in the same way whatever the other cells are."""
MOST_ISO_DATES = 200_000
"""Beyond this many ISO dates, only one for each day is kept. That is enough, since parsing depends only on whether they
outnumber the ambiguous dates, and on which days occur."""


class Reading(NamedTuple):
    """The cleaned value of each collected cell of one column of one source."""

    cells: pa.Array
    cleaned: pa.Array
    doubt: AmbiguousDates | None


Readings: TypeAlias = Mapping[tuple[str, int], Reading]
"""Maps (column name, source number) to its `Reading`."""


def ambiguous_columns(piece: Source, fields: Sequence[Field]) -> set[str]:
    """The names of the date and number columns in which the piece has a cell that does not match PLAIN."""
    return {f.name for f in fields if f.kind in PLAIN and not matches(f.cells_in(piece).unique(), PLAIN[f.kind]).all()}


def find_readings(fields: Sequence[Field], names: Sequence[str], sources: Sequence[Chunks]) -> Chunks | Readings:
    """Cleans each field's ambiguous cells from all pieces together. `sources` has the pieces of each named source."""
    if not fields:
        return {}
    cells = (each(lambda piece: _pool(fields, [[f.cells_in(piece) for f in fields]]), pieces) for pieces in sources)
    pools = [keep(reduced(partial(_pool, fields), own)) for own in cells]
    readings = keep(each(_clean_together, fields, names, *pools))
    gather(_notice_strays, fields, names, readings)
    return readings


def column_of(piece: Source, field: Field, reading: Reading | None) -> Column:
    """Cleans one column of a piece as `build_column` does, but takes the values of ambiguous cells from `reading`."""
    if reading is None:
        return build_column([piece], field)
    cells = field.cells_in(piece).dictionary_encode()
    known = reading.cleaned.take(pc.index_in(cells.dictionary, reading.cells))
    cleaned = pc.replace_with_mask(known, known.is_null(), field.clean(cells.dictionary.filter(known.is_null())))
    return replace(encode(field.kind, cleaned, cells.indices.to_numpy(), field.means), doubt=reading.doubt)


def _pool(fields: Sequence[Field], pools: Sequence[Sequence[pa.Array]]) -> list[pa.Array]:
    """Merges pools. A pool has, for each field, the distinct cells that affect how the column is read."""
    merged = []
    for field, *arrays in zip(fields, *pools, strict=True):
        cells = pa.concat_arrays(arrays).unique()
        is_plain = matches(cells, PLAIN[field.kind])
        iso = cells.filter(is_plain) if field.kind == "date" else cells[:0]
        if len(iso) > MOST_ISO_DATES:
            days = pc.utf8_slice_codeunits(iso := iso.sort(), 0, len("yyyy-mm-dd"))
            iso = iso.take(np.union1d(np.arange(MOST_ISO_DATES), pc.index_in(days.unique(), days)))
        merged.append(pa.concat_arrays([cells.filter(~is_plain), iso]))
    return merged


def _clean_together(fields: Sequence[Field], names: Sequence[str], *pools: Sequence[pa.Array]) -> Readings:
    readings = {}
    for field, *cells in zip(fields, *pools, strict=True):
        sources = [Source(name, pa.table({field.name: own})) for name, own in zip(names, cells, strict=True)]
        column = build_column(sources, field)
        for number, codes in enumerate(np.split(column.codes, first_rows(sources)[1:-1])):
            readings[field.name, number] = Reading(cells[number], column.values.take(codes), column.doubt)
    return readings


def _notice_strays(fields: Sequence[Field], names: Sequence[str], readings: Readings) -> None:
    for field, (number, name) in product(fields, enumerate(names)):
        notice_stray_dates([Source(name, pa.table({field.name: readings[field.name, number].cells}))], [field])
