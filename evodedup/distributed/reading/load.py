"""From pieces of files to partitions of cleaned records, in the order that a local run gives the records."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pyarrow as pa

from evodedup.arrays.hashing import combine, hash_strings, order_by
from evodedup.cleaning.dates import AmbiguousDates
from evodedup.distributed.counts import overall_frequencies
from evodedup.distributed.job import Job, Partition, values_of
from evodedup.distributed.reading.conventions import Readings, ambiguous_columns, column_of, find_readings
from evodedup.distributed.reading.pieces import Piece, cut, read_piece
from evodedup.distributed.rows import Rows, run_holding, starts_of, take
from evodedup.distributed.tasks import Chunks, chunks_of, each, gather, keep, shuffle
from evodedup.errors import InputError
from evodedup.evidence.context import Tally
from evodedup.io.source import Source
from evodedup.matching.assumptions import assumed_values, unread_values
from evodedup.matching.model_file import ModelFile
from evodedup.records.column import Column
from evodedup.records.fillers import Fillers, Frequencies, Question, find_fillers, without_fillers
from evodedup.records.ids import DEFAULT_ID, read_ids
from evodedup.records.roles import assign_roles
from evodedup.records.table import Records, fingerprints, hash_as_typed
from evodedup.results.run import check_columns

MOST_RECORDS = 2**31 - 1  # two record numbers must pack into one int64


@dataclass(frozen=True)
class Input:
    """Describes the input pieces to every task. Rows are numbered across all pieces, and sources in the order given."""

    names: list[str]
    """The name of each source."""
    source: np.ndarray
    """The source of each piece."""
    starts: np.ndarray
    """The row number at which each piece starts. A final entry is the total number of rows."""
    schemas: list[pa.Schema]
    """The distinct schemas of the pieces."""
    id_column: str | None

    @property
    def by_source(self) -> list[slice]:
        """The pieces of each source."""
        return [slice(*ends) for ends in pairwise(starts_of(np.bincount(self.source)).tolist())]

    @property
    def longest(self) -> list[int]:
        """The index of each source's longest piece. Checks of the columns look at that piece, not the whole source."""
        return [own.start + int(np.diff(self.starts)[own].argmax()) for own in self.by_source]

    def has_ids(self, table: Source) -> bool:
        return table.find(self.id_column or DEFAULT_ID) is not None

    def rows(self, piece: int, table: Source) -> np.ndarray:
        """The piece's row numbers. Fails if its length changed, which can happen when it is re-read after a crash."""
        if len(table) != self.starts[piece + 1] - self.starts[piece]:
            raise InputError(f"{table.name} changed during the run. Run again, and leave it as it is meanwhile.")
        return np.arange(self.starts[piece], self.starts[piece + 1], dtype=np.int32)

    def ids(self, piece: int, table: Source) -> pa.Array:
        """The piece's ids. Rows without ids are numbered from 1 through their whole source."""
        numbers = self.rows(piece, table) - self.starts[self.by_source[self.source[piece]].start] + 1
        (ids,) = read_ids([table], self.id_column).values
        return ids if self.has_ids(table) else pa.array(numbers).cast(pa.string())


@dataclass(frozen=True)
class Loaded:
    given: Input
    pieces: Chunks
    """The number of each piece."""
    tables: Chunks
    """Each piece as it was read."""
    job: Job
    partitions: Chunks
    fillers: Fillers


def load(stored: ModelFile, files: Sequence[Piece], id_column: str | None, size: int, with_ids: bool) -> Loaded:
    """Reads, checks and cleans the files, and sorts the records into partitions of about `size`."""
    fields = stored.needed_columns()
    cuts = [piece for own in gather(cut, chunks_of(files), size) for piece in own]
    pieces, tables = chunks_of(range(len(cuts))), keep(each(read_piece, chunks_of(cuts)))
    sizes, schemas, ambiguous = zip(*gather(_survey, stored, tables), strict=True)
    names = list({file.source: file.source_name for file in files}.values())
    sources = np.array([piece.source for piece in cuts])
    given = Input(names, sources, starts_of(sizes), list(dict.fromkeys(schemas)), id_column)
    if given.starts[-1] > MOST_RECORDS:
        raise InputError(f"The data has {given.starts[-1]:,} rows, but a run takes {MOST_RECORDS:,} at most. Split it.")
    _check_ids(given, pieces, tables)
    (order,) = gather(_assign_roles, stored, names, *(tables.blocks[piece] for piece in given.longest))
    roles = np.array(order)[sources]  # for each piece, the model's number for its source

    pooled = [field for field in fields if any(field.name in own for own in ambiguous)]
    readings = find_readings(pooled, names, [tables.blocks[own] for own in given.by_source])
    columns = keep(each(_clean, stored, given, roles, readings, pieces, tables))
    doubts = gather(_check_columns, stored, given, roles, pieces, tables, columns)[0]
    partitions_of_role = np.maximum(np.ceil(np.bincount(roles, sizes) / size), 1).astype(np.int64)
    job = Job(stored, np.zeros(0), np.repeat(np.arange(max(order) + 1, dtype=np.int16), partitions_of_role), doubts)

    def count(questions: list[Question]) -> list[Frequencies]:
        return overall_frequencies(each(lambda own: [question.tally(own) for question in questions], columns))

    fillers = find_fillers(job.columns([pa.array([], pa.string())] * len(fields)), fields, count)
    routed = shuffle(each(_route, job, given, roles, fillers, with_ids, pieces, tables, columns), job.partitions)
    partitions = keep(each(_sort, job, chunks_of(range(job.partitions)), routed))
    job = replace(job, starts=starts_of(gather(lambda partition: len(partition.records), partitions)))
    return Loaded(given, pieces, tables, job, partitions, fillers)


