"""Counting how many records in all the data hold each value or token. A token's hash picks the task that sums it."""

from collections.abc import Sequence

import numpy as np

from evodedup.arrays.hashing import mix, number
from evodedup.distributed.job import Job
from evodedup.distributed.rows import Rows, look_up, take
from evodedup.distributed.tasks import Chunks, each, fewer, gather, shuffle
from evodedup.evidence.context import Census, Counted, Statistics, Tally
from evodedup.records.fillers import Frequencies, combined, frequencies
from evodedup.records.table import Records


def totals(tallies: Chunks) -> Chunks:
    """Sums token counts over all chunks. Each chunk is a list of tallies, and gets a table of totals per tally."""
    return shuffle(each(lambda tables: [_reply(rows) for rows in tables], _by_token(tallies)), tallies.npartitions)


def total_of(total: Rows, tokens: np.ndarray) -> np.ndarray:
    """Looks up the tokens' counts in a table from `totals`. The table omits counts of 1, which are the most common."""
    return look_up(total["token"], total["count"], tokens, 1)


def with_census(job: Job, records: Records, counted: Sequence[Counted], sums: Sequence[Rows]) -> Statistics:
    """Builds `Statistics` for `records` with frequencies from all the data. `sums` has totals for each of `counted`."""
    known = dict(zip(counted, sums, strict=True))
    return Statistics(records, census=Census(job.size, lambda wanted, tokens: total_of(known[wanted], tokens)))


def overall_frequencies(tallies: Chunks) -> list[Frequencies]:
    """Each chunk is a list of tallies. Sums the n-th tally over all chunks, and returns `Frequencies` for each n."""
    shares = gather(lambda tables: [frequencies(*_summed(rows)[:2]) for rows in tables], _by_token(tallies))
    return [combined(own) for own in zip(*shares, strict=True)]


def _by_token(tallies: Chunks) -> Chunks:
    def addressed(own: Sequence[Tally]) -> list[Rows]:
        return [{"token": tokens, "count": counts.astype(np.int32), "to": mix(tokens)} for tokens, counts in own]

    return shuffle(each(addressed, tallies), fewer(tallies.npartitions))


def _summed(rows: Rows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns the distinct tokens, their total counts, and for each input row the index of its distinct token."""
    places, examples = number(mix(rows["token"]))
    return rows["token"][examples], np.bincount(places, rows["count"]).astype(np.int32), places


def _reply(rows: Rows) -> Rows:
    _, sums, places = _summed(rows)
    reply = {"token": rows["token"], "count": sums[places], "to": rows["sender"]}
    return take(reply, np.flatnonzero(reply["count"] != 1))
