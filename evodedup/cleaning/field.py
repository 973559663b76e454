"""What a model remembers of its columns."""

from operator import not_

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pydantic

from evodedup.cleaning.clean import Kind, clean
from evodedup.cleaning.dates import Order
from evodedup.cleaning.numbers import Mark
from evodedup.io.source import Source
from evodedup.schema import Strict


class Field(Strict):
    name: str
    kind: Kind
    also: tuple[str, ...] = ()
    """Other headers under which a source may hold this column."""
    date_order: Order | None = None
    decimal: Mark | None = None
    repeated: bool = pydantic.Field(default=False, exclude_if=not_)
    """Whether its owner may hold several."""
    parts: tuple["Field", ...] = pydantic.Field(default=(), exclude_if=not_)
    """For a field such as `actors/actor/*`, which keeps the values of each child together."""

    @property
    def has_children(self) -> bool:
        return self.repeated or bool(self.parts)

    def cleaned(self, source: Source, header: str | None, cells: pa.Array) -> tuple[pa.Array, np.ndarray]:
        """The distinct cells once cleaned, and each cell's place among them."""
        encoded, where = pc.dictionary_encode(cells), f"{source.name}, column {header}"
        return clean(encoded.dictionary, self.kind, where, self.date_order, self.decimal), encoded.indices.to_numpy()

    def header_in(self, source: Source) -> str | None:
        found = (source.find(name) for name in (self.name, *self.also))
        return next((header for header in found if header is not None), None)
