"""Making a `Source` of nested records."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa

from evodedup.errors import InputError
from evodedup.io.nested.tree import LISTS, build_tree
from evodedup.io.source import Document, Source


def from_records(name: str, records: Iterable[Any], locate: Callable[[int], str], document: Document) -> Source:
    """A source with a column for each path of the `records`. `locate` gives the line of a record, by its number."""
    tree = build_tree(records, lambda row: f"{name}, {locate(row)}")
    if not tree.paths:
        raise InputError(f"{name} holds no records with values. Check the file, or name its records with --record.")
    table = pa.table({path: tree.column(path) for path in tree.paths})
    return Source(name, table, locate, tree=tree, document=document)


def with_tree(source: Source, objects: Mapping[str, list[Any]] | None = None) -> Source:
    """Returns `source` with a `Tree` of the values in its list and struct columns, if it has any.

    `objects` holds the original Python values of columns whose lists and dicts may have been turned into text.
    """
    nested = {h: cells for h, cells in (objects or {}).items() if any(isinstance(c, (dict, *LISTS)) for c in cells)}
    for header, column in zip(source.columns, source.table.columns, strict=True):
        if pa.types.is_nested(column.type) and header not in nested:
            nested[header] = column.to_pylist(maps_as_pydicts="lossy")
    if not nested:
        return source
    rows = (dict(zip(nested, cells, strict=True)) for cells in zip(*nested.values(), strict=True))
    return replace(source, tree=build_tree(rows, source.place), unfolded=frozenset(nested))
