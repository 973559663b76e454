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
from evodedup.io.paths import URL
from evodedup.io.source import Source
from evodedup.matching.constraints import Constraints, named_ids, read_constraints
from evodedup.records.ids import Ids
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
    found, found_ids = zip(*gather(_named_rows, given, wanted, NUMBER, loaded.tables), strict=True)
    rows = np.concatenate(found)
    values = pa.concat_arrays(found_ids)
    by_source = [values.filter(given.source_of(rows) == source) for source in range(len(given.names))]
    ids = Ids(
        [Source(name, pa.table({"id": own})) for name, own in zip(given.names, by_source, strict=True)], by_source
    )
    keys, firsts, places = together(gather(_keys_of, loaded.job, rows, NUMBER, loaded.partitions))
    named = Records({}, loaded.job.source_of(keys), len(loaded.job.within), firsts, np.searchsorted(rows, places))
    ruled = read_constraints(file, ids, named)
    tied = joined([ruled.must, ruled.never]).renamed(firsts)
    return Constraints(ruled.must.renamed(keys), ruled.never.renamed(keys)), tied


def _named_rows(given: Input, wanted: pa.Array, piece: int, table: Source) -> tuple[np.ndarray, pa.Array]:
    ids = given.ids(piece, table)
    rows = np.flatnonzero(as_mask(pc.is_in(ids, wanted)))
    return rows + given.starts[piece], ids.take(rows)


def _keys_of(job: Job, rows: np.ndarray, number: int, partition: Partition) -> Rows:
    records = partition.records
    keys = job.keys(number)
    named = np.flatnonzero(np.isin(records.rows, rows))
    return keys[named], keys[records.first_like[named]], records.rows[named]
