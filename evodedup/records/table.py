"""Cleaned records as dictionary-encoded columns, in an order that depends on their content alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from evodedup.arrays.hashing import HASHED_AT_ONCE, combine, hash_strings, mix, sort_order, starts_of_runs
from evodedup.arrays.parallel import batches, spread
from evodedup.cleaning.backend import ARROW
from evodedup.cleaning.clean import with_latin
from evodedup.cleaning.field import Field
from evodedup.cleaning.scripts import OTHER_SCRIPTS, transliterate
from evodedup.io.source import Source
from evodedup.records.children import join_present
from evodedup.records.column import Column, build_column, encode
from evodedup.records.fillers import find_fillers, without_fillers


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
    cells: Mapping[str, pa.ChunkedArray] | None = None
    """The flat columns before cleaning, in the order of the input. Only training keeps them."""

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def whole(self) -> Column:
        """Each record's loose values as one text."""
        joined = [c for c in self.columns.values() if c.meaning.joins_whole(c.kind) and not c.is_group]
        parts = [column.loose.take(column.codes) for column in joined]
        text = join_present(parts or [pa.repeat("", len(self))])
        if (latin := transliterate(text, OTHER_SCRIPTS)) is not text:
            text = with_latin(ARROW, text, latin, ~ARROW.equal(text, latin))
        return replace(encode("text", text, np.arange(len(self))), is_loose=True)

    def column(self, names: Sequence[str]) -> Column:
        return self.columns[names[0]] if names else self.whole

    def typed(self, name: str) -> np.ndarray:
        """For each record, a hash of its value as it was typed, or as it was cleaned if that is not kept."""
        if self.cells and name in self.cells:
            return hash_strings(self.cells[name].take(self.rows).combine_chunks())
        return self.columns[name].hashes[self.columns[name].codes]

    @cached_property
    def first_like(self) -> np.ndarray:
        """For each record, the first one of its source with the same cleaned values. That one stands for all."""
        return np.maximum.accumulate(np.arange(len(self), dtype=np.int32) * starts_of_runs(self.fingerprint))

    @cached_property
    def distinct(self) -> np.ndarray:
        """One representative for each set of identical records."""
        return np.flatnonzero(starts_of_runs(self.fingerprint)).astype(np.int32)

    @cached_property
    def of_row(self) -> np.ndarray:
        """For each input row, its record."""
        places = np.empty(len(self), np.int32)
        places[self.rows] = np.arange(len(self))
        return places


def build_records(
    sources: Sequence[Source],
    fields: Sequence[Field],
    roles: Sequence[int],
    fillers: Mapping[str, np.ndarray] | None = None,
) -> Records:
    """`roles` gives each source's number; sources with the same number are one table. Records that are to meet a
    larger table take its `fillers`."""
    # Texts and codes take longest. If one came last, the other cores would wait for it.
    slowest_first = sorted(fields, key=lambda field: (field.kind != "text", field.kind != "code"))
    built = dict(spread(lambda field: (field.name, build_column(sources, field)), slowest_first, "Cleaning"))
    cleaned = {field.name: built[field.name] for field in fields}
    if fillers is None:
        fillers = find_fillers(cleaned, fields)
    columns = [
        without_fillers(column, fillers[name]) if name in fillers else column for name, column in cleaned.items()
    ]
    source = np.repeat(np.array(roles, np.int16), [len(source) for source in sources])
    fingerprint = fingerprints(source, columns)
    rows = _content_order(sources, source, fingerprint)
    ordered = spread(lambda column: column.of(rows), columns, "Sorting")
    named = {field.name: column for field, column in zip(fields, ordered, strict=True)}
    if any(column.children for column in columns):
        pa.default_memory_pool().release_unused()  # sorting children takes several times what they hold
    return Records(named, source[rows], max(roles) + 1, fingerprint[rows], rows)


def with_cells(records: Records, sources: Sequence[Source], fields: Sequence[Field]) -> Records:
    flat = (field for field in fields if not field.has_children)
    return replace(records, cells={f.name: pa.chunked_array([f.cells_in(s) for s in sources]) for f in flat})


def fingerprints(source: np.ndarray, columns: Sequence[Column]) -> np.ndarray:
    """A hash of each record's source and cleaned values."""
    digests = [column.children.digest() if column.children else None for column in columns]

    def of(part: slice) -> np.ndarray:
        hashes = mix(source[part] + 1)
        for column, digest in zip(columns, digests, strict=True):
            hashes = combine(hashes, column.hashes.take(column.codes[part]) if digest is None else digest[part])
        return hashes

    return np.concatenate(spread(of, batches(len(source), HASHED_AT_ONCE), "Sorting"))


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
