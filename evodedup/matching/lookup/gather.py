"""Combines records from several tables into one table, without cleaning them again."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from evodedup.records.children import Children
from evodedup.records.column import MISSING, Column
from evodedup.records.table import Records


def gather(tables: Sequence[Records], chosen: Sequence[np.ndarray]) -> Records:
    """Combines the `chosen` records of each table, sorted by source and fingerprint. Ties keep the tables' order.

    The result's `rows` give each record's position in the concatenation of `chosen`.
    """
    parts = list(zip(tables, chosen, strict=True))
    source = np.concatenate([table.source[members] for table, members in parts])
    fingerprint = np.concatenate([table.fingerprint[members] for table, members in parts])
    rows = np.lexsort((fingerprint, source))
    columns = {name: _stacked([table.columns[name] for table in tables], chosen, rows) for name in tables[0].columns}
    return Records(columns, source[rows], max(table.sources for table in tables), fingerprint[rows], rows)


def together(tables: Sequence[Records]) -> Records:
    """Combines all records of the tables. Each keeps its input row number in `rows`, which `gather` would overwrite."""
    records = gather(tables, [np.arange(len(table)) for table in tables])
    return replace(records, rows=np.concatenate([table.rows for table in tables])[records.rows])


def _stacked(columns: Sequence[Column], chosen: Sequence[np.ndarray], order: np.ndarray) -> Column:
    # Add the missing value first: every column must have a code for it, even if no chosen record is blank.
    held = [(columns[0], np.array([MISSING]))]
    held += [(column, column.codes[members]) for column, members in zip(columns, chosen, strict=True)]
    hashes = np.concatenate([column.hashes[codes] for column, codes in held])
    values = pa.concat_arrays([column.values.take(codes) for column, codes in held])
    hashes, examples, codes = np.unique(hashes, return_index=True, return_inverse=True)
    children = [column.children.of(members) for column, members in zip(columns, chosen, strict=True) if column.children]
    return Column(
        kind=columns[0].kind,
        values=values.take(examples),
        hashes=hashes,
        codes=codes[1:][order].astype(np.int32),
        children=_stacked_children(children).of(order) if children else None,
        meaning=columns[0].meaning,
        fillers=columns[0].fillers,
        doubt=columns[0].doubt,
    )


def _stacked_children(lists: Sequence[Children]) -> Children:
    """Concatenates several `Children` (the nested values of records) into one, in the order given."""
    held = [(children, children.listed()[1]) for children in lists]
    count = np.concatenate([children.count for children in lists])
    parts = tuple(
        _stacked_children([children.parts[number].of(places) for children, places in held])
        for number in range(len(lists[0].parts))
    )
    return replace(
        lists[0],
        first=np.cumsum(count) - count,
        count=count,
        text=pa.concat_arrays([children.text.take(places) for children, places in held]),
        hashes=np.concatenate([children.hashes[places] for children, places in held]),
        parts=parts,
    )
