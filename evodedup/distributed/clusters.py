"""Clustering. No cluster reaches beyond a group of records that matching pairs connect, so each group is done apart."""

from itertools import count
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from evodedup.distributed.job import Job
from evodedup.distributed.shuffle import arrays, look_up, run_holding
from evodedup.distributed.tasks import run_tasks
from evodedup.matching.calibrate import sigmoid
from evodedup.matching.cluster import STEPS
from evodedup.matching.graph import FLOOR, graph_of
from evodedup.records.pairs import Pairs, components, unpack

if TYPE_CHECKING:
    from distributed import Client


def find_clusters(client: "Client", job: Job, batches: int, shift: float, file_starts: np.ndarray) -> np.ndarray:
    """Sends each cluster's rows to the file that holds its first, through the channel `clustered`.

    Gives, for each file, how many clusters start in it, and how many of those have several records.
    """
    run_tasks(client, _start_groups, batches, job, shift)
    for step in count():
        job.answer(client, f"groups {step}", f"groups {step}", "min")
        if not any(run_tasks(client, _widen_groups, batches, job, step)):
            break
    run_tasks(client, _ask_groups, batches + job.partitions, job, batches)
    job.answer(client, "members", f"groups {step}", "min")
    run_tasks(client, _send_pairs, batches, job, shift)
    run_tasks(client, _send_records, job.partitions, job, batches)
    return np.sum(run_tasks(client, _cluster, job.partitions, job, file_starts), axis=0)


def _scored(job: Job, shift: float, batch: int) -> tuple[Pairs, np.ndarray, np.ndarray]:
    """The pairs, their probabilities, and whether they are of identical rows."""
    scores, is_copy = arrays(job["scored"].read(batch), "score", "is_copy")
    probability = np.maximum(sigmoid(job.stored.calibration.log_odds(scores) + shift), FLOOR)
    return _pairs(job, batch), probability, is_copy


def _pairs(job: Job, batch: int) -> Pairs:
    return unpack(job["pairs"].read(batch)["pair"].to_numpy())


def _connect(job: Job, links: Pairs, step: int, batch: int) -> None:
    """Tells, of each record in `links`, the lowest record that they connect it with."""
    keys = np.union1d(links.left, links.right)
    lowest = keys[components(links.among(keys), len(keys))]
    job[f"groups {step}"].scatter(batch, pa.table({"key": keys, "value": lowest}), job.partitions)


def _start_groups(job: Job, shift: float, batch: int) -> None:
    pairs, probability, is_copy = _scored(job, shift, batch)
    may_match = probability >= job.stored.threshold - 1 / STEPS  # clustering rounds to these steps
    _connect(job, pairs[may_match | is_copy], 0, batch)


def _widen_groups(job: Job, step: int, batch: int) -> bool:
    """Whether another batch knew a lower record. A batch then asks about that one too, which shortens long chains."""
    told = pa.concat_tables(job[f"groups {step}"].read(batch, owner) for owner in range(job.partitions))
    keys, own = arrays(told, "key", "value")
    lowest = look_up(job.answers(f"groups {step}", batch), keys, own)
    _connect(job, Pairs(np.concatenate([own, lowest]), np.concatenate([keys, keys])), step + 1, batch)
    return bool((lowest != own).any())


def _ask_groups(job: Job, batches: int, asker: int) -> None:
    """First come the batches of pairs, and then the partitions of records."""
    if asker < batches:
        pairs = _pairs(job, asker)
        keys = np.union1d(pairs.left, pairs.right)
    else:
        keys = job["records"].read(asker - batches)["key"].to_numpy()
    job["members"].scatter(asker, pa.table({"key": keys}), job.partitions)


def _send_pairs(job: Job, shift: float, batch: int) -> None:
    """A pair across two groups matters only to the confidence of records that stay alone."""
    (pairs, probability, _), groups = _scored(job, shift, batch), job.answers("members", batch)
    left, right = (look_up(groups, end, end) for end in (pairs.left, pairs.right))
    inside, near = left == right, (left != right) & (probability > FLOOR)
    table = pa.table({"pair": pairs.packed(), "probability": probability}).filter(inside)
    job["inside"].send(batch, table, left[inside] % job.partitions, job.partitions)
    ends = np.concatenate([pairs.left[near], pairs.right[near]])
    table = pa.table({"key": ends, "probability": np.tile(probability[near], 2)})
    job["across"].send(batch, table, np.concatenate([left[near], right[near]]) % job.partitions, job.partitions)


def _send_records(job: Job, batches: int, number: int) -> None:
    table = job["records"].read(number).select(["key", "fingerprint", "row"])
    first = table["key"].to_numpy()[job.as_records(table).first_like]
    group = look_up(job.answers("members", batches + number), first, first)
    job["grouped"].send(number, table, group % job.partitions, job.partitions)


def _cluster(job: Job, file_starts: np.ndarray, number: int) -> np.ndarray:
    table, stored = job["grouped"].receive(number), job.stored
    records, keys = job.as_records(table), table["key"].to_numpy()
    packed, probability = arrays(job["inside"].receive(number).sort_by("pair"), "pair", "probability")
    graph = graph_of(records, unpack(packed).among(keys), probability)
    clusters = graph.clusters(stored.threshold, stored.unique)
    sure, sizes = graph.confidence(clusters), np.bincount(clusters)[clusters]
    ends, across = arrays(job["across"].receive(number), "key", "probability")
    best = np.zeros(len(keys))
    np.maximum.at(best, np.searchsorted(keys, ends), across)
    sure = np.where(sizes > 1, sure, np.minimum(sure, 1 - best[records.first_like]))
    first = np.full(len(keys), job.size)
    np.minimum.at(first, clusters, records.rows)
    first, files = first[clusters], len(file_starts) - 1
    file, is_first = run_holding(file_starts, first), first == records.rows
    job["clustered"].send(number, pa.table({"row": records.rows, "first": first, "confidence": sure}), file, files)
    return np.array([np.bincount(file[chosen], minlength=files) for chosen in (is_first, is_first & (sizes > 1))])
