"""Blocking by keys. Each key's records are sorted into ranges of equal length, so a huge block is spread over many."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from evodedup.arrays.hashing import starts_of_runs
from evodedup.blocking.keys import WIDEST_WINDOW, Key, alphabetical, key_hashes, pairs_by_window, widest_window
from evodedup.distributed.job import Job
from evodedup.distributed.shuffle import arrays
from evodedup.distributed.tasks import run_tasks
from evodedup.evidence.context import Statistics
from evodedup.records.pairs import within_groups

if TYPE_CHECKING:
    from distributed import Client

ORDER = ("block", "spelling", "fingerprint", "key")
SAMPLED = 64  # rows of each partition, from which the ranges are drawn


def _keys(job: Job) -> list[Key]:
    return [key for key in job.stored.blocking.keys if isinstance(key, Key)]


def arrange_keys(client: "Client", job: Job) -> tuple[list[int], int, np.ndarray]:
    """The window of each key, the pairs that they will make, and the number of distinct records of each source."""
    samples, sizes = zip(*run_tasks(client, _sample, job.partitions, job), strict=True)
    pooled = (np.sort(np.concatenate(of_key)) for of_key in zip(*samples, strict=True))
    bounds = [
        rows[len(rows) * np.arange(1, job.partitions) // job.partitions] if len(rows) else rows for rows in pooled
    ]
    run_tasks(client, _route, job.partitions, job, bounds)
    run_tasks(client, _keep_heads, job.partitions, job)
    counts = np.sum(run_tasks(client, _count_pairs, job.partitions, job), axis=0)
    each = job.stored.blocking.pairs_per_record
    windows = [widest_window(key, within, sum(sizes), each) for key, within in zip(_keys(job), counts, strict=True)]
    pairs = sum(int(within[window - 1]) for within, window in zip(counts, windows, strict=True) if window)
    return windows, pairs, np.bincount(job.source, sizes).astype(np.int64)


def key_pairs(job: Job, windows: list[int], number: int) -> Iterator[np.ndarray]:
    """Packed pairs that start in one range. Some of the next range's come too, which does no harm."""
    for key, window in enumerate(windows):
        if window:
            rows = pa.concat_tables([_range(job, key, number), _following(job, key, number)[:window]])
            yield within_groups(rows["key"].to_numpy(), rows["block"].to_numpy(), window)


def _keyed(job: Job, statistics: Statistics, number: int) -> Iterator[pa.Table]:
    """For each key, the partition's distinct records that have it."""
    records = statistics.records
    for key in _keys(job):
        hashes = key_hashes([part.hashes(statistics, records.distinct) for part in key.parts])
        members = records.distinct[hashes != 0]
        spelling = statistics.derived((key.sort_by,), alphabetical)[records.columns[key.sort_by].codes[members]]
        keys = (members + job.starts[number]).astype(np.int32)
        yield pa.table([hashes[hashes != 0], spelling, records.fingerprint[members], keys], names=ORDER)


def _sortable(rows: pa.Table) -> np.ndarray:
    """Each row as a string of bytes that sorts as the row does."""
    numbers = np.stack([column.astype(np.uint64) for column in arrays(rows, *ORDER)], axis=1)
    return numbers.astype(">u8").view(f"S{8 * len(ORDER)}").ravel()


def _sample(job: Job, number: int) -> tuple[list[np.ndarray], int]:
    """Records stand in the order of their fingerprints, so any of them are a fair sample."""
    statistics = Statistics(job.partition(number))
    return [_sortable(rows[:SAMPLED]) for rows in _keyed(job, statistics, number)], len(statistics.records.distinct)


def _route(job: Job, bounds: list[np.ndarray], number: int) -> None:
    for key, rows in enumerate(_keyed(job, Statistics(job.partition(number)), number)):
        job[f"key {key}"].send(number, rows, np.searchsorted(bounds[key], _sortable(rows)), job.partitions)


def _range(job: Job, key: int, number: int) -> pa.Table:
    return job[f"key {key}"].receive(number).sort_by([(name, "ascending") for name in ORDER])


def _keep_heads(job: Job, number: int) -> None:
    job["heads"].write(number, (_range(job, key, number)[:WIDEST_WINDOW] for key in range(len(_keys(job)))))


def _following(job: Job, key: int, number: int) -> pa.Table:
    """The rows after a range that its windows can reach."""
    rows = job["heads"].read(number, key)[:0]
    while len(rows) < WIDEST_WINDOW and (number := number + 1) < job.partitions:
        rows = pa.concat_tables([rows, job["heads"].read(number, key)])
    return rows[:WIDEST_WINDOW]


def _count_pairs(job: Job, number: int) -> list[np.ndarray]:
    """For each key and window, the pairs that start in one range."""

    def count(blocks: np.ndarray) -> np.ndarray:
        return pairs_by_window(np.diff(np.flatnonzero(starts_of_runs(blocks)), append=len(blocks)))

    counts = []
    for key in range(len(_keys(job))):
        own, following = (
            t["block"].to_numpy() for t in (job[f"key {key}"].receive(number), _following(job, key, number))
        )
        counts.append(count(np.concatenate([np.sort(own), following])) - count(following))
    return counts
