"""One merged record for each cluster. A cluster's rows meet at the piece of the input that holds its first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import hash_strings
from evodedup.cleaning.field import Field
from evodedup.distributed.clusters import Clusters
from evodedup.distributed.reading.load import Input, Loaded
from evodedup.distributed.rows import Rows, places_for, run_holding
from evodedup.distributed.tasks import NUMBER, each, gather, reduced, shuffle
from evodedup.distributed.writing.folders import Folder
from evodedup.io.annotate import annotated
from evodedup.io.source import Source
from evodedup.records.ids import DEFAULT_ID, Ids
from evodedup.results.golden.merge import describe_sources, merge
from evodedup.results.real_values import Fillers

EXAMPLES = 300  # different cells of each column of each source


class Members(NamedTuple):
    """Some rows of one source."""

    table: pa.Table
    ids: pa.Array
    cluster_ids: np.ndarray


@dataclass(frozen=True)
class Merger:
    """Merges the rows of some clusters as a local run would among all rows."""

    given: Input
    modelled: Sequence[Field]
    rules: Mapping[str, str]
    fillers: Fillers
    fields: Mapping[str, Field]
    examples: Sequence[pa.Table]
    """For each source, rows that show how its dates are written and which names its column `source` holds. They are
    merged beside every task's own rows as a cluster 0, so that a task with few rows reads them as the others do."""

    def __call__(self, members: Sequence[Sequence[Members]]) -> pa.Table:
        """`members` has a list for each source."""
        sources = []
        ids = []
        cluster_ids = []
        for name, examples, own in zip(self.given.names, self.examples, members, strict=True):
            own = [Members(examples, pa.repeat("", len(examples)), np.zeros(len(examples), np.int64)), *own]
            sources.append(Source(name, _stacked([rows.table for rows in own])))
            ids.append(pa.concat_arrays([rows.ids for rows in own]))
            cluster_ids += [rows.cluster_ids for rows in own]
        id_column = self.given.id_column or DEFAULT_ID
        of_row = np.concatenate(cluster_ids)
        merged = merge(Ids(sources, ids), of_row, self.modelled, id_column, self.rules, self.fillers, self.fields)
        return merged.filter(pc.not_equal(merged[0], 0))


def prepare_golden(loaded: Loaded, rules: Mapping[str, str]) -> Merger:
    """Refuses a wrong rule before the long part of the run."""
    given = loaded.given
    modelled = loaded.job.stored.columns
    pooled = reduced(_pool_examples, each(_examples, given, NUMBER, loaded.tables))
    longest = (loaded.tables.blocks[piece] for piece in given.longest)
    ((fields, examples),) = gather(_describe, modelled, pooled, *longest)
    merger = Merger(given, modelled, rules, loaded.fillers, fields, examples)
    merger([[] for _ in given.names])
    return merger


def write_golden(folder: Folder, loaded: Loaded, clusters: Clusters, merger: Merger) -> None:
    sent = each(_send, loaded.given, clusters.first_ids, NUMBER, loaded.tables, clusters.of_rows)
    gather(_write, folder, merger, NUMBER, shuffle(sent, len(loaded.given.source)))


def _stacked(tables: Sequence[pa.Table]) -> pa.Table:
    return annotated([Source("", table) for table in tables], {})


def _fewest_rows(table: pa.Table) -> pa.Table:
    """The rows that hold each column's cells of lowest hash, which are the same however the rows were divided."""
    firsts = (np.unique(hash_strings(Source("", table).text(h)), return_index=True)[1] for h in table.column_names)
    return table.take(np.unique(np.concatenate([rows[:EXAMPLES] for rows in firsts])))


def _examples(given: Input, piece: int, table: Source) -> dict[int, pa.Table]:
    return {int(given.source[piece]): _fewest_rows(table.table)}


def _pool_examples(parts: Sequence[Mapping[int, pa.Table]]) -> dict[int, pa.Table]:
    sources = sorted({source for part in parts for source in part})
    return {source: _fewest_rows(_stacked([part[source] for part in parts if source in part])) for source in sources}


def _describe(
    modelled: Sequence[Field], pooled: Mapping[int, pa.Table], *longest: Source
) -> tuple[dict[str, Field], list[pa.Table]]:
    examples = list(pooled.values())
    # An empty table brings the columns that only other pieces have.
    tables = (_stacked([own[:0], piece.table]) for own, piece in zip(examples, longest, strict=True))
    return describe_sources([Source("", table) for table in tables], modelled), examples


def _send(given: Input, first_ids: np.ndarray, piece: int, table: Source, of_rows: Rows) -> list[Members]:
    ids = given.ids(piece, table)
    cluster_ids = of_rows[0]
    places = places_for(run_holding(first_ids, cluster_ids), len(given.source))
    return [Members(table.table.take(rows), ids.take(rows), cluster_ids[rows]) for rows in places]


def _write(folder: Folder, merger: Merger, piece: int, inbox: Sequence[Members]) -> None:
    given = merger.given
    by_source = [list(compress(inbox, given.source == source)) for source in range(len(given.names))]
    folder.write(merger(by_source), piece, len(inbox))
