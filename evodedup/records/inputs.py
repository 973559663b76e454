"""The forms in which a caller may hand over data and labels."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, TypeAlias

from evodedup.errors import InputError
from evodedup.io.source import Source
from evodedup.records import labels
from evodedup.records.frames import Frame
from evodedup.records.ids import Ids
from evodedup.records.read import read
from evodedup.records.roles import MOST_SOURCES
from evodedup.records.table import Records

Table: TypeAlias = Frame | str | PathLike[str] | Source
Data: TypeAlias = Table | Sequence[Table] | Mapping[str, Table]
Reply: TypeAlias = bool | None | Literal["undo", "quit"]
"""The reply to whether two records match. None means unsure."""
Answer: TypeAlias = Callable[[dict[str, str], dict[str, str]], Reply]


def as_source(table: Table, name: str) -> Source:
    """Reads `table` unless it is already a `Source`. `name` stands for a DataFrame in messages."""
    return table if isinstance(table, Source) else read(table, name)


def as_sources(data: Sequence[Data]) -> list[Source]:
    """Reads tables that are given one by one, in a list, or in a dict that names them."""
    named: list[tuple[str | None, Any]] = []
    for item in data:
        if isinstance(item, Mapping):
            named += [(str(name), table) for name, table in item.items()]
        else:
            tables = item if isinstance(item, list | tuple) else [item]
            named += [(None, table) for table in tables]
    if not 1 <= len(named) <= MOST_SOURCES:
        raise InputError(f"Give from 1 to {MOST_SOURCES} tables, not {len(named)}. Put single records in a DataFrame.")
    unnamed = [f"data {place + 1}" for place in range(len(named))] if len(named) > 1 else ["data"]
    return [as_source(table, name or default) for (name, table), default in zip(named, unnamed, strict=True)]


def label_source(entity: str | None, file: Table | None, *, required: bool = True) -> Source | None:
    """Reads the label `file`, if any. Raises if `entity` is also given, or if neither is and labels are `required`."""
    given = [way for way in (entity, file) if way is not None]
    if len(given) > 1 or (required and not given):
        raise InputError("Give the labels in one way: an entity column (--entity) or a table of labels (--labels).")
    return None if file is None else as_source(file, "labels")


def as_labels(entity: str | None, file: Source | None, ids: Ids, records: Records) -> labels.Labels:
    """The labels in `file` if there is one, and otherwise those in the data's column `entity`."""
    if file is not None:
        return labels.from_file(file, ids, records)
    return labels.from_column(ids.sources, entity or "", records)
