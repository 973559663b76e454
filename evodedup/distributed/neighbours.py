"""Nearest neighbours. A partition fetches the holders of its records' rarest tokens, and searches among those."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, csr_matrix

from evodedup.arrays.hashing import combine, hash_strings
from evodedup.blocking.neighbours import CUTS, lookups_each, nearest, rarest, vectors
from evodedup.distributed.counts import tally, total_of, totals, with_census
from evodedup.distributed.job import Job, Partition
from evodedup.distributed.rows import Rows, look_up, scatter, together
from evodedup.distributed.tasks import NUMBER, Parts, each, keep, shuffle
from evodedup.evidence.context import Counted, Statistics
from evodedup.records.children import expand

WEIGHED: list[Counted] = [((), cut) for cut in CUTS]


def neighbour_pairs(job: Job, partitions: Parts, distinct: np.ndarray) -> Parts:
    """For each partition, lists of packed pairs. `distinct` counts the distinct records of each source."""
    sums = keep(totals(each(_tallies, job, NUMBER, partitions)))
    posted = shuffle(each(_post, job, distinct, NUMBER, partitions, sums), job.partitions)
    return each(_search, job, distinct, NUMBER, partitions, sums, shuffle(each(_answer, posted), job.partitions))


def _searched(job: Job, source: int) -> list[int]:
    """The sources in which a source looks, which are also those that look in it."""
    return [other for other, within in enumerate(job.within) if other != source or within]


def _token_keys(statistics: Statistics, source: int) -> np.ndarray:
    """For each column of the vectors, the key under which its holders in a source are found."""
    salts = (hash_strings(pa.array([f"{cut.__name__} {source}"])) for cut in CUTS)
    keys = (combine(statistics.tokens((), cut).vocabulary, salt) for cut, salt in zip(CUTS, salts, strict=True))
    return np.concatenate(list(keys))


def _tallies(job: Job, number: int, partition: Partition) -> list[Rows]:
    """Counts for the weights, and then each token's holders by source. A count of 0 only asks for the total."""
    statistics = Statistics(partition.records)
    own = job.source[number]
    held = vectors(statistics, partition.records.distinct)
    holders = np.bincount(held.indices, minlength=held.shape[1])
    by_source = [(_token_keys(statistics, source), holders * (source == own)) for source in range(len(job.within))]
    return [*(tally(statistics, counted) for counted in WEIGHED), together(by_source)]


def _queries(
    job: Job, distinct: np.ndarray, own: int, statistics: Statistics, holders: Rows
) -> Iterator[tuple[int, np.ndarray, csr_array]]:
    """Each source that a partition looks in, the keys of its tokens there, and its records' rarest tokens."""
    for source in _searched(job, own):
        keys = _token_keys(statistics, source)
        held = vectors(statistics, statistics.records.distinct)
        yield source, keys, rarest(held, total_of(holders, keys), lookups_each(max(distinct[own], 1)))


def _post(
    job: Job, distinct: np.ndarray, number: int, partition: Partition, sums: Sequence[Rows]
) -> list[tuple[Rows, Rows]]:
    """For the owner of each token, the partition's holders of it, and whether the partition searches with it."""
    statistics = with_census(job, partition.records, WEIGHED, sums[:-1])
    own = job.source[number]
    members = partition.records.distinct
    keys = _token_keys(statistics, own)
    held = vectors(statistics, members).tocoo()
    # Nobody searches with a commoner token, so its holders need not gather on one worker.
    most = max(lookups_each(max(distinct[source], 1)) for source in _searched(job, own) or [own])
    kept = (total_of(sums[-1], keys) <= most)[held.col]
    postings = keys[held.col[kept]], job.keys(number)[members[held.row[kept]]], held.data[kept]
    wanted = [tokens[np.unique(q.indices)] for _, tokens, q in _queries(job, distinct, own, statistics, sums[-1])]
    asked = scatter([np.concatenate([keys[:0], *wanted])], job.partitions)
    return list(zip(scatter(postings, job.partitions), asked, strict=True))


def _answer(inbox: Sequence[tuple[Rows, Rows]]) -> list[Rows]:
    """For each partition, the tokens that it asked for with the number of their holders, and then the holders."""
    keys, holder, weight = together([postings for postings, _ in inbox])
    order = np.argsort(keys)
    keys = keys[order]
    answers = list[Rows]()
    for _, (asked,) in inbox:
        first, end = (np.searchsorted(keys, asked, side) for side in ("left", "right"))
        token, rank = expand(end - first)
        found = order[first[token] + rank]
        answers.append((asked, end - first, holder[found], weight[found]))
    return answers


def _search(
    job: Job, distinct: np.ndarray, number: int, partition: Partition, sums: Sequence[Rows], inbox: Sequence[Rows]
) -> list[np.ndarray]:
    """Packed pairs of a partition's records with their nearest, for each source that it looks in."""
    statistics = with_census(job, partition.records, WEIGHED, sums[:-1])
    own = job.source[number]
    seekers = job.keys(number)[partition.records.distinct]
    (asked, sizes, holder, weight) = together(inbox)
    found = []
    for source, keys, queries in _queries(job, distinct, own, statistics, sums[-1]):
        token = np.repeat(look_up((keys, np.arange(len(keys), dtype=np.int32)), asked, -1), sizes)
        if (here := token >= 0).any():
            # Tokens and targets keep the order of a local run, so that ties fall the same way.
            targets, column = np.unique(holder[here], return_inverse=True)
            postings = csr_matrix((weight[here], (token[here], column)), shape=(len(keys), len(targets)))
            found.append(nearest(queries, postings, seekers, targets, job.stored.blocking.neighbours, source == own))
    return found
