"""From pieces of files to partitions of cleaned records, in the order that a local run gives them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from evodedup.arrays.hashing import combine, hash_strings, order_by, starts_of_runs
from evodedup.cleaning.dates import AmbiguousDates
from evodedup.distributed.counts import overall_frequencies
from evodedup.distributed.job import Job, Partition, values_of
from evodedup.distributed.reading.conventions import Readings, column_of, find_readings, votes
from evodedup.distributed.reading.pieces import Piece, cut, read_piece
from evodedup.distributed.rows import Rows, few, places_for, run_holding, scatter, starts_of, together
from evodedup.distributed.tasks import NUMBER, Parts, each, gather, keep, parts_of, shuffle
from evodedup.errors import InputError
from evodedup.io.source import Source
from evodedup.matching.assumptions import assumed_values, unread_values
from evodedup.matching.model_file import ModelFile
from evodedup.records.column import Column, encode
from evodedup.records.fillers import Frequencies, Question, find_fillers, without_fillers
from evodedup.records.ids import DEFAULT_ID, read_ids
from evodedup.records.roles import assign_roles
from evodedup.records.table import Records, fingerprints, hash_as_typed
from evodedup.results.real_values import Fillers
from evodedup.results.run import check_columns

MOST_RECORDS = 2**31 - 1  # a pair is packed into 64 bits


@dataclass(frozen=True)
class Input:
    """What every task may know of the pieces. Rows are counted through all of them."""

    names: list[str]
    """For each source, in the order given."""
    source: np.ndarray
    """For each piece."""
    starts: np.ndarray
    """The first row of each piece, and then the number of rows."""
    schemas: list[pa.Schema]
    """The different ones among the pieces."""
    id_column: str | None

    @property
    def longest(self) -> list[int]:
        """For each source, the piece that stands for it where its columns are judged."""
        return [int(np.where(self.source == n, np.diff(self.starts), -1).argmax()) for n in range(len(self.names))]

    def source_of(self, rows: np.ndarray) -> np.ndarray:
        return self.source[run_holding(self.starts, rows)]

    def has_ids(self, table: Source) -> bool:
        return table.find(self.id_column or DEFAULT_ID) is not None

    def check_unchanged(self, piece: int, table: Source) -> None:
        """A piece is read again when its worker dies."""
        if len(table) != self.starts[piece + 1] - self.starts[piece]:
            raise InputError(f"{table.name} changed during the run. Run again, and leave it as it is meanwhile.")

    def ids(self, piece: int, table: Source) -> pa.Array:
        """Rows without ids are numbered through their whole source."""
        self.check_unchanged(piece, table)
        (ids,) = read_ids([table], self.id_column).values
        before = self.starts[piece] - self.starts[np.searchsorted(self.source, self.source[piece])]
        return ids if self.has_ids(table) else pa.array(np.arange(len(table)) + before + 1).cast(pa.string())


@dataclass(frozen=True)
class Loaded:
    given: Input
    tables: Parts
    """Each piece as it was read."""
    job: Job
    partitions: Parts
    fillers: Fillers


class Cleaned(NamedTuple):
    """The rows of one piece that go to one partition."""

    values: list[pa.Array]
    order: Rows
    """Their fingerprints, hashes as typed, places in the input, and then their `unread_values`."""
    ids: pa.Array | None


def load(stored: ModelFile, files: Sequence[Piece], id_column: str | None, size: int, with_ids: bool) -> Loaded:
    """`size` is the number of records in a partition. They carry their ids only if `with_ids`."""
    pieces = [piece for own in gather(cut, parts_of(files), size) for piece in own]
    tables = keep(each(read_piece, parts_of(pieces)))
    fields = stored.needed_columns()
    sizes, schemas, voted = zip(*gather(_survey, stored, tables), strict=True)
    names = {file.source: file.source_name for file in files}
    sources = np.array([piece.source for piece in pieces])
    given = Input(list(names.values()), sources, starts_of(sizes), list(dict.fromkeys(schemas)), id_column)
    if given.starts[-1] > MOST_RECORDS:
        raise InputError(f"The data has {given.starts[-1]:,} rows, but a run takes {MOST_RECORDS:,} at most. Split it.")
    _check_ids(given, tables)
    (roles,) = gather(_find_roles, stored, given, *(tables.blocks[piece] for piece in given.longest))
    readings = find_readings([f for f in fields if any(f.name in own for own in voted)], given.names, sources, tables)
    columns = keep(each(_clean, stored, given, roles, readings, NUMBER, tables))
    doubts = gather(_check_columns, stored, given, roles, NUMBER, tables, columns)[0]
    kinds = {
        field.name: encode(field.kind, pa.array([], pa.string()), np.zeros(0, int), field.means) for field in fields
    }
    fillers = find_fillers(kinds, fields, partial(_count, columns))

    shares = np.maximum(np.ceil(np.bincount(np.array(roles)[sources], sizes) / size), 1).astype(np.int64)
    job = Job(stored, np.zeros(0), np.repeat(np.arange(len(shares), dtype=np.int16), shares), doubts)
    routed = each(_route, job, given, roles, fillers, with_ids, NUMBER, tables, columns)
    partitions = keep(each(_sort, job, NUMBER, shuffle(routed, job.partitions)))
    job = replace(job, starts=starts_of(gather(lambda partition: len(partition.records), partitions)))
    return Loaded(given, tables, job, partitions, fillers)


def _survey(stored: ModelFile, table: Source) -> tuple[int, pa.Schema, set[str]]:
    """A piece's number of rows, its schema, and the columns whose reading depends on other pieces."""
    return len(table), table.table.schema.remove_metadata(), votes(table, stored.needed_columns())


