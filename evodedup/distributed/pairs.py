"""The candidates, in batches that hold no pair twice, and their scores."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from evodedup.arrays.hashing import starts_of_runs
from evodedup.blocking.plan import searched, thinning
from evodedup.distributed.counts import tally, total_of, totals, with_census
from evodedup.distributed.job import Job, Partition, values_of
from evodedup.distributed.keys import arrange_keys, key_pairs
from evodedup.distributed.neighbours import neighbour_pairs
from evodedup.distributed.rows import Rows, by_hash, for_senders, split, together
from evodedup.distributed.tasks import NUMBER, Parts, each, gather, keep, measured, shuffle
from evodedup.evidence.context import Context, Statistics
from evodedup.evidence.registry import best_of_each, counted_by, rivalled, top_two
from evodedup.matching.calibrate import NEAR, estimate_shift
from evodedup.matching.graph import FLOOR
from evodedup.matching.matcher import CALIBRATED_ON, fixed_shift
from evodedup.matching.rules import rules_of
from evodedup.matching.scoring import score_pairs
from evodedup.records.pairs import Pairs, pack, union
from evodedup.records.table import Records

log = logging.getLogger("evodedup")

PAIRS_FOR_A_RECORD = 6  # of the partition size, at most, in one batch; each pair brings along about one record
FEWEST_PAIRS = 50_000  # in one batch; fewer take less time than starting their tasks


@measured
@dataclass(frozen=True)
class Batch:
    """The candidate pairs that one task scores."""

    keys: np.ndarray
    """The records at the ends of its pairs, sorted."""
    left: np.ndarray
    right: np.ndarray
    """Both are places in `keys`."""

    @property
    def pairs(self) -> Pairs:
        return Pairs(self.left, self.right)


@dataclass(frozen=True)
class Scored:
    """All candidates with their probabilities."""

    batches: Parts
    probability: Parts
    """For each pair of each batch, no lower than FLOOR."""
    ends: Parts
    """For each partition, the keys of its records that each batch holds."""
    count: int


class Lent(NamedTuple):
    """The records of one partition that one batch needs."""

    values: list[pa.Array]
    fingerprint: np.ndarray
    sums: list[Rows]
    """The totals of their values and tokens, for each of `counted_by`."""


def score_candidates(job: Job, partitions: Parts, partition_size: int) -> Scored:
    """Each batch asks the partitions for the records at the ends of its pairs, and scores them as a local run does."""
    batches, thinned = _find_candidates(job, partitions, partition_size)
    ends = keep(shuffle(each(_ends, job, batches), job.partitions))
    count = sum(gather(lambda batch: len(batch.pairs), batches))
    tree = job.stored.tree
    sums: Parts | list[Rows] = totals(each(_tallies, job, partitions)) if counted_by(tree) else []
    lent = shuffle(each(_lend, job, NUMBER, partitions, ends, sums), batches.npartitions)
    rivals: Parts | list[Rows] = []
    if rivalled(tree):
        lent = keep(lent)
        found = shuffle(each(_find_rivals, job, batches, lent), job.partitions)
        rivals = shuffle(each(_merge_rivals, job, NUMBER, found), batches.npartitions)
    each_for = max(count / CALIBRATED_ON, 1)
    calibration = job.stored.calibration
    scores = keep(each(_score, job, each_for, batches, lent, rivals))
    if (shift := fixed_shift(tree, calibration, job.size)) is None:
        assert calibration.sample
        drawn = np.concatenate(gather(lambda own: own[1], scores))
        shift = estimate_shift(calibration.sample, calibration.log_odds(drawn), each_for, job.size, thinned)
    return Scored(batches, keep(each(_probability, job, shift, scores)), ends, count)


def _find_candidates(job: Job, partitions: Parts, partition_size: int) -> tuple[Parts, float]:
    """The batches, and their `thinning`. A pair that several keys find goes to one batch, where it is kept once."""
    sizes = gather(lambda partition: len(partition.records.distinct), partitions)
    distinct = np.bincount(job.source, sizes).astype(np.int64)
    ranges = arrange_keys(job, partitions, sum(sizes))
    count = job.stored.blocking.neighbours
    nearest: Parts | list[np.ndarray] = neighbour_pairs(job, partitions, distinct) if count else []
    expected = ranges.pairs + int(distinct @ (len(distinct) - 1 + np.array(job.within))) * count
    log.info("Blocking %s records makes at most %s pairs.", f"{job.size:,}", f"{expected:,}")
    batches = expected // max(PAIRS_FOR_A_RECORD * partition_size, FEWEST_PAIRS) + 1
    copies = each(_copies, job, NUMBER, partitions)
    found = each(_make_pairs, job, ranges.windows, batches, copies, ranges.parts, nearest)
    return keep(each(_unite, shuffle(found, batches))), thinning(expected, ranges.forgone)


def _copies(job: Job, number: int, partition: Partition) -> np.ndarray:
    """A packed pair for each set of identical rows."""
    is_first = starts_of_runs(partition.records.fingerprint)
    copied = np.flatnonzero(is_first[:-1] & ~is_first[1:]) + job.starts[number]
    return pack(copied, copied + 1)


def _make_pairs(
    job: Job, windows: list[int], batches: int, copies: np.ndarray, ranges: Sequence[Rows], nearest: list[np.ndarray]
) -> list[Rows]:
    pairs = union([copies, *key_pairs(ranges, windows), *nearest])
    if not all(job.within):
        sources = Pairs(job.source_of(pairs.left), job.source_of(pairs.right))
        pairs = pairs[searched(sources, np.arange(len(job.within)), job.within)]
    # The pairs of a left record stay together, so that it is fetched once.
    return split([pairs.packed()], by_hash(pairs.left, batches), batches)


def _unite(inbox: Sequence[Rows]) -> Batch:
    pairs = union(packed for (packed,) in inbox)
    keys, places = np.unique(np.concatenate([pairs.left, pairs.right]), return_inverse=True)
    return Batch(keys, *np.split(places.astype(np.int32), 2))


def _ends(job: Job, batch: Batch) -> list[np.ndarray]:
    """For each partition, the keys of the batch's records that it holds."""
    return np.split(batch.keys, np.searchsorted(batch.keys, job.starts[1:-1]))


