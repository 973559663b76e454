"""Finding the candidate pairs and scoring them in batches. Each batch fetches its records from the partitions."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from evodedup.arrays.hashing import starts_of_runs
from evodedup.blocking.plan import searched, thinning
from evodedup.distributed.counts import total_of, totals, with_census
from evodedup.distributed.job import Job, Partition
from evodedup.distributed.keys import key_pairs
from evodedup.distributed.neighbours import neighbour_pairs
from evodedup.distributed.rows import Rows, take
from evodedup.distributed.tasks import Chunks, each, gather, keep, measured, shuffle
from evodedup.evidence.context import Context, Statistics, Tally
from evodedup.evidence.registry import best_of_each, counted_by, rivalled, top_two
from evodedup.matching.calibrate import NEAR, estimate_shift
from evodedup.matching.graph import FLOOR
from evodedup.matching.matcher import CALIBRATED_ON, fixed_shift
from evodedup.matching.rules import rules_of
from evodedup.matching.scoring import score_pairs
from evodedup.records.pairs import Pairs, pack, union

log = logging.getLogger("evodedup")

BATCH_SIZE = 6  # a batch holds up to BATCH_SIZE * partition size pairs, and about as many records
SMALLEST_BATCH = 50_000  # pairs; for a smaller batch, starting the task takes longer than scoring


@measured
@dataclass(frozen=True)
class Batch:
    """A set of candidate pairs that one task scores. Each pair is in exactly one batch."""

    numbers: np.ndarray
    """The sorted numbers of the records in the pairs."""
    pairs: Pairs
    """The pairs, as indices into `numbers`."""


@dataclass(frozen=True)
class Scored:
    """All candidates with their probabilities."""

    batches: Chunks
    probability: Chunks
    """For each batch, the probability of each pair, clipped from below at FLOOR."""
    requests: Chunks
    """For each partition, a table of which batch ("sender") needs which of its records ("record")."""
    count: int


def score_candidates(job: Job, partitions: Chunks, partition_size: int) -> Scored:
    tree, calibration = job.stored.tree, job.stored.calibration
    batches, thinned = _find_candidates(job, partitions, partition_size)
    requests = keep(shuffle(each(_request, job, batches), job.partitions))
    count = sum(gather(lambda batch: len(batch.pairs), batches))
    sums: Chunks | list[Rows] = totals(each(_tallies, job, partitions)) if counted_by(tree) else []
    fetched = shuffle(each(_reply, job, partitions, requests, sums), batches.npartitions)
    rivals: Chunks | list[Rows] = []
    if rivalled(tree):
        fetched = keep(fetched)
        by_record = shuffle(each(_find_rivals, job, batches, fetched), job.partitions)
        rivals = shuffle(each(lambda tables: [_merge_rivals(rows) for rows in tables], by_record), batches.npartitions)
    one_in = max(count / CALIBRATED_ON, 1)  # calibration samples one in this many pairs
    scores = keep(each(_score, job, one_in, batches, fetched, rivals))
    if (shift := fixed_shift(tree, calibration, job.size)) is None:
        assert calibration.sample
        sample = np.concatenate(gather(lambda rows: rows["score"][rows["is_sampled"]], scores))
        shift = estimate_shift(calibration.sample, calibration.log_odds(sample), one_in, job.size, thinned)
    return Scored(batches, keep(each(_probability, job, shift, scores)), requests, count)


def _find_candidates(job: Job, partitions: Chunks, partition_size: int) -> tuple[Chunks, float]:
    """Returns the batches of candidate pairs, and the factor by which narrowed windows reduced them (`thinning`)."""
    sizes = gather(lambda partition: len(partition.records.distinct), partitions)
    distinct = np.bincount(job.source, sizes).astype(np.int64)
    by_keys = key_pairs(job, partitions, sum(sizes))
    neighbours = job.stored.blocking.neighbours
    nearest: Chunks | list[np.ndarray] = neighbour_pairs(job, partitions, distinct) if neighbours else []
    expected = by_keys.count + int(distinct @ (len(distinct) - 1 + np.array(job.stored.within))) * neighbours
    log.info("Blocking %s records makes at most %s pairs.", f"{job.size:,}", f"{expected:,}")
    batches = expected // max(BATCH_SIZE * partition_size, SMALLEST_BATCH) + 1
    found = each(_route, job, each(_copies, job, partitions), by_keys.packed, nearest)
    return keep(each(_batch, shuffle(found, batches))), thinning(expected, by_keys.forgone)


def _copies(job: Job, partition: Partition) -> np.ndarray:
    """Pairs the first two records of each set of identical records, and returns the pairs packed."""
    is_first = starts_of_runs(partition.records.fingerprint)
    copied = job.numbers(partition)[:-1][is_first[:-1] & ~is_first[1:]]
    return pack(copied, copied + 1)


def _route(job: Job, copies: np.ndarray, by_keys: Sequence[np.ndarray], nearest: Sequence[np.ndarray]) -> Rows:
    """Routes pairs to batches by left record, so that repeated pairs meet and each batch fetches fewer records."""
    pairs, within = union([copies, *by_keys, *nearest]), job.stored.within
    if not all(within):
        sources = Pairs(job.source_of(pairs.left), job.source_of(pairs.right))
        pairs = pairs[searched(sources, np.arange(len(within)), within)]
    return {"pair": pairs.packed(), "to": pairs.left}


def _batch(rows: Rows) -> Batch:
    pairs = union([rows["pair"]])
    numbers, places = np.unique(np.concatenate([pairs.left, pairs.right]), return_inverse=True)
    return Batch(numbers, Pairs(*np.split(places.astype(np.int32), 2)))


def _request(job: Job, batch: Batch) -> Rows:
    """Requests a batch's records. Partitions are in record order, so replies arrive in the order of `batch.numbers`."""
    return {"record": batch.numbers, "to": job.partition_of(batch.numbers)}