def _check_ids(given: Input, tables: Parts) -> None:
    """Refuses an id that two rows of one source share."""
    owners = few(tables.npartitions)
    sent = each(lambda number, table: scatter([_id_keys(given, number, table)], owners), NUMBER, tables)
    if len(repeated := np.concatenate(gather(_first_repeat, shuffle(sent, owners)))):
        first, second, *_ = sum(gather(_places, given, repeated[0], NUMBER, tables), [])
        raise InputError(
            f"{second}: the {given.id_column or DEFAULT_ID} is also at {first}. "
            "Give each row its own id, or name another column with --id."
        )


def _id_keys(given: Input, piece: int, table: Source) -> np.ndarray:
    """0 for a row without an id."""
    ids = given.ids(piece, table)  # which refuses a piece that lacks the named column
    hashes = hash_strings(ids) if given.has_ids(table) else np.zeros(len(ids), np.uint64)
    return combine(hashes, given.source[[piece]].astype(np.uint64)) * (hashes != 0)


def _first_repeat(inbox: Sequence[Rows]) -> np.ndarray:
    keys = np.sort(together(inbox)[0])
    return keys[~starts_of_runs(keys) & (keys != 0)][:1]


def _places(given: Input, key: np.uint64, piece: int, table: Source) -> list[str]:
    return [table.place(row) for row in np.flatnonzero(_id_keys(given, piece, table) == key).tolist()]


def _find_roles(stored: ModelFile, given: Input, *longest: Source) -> list[int]:
    sources = [replace(table, name=name) for table, name in zip(longest, given.names, strict=True)]
    return assign_roles(sources, stored.sources, stored.needed_columns())


def _clean(
    stored: ModelFile, given: Input, roles: list[int], readings: Readings, piece: int, table: Source
) -> dict[str, Column]:
    source = given.source[piece]
    fields = stored.needed_columns()
    assign_roles([table], [stored.sources[roles[source]]], fields)  # which checks that this piece has the columns too
    return {field.name: column_of(table, field, readings.get((field.name, source))) for field in fields}


def _check_columns(
    stored: ModelFile, given: Input, roles: list[int], piece: int, table: Source, columns: Mapping[str, Column]
) -> dict[str, AmbiguousDates | None]:
    """Warns of lost columns as a local run does, and gives the `doubt` of each column."""
    if piece in given.longest:
        role = roles[given.source[piece]]
        rows = np.arange(len(table))
        records = Records(columns, np.full(len(rows), role), len(stored.sources), rows, rows)
        check_columns(stored, [table], [role], records)
    return {name: column.doubt for name, column in columns.items()}


def _count(columns: Parts, questions: list[Question]) -> list[Frequencies]:
    return overall_frequencies(each(lambda own: [question.tally(own) for question in questions], columns))


def _route(
    job: Job,
    given: Input,
    roles: list[int],
    fillers: Fillers,
    with_ids: bool,
    piece: int,
    table: Source,
    columns: Mapping[str, Column],
) -> list[Cleaned]:
    """Each partition of a source takes an equal range of fingerprints."""
    columns = {name: without_fillers(c, fillers[name]) if name in fillers else c for name, c in columns.items()}
    role = roles[given.source[piece]]
    rows = np.arange(len(table))
    fingerprint = fingerprints(np.full(len(rows), role), list(columns.values()))
    places = (rows + given.starts[piece]).astype(np.int32)
    order = fingerprint, hash_as_typed([table], rows), places, *unread_values(job.stored, table)
    own = np.flatnonzero(job.source == role)
    ids = given.ids(piece, table) if with_ids else None
    lowest = np.array([2**64 * share // len(own) for share in range(len(own))], np.uint64)
    return [
        Cleaned(values_of(columns, at), [column[at] for column in order], None if ids is None else ids.take(at))
        for at in places_for(own[run_holding(lowest, fingerprint)], job.partitions)
    ]


def _sort(job: Job, number: int, inbox: Sequence[Cleaned]) -> Partition:
    values, orders, ids = zip(*inbox, strict=True)
    fingerprint, typed, rows, *unread = together(orders)
    order = order_by(fingerprint, typed)
    columns = {name: column.of(order) for name, column in job.columns(values).items()}
    source = np.full(len(rows), job.source[number])
    records = Records(columns, source, len(job.within), fingerprint[order], rows[order])
    assumed = assumed_values(job.stored, records, [column[order] for column in unread])
    return Partition(records, None if ids[0] is None else pa.concat_arrays(ids).take(order), assumed)
