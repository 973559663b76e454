"""One column of cleaned values, dictionary-encoded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import hash_strings, number
from evodedup.cleaning.backend import ARROW
from evodedup.cleaning.clean import loosened
from evodedup.cleaning.dates import AmbiguousDates, order_matters
from evodedup.cleaning.field import Field
from evodedup.io.source import Source
from evodedup.knowledge.meanings import UNSTATED, Kind, Meaning
from evodedup.records.children import Children, build_children

MOST_SERIAL_DIGITS = 8  # a longer number is probably a phone number or barcode, not a serial number
MISSING = 0
"""The code of a missing value. Codes are in the order of the values' hashes, and the empty string hashes to 0."""


@dataclass(frozen=True)
class Column:
    kind: Kind
    values: pa.Array
    """The distinct values in their strict form; the first is the empty string."""
    hashes: np.ndarray
    codes: np.ndarray
    """For each record, the index of its value in `values`."""
    children: Children | None = None
    """Set if a record may hold several values. Its entry in `values` is then those values, sorted and joined."""
    meaning: Meaning = UNSTATED
    fillers: np.ndarray | None = None
    """The hashes of the filler values, such as `noemail@example.com`, that were made missing."""
    rarities: np.ndarray | None = None
    """If these records are only part of the data, the rarity of each value in all of it."""
    doubt: AmbiguousDates | None = None
    """The deferred error, if day and month order is ambiguous. Dates can then be compared as text, but not in days."""
    is_loose: bool = False
    """Whether `values` are in the loose form already."""

    @cached_property
    def loose(self) -> pa.Array:
        """`values` after further, lossy cleaning (the loose form). Entries may repeat."""
        return self.values if self.is_loose else loosened(ARROW, self.values, self.kind, self.meaning.cleaning)

    @property
    def is_group(self) -> bool:
        """Whether the column holds whole children, such as actors, whose fields (name, age) are also columns."""
        return bool(self.children and self.children.parts)

    @property
    def may_be_numbering(self) -> bool:
        """Whether the values are UUIDs, or differ only in a number that is shorter than a phone number: `Group 17`."""
        values = self.loose[1:]
        if pc.all(pc.match_substring_regex(values, "^[0-9a-f]{32}$")).as_py():
            return True
        is_long = pc.any(pc.match_substring_regex(values, rf"\d{{{MOST_SERIAL_DIGITS + 1}}}")).as_py()
        return self.kind != "date" and not is_long and len(pc.replace_substring_regex(values, r"\d", "").unique()) == 1

    def of(self, rows: np.ndarray) -> "Column":
        return replace(self, codes=self.codes[rows], children=self.children and self.children.of(rows))

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.values))


def encode(kind: Kind, cleaned: pa.Array, picks: np.ndarray, meaning: Meaning = UNSTATED) -> Column:
    """Dictionary-encodes a column in which record i has the value `cleaned[picks[i]]`."""
    values = pa.concat_arrays([pa.array([""], cleaned.type), cleaned])
    hashes = hash_strings(values)
    codes, examples = number(hashes)
    return Column(kind, values.take(examples), hashes[examples], codes[1:].take(picks), meaning=meaning)


def build_column(sources: Sequence[Source], field: Field) -> Column:
    """The cleaned values of `field` in all the sources, in the order of the input."""
    if field.has_children:
        children = build_children(sources, field)
        column = encode(field.kind, children.joined(), np.arange(len(children.count)), field.means)
        return replace(column, children=children)
    try:
        return _flat_column(sources, field)
    except AmbiguousDates as doubt:
        if order_matters([s.text(header).unique() for s in sources if (header := field.header_in(s)) is not None]):
            raise
        return replace(_flat_column(sources, field.model_copy(update={"date_order": "dmy"})), doubt=doubt)


def _flat_column(sources: Sequence[Source], field: Field) -> Column:
    cleaned, picks, seen = [], [], 0
    for source in sources:
        distinct, places = field.cleaned(source, field.header_in(source), field.cells_in(source))
        cleaned.append(distinct)
        picks.append(places + seen)
        seen += len(distinct)
    return encode(field.kind, pa.concat_arrays(cleaned), np.concatenate(picks), field.means)