def _tallies(job: Job, partition: Partition) -> list[Tally]:
    statistics = Statistics(partition.records)
    return [statistics.tally(counted) for counted in counted_by(job.stored.tree)]


def _reply(job: Job, partition: Partition, requests: Rows, sums: Sequence[Rows]) -> list[Rows]:
    """Returns a table of the requested records, then tables of the global counts of their values and tokens."""
    statistics = Statistics(partition.records)
    places, batch = job.places(partition, requests["record"]), requests["sender"]
    tables = [job.rows_of(partition, places) | {"to": batch}]
    for (columns, cut), total in zip(counted_by(job.stored.tree), sums, strict=True):
        column = partition.records.column(columns)
        shape = batch.max(initial=0) + 1, len(column.values)
        needs = csr_array((np.ones(len(batch), bool), (batch, column.codes[places])), shape)  # batch x value matrix
        to, token = (needs @ statistics.tokens(columns, cut).weights if cut else needs).nonzero()
        tokens = statistics.tally((columns, cut))[0]
        rows = {"token": tokens[token], "count": total_of(total, tokens)[token], "to": to}
        tables.append(take(rows, np.flatnonzero(rows["count"] != 1)))
    return tables


def _context(job: Job, batch: Batch, fetched: Sequence[Rows]) -> Context:
    records, *sums = fetched
    return Context(with_census(job, job.records_of(records), counted_by(job.stored.tree), sums), batch.pairs)


def _find_rivals(job: Job, batch: Batch, fetched: Sequence[Rows]) -> list[Rows]:
    """For each measure that needs rivals, finds each record's two best values in this batch against each source."""
    context, request = _context(job, batch, fetched), _request(job, batch)
    return [request | {"best": best_of_each(leaf, context).transpose(1, 2, 0)} for leaf in rivalled(job.stored.tree)]


def _merge_rivals(rows: Rows) -> Rows:
    """Replies to each batch with its records' two best values in all batches."""
    best, sources = rows["best"], rows["best"].shape[1]
    records, places = np.unique(rows["record"], return_inverse=True)
    seats = (places[:, None] * sources + np.arange(sources)).ravel()  # one group id per (record, source)
    merged = top_two(seats.repeat(2), best.ravel(), len(records) * sources)
    return {"best": merged.T[seats].reshape(best.shape), "to": rows["sender"]}


def _score(job: Job, one_in: float, batch: Batch, fetched: Sequence[Rows], rivals: Sequence[Rows]) -> Rows:
    stored, context = job.stored, _context(job, batch, fetched)
    for leaf, rows in zip(rivalled(stored.tree), rivals, strict=True):
        context.maxima.values[leaf.measure, leaf.columns] = rows["best"].transpose(2, 0, 1)
    return {
        # Exact scores are not needed below NEAR: such pairs affect neither the calibration shift nor the clusters.
        "score": score_pairs(stored.tree, context, batch.pairs, stored.calibration.score_at(NEAR)),
        "is_sampled": batch.pairs.draws(context.records) <= 1 / one_in,
        "breaks_rule": rules_of(stored.columns, context.records).part(batch.pairs),
    }


def _probability(job: Job, shift: float, rows: Rows) -> np.ndarray:
    return np.maximum(job.stored.calibration.probability(rows["score"], shift) * ~rows["breaks_rule"], FLOOR)
