"""A column as a model stores it: its headers, its kind and meaning, and how it is cleaned."""

from collections.abc import Sequence
from functools import lru_cache
from operator import not_
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pydantic

from evodedup.cleaning.backend import ARROW
from evodedup.cleaning.clean import clean
from evodedup.cleaning.dates import Order
from evodedup.cleaning.fold import fold
from evodedup.cleaning.garbled import restored
from evodedup.cleaning.numbers import Mark
from evodedup.io.header import header_key
from evodedup.io.source import Source
from evodedup.knowledge.meanings import MEANINGS, UNSTATED, WORDS, Kind, Meaning, stored_meaning
from evodedup.knowledge.rules import FAMILY_PART, GIVEN_PART, Rules
from evodedup.schema import Strict


class Field(Strict):
    name: str
    kind: Kind
    meaning: str = pydantic.Field(default="", exclude_if=not_)
    """The name of the column's meaning. It is empty in model files of format versions 1 and 2."""
    declared: Meaning | None = pydantic.Field(default=None, exclude_if=not_)
    """The definition of the meaning, if the user declared it."""
    also: tuple[str, ...] = ()
    """Other headers under which a source may hold this column."""
    part_of: tuple[str, ...] = pydantic.Field(default=(), exclude_if=not_)
    """For a given or family name: the headers of full-name columns from which it can be extracted."""
    details: tuple[str, ...] = pydantic.Field(default=(), exclude_if=not_)
    """Headers of other columns whose values are appended to this column's, such as a size appended to a title."""
    transliterated: bool = pydantic.Field(default=False, exclude=True)
    """Has no effect. It is accepted so that models of format 3 still load."""
    date_order: Order | None = None
    decimal: Mark | None = None
    repeated: bool = pydantic.Field(default=False, exclude_if=not_)
    """Whether a nested record may hold several values in this field."""
    parts: tuple["Field", ...] = pydantic.Field(default=(), exclude_if=not_)
    """For a field that stands for whole child elements, such as `actors/actor/*`: the fields inside each child."""
    must_agree: bool = pydantic.Field(default=False, exclude_if=not_)
    """Whether two records with different values in this field never share a cluster."""
    same_if: bool = pydantic.Field(default=False, exclude_if=not_)
    """Whether records with the same value in this field always share a cluster."""
    synonyms: tuple[tuple[str, str], ...] = pydantic.Field(default=(), exclude=True, repr=False)
    """Pairs of a value and its replacement, uncleaned. The model file lists them once for all columns."""

    @pydantic.model_validator(mode="after")
    def _has_a_known_meaning(self) -> Self:
        known = [self.declared.name] if self.declared else ["", *MEANINGS]
        if self.meaning not in known:
            raise ValueError(f"its meaning must be one of {', '.join(filter(None, known))}")
        return self

    @pydantic.field_serializer("declared")
    def _without_defaults(self, declared: Meaning | None) -> dict[str, Any] | None:
        return declared.model_dump(mode="json", exclude_defaults=True) if declared else None

    @property
    def means(self) -> Meaning:
        return self.declared or stored_meaning(self.meaning)

    @property
    def in_whole(self) -> bool:
        return self.means.joins_whole(self.kind)

    @property
    def has_children(self) -> bool:
        return self.repeated or bool(self.parts)

    @property
    def part_rules(self) -> Rules:
        """The rules that cut this given or family name out of a full name."""
        return GIVEN_PART if self.means.name_part == "given" else FAMILY_PART

    def cleaned(self, source: Source, header: str | None, cells: pa.Array) -> tuple[pa.Array, np.ndarray]:
        """Returns the cleaned value of each distinct cell, and for each cell the index of its cleaned value."""
        encoded = pc.dictionary_encode(cells)
        distinct = encoded.dictionary
        if self.is_part_of(header):
            distinct = ARROW.rewrite(fold(restored(distinct)), self.part_rules)
        return self.clean(distinct, f"{source.name}, column {header}"), encoded.indices.to_numpy()

    def clean(self, cells: pa.Array, where: str = "") -> pa.Array:
        """Cleans the cells (see `clean.clean`) and replaces synonyms. `where` names the column in messages."""
        # For a `must_agree` column, skip cleaning that drops words, so that Acme Inc and Acme Ltd still differ.
        keeps_all_words = self.must_agree and self.kind in WORDS and "" in self.means.cleaning.words.values()
        meaning = UNSTATED if keeps_all_words else self.means
        cleaned = clean(restored(cells), self.kind, where, self.date_order, self.decimal, meaning)
        return ARROW.replace_words(cleaned, self.phrases)

    @property
    def phrases(self) -> dict[str, str]:
        """The synonyms as a dict from value to replacement, both cleaned in the same way as this column's cells."""
        return _phrases(self.model_copy(update={"synonyms": ()}), self.synonyms) if self.synonyms else {}

    def with_synonyms(self, synonyms: tuple[tuple[str, str], ...]) -> "Field":
        parts = tuple(part.with_synonyms(synonyms) for part in self.parts)
        return self.model_copy(update={"synonyms": () if self.kind in ("date", "number") else synonyms, "parts": parts})

    def is_part_of(self, header: str | None) -> bool:
        """Whether the column under this header holds full names, from which this field must be cut out."""
        return header is not None and header_key(header) in map(header_key, self.part_of)

    def cells_in(self, source: Source) -> pa.Array:
        header = self.header_in(source)
        own = source.text(header) if header is not None else pa.repeat("", len(source))
        return with_details(own, source, self.details)

    def details_in(self, source: Source) -> list[str]:
        return [header for name in self.details if (header := source.find(name)) is not None]

    def header_in(self, source: Source) -> str | None:
        return source.find(self.name, *self.also, *self.part_of)


@lru_cache(maxsize=256)  # cached because `Index.lookup` would otherwise clean the synonyms again for every record
def _phrases(field: Field, synonyms: tuple[tuple[str, str], ...]) -> dict[str, str]:
    """Cleans the synonyms. Each target also maps to itself, so Cisco -> Cisco Systems leaves "Cisco Systems" alone."""
    columns = (field.clean(pa.array(texts)).to_pylist() for texts in zip(*synonyms, strict=True))
    table = {value: target for value, target in zip(*columns, strict=True) if value and target}
    return table | {target: target for target in table.values() if target not in table}


def with_details(cells: pa.Array, source: Source, details: Sequence[str]) -> pa.Array:
    """Appends to each cell its row's values in the `details` columns. Columns that the source lacks are skipped."""
    added = [source.text(header) for name in details if (header := source.find(name)) is not None]
    return pc.binary_join_element_wise(cells, *added, " ") if added else cells
