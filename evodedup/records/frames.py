"""Type annotations for the tables of other libraries."""

from typing import Any, Protocol, TypeAlias


class Frame(Protocol):
    """A table in memory, such as a pandas or polars DataFrame, an Arrow table or a DuckDB relation."""

    @property
    def columns(self) -> Any: ...


DataFrame: TypeAlias = Any
"""A polars DataFrame if the input was polars, else a pandas one. It is `Any` because importing either is slow."""
