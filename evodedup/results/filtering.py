"""The filter step: one record of each cluster is kept, and the others are removed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.io.annotate import annotated_frame
from evodedup.io.atomic import StrPath
from evodedup.io.source import Source, sources_of
from evodedup.io.split import write_split
from evodedup.results.run import Run

if TYPE_CHECKING:
    import pandas as pd


def kept_rows(run: Run) -> np.ndarray:
    """For each input row, whether it has most values in its cluster. Content breaks a tie, so row order does not."""
    values = np.concatenate([_values_held(source) for source in run.sources])[run.records.rows]
    fullest_first = np.argsort(-values, kind="stable")
    kept = np.zeros(len(values), bool)
    kept[run.records.rows[fullest_first[np.unique(run.clusters[fullest_first], return_index=True)[1]]]] = True
    return kept


def counts_by_source(sources: Sequence[Source], kept: np.ndarray) -> pa.Table:
    """The records of each source, and how many were removed and kept: the first boxes of a PRISMA flow diagram."""
    records = np.array([len(source) for source in sources])
    left = np.bincount(sources_of(sources, np.flatnonzero(kept)), minlength=len(sources))
    names = [source.name for source in sources]
    return pa.table({"source": names, "records": records, "removed": records - left, "kept": left})


def _values_held(source: Source) -> np.ndarray:
    held = np.zeros(len(source))
    for header in source.headers:
        is_filled = pc.binary_length(pc.utf8_trim_whitespace(source.cells(header))).to_numpy() > 0
        rows = source.tree.owners(header) if source.tree and header in source.tree.levels else np.arange(len(source))
        held += np.bincount(rows[is_filled], minlength=len(source))
    return held


def filter_files(run: Run, clean: StrPath | None, removed: StrPath | None) -> np.ndarray:
    """Writes the kept records to `clean` and the others to `removed`, in the input's format. Returns `kept_rows`."""
    kept = kept_rows(run)
    write_split(run.sources, kept, clean, removed)
    return kept


def filter_frames(run: Run) -> "tuple[pd.DataFrame, pd.DataFrame]":
    """The clean rows and the removed ones."""
    rows, kept = annotated_frame(run.sources, {}), kept_rows(run)
    return rows[kept], rows[~kept]
