"""Reads constraints in a Dask run. They are few, so the client fetches the rows they name and resolves them locally."""

import os

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.cleaning.fold import as_mask
from evodedup.distributed.job import Job, Partition
from evodedup.distributed.reading.load import Input, Loaded
from evodedup.distributed.reading.pieces import Piece, read_piece
from evodedup.distributed.rows import concat
from evodedup.distributed.store import located
from evodedup.distributed.tasks import gather
from evodedup.io.cells import as_text
from evodedup.io.paths import URL
from evodedup.io.source import Source
from evodedup.matching.constraints import Constraints, named_ids, read_constraints
from evodedup.records.checksums import COPY_BITS, NO_CHECKSUM, content_hashes, read_checksums
from evodedup.records.ids import SIDES, Ids
from evodedup.records.inputs import Table, as_source
from evodedup.records.pairs import Pairs, joined
from evodedup.records.table import Records


def read_file(table: Table) -> Source:
    if isinstance(table, str | os.PathLike) and URL.match(os.fspath(table)):
        return read_piece(Piece(located(table), 0, "constraints", None, None))
    return as_source(table, "constraints")


def find_constraints(file: Source, loaded: Loaded) -> tuple[Constraints, Pairs]:
    """Returns the constraints by record number, and all their pairs with each record mapped to its first copy."""
    given, job = loaded.given, loaded.job
    wanted = pa.concat_arrays(named_ids(file)).unique()
    checksums = np.concatenate([read_checksums(file, side) for side in SIDES])
    hashes = checksums[checksums != NO_CHECKSUM] >> COPY_BITS
    found = gather(_named_rows, given, wanted, hashes, loaded.pieces, loaded.tables)
    rows, row_ids, cells, has_ids = zip(*found, strict=True)
    tables = [pa.concat_tables(cells[own], promote_options="default") for own in given.by_source]
    ids = Ids(
        [Source(name, table) for name, table in zip(given.names, tables, strict=True)],
        [concat(row_ids[own]) for own in given.by_source],
        [source for source, own in enumerate(given.by_source) if not has_ids[own.start]],
    )
    numbers, firsts, places = concat(gather(_named_records, job, concat(rows), loaded.partitions))
    named = Records({}, job.source_of(numbers), len(job.stored.sources), firsts, np.searchsorted(concat(rows), places))
    read = read_constraints(file, ids, named)
    tied = joined([read.must, read.never]).renamed(firsts)
    return Constraints(read.must.renamed(numbers), read.never.renamed(numbers)), tied


def _named_rows(
    given: Input, wanted: pa.Array, hashes: np.ndarray, piece: int, table: Source
) -> tuple[np.ndarray, pa.Array, pa.Table, bool]:
    """Finds a piece's rows by id or content hash. Returns their numbers, ids and cells, and whether it has real ids."""
    ids = given.ids(piece, table)
    is_named = as_mask(pc.is_in(ids, wanted))
    rows = np.flatnonzero(is_named | np.isin(content_hashes(table), hashes) if len(hashes) else is_named)
    cells = pa.table({header: as_text(table.table[header].take(rows)) for header in table.columns})
    return rows + given.starts[piece], ids.take(rows), cells, given.has_ids(table)


def _named_records(job: Job, rows: np.ndarray, partition: Partition) -> list[np.ndarray]:
    """Finds the records of the input `rows`. Returns their record numbers, their first copies' numbers, and rows."""
    records, numbers = partition.records, job.numbers(partition)
    named = np.flatnonzero(np.isin(records.rows, rows))
    return [numbers[named], numbers[records.first_like[named]], records.rows[named]]
