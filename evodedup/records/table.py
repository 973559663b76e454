"""Cleaned records as dictionary-encoded columns, in an order that depends on their content alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from evodedup.arrays.hashing import HASHED_AT_ONCE, combine, hash_strings, is_repeated, mix, sort_hashes, starts_of_runs
from evodedup.arrays.parallel import batches, spread
from evodedup.cleaning.backend import ARROW
from evodedup.cleaning.clean import with_latin
from evodedup.cleaning.field import Field
from evodedup.cleaning.scripts import OTHER_SCRIPTS, transliterate
from evodedup.io.source import Source
from evodedup.records.children import join_present
from evodedup.records.column import Column, build_column, encode
from evodedup.records.fillers import Fillers, find_fillers, without_fillers


@dataclass(frozen=True)
class Records:
    """All sources together, sorted by source and then by content, so that row order changes nothing."""

    columns: Mapping[str, Column]
    source: np.ndarray
    """For each record, the index of its source. Files that share a role (`roles.Role`) count as one of `sources`."""
    sources: int
    fingerprint: np.ndarray
    """A hash of each record's cleaned values."""
    rows: np.ndarray
    """For each record, its row in the input, counting through all the sources."""
    cells: Mapping[str, pa.ChunkedArray] | None = None
    """The flat columns before cleaning, in the order of the input. Only training keeps them."""

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def whole(self) -> Column:
        """A text column that joins each record's loosely cleaned values, for comparing whole records."""
        joined = [c for c in self.columns.values() if c.meaning.joins_whole(c.kind) and not c.is_group]
        parts = [column.loose.take(column.codes) for column in joined]
        text = join_present(parts or [pa.repeat("", len(self))])
        if (latin := transliterate(text, OTHER_SCRIPTS)) is not text:
            text = with_latin(ARROW, text, latin, ~ARROW.equal(text, latin))
        return replace(encode("text", text, np.arange(len(self))), is_loose=True)

    def column(self, names: Sequence[str]) -> Column:
        """The column `names[0]`, or the whole-record column if `names` is empty."""
        return self.columns[names[0]] if names else self.whole

    @cached_property
    def fillers(self) -> Fillers:
        return {name: column.fillers for name, column in self.columns.items() if column.fillers is not None}

    def typed(self, name: str) -> np.ndarray:
        """A hash of each record's value before cleaning, or of its cleaned value if `cells` lacks the column."""
        if self.cells and name in self.cells:
            return hash_strings(self.cells[name].take(self.rows).combine_chunks())
        return self.columns[name].hashes[self.columns[name].codes]

    @cached_property
    def first_like(self) -> np.ndarray:
        """For each record, its representative: the first record of its source with the same cleaned values."""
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
    sources: Sequence[Source], fields: Sequence[Field], roles: Sequence[int], fillers: Fillers | None = None
) -> Records:
    """Cleans and sorts the sources. `roles` has the index of each source's role, and sources of one role are one table.

    Placeholder values (fillers) are made missing. They are detected here, unless `fillers` gives a larger table's.
    """
    # Start the slowest columns (text, then code) first, so that the cores finish at about the same time.
    slowest_first = sorted(fields, key=lambda field: (field.kind != "text", field.kind != "code"))
    built = dict(spread(lambda field: (field.name, build_column(sources, field)), slowest_first, "Cleaning"))
    columns = {field.name: built[field.name] for field in fields}
    if fillers is None:
        fillers = find_fillers(columns, fields)
    columns |= {name: without_fillers(columns[name], fillers[name]) for name in columns if name in fillers}
    source = np.repeat(np.array(roles, np.int16), [len(source) for source in sources])
    fingerprint = fingerprints(source, list(columns.values()))
    rows = _content_order(sources, source, fingerprint)
    ordered = dict(spread(lambda name: (name, columns[name].of(rows)), list(columns), "Sorting"))
    if any(column.children for column in columns.values()):
        pa.default_memory_pool().release_unused()  # free the large temporary buffers from sorting children
    return Records(ordered, source[rows], max(roles) + 1, fingerprint[rows], rows)


def with_cells(records: Records, sources: Sequence[Source], fields: Sequence[Field]) -> Records:
    """Returns a copy of `records` with `cells` set to the raw, uncleaned values of the flat fields."""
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
    """The input rows, sorted by source, then by fingerprint, and then by their cells before cleaning."""
    ordered, rows = sort_hashes(fingerprint)
    is_tied = is_repeated(ordered)
    tied = np.sort(rows[is_tied])
    rows[is_tied] = tied[np.lexsort((hash_as_typed(sources, tied), fingerprint[tied]))]
    return rows[np.argsort(source[rows], kind="stable")]


def hash_as_typed(sources: Sequence[Source], rows: np.ndarray) -> np.ndarray:
    """A hash of all the cells of each of `rows` before cleaning. It tells apart rows that are equal once cleaned."""
    hashes, start = np.zeros(len(rows), np.uint64), 0
    for source in sources:
        here = (start <= rows) & (rows < start + len(source))
        for header in sorted(source.headers) if here.any() else ():
            hashes[here] = combine(hashes[here], hash_strings(source.text(header).take(rows[here] - start)))
        start += len(source)
    return hashes
