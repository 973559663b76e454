"""An incremental run, which leaves alone the clusters that nothing has touched.

A cluster is intact if it has the same rows, values and constraints as last time. All other records are "changed", and
are compared with every record that blocking pairs them with. The clusters that a changed record matches into are
"opened": their records are clustered again together with the changed ones.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from evodedup.arrays.hashing import combine, mix, number
from evodedup.blocking.plan import candidates, limited_search
from evodedup.evidence.context import Context, Statistics
from evodedup.evidence.registry import best_of_each, rivalled
from evodedup.matching.cluster import NO_PAIRS
from evodedup.matching.constraints import Constraints
from evodedup.matching.graph import FLOOR, graph_of
from evodedup.matching.matcher import Matcher, shifted
from evodedup.matching.model_file import ModelFile
from evodedup.records.pairs import Pairs, first_of_each, is_among, joined
from evodedup.records.table import Records
from evodedup.rerun.previous import NEW, Previous
from evodedup.rerun.same_rows import NOT_FOUND, places_in

log = logging.getLogger("evodedup")

MOST_TURNOVER = 0.2
"""Rarity and calibration drift with the data, so a full run follows once this share of the rows has changed."""

Search = Callable[[np.ndarray], Pairs]
"""Gives the candidate pairs of the records that a mask marks."""


@dataclass(frozen=True)
class Update:
    matcher: Matcher
    """Its candidates are the pairs that were scored."""
    probability: np.ndarray
    threshold: float
    clusters: np.ndarray
    confidence: np.ndarray
    turnover: float


def checksums(
    records: Records, keys: np.ndarray, constraints: Constraints, clusters: np.ndarray, cluster_ids: np.ndarray
) -> np.ndarray:
    """For each record, a hash that changes with its cluster's id and with any member's id, values or constraints."""
    own = combine(keys, records.fingerprint)
    for label, pairs in enumerate((constraints.never, constraints.must), 1):
        for end, other in ((pairs.left, pairs.right), (pairs.right, pairs.left)):
            np.add.at(own, end, mix(keys[other] + np.uint64(label)))
    of_cluster = np.zeros(len(own), np.uint64)
    np.add.at(of_cluster, clusters, own)
    return combine(of_cluster[clusters] + cluster_ids.astype(np.uint64), own)


def updated(
    stored: ModelFile, records: Records, keys: np.ndarray, constraints: Constraints, previous: Previous
) -> Update | None:
    """The clusters after comparing only what has changed, or None if so much has that a full run is due."""
    assert previous.state
    header = previous.state.header
    earlier = _earlier_clusters(previous.cluster_ids)
    in_state = places_in(previous.state.checksums, checksums(records, keys, constraints, earlier, previous.cluster_ids))
    is_changed = _with_clusters_and_copies(in_state == NOT_FOUND, earlier, records)
    turnover = header.turnover + (is_changed.sum() + len(previous.deleted)) / max(len(records), 1)
    if turnover > MOST_TURNOVER:
        log.info(
            "Over %.0f%% of the rows have changed since the last full run, so all are compared.", 100 * MOST_TURNOVER
        )
        return None
    search, context = _searching(stored, Statistics(records), bool(is_changed.any()))

    def matcher(pairs: Pairs) -> Matcher:
        return shifted(stored.tree, stored.calibration, replace(context, candidates=pairs), header.shift)

    # First the pairs of the changed records, which tell what clusters to open.
    first_pairs = search(is_changed)
    first_probability = matcher(first_pairs).floored()
    matches = first_pairs[first_probability >= header.threshold]
    is_reached = is_changed.copy()
    is_reached[matches.left] = True
    is_reached[matches.right] = True
    is_open = _with_clusters_and_copies(is_reached, earlier, records)

    # Then the pairs within the opened clusters. Most are matches, so pruning would save nothing.
    inner_pairs = search(is_open & ~is_changed)
    inner_pairs = inner_pairs[is_open[inner_pairs.left] & is_open[inner_pairs.right]]
    inner_pairs = inner_pairs[~is_among(inner_pairs.packed(), first_pairs.packed())]
    inner_probability = np.maximum(matcher(inner_pairs).probabilities(inner_pairs), FLOOR)

    pairs = joined([first_pairs, inner_pairs])
    order = np.argsort(pairs.packed())
    pairs = pairs[order]
    probability = np.concatenate([first_probability, inner_probability])[order]
    log.info("Scored %s pairs, of %s records that changes touch.", f"{len(pairs):,}", f"{is_open.sum():,}")

    graph = graph_of(records, pairs, probability, constraints)
    inside = is_open[graph.pairs.left] & is_open[graph.pairs.right]
    opened = replace(graph, pairs=graph.pairs[inside], probability=graph.probability[inside])
    clusters = np.where(is_open, opened.clusters(header.threshold, stored.unique), earlier)

    confidence_now = graph.confidence(clusters)
    confidence_then = np.append(previous.state.confidence, 0)[in_state]
    # A single record's confidence is 1 less its best probability, which may be that of an old pair or of a new one.
    stays_alone = ~is_changed & (np.bincount(clusters)[clusters] == 1) & (np.bincount(earlier)[earlier] == 1)
    confidence = np.where(is_open, confidence_now, confidence_then)
    confidence[stays_alone] = np.minimum(confidence_now, confidence_then)[stays_alone]
    return Update(matcher(pairs), probability, header.threshold, clusters, confidence, float(turnover))


def _earlier_clusters(cluster_ids: np.ndarray) -> np.ndarray:
    """For each record, the first record with the same earlier cluster id. A new record is alone."""
    first = first_of_each(number(mix(cluster_ids))[0])
    return np.where(cluster_ids == NEW, np.arange(len(cluster_ids)), first)


def _with_clusters_and_copies(marked: np.ndarray, clusters: np.ndarray, records: Records) -> np.ndarray:
    """`marked`, and every record that shares a cluster with a marked one or is identical to one."""
    while True:
        count = marked.sum()
        for group in (clusters, records.first_like):
            is_marked_group = np.zeros(len(marked), bool)
            is_marked_group[group[marked]] = True
            marked = is_marked_group[group]
        if marked.sum() == count:
            return marked


def _searching(stored: ModelFile, statistics: Statistics, has_changes: bool) -> tuple[Search, Context]:
    """How to find the candidates of some records, and a context for scoring them."""
    if not has_changes:
        return lambda wanted: NO_PAIRS, Context(statistics, NO_PAIRS)
    if not rivalled(stored.tree):
        return limited_search(stored.blocking, statistics, stored.within), Context(statistics, NO_PAIRS)
    # An old record's rivals are mostly old too, so they are looked for among all the candidates.
    every = candidates(stored.blocking, statistics, stored.within)
    context = Context(statistics, every)
    for leaf in rivalled(stored.tree):
        best_of_each(leaf, context)
    return lambda wanted: every[wanted[every.left] | wanted[every.right]], context
