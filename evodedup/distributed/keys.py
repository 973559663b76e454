"""Blocking by keys. Each key's records are sorted into ranges of equal length, so a huge block is spread over many."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evodedup.arrays.hashing import order_by, sort_order, starts_of_runs
from evodedup.blocking.keys import WIDEST_WINDOW, Key, pairs_by_window, pairs_forgone, widest_window
from evodedup.distributed.job import Job, Partition, values_of
from evodedup.distributed.rows import Rows, range_bounds, range_of, split, together
from evodedup.distributed.tasks import NUMBER, Parts, each, gather, keep, parts_of, shuffle
from evodedup.evidence.context import Statistics
from evodedup.records.pairs import within_groups
from evodedup.records.table import Records

SAMPLED = 200  # records of each partition, from which the ranges are drawn


@dataclass(frozen=True)
class Ranges:
    parts: Parts
    """Each has, for every key, the blocks and the records of one range, and then the first few of the next."""
    windows: list[int]
    """For each key."""
    pairs: int
    """Those that the keys will make."""
    forgone: int = 0
    """See `pairs_forgone`."""


def arrange_keys(job: Job, partitions: Parts, distinct: int) -> Ranges:
    """`distinct` counts the records that differ."""
    keys = [key for key in job.stored.blocking.keys if isinstance(key, Key) and key.suits(distinct)]
    if not keys:
        return Ranges(parts_of([[]] * job.partitions), [], 0)
    samples = zip(*gather(_sample, job, keys, NUMBER, partitions), strict=True)
    bounds = [range_bounds(together(sample), job.partitions) for sample in samples]
    ranges = keep(each(_sort, shuffle(each(_route, job, keys, bounds, NUMBER, partitions), job.partitions)))
    following = parts_of(_following(gather(_heads, ranges)))
    counts = np.sum(gather(_count_pairs, ranges, following), axis=0)
    budget = job.stored.blocking.pairs_per_record
    windows = [widest_window(key, within, distinct, budget) for key, within in zip(keys, counts, strict=True)]
    pairs = sum(int(within[window - 1]) for within, window in zip(counts, windows, strict=True) if window)
    forgone = sum(pairs_forgone(key, within, distinct, budget) for key, within in zip(keys, counts, strict=True))
    return Ranges(each(_overlap, ranges, following), windows, pairs, forgone)


def key_pairs(ranges: Sequence[Rows], windows: Sequence[int]) -> Iterator[np.ndarray]:
    """Packed pairs that start in one range. Some of the next range's come too, which does no harm."""
    for (blocks, members), window in zip(ranges, windows, strict=True):
        yield within_groups(members, blocks, window)


def _keyed(records: Records, keys: Sequence[Key], start: int) -> Iterator[Rows]:
    """For each key, the distinct records that have it, with all that decides their order."""
    statistics = Statistics(records)
    for key in keys:
        blocks = key.hashes(statistics, records.distinct)
        members = records.distinct[blocks != 0]
        spelling, fingerprint = key.sort_keys(statistics, members)
        # In a single source the records' keys rise with their fingerprints, and zeros cost nothing to send.
        fingerprint = fingerprint * (records.sources > 1)
        yield blocks[blocks != 0], spelling, fingerprint, (members + start).astype(np.int32)


def _sample(job: Job, keys: Sequence[Key], number: int, partition: Partition) -> list[Rows]:
    """Records stand in the order of their fingerprints, so any of them are a fair sample."""
    records = partition.records
    members = partition.records.distinct[:SAMPLED]
    columns = job.columns([values_of(records.columns, members)])
    sample = replace(records, columns=columns, fingerprint=records.fingerprint[members], rows=members)
    return list(_keyed(sample, keys, job.starts[number]))


def _route(
    job: Job, keys: Sequence[Key], bounds: Sequence[Rows], number: int, partition: Partition
) -> list[tuple[Rows, ...]]:
    """For each range and key, the partition's records that fall into the range."""
    keyed = zip(_keyed(partition.records, keys, job.starts[number]), bounds, strict=True)
    return list(zip(*(split(rows, range_of(rows, own), job.partitions) for rows, own in keyed), strict=True))


def _sort(inbox: Sequence[Sequence[Rows]]) -> list[Rows]:
    """For each key, the blocks and records of one range in order, without the records that are alone in their block."""
    ranges: list[Rows] = []
    for messages in zip(*inbox, strict=True):
        blocks, spelling, fingerprint, members = together(messages)
        order = sort_order(blocks)
        is_first = starts_of_runs(blocks[order])
        is_alone = is_first & np.roll(is_first, -1)
        is_alone[:1] = is_alone[-1:] = False  # these blocks may go on in other ranges
        order = order[~is_alone]
        block = np.cumsum(is_first)[~is_alone]
        order = order[order_by(block, spelling[order], fingerprint[order])]
        ranges.append((blocks[order], members[order]))
    return ranges


def _heads(ranges: Sequence[Rows]) -> list[Rows]:
    return [[column[:WIDEST_WINDOW].copy() for column in rows] for rows in ranges]


def _following(heads: Sequence[Sequence[Rows]]) -> list[list[Rows]]:
    """For each range and key, the rows after the range that its windows can reach."""
    found: list[list[Rows]] = [[[column[:0] for column in rows] for rows in heads[-1]]]
    for own in heads[:0:-1]:
        found.append(_heads(_overlap(own, found[-1])))
    return found[::-1]


def _overlap(ranges: Sequence[Rows], following: Sequence[Rows]) -> list[Rows]:
    return [together(both) for both in zip(ranges, following, strict=True)]


def _count_pairs(ranges: Sequence[Rows], following: Sequence[Rows]) -> list[np.ndarray]:
    """For each key and window, the pairs that start in one range."""

    def count(rows: Rows) -> np.ndarray:
        return pairs_by_window(np.diff(np.flatnonzero(starts_of_runs(rows[0])), append=len(rows[0])))

    return [count(both) - count(after) for both, after in zip(_overlap(ranges, following), following, strict=True)]
