"""Distributed clustering. No cluster spans two connected components of matches, so each task gets whole components."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evodedup.arrays.hashing import mix
from evodedup.distributed.job import Job, Partition
from evodedup.distributed.pairs import Batch, Scored
from evodedup.distributed.rows import Rows, concat, look_up, run_holding, starts_of, take
from evodedup.distributed.tasks import Chunks, chunks_of, each, fewer, gather, keep, shuffle
from evodedup.matching.assumptions import ceilings
from evodedup.matching.binding import chains
from evodedup.matching.cluster import STEPS
from evodedup.matching.constraints import Constraints
from evodedup.matching.graph import FLOOR, graph_of
from evodedup.matching.rules import Rules, rules_of
from evodedup.records.pairs import Pairs, components, joined, unpack
from evodedup.records.table import Records


@dataclass(frozen=True)
class Clusters:
    of_rows: Chunks
    """For each piece of the input, the "cluster_id" and the "confidence" of each row."""
    first_ids: np.ndarray
    """For each input piece, the id of the first cluster that starts in it. A final entry is the last id plus 1."""
    repeated: int
    """The number of clusters with several records."""


def find_clusters(
    job: Job, partitions: Chunks, scored: Scored, constraints: Constraints, tied: Pairs, piece_starts: np.ndarray
) -> Clusters:
    """Clusters the scored pairs. The pairs in `tied` are put in one component whatever their score."""
    batches, pieces = scored.batches.npartitions, len(piece_starts) - 1
    tasks = fewer(max(job.partitions, batches))
    holders: Chunks | None = None
    if any(field.same_if for field in job.stored.columns):
        holders = shuffle(each(_same_if_holders, job, partitions), batches)
    links = each(_links, job, chunks_of([[tied]] + [[]] * (batches - 1)), scored.batches, scored.probability, holders)
    lowest = each(lambda rows: rows | {"to": job.partition_of(rows["record"])}, _connect_all(links, tasks))
    component = keep(each(_components, job, partitions, shuffle(lowest, job.partitions)))

    replies = shuffle(each(_reply, job, partitions, component, scored.requests), batches)
    pairs = shuffle(each(_send_pairs, scored.batches, scored.probability, replies), tasks)
    records = shuffle(each(_send_records, job, partitions, component), tasks)
    by_first_row = keep(shuffle(each(_cluster, job, constraints, piece_starts, records, pairs), pieces))

    counts, repeated = zip(*gather(_count, by_first_row), strict=True)
    first_ids = starts_of(counts) + 1
    numbered = shuffle(each(_number, piece_starts, chunks_of(first_ids[:-1].tolist()), by_first_row), pieces)
    return Clusters(keep(each(lambda rows: take(rows, np.argsort(rows["row"])), numbered)), first_ids, sum(repeated))


def _same_if_holders(job: Job, partition: Partition) -> Rows:
    """Lists the records with a value in a `same_if` column, routed so that equal values reach the same task."""
    records, tables = partition.records, []
    for column, values in enumerate(rules_of(job.stored.columns, records).same_if):
        holders = records.distinct[values[records.distinct] != 0]
        hashes = mix(values[holders] + np.uint64(column))
        tables.append({"value": hashes, "record": job.numbers(partition)[holders], "to": hashes})
    return concat(tables)


def _links(job: Job, tied: list[Pairs], batch: Batch, probability: np.ndarray, holders: Rows | None) -> Rows:
    """Finds the connected components of a batch's matches, the `tied` pairs, and `holders` that share a value."""
    may_match = probability >= job.stored.threshold - 1 / STEPS  # allow for clustering's rounding to 1 / STEPS
    links = [batch.pairs[may_match].renamed(batch.numbers), *tied]
    if holders:
        links.append(chains([holders["value"]], np.arange(len(holders["value"]))).renamed(holders["record"]))
    pairs = joined(links)
    return _connect({"record": pairs.right, "lowest": pairs.left})


def _connect(*links: Rows) -> Rows:
    """Treats each row as an edge from "record" to "lowest", and maps each record to the lowest in its component."""
    ends = np.concatenate([rows[end] for end in ("record", "lowest") for rows in links])
    records, places = np.unique(ends, return_inverse=True)
    return {"record": records, "lowest": records[components(Pairs(*np.split(places, 2)), len(records))], "to": records}