def _survey(stored: ModelFile, table: Source) -> tuple[int, pa.Schema, set[str]]:
    return len(table), table.table.schema.remove_metadata(), ambiguous_columns(table, stored.needed_columns())


def _check_ids(given: Input, pieces: Chunks, tables: Chunks) -> None:
    """Refuses an id that two rows of one source share."""

    def hashes(piece: int, table: Source) -> np.ndarray:
        """A hash of each row's id and source, or 0 if it has no id."""
        own = hash_strings(given.ids(piece, table)) * given.has_ids(table)
        return combine(own, given.source[[piece]].astype(np.uint64)) * (own != 0)

    def tally(own: np.ndarray) -> list[Tally]:
        return [(own[own != 0], np.ones(np.count_nonzero(own)))]

    def places(wanted: np.uint64, piece: int, table: Source) -> list[str]:
        return [table.place(row) for row in np.flatnonzero(hashes(piece, table) == wanted).tolist()]

    (seen,) = overall_frequencies(each(tally, each(hashes, pieces, tables)))
    if seen.holders > seen.values:
        first, second, *_ = sum(gather(places, seen.hashes[0], pieces, tables), [])
        raise InputError(
            f"{second}: the {given.id_column or DEFAULT_ID} is also at {first}. "
            "Give each row its own id, or name another column with --id."
        )


def _assign_roles(stored: ModelFile, names: Sequence[str], *longest: Source) -> list[int]:
    sources = [replace(table, name=name) for table, name in zip(longest, names, strict=True)]
    return assign_roles(sources, stored.sources, stored.needed_columns())


def _clean(
    stored: ModelFile, given: Input, roles: np.ndarray, readings: Readings, piece: int, table: Source
) -> dict[str, Column]:
    fields = stored.needed_columns()
    assign_roles([table], [stored.sources[roles[piece]]], fields)  # raises an error if the piece lacks a column
    return {field.name: column_of(table, field, readings.get((field.name, given.source[piece]))) for field in fields}


def _check_columns(
    stored: ModelFile, given: Input, roles: np.ndarray, piece: int, table: Source, columns: Mapping[str, Column]
) -> dict[str, AmbiguousDates | None]:
    """Warns about columns that lost their values, as a local run does. Returns each column's date-order `doubt`."""
    if piece in given.longest:
        rows = np.arange(len(table))
        records = Records(columns, np.full(len(rows), roles[piece]), len(stored.sources), rows, rows)
        check_columns(stored, [table], [roles[piece]], records)
    return {name: column.doubt for name, column in columns.items()}


def _route(
    job: Job,
    given: Input,
    roles: np.ndarray,
    fillers: Fillers,
    with_ids: bool,
    piece: int,
    table: Source,
    columns: Mapping[str, Column],
) -> Rows:
    """Routes a piece's cleaned rows to partitions. A source's partitions take equal ranges of fingerprint values."""
    columns = {name: without_fillers(c, fillers[name]) if name in fillers else c for name, c in columns.items()}
    places = np.arange(len(table))
    fingerprint = fingerprints(np.full(len(table), roles[piece]), list(columns.values()))
    partitions = np.flatnonzero(job.source == roles[piece])
    bounds = np.array([2**64 * share // len(partitions) for share in range(len(partitions))], np.uint64)
    return {
        "row": given.rows(piece, table),
        "fingerprint": fingerprint,
        "as_typed": hash_as_typed([table], places),
        "values": values_of(columns, places),
        "unread": unread_values(job.stored, table),
        "id": given.ids(piece, table) if with_ids else pa.nulls(len(table)),
        "to": partitions[run_holding(bounds, fingerprint)],
    }


def _sort(job: Job, number: int, rows: Rows) -> Partition:
    order = order_by(rows["fingerprint"], rows["as_typed"])
    columns = {name: column.of(order) for name, column in job.columns(rows["values"]).items()}
    source = np.full(len(order), job.source[number])
    records = Records(columns, source, len(job.stored.sources), rows["fingerprint"][order], rows["row"][order])
    assumed = assumed_values(job.stored, records, take(rows["unread"], order))
    return Partition(number, records, rows["id"].take(order), assumed)
