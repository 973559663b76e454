"""Cleaned records as dictionary-encoded columns, in an order that depends on their content alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import combine, hash_strings, mix, number, sort_order, starts_of_runs
from evodedup.arrays.parallel import spread
from evodedup.cleaning.clean import Kind
from evodedup.cleaning.field import Field
from evodedup.io.source import Source
from evodedup.records.children import Children, build_children, join_present

MOST_SERIAL_DIGITS = 8
MISSING = 0
"""The code of a missing value. Codes follow the values' hashes, and the empty string hashes to 0."""


@dataclass(frozen=True)
class Column:
    kind: Kind
    values: pa.Array
    """The distinct cleaned values; the first is the empty string."""
    hashes: np.ndarray
    codes: np.ndarray
    """For each record, its place in `values`."""
    children: Children | None = None
    """Where a record may hold several values. Its entry in `values` is then all of them, sorted and joined."""

    @property
    def is_group(self) -> bool:
        """Whether it holds whole children, whose parts are columns of their own too."""
        return bool(self.children and self.children.parts)

    @property
    def may_be_numbering(self) -> bool:
        """UUIDs, and values such as `Group 17` that differ in a few digits alone. Phones and barcodes have more."""
        values = self.values[1:]
        if pc.all(pc.match_substring_regex(values, "^[0-9a-f]{32}$")).as_py():
            return True
        is_long = pc.any(pc.match_substring_regex(values, rf"\d{{{MOST_SERIAL_DIGITS + 1}}}")).as_py()
        return self.kind != "date" and not is_long and len(pc.replace_substring_regex(values, r"\d", "").unique()) == 1

    def of(self, rows: np.ndarray) -> "Column":
        return replace(self, codes=self.codes[rows], children=self.children and self.children.of(rows))

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.values))


@dataclass(frozen=True)
class Records:
    """All sources together, sorted by source and then by content, so that row order changes nothing."""

    columns: Mapping[str, Column]
    source: np.ndarray
    """For each record, the number of its source's role."""
    sources: int
    fingerprint: np.ndarray
    """A hash of each record's cleaned values."""
    rows: np.ndarray
    """Where each record stands in the input, counting through all sources."""

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def whole(self) -> Column:
        """Each record's values as one text. Numbers stay out, since their spelling means nothing."""
        parts = [c.values.take(c.codes) for c in self.columns.values() if c.kind != "number" and not c.is_group]
        return encode("text", join_present(parts or [pa.repeat("", len(self))]), np.arange(len(self)))

    def column(self, names: Sequence[str]) -> Column:
        return self.columns[names[0]] if names else self.whole

    @cached_property
    def first_like(self) -> np.ndarray:
        """For each record, the first one of its source with the same cleaned values. That one stands for all."""
        return np.maximum.accumulate(np.arange(len(self), dtype=np.int32) * starts_of_runs(self.fingerprint))

    @cached_property
    def distinct(self) -> np.ndarray:
        """The records that stand for their like."""
        return np.flatnonzero(starts_of_runs(self.fingerprint)).astype(np.int32)

    @cached_property
    def of_row(self) -> np.ndarray:
        """For each input row, its record."""
        places = np.empty(len(self), np.int32)
        places[self.rows] = np.arange(len(self))
        return places


def encode(kind: Kind, cleaned: pa.Array, picks: np.ndarray) -> Column:
    """The column whose records hold `cleaned[picks]`."""
    values = pa.concat_arrays([pa.array([""], cleaned.type), cleaned])
    hashes = hash_strings(values)
    codes, examples = number(hashes)
    return Column(kind, values.take(examples), hashes[examples], codes[1:].take(picks))


def build_column(sources: Sequence[Source], field: Field) -> Column:
    if field.has_children:
        children = build_children(sources, field)
        return replace(encode(field.kind, children.joined(), np.arange(len(children.count))), children=children)
    cleaned, picks, seen = [], [], 0
    for source in sources:
        header = field.header_in(source)
        cells = source.text(header) if header is not None else pa.repeat("", len(source))
        distinct, places = field.cleaned(source, header, cells)
        cleaned.append(distinct)
        picks.append(places + seen)
        seen += len(distinct)
    return encode(field.kind, pa.concat_arrays(cleaned), np.concatenate(picks))


def build_records(sources: Sequence[Source], fields: Sequence[Field], roles: Sequence[int]) -> Records:
    """`roles` gives each source's number; sources with the same number are one table."""
    columns = spread(lambda field: build_column(sources, field), fields, "Cleaning")
    source = np.repeat(np.array(roles, np.int16), [len(source) for source in sources])
    fingerprint = mix(source + 1)
    for column in columns:
        fingerprint = combine(
            fingerprint, column.children.digest() if column.children else column.hashes.take(column.codes)
        )
    rows = _content_order(sources, source, fingerprint)
    ordered = spread(lambda column: column.of(rows), columns, "Sorting")
    named = {field.name: column for field, column in zip(fields, ordered, strict=True)}
    if any(column.children for column in columns):
        pa.default_memory_pool().release_unused()  # sorting children takes several times what they hold
    return Records(named, source[rows], max(roles) + 1, fingerprint[rows], rows)


def _content_order(sources: Sequence[Source], source: np.ndarray, fingerprint: np.ndarray) -> np.ndarray:
    rows = sort_order(fingerprint)
    is_first = starts_of_runs(fingerprint[rows])
    is_tied = ~(is_first & np.roll(is_first, -1))
    tied = np.sort(rows[is_tied])
    rows[is_tied] = tied[np.lexsort((hash_as_typed(sources, tied), fingerprint[tied]))]
    return rows[np.argsort(source[rows], kind="stable")]


def hash_as_typed(sources: Sequence[Source], rows: np.ndarray) -> np.ndarray:
    """Tells apart rows that are alike once cleaned, by every cell that they hold."""
    hashes, start = np.zeros(len(rows), np.uint64), 0
    for source in sources:
        here = (start <= rows) & (rows < start + len(source))
        for header in sorted(source.headers) if here.any() else ():
            hashes[here] = combine(hashes[here], hash_strings(source.text(header).take(rows[here] - start)))
        start += len(source)
    return hashes
