"""Distributed nearest-neighbour blocking. Each partition fetches and searches the postings of its rarest tokens.

A token's postings (its inverted-index entry) list the records of one source that contain it, with its weight in each.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, csr_matrix

from evodedup.arrays.hashing import combine, hash_strings, starts_of_runs
from evodedup.blocking.neighbours import CUTS, lookups_each, nearest, rarest, vectors
from evodedup.distributed.counts import total_of, totals, with_census
from evodedup.distributed.job import Job, Partition
from evodedup.distributed.rows import Rows, concat, look_up
from evodedup.distributed.tasks import Chunks, each, keep, shuffle
from evodedup.evidence.context import Counted, Statistics, Tally

WEIGHTED: list[Counted] = [((), cut) for cut in CUTS]  # count whole-record tokens, once per tokeniser, for TF-IDF


def neighbour_pairs(job: Job, partitions: Chunks, distinct: np.ndarray) -> Chunks:
    """Finds each partition's neighbour pairs, as packed arrays. `distinct` counts each source's distinct records."""
    lookups = [lookups_each(max(count, 1)) for count in distinct]
    sums = keep(totals(each(_tallies, job, partitions)))
    by_token = shuffle(each(_post_and_request, job, lookups, partitions, sums), job.partitions)
    return each(_search, job, lookups, partitions, sums, shuffle(each(_reply, by_token), job.partitions))


def _searched(job: Job, source: int) -> list[int]:
    """The sources whose records may be paired with those of `source`. The relation is symmetric."""
    return [other for other, within in enumerate(job.stored.within) if other != source or within]


def _tokens_in(statistics: Statistics, source: int) -> np.ndarray:
    """Hashes each token together with `source`, to key its postings. The order is that of the matrix from `vectors`."""
    salts = {cut: hash_strings(pa.array([f"{cut.__name__} {source}"])) for cut in CUTS}
    return np.concatenate([combine(statistics.tokens((), cut).vocabulary, salt) for cut, salt in salts.items()])


def _tallies(job: Job, partition: Partition) -> list[Tally]:
    """Counts a partition's tokens: one tally per item of WEIGHTED, then one of its posting lengths in each source."""
    statistics = Statistics(partition.records)
    held = vectors(statistics, partition.records.distinct)
    holders = np.bincount(held.indices, minlength=held.shape[1])
    # Report a count of 0 for the other sources' tokens, since `totals` replies only about tokens that were reported.
    own, sources = job.source[partition.number], range(len(job.stored.sources))
    tokens, lengths = concat([[_tokens_in(statistics, source), holders * (source == own)] for source in sources])
    return [*(statistics.tally(counted) for counted in WEIGHTED), (tokens, lengths)]


def _queries(
    job: Job, lookups: Sequence[int], own: int, statistics: Statistics, lengths: Rows
) -> Iterator[tuple[int, np.ndarray, csr_array]]:
    """Yields, for each source to search: its number, its `_tokens_in` keys, and vectors cut to the rarest tokens."""
    for source in _searched(job, own):
        tokens = _tokens_in(statistics, source)
        held = vectors(statistics, statistics.records.distinct)
        yield source, tokens, rarest(held, total_of(lengths, tokens), lookups[own])


def _post_and_request(job: Job, lookups: Sequence[int], partition: Partition, sums: Sequence[Rows]) -> list[Rows]:
    """Returns two tables, both routed by token: the partition's posting entries, and its requests for postings."""
    statistics = with_census(job, partition.records, WEIGHTED, sums[:-1])
    own, members = job.source[partition.number], partition.records.distinct
    tokens = _tokens_in(statistics, own)
    held = vectors(statistics, members).tocoo()
    # Drop posting lists longer than any query may read (`lookups`): they are useless, and would overload one worker.
    longest = max(lookups[source] for source in _searched(job, own) or [own])
    kept = (total_of(sums[-1], tokens) <= longest)[held.col]
    posted, holders = tokens[held.col[kept]], job.numbers(partition)[members[held.row[kept]]]
    searches = _queries(job, lookups, own, statistics, sums[-1])
    wanted = np.concatenate([tokens[:0], *(names[np.unique(queries.indices)] for _, names, queries in searches)])
    entries = {"token": posted, "record": holders, "weight": held.data[kept], "to": posted}
    return [entries, {"token": wanted, "to": wanted}]


def _reply(tables: Sequence[Rows]) -> Rows:
    """For each requested token, its postings as a list of records and a list of weights."""
    entries, requests = tables
    order = np.argsort(entries["token"])
    starts = np.flatnonzero(starts_of_runs(entries["token"][order]))
    found = pc.index_in(requests["token"], pa.array(entries["token"][order[starts]]))
    offsets = np.append(starts, len(order))
    lists = [pa.LargeListArray.from_arrays(offsets, entries[name][order]).take(found) for name in ("record", "weight")]
    return {"token": requests["token"], "postings": lists, "to": requests["sender"]}


def _search(
    job: Job, lookups: Sequence[int], partition: Partition, sums: Sequence[Rows], fetched: Rows
) -> list[np.ndarray]:
    """The packed pairs of a partition's records with their nearest neighbours, in each source that it searches."""
    statistics = with_census(job, partition.records, WEIGHTED, sums[:-1])
    own = job.source[partition.number]
    seekers = job.numbers(partition)[partition.records.distinct]
    holder, weight = (lists.flatten().to_numpy() for lists in fetched["postings"])
    lengths = fetched["postings"][0].value_lengths().fill_null(0).to_numpy()
    found = []
    for source, tokens, queries in _queries(job, lookups, own, statistics, sums[-1]):
        token = np.repeat(look_up(tokens, np.arange(len(tokens), dtype=np.int32), fetched["token"], -1), lengths)
        if (here := token >= 0).any():
            # Tokens and targets keep the order of a local run, so that ties are broken in the same way.
            targets, column = np.unique(holder[here], return_inverse=True)
            postings = csr_matrix((weight[here], (token[here], column)), shape=(len(tokens), len(targets)))
            found.append(nearest(queries, postings, seekers, targets, job.stored.blocking.neighbours, source == own))
    return found
