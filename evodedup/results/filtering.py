"""Filtering: keeping the fullest row of each cluster, and removing the others."""

import logging
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from evodedup.arrays.hashing import number
from evodedup.io.annotate import annotated_frame
from evodedup.io.frames import wants_polars
from evodedup.io.source import Source, first_rows, sources_of
from evodedup.records.checksums import content_hashes
from evodedup.records.frames import DataFrame
from evodedup.records.pairs import first_of_each
from evodedup.results.real_values import NO_VALUE, describe_columns, value_hashes
from evodedup.results.run import Run

log = logging.getLogger("evodedup")


def kept_rows(run: Run) -> np.ndarray:
    """Returns a mask of the input rows to keep: in each cluster, the row with most non-blank, non-placeholder values.

    A tie goes to the first record. Records are sorted by content, so the order of the rows does not matter.
    """
    has_duplicates = np.split(run.sizes[run.clusters[run.records.of_row]] > 1, first_rows(run.sources)[1:-1])
    counts = np.concatenate([_real_values(run, *pair) for pair in zip(run.sources, has_duplicates, strict=True)])
    fullest_first = np.argsort(-counts[run.records.rows], kind="stable")
    winners = fullest_first[np.unique(run.clusters[fullest_first], return_index=True)[1]]
    return np.isin(run.records.of_row, winners, kind="table")


def counts_by_source(sources: Sequence[Source], kept: np.ndarray) -> pa.Table:
    """Counts each source's total, removed and kept records, as the PRISMA diagram of a systematic review needs."""
    records = np.array([len(source) for source in sources])
    left = np.bincount(sources_of(sources, np.flatnonzero(kept)), minlength=len(sources))
    names = [source.name for source in sources]
    return pa.table({"source": names, "records": records, "removed": records - left, "kept": left})


def _real_values(run: Run, source: Source, is_wanted: np.ndarray) -> np.ndarray:
    """Counts each row's values that are neither blank nor placeholders. Rows not marked in `is_wanted` get 0."""
    counts = np.zeros(len(source), int)
    for header, field in describe_columns(source, run.stored.columns).items():
        owners = source.tree.owners(header) if source.tree and header in source.tree.levels else np.arange(len(source))
        wanted = np.flatnonzero(is_wanted[owners])
        is_real = value_hashes(source.cells(header).take(wanted), field, run.records.fillers) != NO_VALUE
        counts += np.bincount(owners[wanted[is_real]], minlength=len(source))
    return counts


def kept_rows_with_warning(run: Run) -> np.ndarray:
    """As `kept_rows`, but warns if identical rows are kept, since nobody expects them in a clean file."""
    kept = kept_rows(run)
    rows = np.flatnonzero(kept)
    hashes = np.concatenate([content_hashes(source, source.find(run.ids.column)) for source in run.sources])
    originals = rows[first_of_each(number(hashes[rows])[0])]
    if len(copies := np.flatnonzero(originals != rows)):
        pair = np.array([rows[copies[0]], originals[copies[0]]])
        one, other = numbers = sources_of(run.sources, pair)
        places = [run.sources[n].place(row - first_rows(run.sources)[n]) for n, row in zip(numbers, pair, strict=True)]
        if run.roles[one] == run.roles[other] and not run.stored.within[run.roles[one]]:
            reason = "The model only links the sources. To search each for its own duplicates, learn it with --within."
        else:
            reason = "`explain` tells why the two stayed apart, and --constraints can join them."
        log.warning(
            "%s of the kept rows repeat another kept row in every column but the id. The first is %s, a copy of %s. "
            + reason,
            *(f"{len(copies):,}", *places),
        )
    return kept


def filter_frames(run: Run) -> tuple[DataFrame, DataFrame]:
    rows, kept = annotated_frame(run.sources, {}), kept_rows_with_warning(run)
    return (rows.filter(kept), rows.filter(~kept)) if wants_polars(run.sources) else (rows[kept], rows[~kept])
