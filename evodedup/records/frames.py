"""The tables of other libraries, in and out."""

from typing import Any, Protocol, TypeAlias


class Frame(Protocol):
    """A table in memory, such as a pandas DataFrame."""

    @property
    def columns(self) -> Any: ...


DataFrame: TypeAlias = Any
"""A pandas DataFrame. Naming the class would import pandas, which takes longer than a small job on files."""
