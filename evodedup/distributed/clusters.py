"""Clustering. No cluster reaches beyond a group of records that matching pairs connect, so each group is done apart."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evodedup.arrays.hashing import mix
from evodedup.distributed.job import Job, Partition
from evodedup.distributed.pairs import Batch, Scored
from evodedup.distributed.rows import (
    Rows,
    by_hash,
    few,
    for_senders,
    look_up,
    run_holding,
    scatter,
    split,
    starts_of,
    together,
)
from evodedup.distributed.tasks import NUMBER, Parts, each, gather, keep, shuffle
from evodedup.matching.assumptions import ceilings
from evodedup.matching.binding import chains
from evodedup.matching.cluster import STEPS
from evodedup.matching.constraints import Constraints
from evodedup.matching.graph import FLOOR, graph_of
from evodedup.matching.rules import Rules, rules_of
from evodedup.records.pairs import Pairs, components, unpack
from evodedup.records.table import Records


@dataclass(frozen=True)
class Clusters:
    of_rows: Parts
    """For each piece of the input, the cluster id and the confidence of each row."""
    first_ids: np.ndarray
    """For each piece, the id of the first cluster that starts in it, and then one more than the last id."""
    repeated: int
    """The number of clusters with several records."""


def find_clusters(
    job: Job, partitions: Parts, scored: Scored, constraints: Constraints, tied: Pairs, piece_starts: np.ndarray
) -> Clusters:
    """`tied` has the pairs of records that must be clustered in one task, however they score."""
    holders: Parts | list[Rows] = []
    if any(field.same_if for field in job.stored.columns):
        owners = scored.batches.npartitions
        holders = shuffle(each(_send_holders, job, owners, NUMBER, partitions), owners)
    lowest = _connect_all(job, each(_links, job, tied, NUMBER, scored.batches, scored.probability, holders))
    groups = keep(each(_groups, job, NUMBER, partitions, shuffle(each(_to_partitions, job, lowest), job.partitions)))
    of_ends = shuffle(each(_groups_of_ends, job, NUMBER, groups, scored.ends), scored.batches.npartitions)
    tasks = max(few(job.partitions), few(scored.batches.npartitions))
    pieces = len(piece_starts) - 1
    pairs = shuffle(each(_send_pairs, tasks, scored.batches, scored.probability, of_ends), tasks)
    records = shuffle(each(_send_records, job, tasks, NUMBER, partitions, groups), tasks)
    by_first_row = keep(shuffle(each(_cluster, job, constraints, piece_starts, records, pairs), pieces))
    counts, repeated = zip(*gather(_count, by_first_row), strict=True)
    first_ids = starts_of(counts) + 1
    numbered = shuffle(each(_number, piece_starts, first_ids, NUMBER, by_first_row), pieces)
    return Clusters(keep(each(_in_order, numbered)), first_ids, sum(repeated))


def _connect(links: Rows) -> Rows:
    """Each record that the links name, and the lowest record that they connect it with."""
    keys, places = np.unique(np.concatenate(links), return_inverse=True)
    return keys, keys[components(Pairs(*np.split(places, 2)), len(keys))]


def _send_holders(job: Job, owners: int, number: int, partition: Partition) -> list[Rows]:
    """Each value of a `same_if` column and its holder, for the task that owns the value."""
    records, held = partition.records, []
    for column, values in enumerate(rules_of(job.stored.columns, records).same_if):
        holders = records.distinct[values[records.distinct] != 0]
        held.append((mix(values[holders] + np.uint64(column)), job.keys(number)[holders]))
    return scatter(together(held), owners)


def _links(job: Job, tied: Pairs, number: int, batch: Batch, probability: np.ndarray, holders: Sequence[Rows]) -> Rows:
    """What the matching pairs of one batch connect, and the `holders` of a value. The first batch adds `tied`."""
    may_match = probability >= job.stored.threshold - 1 / STEPS  # clustering rounds to these steps
    links = [batch.pairs[may_match].renamed(batch.keys), *([] if number else [tied])]
    if holders:
        values, keys = together(holders)
        links.append(chains([values], np.arange(len(keys))).renamed(keys))
    return _connect(together([(some.left, some.right) for some in links]))


def _connect_all(job: Job, links: Parts) -> Parts:
    """As `_connect`, over all parts. In each round a part learns the lowest record that any other part connects each
    of its records with. It then asks about that one too, which shortens long chains."""
    tasks = few(max(job.partitions, links.npartitions))
    known = each(lambda inbox: _connect(together(inbox)), shuffle(each(scatter, links, tasks), tasks))
    while tasks > 1:
        known = keep(known)
        told = keep(shuffle(each(_lowest, shuffle(each(scatter, known, tasks), tasks)), tasks))
        if not any(gather(lambda inbox: any(len(keys) for keys, _ in inbox), told)):
            break
        known = each(lambda own, inbox: _connect(together([own, *inbox])), known, told)
    return known


def _lowest(inbox: Sequence[Rows]) -> list[Rows]:
    """For each sender, links from its records to any lower ones than it knew of."""
    keys, known = together(inbox)
    distinct, places = np.unique(keys, return_inverse=True)
    np.minimum.at(distinct, places, known)
    answers = zip(inbox, for_senders(inbox, distinct[places]), strict=True)
    return [(own[lowest < known], lowest[lowest < known]) for (own, known), lowest in answers]


def _to_partitions(job: Job, lowest: Rows) -> list[Rows]:
    return split(lowest, job.partition_of(lowest[0]), job.partitions)


def _groups(job: Job, number: int, partition: Partition, inbox: Sequence[Rows]) -> np.ndarray:
    """For each record, the lowest of its group. Identical rows are in the group of the first."""
    first = job.keys(number)[partition.records.first_like]
    return look_up(together(inbox), first, first)


def _groups_of_ends(job: Job, number: int, groups: np.ndarray, ends: Sequence[np.ndarray]) -> list[np.ndarray]:
    return [groups[keys - job.starts[number]] for keys in ends]


def _send_pairs(
    tasks: int, batch: Batch, probability: np.ndarray, of_ends: Sequence[np.ndarray]
) -> list[tuple[Rows, Rows]]:
    """A pair across two groups matters only to the confidence of records that stay alone."""
    groups = batch.pairs.renamed(np.concatenate(of_ends))
    pairs = batch.pairs.renamed(batch.keys)
    inside = groups.left == groups.right
    near = ~inside & (probability > FLOOR)
    within = split((pairs[inside].packed(), probability[inside]), by_hash(groups.left[inside], tasks), tasks)
    ends = np.concatenate([pairs.left[near], pairs.right[near]]), np.tile(probability[near], 2)
    across = split(ends, by_hash(np.concatenate([groups.left[near], groups.right[near]]), tasks), tasks)
    return list(zip(within, across, strict=True))


def _send_records(job: Job, tasks: int, number: int, partition: Partition, groups: np.ndarray) -> list[Rows]:
    records = partition.records
    rules = rules_of(job.stored.columns, records)
    columns = job.keys(number), records.fingerprint, records.rows, *rules.must_agree, *rules.same_if, *partition.assumed
    return split(columns, by_hash(groups, tasks), tasks)


def _cluster(
    job: Job, ruled: Constraints, piece_starts: np.ndarray, members: Sequence[Rows], pairs: Sequence[tuple[Rows, Rows]]
) -> list[Rows]:
    """Each row with its cluster's first row and its confidence, for the piece that holds that first row."""
    keys, fingerprint, rows, *values = together(members)
    agreeing = sum(field.must_agree for field in job.stored.columns)
    ruling = agreeing + sum(field.same_if for field in job.stored.columns)
    rules, assumed = Rules(values[:agreeing], values[agreeing:ruling]), values[ruling:]
    records = Records({}, job.source_of(keys), len(job.within), fingerprint, rows)
    (packed, probability), (ends, across) = (together(messages) for messages in zip(*pairs, strict=True))
    order = np.argsort(packed, kind="stable")
    own = Constraints(*(some[np.isin(some.left, keys)].among(keys) for some in (ruled.must, ruled.never)))
    graph = graph_of(records, unpack(packed[order]).among(keys), probability[order], own, rules)
    clusters = graph.clusters(job.stored.threshold, job.stored.unique)
    sure = np.minimum(graph.confidence(clusters), ceilings(job.stored, assumed, clusters, graph.bound))
    best = np.zeros(len(keys))
    np.maximum.at(best, np.searchsorted(keys, ends), across)
    sure = np.where(np.bincount(clusters)[clusters] > 1, sure, np.minimum(sure, 1 - best[records.first_like]))
    first = np.full(len(keys), job.size, rows.dtype)
    np.minimum.at(first, clusters, rows)
    return split((rows, first[clusters], sure), run_holding(piece_starts, first[clusters]), len(piece_starts) - 1)


def _count(inbox: Sequence[Rows]) -> tuple[int, int]:
    """The clusters that start in one piece, and those of them that have several records."""
    rows, first, _ = together(inbox)
    return int((rows == first).sum()), len(np.unique(first[rows != first]))


def _number(piece_starts: np.ndarray, first_ids: np.ndarray, piece: int, inbox: Sequence[Rows]) -> list[Rows]:
    """Clusters are numbered from 1 as they first appear."""
    rows, first, sure = together(inbox)
    ids = np.unique(first, return_inverse=True)[1] + first_ids[piece]
    return split((rows, ids, sure), run_holding(piece_starts, rows), len(piece_starts) - 1)


def _in_order(inbox: Sequence[Rows]) -> Rows:
    rows, ids, sure = together(inbox)
    order = np.argsort(rows)
    return ids[order], sure[order]
