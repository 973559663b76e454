"""Records from several tables as one table, without cleaning them again."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from evodedup.records.children import Children
from evodedup.records.column import Column, encode
from evodedup.records.table import Records


def gather(tables: Sequence[Records], chosen: Sequence[np.ndarray]) -> Records:
    """The `chosen` records of each table, in the order that a batch has.

    `rows` counts through the chosen ones. Of identical records, that of the earliest table comes first.
    """
    parts = list(zip(tables, chosen, strict=True))
    source = np.concatenate([table.source[members] for table, members in parts])
    fingerprint = np.concatenate([table.fingerprint[members] for table, members in parts])
    rows = np.lexsort((fingerprint, source))
    columns = {
        name: _stacked([table.columns[name].of(members) for table, members in parts], rows)
        for name in tables[0].columns
    }
    return Records(columns, source[rows], max(table.sources for table in tables), fingerprint[rows], rows)


def _stacked(columns: Sequence[Column], order: np.ndarray) -> Column:
    values = pa.concat_arrays([column.values.take(column.codes) for column in columns])
    encoded = encode(columns[0].kind, values, order)
    stacked = replace(columns[0], values=encoded.values, hashes=encoded.hashes, codes=encoded.codes)
    children = [column.children for column in columns if column.children]
    return replace(stacked, children=_stacked_children(children).of(order)) if children else stacked


def _stacked_children(lists: Sequence[Children]) -> Children:
    """The children of the first list's owners, then those of the second's, and so on."""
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