def _tallies(job: Job, partition: Partition) -> list[Rows]:
    statistics = Statistics(partition.records)
    return [tally(statistics, counted) for counted in counted_by(job.stored.tree)]


def _lend(job: Job, number: int, partition: Partition, ends: Sequence[np.ndarray], sums: Sequence[Rows]) -> list[Lent]:
    """For each batch, the records that it asked for, with the totals of only their own values and tokens."""
    records = partition.records
    statistics = Statistics(partition.records)
    wanted = [keys - job.starts[number] for keys in ends]
    lent = [Lent(values_of(records.columns, members), records.fingerprint[members], []) for members in wanted]
    for (columns, cut), total in zip(counted_by(job.stored.tree), sums, strict=True):
        tokens = tally(statistics, (columns, cut))[0]
        codes = records.column(columns).codes
        counts = total_of(total, tokens)
        for members, message in zip(wanted, lent, strict=True):
            held = statistics.tokens(columns, cut).weights[codes[members]].indices if cut else codes[members]
            held = np.flatnonzero(np.bincount(held[counts[held] != 1]))
            message.sums.append((tokens[held], counts[held]))
    return lent


def _context(job: Job, batch: Batch, lent: Sequence[Lent]) -> Context:
    values, fingerprints, sums = zip(*lent, strict=True)
    sources = job.source_of(batch.keys)
    records = Records(job.columns(values), sources, len(job.within), np.concatenate(fingerprints), batch.keys)
    by_counted = [together(shares) for shares in zip(*sums, strict=True)]
    return Context(with_census(job, records, counted_by(job.stored.tree), by_counted), batch.pairs)


def _find_rivals(job: Job, batch: Batch, lent: Sequence[Lent]) -> list[Rows]:
    """For each partition, its records in this batch, with their best scores here by measure, source and rank."""
    context = _context(job, batch, lent)
    best = np.stack([best_of_each(leaf, context) for leaf in rivalled(job.stored.tree)]).transpose(2, 0, 3, 1)
    ends = _ends(job, batch)
    return list(zip(ends, for_senders([[keys] for keys in ends], best), strict=True))


def _merge_rivals(job: Job, number: int, inbox: Sequence[Rows]) -> list[np.ndarray]:
    """For each batch, the same over all batches."""
    keys, best = together(inbox)
    width = best.shape[1] * best.shape[2]
    seats = ((keys - job.starts[number])[:, None] * width + np.arange(width)).ravel()
    merged = top_two(seats.repeat(2), best.ravel(), len(job.keys(number)) * width)
    return for_senders(inbox, merged.T[seats].reshape(best.shape))


def _score(job: Job, each_for: float, batch: Batch, lent: Sequence[Lent], rivals: Sequence[np.ndarray]) -> Rows:
    """The scores of all pairs, those that are drawn for calibration, and whether a rule parts each pair."""
    context = _context(job, batch, lent)
    stored = job.stored
    if rivals:
        for leaf, best in zip(rivalled(stored.tree), np.concatenate(rivals).transpose(1, 3, 0, 2), strict=True):
            context.maxima.values[leaf.measure, leaf.columns] = best
    # Below NEAR a score counts neither for the shift nor, after any shift, for clustering.
    scores = score_pairs(stored.tree, context, batch.pairs, stored.calibration.score_at(NEAR))
    is_parted = rules_of(stored.columns, context.records).part(batch.pairs)
    return scores, scores[batch.pairs.draws(context.records) <= 1 / each_for], is_parted


def _probability(job: Job, shift: float, scored: Rows) -> np.ndarray:
    scores, _, is_parted = scored
    return np.maximum(job.stored.calibration.probability(scores, shift) * ~is_parted, FLOOR)
