"""From nested records to a source."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa

from evodedup.errors import InputError
from evodedup.io.nested.tree import LISTS, build_tree
from evodedup.io.source import Document, Source


def from_records(name: str, records: Iterable[Mapping[str, Any]], lines: Sequence[int], document: Document) -> Source:
    """A source with a column for each path. The reader appends each record's line to `lines` before it yields it.

    `lines` should be an `array`. A list's integers would be allocated among the records' strings, and keep Python from
    releasing that memory.
    """
    tree = build_tree(records, lambda row: f"{name}, {_line(lines, row)}")
    if not tree.paths:
        raise InputError(f"{name} holds no records with values. Check the file, or name its records with --record.")
    table = pa.table({path: tree.column(path) for path in tree.paths})
    return Source(name, table, partial(_line, lines), tree=tree, document=document)


def _line(lines: Sequence[int], row: int) -> str:
    return f"line {lines[row]}"


def with_tree(source: Source, objects: Mapping[str, list[Any]] | None = None) -> Source:
    """`source` with the paths of its list and struct columns.

    `objects` has the Python values of columns that Arrow may have turned into text, because their shapes differ.
    """
    nested = {h: cells for h, cells in (objects or {}).items() if any(isinstance(c, (dict, *LISTS)) for c in cells)}
    for header, column in zip(source.columns, source.table.columns, strict=True):
        if pa.types.is_nested(column.type) and header not in nested:
            nested[header] = column.to_pylist(maps_as_pydicts="lossy")
    if not nested:
        return source
    rows = (dict(zip(nested, cells, strict=True)) for cells in zip(*nested.values(), strict=True))
    return replace(source, tree=build_tree(rows, source.place), unfolded=frozenset(nested))