def _connect_all(links: Chunks, tasks: int) -> Chunks:
    """Finds connected components as `_connect` does, but across all chunks, by label propagation.

    In each round a task learns, for each of its records, the lowest record that any task links it to. In later rounds
    it also asks about that lowest record, which shortens long chains.
    """
    known = each(_connect, shuffle(links, tasks))
    while tasks > 1:
        known = keep(known)
        news = keep(shuffle(each(_lower_links, shuffle(known, tasks)), tasks))
        if not any(gather(lambda rows: len(rows["record"]), news)):
            break
        known = each(_connect, known, news)
    return known


def _lower_links(rows: Rows) -> Rows:
    """Replies with each record's lowest link among all senders, but only to senders that reported a higher one."""
    lowest, places = np.unique(rows["record"], return_inverse=True)
    np.minimum.at(lowest, places, rows["lowest"])
    reply = {"record": rows["record"], "lowest": lowest[places], "to": rows["sender"]}
    return take(reply, np.flatnonzero(reply["lowest"] < rows["lowest"]))


def _components(job: Job, partition: Partition, links: Rows) -> np.ndarray:
    """For each record, the lowest record number in its component. Identical records all use the first one's."""
    first = job.numbers(partition)[partition.records.first_like]
    return look_up(links["record"], links["lowest"], first, first)


def _reply(job: Job, partition: Partition, component: np.ndarray, requests: Rows) -> Rows:
    return {"component": component[job.places(partition, requests["record"])], "to": requests["sender"]}


def _send_pairs(batch: Batch, probability: np.ndarray, reply: Rows) -> list[Rows]:
    """Returns two tables routed by component: the pairs inside a component, and both ends of likely pairs that span
    two components. The second table is needed only for the confidence of singletons."""
    pairs, of_end = batch.pairs.renamed(batch.numbers), batch.pairs.renamed(reply["component"])
    inside = of_end.left == of_end.right
    between = ~inside & (probability > FLOOR)
    ends = [
        {"record": end[between], "probability": probability[between], "to": to[between]}
        for end, to in ((pairs.left, of_end.left), (pairs.right, of_end.right))
    ]
    within = {"pair": pairs[inside].packed(), "probability": probability[inside], "to": of_end.left[inside]}
    return [within, concat(ends)]


def _send_records(job: Job, partition: Partition, component: np.ndarray) -> Rows:
    rules = rules_of(job.stored.columns, partition.records)
    return {
        "record": job.numbers(partition),
        "fingerprint": partition.records.fingerprint,
        "row": partition.records.rows,
        "rules": [list(rules.must_agree), list(rules.same_if)],
        "assumed": partition.assumed,
        "to": component,
    }


def _cluster(job: Job, constraints: Constraints, piece_starts: np.ndarray, rows: Rows, pairs: Sequence[Rows]) -> Rows:
    """Clusters some whole components. Routes each row's result to the input piece with its cluster's first row."""
    stored, numbers, (inside, between) = job.stored, rows["record"], pairs
    records = Records({}, job.source_of(numbers), len(stored.sources), rows["fingerprint"], rows["row"])
    inside = take(inside, np.argsort(inside["pair"], kind="stable"))
    own = (some[np.isin(some.left, numbers)].among(numbers) for some in (constraints.must, constraints.never))
    candidates = unpack(inside["pair"]).among(numbers)
    graph = graph_of(records, candidates, inside["probability"], Constraints(*own), Rules(*rows["rules"]))
    clusters = graph.clusters(stored.threshold, stored.unique)

    confidence = np.minimum(graph.confidence(clusters), ceilings(stored, rows["assumed"], clusters, graph.bound))
    best_outside = np.zeros(len(numbers))
    np.maximum.at(best_outside, np.searchsorted(numbers, between["record"]), between["probability"])
    is_alone = np.bincount(clusters)[clusters] == 1
    confidence = np.minimum(confidence, 1 - best_outside[records.first_like] * is_alone)

    first_row = np.full(len(numbers), job.size, records.rows.dtype)
    np.minimum.at(first_row, clusters, records.rows)
    first = first_row[clusters]
    return {"row": records.rows, "first": first, "confidence": confidence, "to": run_holding(piece_starts, first)}


def _count(rows: Rows) -> tuple[int, int]:
    """The number of clusters that start in one piece, and how many of them have several records."""
    is_first = rows["row"] == rows["first"]
    return int(is_first.sum()), len(np.unique(rows["first"][~is_first]))


def _number(piece_starts: np.ndarray, first_id: int, rows: Rows) -> Rows:
    """Numbers the clusters in the order of their first rows, and sends each row back to its own piece."""
    ids = np.unique(rows["first"], return_inverse=True)[1] + first_id
    to = run_holding(piece_starts, rows["row"])
    return {"row": rows["row"], "cluster_id": ids, "confidence": rows["confidence"], "to": to}
