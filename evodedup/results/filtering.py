"""The filter step: one record of each cluster is kept, and the others are removed."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from evodedup.io.annotate import annotated_frame
from evodedup.io.atomic import StrPath
from evodedup.io.frames import wants_polars
from evodedup.io.source import Source, first_rows, sources_of
from evodedup.io.split import write_split
from evodedup.records.frames import DataFrame
from evodedup.results.real_values import NO_VALUE, describe_columns, fillers_of, value_hashes
from evodedup.results.run import Run


def kept_rows(run: Run) -> np.ndarray:
    """For each input row, whether it has the most real values in its cluster.

    Ties go to the first record. Records are sorted by content, so the order of the rows decides nothing.
    """
    clusters = run.clusters[run.records.of_row]
    has_rivals = np.split(np.bincount(clusters)[clusters] > 1, first_rows(run.sources)[1:-1])
    counts = np.concatenate([_real_values(run, *pair) for pair in zip(run.sources, has_rivals, strict=True)])
    fullest_first = np.argsort(-counts[run.records.rows], kind="stable")
    winners = fullest_first[np.unique(run.clusters[fullest_first], return_index=True)[1]]
    kept = np.zeros(len(counts), bool)
    kept[run.records.rows[winners]] = True
    return kept


def counts_by_source(sources: Sequence[Source], kept: np.ndarray) -> pa.Table:
    """The records of each source, and how many were removed and kept: the first boxes of a PRISMA flow diagram."""
    records = np.array([len(source) for source in sources])
    left = np.bincount(sources_of(sources, np.flatnonzero(kept)), minlength=len(sources))
    names = [source.name for source in sources]
    return pa.table({"source": names, "records": records, "removed": records - left, "kept": left})


def _real_values(run: Run, source: Source, is_wanted: np.ndarray) -> np.ndarray:
    """For each wanted row of `source`, how many of its values are neither blanks nor placeholders."""
    counts = np.zeros(len(source), int)
    for header, field in describe_columns(source, run.stored.columns).items():
        owners = source.tree.owners(header) if source.tree and header in source.tree.levels else np.arange(len(source))
        wanted = np.flatnonzero(is_wanted[owners])
        is_real = value_hashes(source.cells(header).take(wanted), field, fillers_of(run.records)) != NO_VALUE
        counts += np.bincount(owners[wanted[is_real]], minlength=len(source))
    return counts


def filter_files(run: Run, clean: StrPath | None, removed: StrPath | None) -> np.ndarray:
    """Writes the kept records to `clean` and the others to `removed`, in the input's format. Returns `kept_rows`."""
    kept = kept_rows(run)
    write_split(run.sources, kept, clean, removed)
    return kept


def filter_frames(run: Run) -> tuple[DataFrame, DataFrame]:
    """The clean rows and the removed ones."""
    rows = annotated_frame(run.sources, {})
    kept = kept_rows(run)
    if wants_polars(run.sources):
        return rows.filter(kept), rows.filter(~kept)
    return rows[kept], rows[~kept]
