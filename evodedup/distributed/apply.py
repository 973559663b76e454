"""A distributed run from start to end."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from evodedup.blocking.sorting import Pass
from evodedup.distributed.clusters import find_clusters
from evodedup.distributed.files import Paths, list_files
from evodedup.distributed.job import Job
from evodedup.distributed.load import Input, load
from evodedup.distributed.pairs import find_candidates, score_candidates
from evodedup.distributed.shuffle import arrays, run_holding, starts_of
from evodedup.distributed.tasks import connected, run_tasks
from evodedup.errors import InputError
from evodedup.evidence import children, soft_idf
from evodedup.evidence.registry import MEASURES
from evodedup.formula.nodes import leaves
from evodedup.io.annotate import annotated
from evodedup.io.atomic import StrPath, outputs
from evodedup.io.source import Source
from evodedup.io.write import write_table
from evodedup.matching.model_file import Stored
from evodedup.results.report.summary import tally_of
from evodedup.results.run import DECIMALS, Request

if TYPE_CHECKING:
    from distributed import Client

PARTITION_SIZE = 100_000  # records; a task then takes a few hundred megabytes
WITH_NEIGHBOURS = 10_000  # a record's search may fetch thousands of holders


@dataclass(frozen=True)
class Outcome:
    records: int
    duplicates: int
    clusters: int
    """Those of several records."""
    pairs: int
    """The candidates that were scored."""
    shuffled_bytes: int
    """All that tasks wrote for later tasks, which is also the disk space that the run needed beside its output."""

    def __str__(self) -> str:
        return tally_of(self.records, self.duplicates, self.clusters)


def apply_on(
    scheduler: "Client | str",
    stored: Stored,
    data: Sequence[Paths],
    output: StrPath,
    id_column: str | None = None,
    threshold: float | None = None,
    partition_size: int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
) -> Outcome:
    """Writes a Parquet file for each input file into the new folder `output`, which appears whole or not at all."""
    _check_model(stored)
    stored = stored.model_copy(update={"threshold": Request(threshold=threshold).threshold or stored.threshold})
    if partition_size is not None and partition_size < 1:
        raise InputError(
            f"The partition size is a number of records, so it cannot be {partition_size}. Give 1 or more."
        )
    size = partition_size or (WITH_NEIGHBOURS if stored.blocking.neighbours else PARTITION_SIZE)
    files, place = list_files(data, encoding, separator), _free_place(output)
    with (
        connected(scheduler) as client,
        outputs(output) as (temporary,),
        TemporaryDirectory(prefix=".evodedup-", dir=place.parent, ignore_cleanup_errors=True) as name,
    ):
        folder = Path(name)
        given, job = load(client, stored, files, id_column or stored.id, folder, size)
        batches, pairs = find_candidates(client, job, size)
        shift = score_candidates(client, job, batches, pairs)
        clusters, repeated = find_clusters(client, job, batches, shift, given.starts)
        run_tasks(client, _number, len(files), job, given, starts_of(clusters))
        shuffled = sum(path.stat().st_size for path in folder.glob("*/*.arrow"))
        parts = run_tasks(client, _write, len(files), job, given)
        (folder / "output").mkdir()
        for part in parts:
            part.rename(folder / "output" / part.name)
        (folder / "output").rename(temporary)
    return Outcome(job.size, job.size - int(clusters.sum()), int(repeated.sum()), pairs, shuffled)


def _check_model(stored: Stored) -> None:
    """Refuses what would not give the clusters of a local run."""
    apart = {field.name for field in stored.columns if not field.in_whole}
    used = [f"sorted neighbourhood ({key})" for key in stored.blocking.keys if isinstance(key, Pass)]
    used += [f"nested records ({field.name})" for field in stored.columns if field.has_children]
    for_children = children.MEASURES | soft_idf.MEASURES
    used += [f"`{leaf.measure}`, a measure of children" for leaf in leaves(stored.tree) if leaf.measure in for_children]
    used += [
        f"`{leaf.measure}` on {leaf.columns[0]}, a column of numbers, keys or bookkeeping"
        for leaf in leaves(stored.tree)
        if MEASURES[leaf.measure].reads_whole and apart & set(leaf.columns)
    ]
    if used:
        raise InputError(f"The model uses {used[0]}, which a cluster cannot run. Train without it, or run locally.")


def _free_place(output: StrPath) -> Path:
    place = Path(os.path.realpath(os.path.expanduser(output)))
    if output == "-":
        raise InputError("A cluster writes a folder of Parquet files. Name a new one with --output.")
    if place.exists() and (not place.is_dir() or any(place.iterdir())):
        raise InputError(
            f"The output {output} exists, and a cluster replaces nothing. Remove it, or name a new folder."
        )
    if not place.parent.is_dir():
        raise InputError(f"The folder of the output {output} does not exist. Create it first, or choose another.")
    return place


def _number(job: Job, given: Input, clusters_before: np.ndarray, file: int) -> None:
    """Clusters are numbered from 1 as they first appear."""
    table = job["clustered"].receive(file)
    rows, first = arrays(table, "row", "first")
    numbers = np.unique(first, return_inverse=True)[1] + clusters_before[file] + 1
    table = table.drop_columns("first").append_column("cluster_id", [numbers])
    job["numbered"].send(file, table, run_holding(given.starts, rows), len(given.files))


def _write(job: Job, given: Input, file: int) -> Path:
    source, files = given.files[file].read(), given.files
    numbers, sure = arrays(job["numbered"].receive(file).sort_by("row"), "cluster_id", "confidence")
    if len(source) != len(numbers):
        raise InputError(f"{source.name} changed during the run. Run again, and leave it as it is meanwhile.")
    added: dict[str, np.ndarray | pa.Array] = {"cluster_id": numbers, "confidence": sure.round(DECIMALS)}
    if files[-1].source:
        added["source"] = pa.repeat(files[file].source_name, len(source))
    # Beside empty tables of every schema, each part gets the same columns and types.
    others = [Source("", schema.empty_table()) for schema in given.headers]
    path = job.folder / f"part-{file:0{max(len(str(len(files))), 5)}}.parquet"
    write_table(annotated([*others, source], added), path)
    return path
