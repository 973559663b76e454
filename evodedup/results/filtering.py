"""The filter step: one record of each cluster is kept, and the others are removed."""

import logging
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from evodedup.arrays.hashing import number
from evodedup.io.annotate import annotated_frame
from evodedup.io.atomic import StrPath
from evodedup.io.frames import wants_polars
from evodedup.io.source import Source, first_rows, sources_of
from evodedup.io.split import write_split
from evodedup.records.checksums import content_hashes
from evodedup.records.frames import DataFrame
from evodedup.records.ids import DEFAULT_ID
from evodedup.records.pairs import first_of_each
from evodedup.results.real_values import NO_VALUE, describe_columns, fillers_of, value_hashes
from evodedup.results.run import Run

log = logging.getLogger("evodedup")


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


def _warn_of_kept_copies(run: Run, kept: np.ndarray) -> None:
    """Nobody expects identical rows in a clean file, though the model or a constraint may have kept them apart."""
    rows = np.flatnonzero(kept)
    hashes = np.concatenate(
        [content_hashes(source, source.find(run.stored.id or DEFAULT_ID)) for source in run.sources]
    )
    originals = rows[first_of_each(number(hashes[rows])[0])]
    copies = np.flatnonzero(originals != rows)
    if not len(copies):
        return
    pair = np.array([rows[copies[0]], originals[copies[0]]])
    numbers = sources_of(run.sources, pair)
    places = [run.sources[n].place(row - first_rows(run.sources)[n]) for n, row in zip(numbers, pair, strict=True)]
    role = run.records.source[run.records.of_row[pair]]
    if role[0] == role[1] and not run.stored.within[role[0]]:
        reason = "The model only links the sources. To search each for its own duplicates, learn it with --within."
    else:
        reason = "`explain` tells why the two stayed apart, and --constraints can join them."
    log.warning(
        "%s of the kept rows repeat another kept row in every column but the id. The first is %s, a copy of %s. %s",
        *(f"{len(copies):,}", *places, reason),
    )


def filter_files(run: Run, clean: StrPath | None, removed: StrPath | None) -> np.ndarray:
    """Writes the kept records to `clean` and the others to `removed`, in the input's format. Returns `kept_rows`."""
    kept = kept_rows(run)
    _warn_of_kept_copies(run, kept)
    write_split(run.sources, kept, clean, removed)
    return kept


def filter_frames(run: Run) -> tuple[DataFrame, DataFrame]:
    """The clean rows and the removed ones."""
    rows = annotated_frame(run.sources, {})
    kept = kept_rows(run)
    _warn_of_kept_copies(run, kept)
    if wants_polars(run.sources):
        return rows.filter(kept), rows.filter(~kept)
    return rows[kept], rows[~kept]
