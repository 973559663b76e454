"""Writing the likely pairs, likeliest first. Each pair visits the partitions of its two records to get their ids."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import mix
from evodedup.distributed.job import Job, Partition
from evodedup.distributed.pairs import Batch, Scored
from evodedup.distributed.reading.load import Input, Loaded
from evodedup.distributed.rows import Rows, concat, range_bounds, range_of, run_holding, take
from evodedup.distributed.tasks import chunks_of, each, gather, keep, shuffle
from evodedup.distributed.writing.folders import Folder
from evodedup.matching.graph import FLOOR
from evodedup.records.pairs import joined, unpack
from evodedup.results.run import further_copies, pair_table

SAMPLED = 200  # pairs of each partition, from which the bounds between the files are estimated


def write_pairs(folder: Folder, loaded: Loaded, scored: Scored) -> None:
    job, count = loaded.job, loaded.job.partitions
    at_left = shuffle(each(_likely, job, scored.batches, scored.probability), count)
    at_right = shuffle(each(_add_left, job, loaded.partitions, at_left), count)
    named = keep(each(_add_right, job, loaded.partitions, at_right))
    sample = gather(lambda rows: take(_sort_columns(rows), np.argsort(mix(rows["pair"]))[:SAMPLED]), named)
    bounds = range_bounds(concat(sample), count)
    routed = shuffle(each(lambda rows: rows | {"to": range_of(_sort_columns(rows), bounds)}, named), count)
    gather(_write, folder, job, loaded.given, chunks_of(range(count)), routed)


def _likely(job: Job, batch: Batch, probability: np.ndarray) -> Rows:
    kept = probability > FLOOR
    pairs = batch.pairs[kept].renamed(batch.numbers)
    return {"pair": pairs.packed(), "probability": probability[kept], "to": job.partition_of(pairs.left)}


def _add_left(job: Job, partition: Partition, rows: Rows) -> Rows:
    """Adds pairs for the third and later copies of identical records, then each left record's id and input row."""
    candidates, probability, numbers = unpack(rows["pair"]), rows["probability"], job.numbers(partition)
    inside = np.flatnonzero(job.partition_of(candidates.right) == partition.number)
    further, like = further_copies(candidates[inside].among(numbers), partition.records.first_like)
    pairs = joined([candidates, further.renamed(numbers)])
    return {
        "pair": pairs.packed(),
        "probability": np.concatenate([probability, probability[inside[like]]]),
        "is_further": np.arange(len(pairs)) >= len(candidates),
        "left": take([partition.ids, partition.records.rows], job.places(partition, pairs.left)),
        "to": job.partition_of(pairs.right),
    }


def _add_right(job: Job, partition: Partition, rows: Rows) -> Rows:
    places = job.places(partition, unpack(rows["pair"]).right)
    return rows | {"right": take([partition.ids, partition.records.rows], places)}


def _sort_columns(rows: Rows) -> list[np.ndarray]:
    """Sort keys for the order of a local run. Inverting the bits of a positive float sorts the likeliest pair first."""
    return [~rows["probability"].view(np.uint64), rows["is_further"], rows["pair"]]


def _write(folder: Folder, job: Job, given: Input, number: int, rows: Rows) -> None:
    rows = take(rows, np.lexsort(_sort_columns(rows)[::-1]))
    (left_id, left), (right_id, right) = rows["left"], rows["right"]
    # The record that comes first in the input is written on the left.
    ids = [pc.if_else(is_left, left_id, right_id) for is_left in (left < right, left > right)]
    pieces = (run_holding(given.starts, end(left, right)) for end in (np.minimum, np.maximum))
    sources = [pa.array(given.names).take(given.source[own]) for own in pieces if len(given.names) > 1]
    folder.write(pair_table(ids, rows["probability"], job.stored.threshold, sources), number, job.partitions)
