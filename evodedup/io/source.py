"""`Source`: the rows of one file or DataFrame, as they were read, with what it takes to write them back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any

import numpy as np
import pyarrow as pa

from evodedup.io.cells import as_text
from evodedup.io.dialect import PLAIN, Dialect
from evodedup.io.header import header_key
from evodedup.io.nested.tree import Tree
from evodedup.io.references.reference import Reference


def find_header(name: str, headers: Sequence[str]) -> str | None:
    """The header that is `name`, or else the first one with the same `header_key`."""
    if name in headers:
        return name
    key = header_key(name)
    return next((header for header in headers if header_key(header) == key), None)


@dataclass(frozen=True)
class Pieces:
    """A file of nested records in pieces, as UTF-8."""

    records: list[bytes]
    around: list[bytes]
    """What stands before each record, and then what follows the last."""
    joiner: bytes = b""
    """What goes between two records that are written, such as JSON's comma."""


@dataclass(frozen=True)
class Document:
    """What it takes to write nested records back as they came."""

    format: str
    pieces: Callable[[], Pieces]
    """Cuts the file up. Only `filter` needs that, so it is not done while reading."""


@dataclass(frozen=True, eq=False)
class Source:
    """The rows of one file or DataFrame."""

    name: str
    table: pa.Table = field(repr=False)
    """The original values, under distinct headers."""
    locate: Callable[[int], str] | None = field(default=None, repr=False)
    """Where a row is, such as "line 12". Without it, rows are counted from 1."""
    frame: Any = field(default=None, repr=False)
    """The DataFrame or other table that was read, so that results can take its form. None for a file."""
    dialect: Dialect = PLAIN
    """How the file was written, if it is delimited text."""
    tree: Tree | None = field(default=None, repr=False)
    """The structure of whatever is nested."""
    unfolded: frozenset[str] = frozenset()
    """The list and struct columns of a table. Their paths in `tree` are compared in their place."""
    document: Document | None = field(default=None, repr=False)
    """For XML and JSON, whose table has a column for each path."""
    sheet_cells: Mapping[str, pa.ChunkedArray] = field(default_factory=dict, repr=False)
    """For a workbook, the columns of `table` with each cell's own type, number format and link."""
    references: Sequence[Reference] = field(default=(), repr=False)
    """For RIS, BibTeX and PubMed files: each row's record with all its fields."""

    @property
    def columns(self) -> list[str]:
        return self.table.column_names

    @property
    def headers(self) -> list[str]:
        """The columns and paths that records can be compared by."""
        paths = self.tree.paths if self.tree else []
        return list(dict.fromkeys([*(header for header in self.columns if header not in self.unfolded), *paths]))

    def __len__(self) -> int:
        return self.table.num_rows

    def text(self, column: str) -> pa.StringArray:
        """A column as one chunk of text, with "" for a missing cell."""
        if self.tree and column in self.tree.paths:
            return self.tree.text(column)
        return as_text(self.table.column(column))

    def cells(self, column: str) -> pa.StringArray:
        """As `text`, but for a path it has the value of each element."""
        return self.tree.levels[column].text if self.tree and column in self.tree.levels else self.text(column)

    def repeated(self, column: str) -> list[str]:
        """The paths on the way to a column whose elements repeat, outermost first."""
        return self.tree.repeated(column) if self.tree else []

    def find(self, name: str) -> str | None:
        """The header that equals `name` apart from letter case, spacing, `_` and `-`. An exact match wins."""
        paths = self.tree.paths if self.tree else []
        return find_header(name, self.columns + paths)

    def only(self, rows: np.ndarray) -> "Source":
        """Some rows of a plain table. They keep their places in messages."""
        return Source(
            self.name,
            self.table.take(rows),
            lambda row: self._position(rows[row]),
            dialect=self.dialect,
            sheet_cells={header: cells.take(rows) for header, cells in self.sheet_cells.items()},
        )

    def renamed(self, names: Mapping[str, str]) -> "Source":
        """The same rows, with the headers in `names` replaced."""
        table = self.table.rename_columns([names.get(header, header) for header in self.columns])
        sheet_cells = {names.get(header, header): cells for header, cells in self.sheet_cells.items()}
        return replace(self, table=table, sheet_cells=sheet_cells)

    def names(self, number: int) -> list[str]:
        """The names by which a user may refer to this source. `number` is its place among the sources, from 1."""
        return [self.name, PurePath(self.name).name, PurePath(self.name).stem, str(number)]

    def place(self, row: int) -> str:
        """Where a row (counted from 0) is, for a message: "people.csv, line 12". It may be slow."""
        return f"{self.name}, {self._position(row)}"

    def _position(self, row: int) -> str:
        return self.locate(int(row)) if self.locate else f"row {row + 1}"


def dialect_of(sources: Sequence[Source]) -> Dialect:
    """How to write a `.csv` result of `sources`: as the first is written, but with commas for tabs and pipes."""
    dialect = sources[0].dialect
    return dialect if dialect.separator in ",;" else Dialect(byte_order_mark=dialect.byte_order_mark)


def first_rows(sources: Sequence[Source]) -> np.ndarray:
    """Where each source starts when rows are counted through all, and then where the last ends."""
    return np.cumsum([0, *map(len, sources)])


def sources_of(sources: Sequence[Source], rows: np.ndarray) -> np.ndarray:
    """For rows that are counted through all sources, the place of the source that holds each."""
    return np.searchsorted(first_rows(sources), rows, side="right") - 1
