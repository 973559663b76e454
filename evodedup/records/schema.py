"""What a model remembers of its columns, and the base of all stored settings."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from evodedup.records.clean import Kind
from evodedup.records.numbers import Mark
from evodedup.records.source import Source

DateOrder = Literal["dmy", "mdy"]


class Strict(BaseModel):
    """Immutable, with no unknown keys and no infinite numbers."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Field(Strict):
    name: str
    kind: Kind
    also: tuple[str, ...] = ()
    """Other headers under which a source may hold this column."""
    date_order: DateOrder | None = None
    decimal: Mark | None = None

    def header_in(self, source: Source) -> str | None:
        found = (source.find(name) for name in (self.name, *self.also))
        return next((header for header in found if header is not None), None)
