"""The candidates, in batches that hold no pair twice, and their scores."""

import logging
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from evodedup.arrays.hashing import mix, starts_of_runs
from evodedup.blocking.plan import searched
from evodedup.distributed.counts import tally, with_census
from evodedup.distributed.job import Job
from evodedup.distributed.keys import arrange_keys, key_pairs
from evodedup.distributed.neighbours import neighbour_pairs, prepare_neighbours
from evodedup.distributed.shuffle import arrays, selector
from evodedup.distributed.tasks import run_tasks
from evodedup.evidence.context import Context, Statistics
from evodedup.evidence.registry import best_of_each, counted_by, rivalled, top_two
from evodedup.matching.calibrate import NEAR, estimate_shift
from evodedup.matching.matcher import CALIBRATED_ON, fixed_shift
from evodedup.matching.scoring import score_pairs
from evodedup.records.pairs import Pairs, pack, union, unpack

if TYPE_CHECKING:
    from distributed import Client

log = logging.getLogger("evodedup")

PAIRS_FOR_A_RECORD = 2  # of the partition size, in one batch; each pair may bring along a record or two
FEWEST_PAIRS = 50_000  # in one batch; fewer take less time than starting their tasks


def find_candidates(client: "Client", job: Job, partition_size: int) -> tuple[int, int]:
    """Gives the number of batches and of pairs."""
    windows, expected, distinct = arrange_keys(client, job)
    if count := job.stored.blocking.neighbours:
        prepare_neighbours(client, job, distinct)
        expected += int(distinct @ (len(distinct) - 1 + np.array(job.within))) * count
    log.info("Blocking %s records makes at most %s pairs.", f"{job.size:,}", f"{expected:,}")
    batches = max(job.partitions, expected // max(PAIRS_FOR_A_RECORD * partition_size, FEWEST_PAIRS))
    run_tasks(client, _make_pairs, job.partitions, job, windows, distinct, batches)
    return batches, sum(run_tasks(client, _unite_pairs, batches, job))


def _make_pairs(job: Job, windows: list[int], distinct: np.ndarray, batches: int, number: int) -> None:
    is_first = starts_of_runs(job["records"].read(number)["fingerprint"].to_numpy())
    copied = np.flatnonzero(is_first[:-1] & ~is_first[1:]) + job.starts[number]
    found = [pack(copied, copied + 1), *key_pairs(job, windows, number)]
    if job.stored.blocking.neighbours:
        found += neighbour_pairs(job, distinct, number)
    pairs = union(found)
    sources = Pairs(job.source_of(pairs.left), job.source_of(pairs.right))
    pairs = pairs[searched(sources, np.arange(len(job.within)), job.within)]
    # The pairs of a left record stay together, so that it is fetched once.
    to = (mix(pairs.left) % batches).astype(np.int64)
    job["found"].send(number, pa.table({"pair": pairs.packed()}), to, batches)


def _unite_pairs(job: Job, batch: int) -> int:
    pairs = union([job["found"].receive(batch)["pair"].to_numpy()])
    job["pairs"].write(batch, [pa.table({"pair": pairs.packed()})])
    keys = np.union1d(pairs.left, pairs.right)
    job["ends"].send(batch, pa.table({"key": keys}), job.partition_of(keys), job.partitions)
    return len(pairs)


def score_candidates(client: "Client", job: Job, batches: int, pairs: int) -> float:
    """Leaves the scores in the channel `scored`, and gives the shift of their log-odds for this data."""
    run_tasks(client, _lend_records, job.partitions, job)
    run_tasks(client, _ask_counts, batches, job)
    job.answer(client, "wanted counts", "counts", "sum")
    if rivalled(job.stored.tree):
        run_tasks(client, _find_rivals, batches, job)
        for number in range(len(rivalled(job.stored.tree))):
            job.answer(client, f"rivals {number}", f"rivals {number}")
    each_for, calibration = max(pairs / CALIBRATED_ON, 1), job.stored.calibration
    drawn = np.concatenate(run_tasks(client, _score, batches, job, each_for))
    if (shift := fixed_shift(job.stored.tree, calibration, job.size)) is not None:
        return shift
    assert calibration.sample
    return estimate_shift(calibration.sample, calibration.log_odds(drawn), each_for, job.size)


def _lend_records(job: Job, number: int) -> None:
    table = job["records"].read(number)
    job["lent"].write(number, map(selector(table), job["ends"].from_each(number)))
    counts = tally(Statistics(job.as_records(table)), counted_by(job.stored.tree))
    job["counts"].scatter(number, counts, job.partitions)


def _ask_counts(job: Job, batch: int) -> None:
    counts = tally(Statistics(job.as_records(job["lent"].receive(batch))), counted_by(job.stored.tree))
    job["wanted counts"].scatter(batch, counts.select(["key"]), job.partitions)


def _context(job: Job, batch: int) -> tuple[Context, np.ndarray]:
    """A batch of pairs with the records at their ends, and the keys of those."""
    table, pairs = job["lent"].receive(batch), unpack(job["pairs"].read(batch)["pair"].to_numpy())
    keys, statistics = (
        table["key"].to_numpy(),
        with_census(job, job.as_records(table), job.answers("wanted counts", batch)),
    )
    return Context(statistics, pairs.among(keys)), keys


def _with_each_source(job: Job, keys: np.ndarray) -> np.ndarray:
    return (keys[:, None].astype(np.int64) * len(job.within) + np.arange(len(job.within))).ravel()


def _find_rivals(job: Job, batch: int) -> None:
    context, keys = _context(job, batch)
    for number, leaf in enumerate(rivalled(job.stored.tree)):
        first, second = best_of_each(leaf, context).reshape(2, -1)
        best = pa.table({"key": _with_each_source(job, keys), "first": first, "second": second})
        job[f"rivals {number}"].scatter(batch, best, job.partitions)


def _score(job: Job, each_for: float, batch: int) -> np.ndarray:
    """Gives the scores of the pairs that are drawn for calibration."""
    (context, keys), stored = _context(job, batch), job.stored
    for number, leaf in enumerate(rivalled(job.stored.tree)):
        seat, first, second = arrays(job.answers(f"rivals {number}", batch), "key", "first", "second")
        seats = _with_each_source(job, keys)
        best = top_two(np.tile(np.searchsorted(seats, seat), 2), np.r_[first, second], len(seats))
        context.maxima.values[leaf.measure, leaf.columns] = best.reshape(2, -1, len(job.within))
    pairs, fingerprint = context.candidates, context.records.fingerprint
    # Below NEAR a score counts neither for the shift nor, after any shift, for clustering.
    scores = score_pairs(stored.tree, context, pairs, stored.calibration.score_at(NEAR))
    is_copy = fingerprint[pairs.left] == fingerprint[pairs.right]
    job["scored"].write(batch, [pa.table({"score": scores, "is_copy": is_copy})])
    return scores[pairs.draws(context.records) <= 1 / each_for]
