"""Nearest neighbours. A partition fetches the holders of its records' rarest tokens, and searches among those."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from evodedup.blocking.neighbours import CUTS, lookups_each, nearest, rarest, vectors
from evodedup.distributed.counts import keys_of, tally, with_census
from evodedup.distributed.job import Job
from evodedup.distributed.shuffle import arrays, look_up
from evodedup.distributed.tasks import run_tasks
from evodedup.evidence.context import Statistics

if TYPE_CHECKING:
    from distributed import Client
    from scipy.sparse import csr_array


def prepare_neighbours(client: "Client", job: Job, distinct: np.ndarray) -> None:
    """`distinct` counts the distinct records of each source."""
    run_tasks(client, _count_tokens, job.partitions, job)
    job.answer(client, "tokens", "tokens", "sum")
    run_tasks(client, _post, job.partitions, job, distinct)
    job.answer(client, "queries", "postings")


def neighbour_pairs(job: Job, distinct: np.ndarray, number: int) -> Iterator[np.ndarray]:
    """Packed pairs of a partition's records with their nearest."""
    from scipy.sparse import csr_matrix

    statistics, totals = _weighed(job, number)
    seekers, fetched = statistics.records.distinct + job.starts[number], job.answers("queries", number)
    for source, queries in _queries(job, statistics, totals, distinct, number):
        keys = _token_keys(statistics, source)
        places = pa.table({"key": keys, "value": np.arange(len(keys), dtype=np.int32)})
        token = look_up(places, fetched["key"].to_numpy(), -1)
        holder, weight = arrays(fetched.filter(token >= 0), "holder", "weight")
        if len(holder):
            # Tokens and targets keep the order of a local run, so that ties fall the same way.
            targets, column = np.unique(holder, return_inverse=True)
            postings = csr_matrix((weight, (token[token >= 0], column)), shape=(len(keys), len(targets)))
            yield nearest(
                queries, postings, seekers, targets, job.stored.blocking.neighbours, source == job.source[number]
            )


def _searched(job: Job, source: int) -> list[int]:
    """The sources in which a source looks, which are also those that look in it."""
    return [other for other, within in enumerate(job.within) if other != source or within]


def _token_keys(statistics: Statistics, source: int) -> np.ndarray:
    """For each column of the vectors, the key under which its holders in a source are found."""
    return np.concatenate([keys_of(((), cut), statistics.tokens((), cut).vocabulary, int(source)) for cut in CUTS])


def _count_tokens(job: Job, number: int) -> None:
    """Counts for the weights, and each token's holders by source. A count of 0 only asks for the total."""
    statistics = Statistics(job.partition(number))
    records, tables = statistics.records, [tally(statistics, [((), cut) for cut in CUTS])]
    held = vectors(statistics, records.distinct)
    holders = np.bincount(held.indices, minlength=held.shape[1]).astype(np.int32)
    for source in range(records.sources):
        tables.append(
            pa.table({"key": _token_keys(statistics, source), "value": holders * (source == job.source[number])})
        )
    job["tokens"].scatter(number, pa.concat_tables(tables), job.partitions)


def _weighed(job: Job, number: int) -> tuple[Statistics, pa.Table]:
    totals = job.answers("tokens", number)
    return with_census(job, job.partition(number), totals), totals


def _queries(
    job: Job, statistics: Statistics, totals: pa.Table, distinct: np.ndarray, number: int
) -> Iterator[tuple[int, "csr_array"]]:
    own = job.source[number]
    for source in _searched(job, own):
        holders = look_up(totals, _token_keys(statistics, source), 0)
        yield (
            source,
            rarest(vectors(statistics, statistics.records.distinct), holders, lookups_each(max(distinct[own], 1))),
        )


def _post(job: Job, distinct: np.ndarray, number: int) -> None:
    (statistics, totals), own = _weighed(job, number), job.source[number]
    members, keys = statistics.records.distinct, _token_keys(statistics, own)
    held = vectors(statistics, members).tocoo()
    # Nobody searches with a commoner token, so its holders need not gather on one worker.
    most = max(lookups_each(max(distinct[source], 1)) for source in _searched(job, own) or [own])
    kept = (look_up(totals, keys, 0) <= most)[held.col]
    holder = (members + job.starts[number]).astype(np.int32)[held.row[kept]]
    postings = pa.table({"key": keys[held.col[kept]], "holder": holder, "weight": held.data[kept]})
    job["postings"].scatter(number, postings, job.partitions)
    wanted = [
        _token_keys(statistics, source)[np.unique(queries.indices)]
        for source, queries in _queries(job, statistics, totals, distinct, number)
    ]
    job["queries"].scatter(number, pa.table({"key": np.concatenate([keys[:0], *wanted])}), job.partitions)
