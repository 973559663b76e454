"""The pairs that were not ruled out, likeliest first. Each visits the partitions of its two records for their ids."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import mix
from evodedup.distributed.job import Job, Partition
from evodedup.distributed.pairs import Batch, Scored
from evodedup.distributed.reading.load import Input, Loaded
from evodedup.distributed.rows import Rows, places_for, range_bounds, range_of, split, together
from evodedup.distributed.tasks import NUMBER, each, gather, keep, shuffle
from evodedup.distributed.writing.folders import Folder
from evodedup.matching.graph import FLOOR
from evodedup.records.pairs import Pairs, joined, unpack
from evodedup.results.run import further_copies, pair_table

SAMPLED = 200  # pairs of each partition, from which the ranges of the files are drawn


def write_pairs(folder: Folder, loaded: Loaded, scored: Scored) -> None:
    job = loaded.job
    count = loaded.job.partitions
    at_left = shuffle(each(_likely, job, scored.batches, scored.probability), count)
    at_right = shuffle(each(_name_left, job, NUMBER, loaded.partitions, at_left), count)
    named = keep(each(_name_right, job, NUMBER, loaded.partitions, at_right))
    bounds = range_bounds(together(gather(_sample, named)), count)
    routed = each(lambda table: _split(table, range_of(_order(table), bounds), count), named)
    gather(_write, folder, job, loaded.given, NUMBER, shuffle(routed, count))


def _likely(job: Job, batch: Batch, probability: np.ndarray) -> list[Rows]:
    kept = np.flatnonzero(probability > FLOOR)
    pairs = batch.pairs[kept].renamed(batch.keys)
    return split((pairs.left, pairs.right, probability[kept]), job.partition_of(pairs.left), job.partitions)


def _name_left(job: Job, number: int, partition: Partition, inbox: Sequence[Rows]) -> list[pa.Table]:
    """Adds the id of each left record, and the pairs of further identical rows, and sends them on by the right."""
    (left, right, probability) = together(inbox)
    keys = job.keys(number)
    candidates = Pairs(left, right)
    inside = np.flatnonzero(job.partition_of(right) == number)
    further, like = further_copies(candidates[inside].among(keys), partition.records.first_like)
    pairs = joined([candidates, further.renamed(keys)])
    table = pa.table(
        {
            "probability": np.concatenate([probability, probability[inside[like]]]),
            "is_further": (np.arange(len(pairs)) >= len(candidates)).astype(np.uint8),
            "pair": pairs.packed(),
            **_named(partition, pairs.left - job.starts[number], "left"),
        }
    )
    return _split(table, job.partition_of(pairs.right), job.partitions)


def _name_right(job: Job, number: int, partition: Partition, inbox: Sequence[pa.Table]) -> pa.Table:
    table = pa.concat_tables(inbox)
    members = unpack(table["pair"].to_numpy()).right - job.starts[number]
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | _named(partition, members, "right"))


def _named(partition: Partition, members: np.ndarray, side: str) -> dict[str, np.ndarray | pa.Array]:
    assert partition.ids is not None
    return {f"{side} id": partition.ids.take(members), f"{side} row": partition.records.rows[members]}


def _split(table: pa.Table, to: np.ndarray, receivers: int) -> list[pa.Table]:
    return [table.take(places) for places in places_for(to, receivers)]


def _order(table: pa.Table) -> Rows:
    """The bits of a positive number rise with it, so their inverse puts the likeliest first."""
    return ~table["probability"].to_numpy().view(np.uint64), table["is_further"].to_numpy(), table["pair"].to_numpy()


def _sample(table: pa.Table) -> Rows:
    return _order(table.take(np.argsort(mix(table["pair"].to_numpy()))[:SAMPLED]))


def _write(folder: Folder, job: Job, given: Input, number: int, inbox: Sequence[pa.Table]) -> None:
    table = pa.concat_tables(inbox)
    table = table.take(np.lexsort(_order(table)[::-1]))
    # The record that comes first in the input stands on the left.
    left = table["left row"].to_numpy()
    right = table["right row"].to_numpy()
    ids = [pc.if_else(in_order, table["left id"], table["right id"]) for in_order in (left < right, left > right)]
    sources = [pa.array(given.names).take(given.source_of(end(left, right))) for end in (np.minimum, np.maximum)]
    listed = pair_table(
        ids, table["probability"].to_numpy(), job.stored.threshold, sources if len(given.names) > 1 else []
    )
    folder.write(listed, number, job.partitions)
