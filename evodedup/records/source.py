"""One input, as it was read."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pyarrow as pa

from evodedup.records.cells import as_text

if TYPE_CHECKING:
    import pandas as pd


def header_key(name: str) -> str:
    """A header without its letter case, spacing, `_` and `-`."""
    return re.sub(r"[\s_\-\u200b\ufeff]+", "", unicodedata.normalize("NFKC", name).casefold())


def find_header(name: str, headers: Sequence[str]) -> str | None:
    """The header that is `name`, or else the first one with the same `header_key`."""
    if name in headers:
        return name
    key = header_key(name)
    return next((header for header in headers if header_key(header) == key), None)


@dataclass(frozen=True, eq=False)
class Source:
    """The rows of one file or DataFrame."""

    name: str
    table: pa.Table = field(repr=False)
    """The original values, under distinct headers."""
    locate: Callable[[int], str] | None = field(default=None, repr=False)
    """Where a row is, such as "line 12". Without it, rows are counted from 1."""
    frame: "pd.DataFrame | None" = field(default=None, repr=False)
    """The DataFrame that was read, if it was one, for its dtypes and index."""

    @property
    def columns(self) -> list[str]:
        return self.table.column_names

    def __len__(self) -> int:
        return self.table.num_rows

    def text(self, column: str) -> pa.StringArray:
        """A column as one chunk of text, with "" for a missing cell."""
        return as_text(self.table.column(column))

    def find(self, name: str) -> str | None:
        """The header that equals `name` apart from letter case, spacing, `_` and `-`. An exact match wins."""
        return find_header(name, self.columns)

    def place(self, row: int) -> str:
        """Where a row (counted from 0) is, for a message: "people.csv, line 12". It may be slow."""
        return f"{self.name}, {self.locate(int(row)) if self.locate else f'row {row + 1}'}"
