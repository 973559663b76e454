"""Constraints on a cluster. They are few, so the client reads them beside the records that they name."""

import os

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.cleaning.fold import as_mask
from evodedup.distributed.job import Job, Partition
from evodedup.distributed.reading.load import Input, Loaded
from evodedup.distributed.reading.pieces import Piece, read_piece
from evodedup.distributed.rows import Rows, together
from evodedup.distributed.store import located
from evodedup.distributed.tasks import NUMBER, gather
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
    """The constraints by their records' keys, and all their pairs by the first of each record's identical rows."""
    given = loaded.given
    wanted = pa.concat_arrays(named_ids(file)).unique()
    hashes = np.concatenate([read_checksums(file, side) for side in SIDES])
    hashes = hashes[hashes != NO_CHECKSUM] >> COPY_BITS
    found, found_ids, cells, has_ids = zip(
        *gather(_named_rows, given, wanted, hashes, NUMBER, loaded.tables), strict=True
    )
    rows = np.concatenate(found)
    pieces_of = [np.flatnonzero(given.source == source) for source in range(len(given.names))]
    tables = [pa.concat_tables([cells[piece] for piece in own], promote_options="default") for own in pieces_of]
    ids = Ids(
        [Source(name, table) for name, table in zip(given.names, tables, strict=True)],
        [pa.concat_arrays([found_ids[piece] for piece in own]) for own in pieces_of],
        [source for source, own in enumerate(pieces_of) if not has_ids[own[0]]],
    )
    keys, firsts, places = together(gather(_keys_of, loaded.job, rows, NUMBER, loaded.partitions))
    named = Records({}, loaded.job.source_of(keys), len(loaded.job.within), firsts, np.searchsorted(rows, places))
    ruled = read_constraints(file, ids, named)
    tied = joined([ruled.must, ruled.never]).renamed(firsts)
    return Constraints(ruled.must.renamed(keys), ruled.never.renamed(keys)), tied


def _named_rows(
    given: Input, wanted: pa.Array, hashes: np.ndarray, piece: int, table: Source
) -> tuple[np.ndarray, pa.Array, pa.Table, bool]:
    """The rows with one of the `wanted` ids or content `hashes`, their ids and cells, and whether the ids are real."""
    ids = given.ids(piece, table)
    is_named = as_mask(pc.is_in(ids, wanted))
    rows = np.flatnonzero(is_named | np.isin(content_hashes(table), hashes) if len(hashes) else is_named)
    cells = pa.table({header: as_text(table.table[header].take(rows)) for header in table.columns})
    return rows + given.starts[piece], ids.take(rows), cells, given.has_ids(table)


def _keys_of(job: Job, rows: np.ndarray, number: int, partition: Partition) -> Rows:
    records = partition.records
    keys = job.keys(number)
    named = np.flatnonzero(np.isin(records.rows, rows))
    return keys[named], keys[records.first_like[named]], records.rows[named]
