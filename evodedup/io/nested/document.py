"""From nested records to a source."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa

from evodedup.errors import InputError
from evodedup.io.nested.tree import LISTS, grow
from evodedup.io.source import Document, Source


def from_records(name: str, records: Iterable[Mapping[str, Any]], lines: Sequence[int], document: Document) -> Source:
    """`lines` has the line of each record by the time that it is read.

    As a list, its numbers would lie among the records' strings, and keep their memory from being given back.
    """
    tree = grow(records, lambda row: f"{name}, {_line(lines, row)}")
    if not tree.paths:
        raise InputError(f"{name} holds no records with values. Check the file, or name its records with --record.")
    table = pa.table({path: tree.column(path) for path in tree.paths})
    return Source(name, table, partial(_line, lines), tree=tree, document=document)


def _line(lines: Sequence[int], row: int) -> str:
    return f"line {lines[row]}"


def with_tree(source: Source, objects: Mapping[str, list[Any]] | None = None) -> Source:
    """A table with the paths of its list and struct columns. `objects` are cells that Arrow may have made text of."""
    nested = {h: cells for h, cells in (objects or {}).items() if any(isinstance(c, (dict, *LISTS)) for c in cells)}
    for header, column in zip(source.columns, source.table.columns, strict=True):
        if pa.types.is_nested(column.type) and header not in nested:
            nested[header] = column.to_pylist(maps_as_pydicts="lossy")
    if not nested:
        return source
    rows = (dict(zip(nested, cells, strict=True)) for cells in zip(*nested.values(), strict=True))
    return replace(source, tree=grow(rows, source.place), unfolded=frozenset(nested))
