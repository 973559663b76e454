"""`Source`: the rows of one file or DataFrame as they were read, with all that is needed to write them back."""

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
    """Returns the header equal to `name`, or else the first that differs only in case, spacing, `_` and `-`."""
    if name in headers:
        return name
    key = header_key(name)
    return next((header for header in headers if header_key(header) == key), None)


def numbered(unit: str, numbers: Sequence[int], row: int) -> str:
    """Formats a row's position, such as "line 12". Bind `unit` and `numbers` with `partial` for `Source.locate`."""
    return f"{unit} {numbers[row]}"


@dataclass(frozen=True)
class Pieces:
    """The text of an XML or JSON file in UTF-8, cut at the bounds of its records."""

    records: list[bytes]
    around: list[bytes]
    """The text before each record, and then the text after the last."""
    joiner: bytes = b""
    """The text to write between two records, such as JSON's comma."""


@dataclass(frozen=True)
class Document:
    """The format of an XML or JSON file, and a function that cuts it up when its records are to be written back."""

    format: str
    pieces: Callable[[], Pieces]


@dataclass(frozen=True, eq=False)
class Source:
    """The rows of one file or DataFrame."""

    name: str
    table: pa.Table = field(repr=False)
    """The original values, under distinct headers."""
    locate: Callable[[int], str] | None = field(default=None, repr=False)
    """Gives the position of a row in its file, such as "line 12". Without it, messages count rows from 1."""
    frame: Any = field(default=None, repr=False)
    """The DataFrame or other table that was read, so that results can be of the same type. None for a file."""
    dialect: Dialect = PLAIN
    """How the file was written, if it is delimited text."""
    tree: Tree | None = field(default=None, repr=False)
    """The nested values, path by path, if there are any."""
    unfolded: frozenset[str] = frozenset()
    """The headers of the list and struct columns. Records are compared by these columns' paths in `tree` instead."""
    document: Document | None = field(default=None, repr=False)
    """Set for XML and JSON files. Their `table` has a column for each path."""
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
        """The same as `text`, except that a nested path gives one value for each element rather than for each row."""
        return self.tree.levels[column].text if self.tree and column in self.tree.levels else self.text(column)

    def repeated(self, column: str) -> list[str]:
        """For a nested column, the parts of its path that can occur several times (see `Tree.repeated`)."""
        return self.tree.repeated(column) if self.tree else []

    def find(self, *names: str) -> str | None:
        """Returns the header that matches the earliest of `names`, or None. See `find_header` for how names match."""
        headers = self.columns + (self.tree.paths if self.tree else [])
        for name in names:
            if (header := find_header(name, headers)) is not None:
                return header
        return None

    def only(self, rows: np.ndarray) -> "Source":
        """Selects `rows` of a source that has no nested values. Messages still give the rows' original positions."""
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
    """The dialect for a `.csv` result: that of the first source, but with commas in place of tabs or pipes."""
    dialect = sources[0].dialect
    return dialect if dialect.separator in ",;" else Dialect(byte_order_mark=dialect.byte_order_mark)


def first_rows(sources: Sequence[Source]) -> np.ndarray:
    """Each source's row offset in the concatenation of all sources, followed by the total number of rows."""
    return np.cumsum([0, *map(len, sources)])


def sources_of(sources: Sequence[Source], rows: np.ndarray) -> np.ndarray:
    """The index of the source that holds each of `rows`, which index the concatenation of all sources."""
    return np.searchsorted(first_rows(sources), rows, side="right") - 1
