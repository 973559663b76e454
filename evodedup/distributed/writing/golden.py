"""Writing one merged record for each cluster. A cluster's rows are sent to the piece that holds its first row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import hash_strings
from evodedup.cleaning.field import Field
from evodedup.distributed.clusters import Clusters
from evodedup.distributed.reading.load import Input, Loaded
from evodedup.distributed.rows import Rows, concat, run_holding, split
from evodedup.distributed.tasks import all_to_all, each, gather, reduced
from evodedup.distributed.writing.folders import Folder
from evodedup.io.annotate import annotated
from evodedup.io.source import Source
from evodedup.records.fillers import Fillers
from evodedup.records.ids import DEFAULT_ID, Ids
from evodedup.results.golden.merge import merge, stacked
from evodedup.results.real_values import describe_columns

SAMPLED = 300  # distinct cells sampled from each column of each source; see `Merger.samples`


@dataclass(frozen=True)
class Merger:
    """Builds the golden records of some clusters, with the same result as a local run on all the data."""

    given: Input
    modelled: Sequence[Field]
    rules: Mapping[str, str]
    fillers: Fillers
    fields: Mapping[str, Field]
    samples: Sequence[pa.Table]
    """For each source, sample rows that show its date format and the values of its `source` column. Every task adds
    them to its own rows as a dummy cluster 0, dropped afterwards, so that all tasks infer the same formats."""

    def __call__(self, messages: Sequence[Rows]) -> pa.Table:
        """Returns one merged record per cluster. `messages` has one table of rows from each input piece."""
        sources, ids, cluster_ids = [], [], []
        for name, sample, own in zip(self.given.names, self.samples, self.given.by_source, strict=True):
            sources.append(Source(name, _stacked([sample, *(rows["cells"] for rows in messages[own])])))
            ids.append(concat([pa.repeat("", len(sample)), *(rows["id"] for rows in messages[own])]))
            cluster_ids += [np.zeros(len(sample), np.int64), *(rows["cluster_id"] for rows in messages[own])]
        named = Ids(sources, ids, column=self.given.id_column or DEFAULT_ID)
        merged = merge(named, concat(cluster_ids), self.modelled, self.rules, self.fillers, self.fields)
        return merged.filter(pc.not_equal(merged[0], 0))


def prepare_golden(loaded: Loaded, rules: Mapping[str, str]) -> Merger:
    given, modelled = loaded.given, loaded.job.stored.columns
    of_pieces = (each(lambda piece: _sample([piece.table]), loaded.tables.blocks[own]) for own in given.by_source)
    (samples,) = gather(lambda *tables: tables, *(reduced(_sample, own) for own in of_pieces))
    longest = (loaded.tables.blocks[piece] for piece in given.longest)
    (fields,) = gather(_describe, modelled, [sample.schema for sample in samples], *longest)
    merger = Merger(given, modelled, rules, loaded.fillers, fields, samples)
    merger([])  # a dry run, so that an invalid rule fails now and not after the slow steps
    return merger


def write_golden(folder: Folder, loaded: Loaded, clusters: Clusters, merger: Merger) -> None:
    count = loaded.pieces.npartitions
    sent = each(_send, loaded.given, clusters.first_ids, loaded.pieces, loaded.tables, clusters.of_rows)
    gather(lambda piece, inbox: folder.write(merger(inbox), piece, count), loaded.pieces, all_to_all(sent, count))


def _stacked(tables: Sequence[pa.Table]) -> pa.Table:
    return annotated([Source("", table) for table in tables], {})


def _sample(tables: Sequence[pa.Table]) -> pa.Table:
    """Samples the rows with each column's SAMPLED lowest-hash values, which are the same however the data is split."""
    table = _stacked(tables)
    firsts = (np.unique(hash_strings(Source("", table).text(h)), return_index=True)[1] for h in table.column_names)
    return table.take(np.unique(np.concatenate([rows[:SAMPLED] for rows in firsts])))


def _describe(modelled: Sequence[Field], schemas: Sequence[pa.Schema], *longest: Source) -> dict[str, Field]:
    # An empty table of the whole source's schema adds the columns that only other pieces have.
    tables = (_stacked([schema.empty_table(), piece.table]) for schema, piece in zip(schemas, longest, strict=True))
    return describe_columns(stacked([Source("", table) for table in tables], modelled)[0], modelled)


def _send(given: Input, first_ids: np.ndarray, piece: int, table: Source, clusters: Rows) -> list[Rows]:
    rows = {"id": given.ids(piece, table), "cluster_id": clusters["cluster_id"], "cells": table.table}
    return split(rows | {"to": run_holding(first_ids, rows["cluster_id"])}, len(given.source))
