"""A distributed run from start to end."""

from collections.abc import Mapping, Sequence
from typing import Any

from evodedup.blocking.sorting import Pass
from evodedup.distributed.clusters import find_clusters
from evodedup.distributed.outcome import Outcome
from evodedup.distributed.pairs import score_candidates
from evodedup.distributed.reading.constraints import find_constraints, read_file
from evodedup.distributed.reading.load import load
from evodedup.distributed.reading.pieces import Paths, list_files
from evodedup.distributed.tasks import connected, gather
from evodedup.distributed.writing.clusters import write_piece
from evodedup.distributed.writing.folders import free_folders, published
from evodedup.distributed.writing.golden import prepare_golden, write_golden
from evodedup.distributed.writing.pairs import write_pairs
from evodedup.errors import InputError
from evodedup.evidence import children, soft_idf
from evodedup.evidence.custom import BUILT_IN
from evodedup.evidence.registry import MEASURES
from evodedup.formula.nodes import leaves
from evodedup.io.atomic import StrPath
from evodedup.matching.cluster import NO_PAIRS
from evodedup.matching.constraints import UNCONSTRAINED
from evodedup.matching.model_file import ModelFile
from evodedup.records.inputs import Table
from evodedup.results.delivery import check_rules
from evodedup.results.golden.rules import chosen_files
from evodedup.results.run import Request

PARTITION_SIZE = 100_000  # records; a task then takes a few hundred megabytes
PARTITION_SIZE_WITH_NEIGHBOURS = 10_000  # smaller, since each record's search may fetch thousands of postings


def apply_on(
    scheduler: Any,
    stored: ModelFile,
    data: Sequence[Paths],
    *,
    output: StrPath,
    pairs: StrPath | None,
    golden: StrPath | None,
    rules: Mapping[str, str] | None,
    constraints: Table | None,
    id_column: str | None,
    threshold: float | None,
    partition_size: int | None,
    encoding: str | None,
    separator: str | None,
) -> Outcome:
    """See `Model.apply_on`."""
    _check_model(stored)
    check_rules(rules, golden)
    if chosen_files(rules):
        raise InputError("The rule chosen:FILE is not for a cluster. Choose another, or leave out --scheduler.")
    stored = stored.model_copy(update={"threshold": Request(threshold=threshold).threshold or stored.threshold})
    if partition_size is not None and partition_size < 1:
        raise InputError(
            f"The partition size is a number of records, so it cannot be {partition_size}. Give 1 or more."
        )
    size = partition_size or (PARTITION_SIZE_WITH_NEIGHBOURS if stored.blocking.neighbours else PARTITION_SIZE)
    files = list_files(data, encoding, separator)
    folders = free_folders({"output": output, "pairs": pairs, "golden": golden})
    file = None if constraints is None else read_file(constraints)
    with connected(scheduler), published(folders):
        loaded = load(stored, files, id_column or stored.id, size, with_ids=pairs is not None)
        job, partitions = loaded.job, loaded.partitions
        constrained, tied = (UNCONSTRAINED, NO_PAIRS) if file is None else find_constraints(file, loaded)
        merger = None if golden is None else prepare_golden(loaded, rules or {})
        scored = score_candidates(job, partitions, size)
        clusters = find_clusters(job, partitions, scored, constrained, tied, loaded.given.starts)
        gather(write_piece, folders["output"], loaded.given, loaded.pieces, loaded.tables, clusters.of_rows)
        if pairs is not None:
            write_pairs(folders["pairs"], loaded, scored)
        if merger:
            write_golden(folders["golden"], loaded, clusters, merger)
    return Outcome(job.size, job.size - int(clusters.first_ids[-1] - 1), clusters.repeated, scored.count)


def _check_model(stored: ModelFile) -> None:
    """Raises an error if the model uses a feature that a Dask run cannot compute exactly as a local run does."""
    outside_whole = {field.name for field in stored.columns if not field.in_whole}
    used = [f"sorted neighbourhood ({key})" for key in stored.blocking.keys if isinstance(key, Pass)]
    used += [f"nested records ({field.name})" for field in stored.columns if field.has_children]
    for_children = children.MEASURES | soft_idf.MEASURES
    used += [f"`{leaf.measure}`, a measure of children" for leaf in leaves(stored.tree) if leaf.measure in for_children]
    used += [
        f"`{leaf.measure}` on {leaf.columns[0]}, a column of numbers, keys or bookkeeping"
        for leaf in leaves(stored.tree)
        if MEASURES[leaf.measure].reads_whole and outside_whole & set(leaf.columns)
    ]
    used += [f"`{leaf.measure}`, a measure of your own" for leaf in leaves(stored.tree) if leaf.measure not in BUILT_IN]
    if used:
        raise InputError(f"The model uses {used[0]}, which a cluster cannot run. Train without it, or run locally.")
