"""Distributed key blocking. Records are sorted by each key and cut into equal ranges, so tasks share a huge block.

A record is paired with the next few in its block, so each range also gets a copy of the first records after its end.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evodedup.arrays.hashing import is_repeated, order_by, sort_hashes, starts_of_runs
from evodedup.blocking.keys import WIDEST_WINDOW, Key, pairs_by_window, pairs_forgone, widest_window
from evodedup.distributed.job import Job, Partition
from evodedup.distributed.rows import Rows, concat, range_bounds, range_of, take
from evodedup.distributed.tasks import Chunks, chunks_of, each, gather, keep, shuffle
from evodedup.evidence.context import Statistics
from evodedup.records.pairs import within_groups
from evodedup.records.table import Records

SAMPLED = 200  # records of each partition, from which the bounds of the ranges are estimated


@dataclass(frozen=True)
class KeyPairs:
    packed: Chunks
    """For each range, an array of packed pairs for each key."""
    count: int
    forgone: int
    """The number of pairs lost because windows are narrowed on very large data. See `pairs_forgone`."""


def key_pairs(job: Job, partitions: Chunks, distinct: int) -> KeyPairs:
    """The pairs that the model's keys give. `distinct` is the number of distinct records."""
    keys = [key for key in job.stored.blocking.keys if isinstance(key, Key) and key.suits(distinct)]
    if not keys:
        return KeyPairs(chunks_of([[]]), 0, 0)
    ranges = sorted_ranges(job, keys, partitions)
    following = chunks_of(_following(gather(_heads, ranges)))
    counts = np.sum(gather(_count_pairs, ranges, following), axis=0)
    budget = job.stored.blocking.pairs_per_record
    windows = [widest_window(key, within, distinct, budget) for key, within in zip(keys, counts, strict=True)]
    count = sum(int(within[window - 1]) for within, window in zip(counts, windows, strict=True) if window)
    forgone = sum(pairs_forgone(key, within, distinct, budget) for key, within in zip(keys, counts, strict=True))
    return KeyPairs(each(_pair, windows, ranges, following), count, forgone)


def sorted_ranges(job: Job, keys: Sequence[Key], partitions: Chunks) -> Chunks:
    """Sorts the records by each key. Returns a chunk per range, with a table of "block" and "record" for each key."""
    bounds = [range_bounds(sample, job.partitions) for sample in concat(gather(_sample, job, keys, partitions))]
    routed = shuffle(each(_route, job, keys, bounds, partitions), job.partitions)
    return keep(each(lambda tables: [_sort(rows) for rows in tables], routed))


def _sort_columns(keys: Sequence[Key], records: Records, numbers: np.ndarray) -> list[list[np.ndarray]]:
    """For each key, four arrays to sort by: block, spelling, fingerprint and number of each distinct keyed record."""
    statistics = Statistics(records)
    found = []
    for key in keys:
        blocks = key.hashes(statistics, records.distinct)
        members = records.distinct[blocks != 0]
        spelling, fingerprint = key.sort_keys(statistics, members)
        # With one source, record numbers already follow fingerprint order. Send zeros instead, which compress well.
        found.append([blocks[blocks != 0], spelling, fingerprint * (records.sources > 1), numbers[members]])
    return found


def _sample(job: Job, keys: Sequence[Key], partition: Partition) -> list[list[np.ndarray]]:
    """`_sort_columns` for a partition's first records. They are a random sample, since records are sorted by hash."""
    distinct = job.rows_of(partition, partition.records.distinct)
    sample = take(distinct, np.arange(len(distinct["record"]))[:SAMPLED])
    return _sort_columns(keys, job.records_of(sample), sample["record"])


def _route(job: Job, keys: Sequence[Key], bounds: Sequence[list[np.ndarray]], partition: Partition) -> list[Rows]:
    by_key = zip(_sort_columns(keys, partition.records, job.numbers(partition)), bounds, strict=True)
    return [{"record": columns[-1], "order": columns[:-1], "to": range_of(columns, own)} for columns, own in by_key]


def _sort(rows: Rows) -> Rows:
    """Sorts one range of one key, and drops the records that are alone in their block."""
    blocks, spelling, fingerprint = rows["order"]
    ordered, order = sort_hashes(blocks)
    is_alone = ~is_repeated(ordered)
    is_alone[:1] = is_alone[-1:] = False  # keep the first and last block, which may continue in adjacent ranges
    order = order[~is_alone]
    order = order[order_by(np.cumsum(starts_of_runs(ordered[~is_alone])), spelling[order], fingerprint[order])]
    return {"block": blocks[order], "record": rows["record"][order]}


def _heads(tables: Sequence[Rows]) -> list[Rows]:
    """The first rows of each table: as many as a window from an earlier range can reach."""
    return [take(rows, np.arange(min(len(rows["block"]), WIDEST_WINDOW))) for rows in tables]


def _following(heads: Sequence[list[Rows]]) -> list[list[Rows]]:
    """For each range and key, the rows that follow the range. They come from several ranges if those are short."""
    found = [take(heads[-1], np.arange(0))]
    for own in heads[:0:-1]:
        found.append(_heads(concat([own, found[-1]])))
    return found[::-1]


def _count_pairs(tables: list[Rows], following: list[Rows]) -> list[np.ndarray]:
    """For each key and each width of the window, the number of pairs whose first record is in this range."""

    def count(rows: Rows) -> np.ndarray:
        return pairs_by_window(np.diff(np.flatnonzero(starts_of_runs(rows["block"])), append=len(rows["block"])))

    return [count(both) - count(after) for both, after in zip(concat([tables, following]), following, strict=True)]


def _pair(windows: Sequence[int], tables: list[Rows], following: list[Rows]) -> list[np.ndarray]:
    """The packed pairs of one range. Pairs inside `following` recur in the next range; `_batch` drops the repeats."""
    by_key = zip(concat([tables, following]), windows, strict=True)
    return [within_groups(rows["record"], rows["block"], window) for rows, window in by_key]
