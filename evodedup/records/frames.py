"""The tables of other libraries, in and out."""

from typing import Any, Protocol, TypeAlias


class Frame(Protocol):
    """A table in memory, such as a pandas or polars DataFrame, an Arrow table or a DuckDB relation."""

    @property
    def columns(self) -> Any: ...


DataFrame: TypeAlias = Any
"""A polars DataFrame for polars data, and else a pandas one. Naming the classes would import their libraries, which
takes longer than a small job on files."""
