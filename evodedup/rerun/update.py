"""A rerun that leaves alone the clusters which nothing has touched.

A cluster is intact if it has the same rows, values and constraints as last time. All other records are fresh, and
are compared with everything. The clusters that a fresh record matches into are opened and formed anew with them.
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
from evodedup.matching.graph import graph_of
from evodedup.matching.matcher import Matcher, shifted
from evodedup.matching.model_file import Stored
from evodedup.records.pairs import Pairs, first_of_each, is_among, union
from evodedup.records.table import Records
from evodedup.rerun.previous import NEW, Previous, places_in

log = logging.getLogger("evodedup")

MOST_TURNOVER = 0.2
"""Rarity and calibration drift with the data, so a full run follows once this share of the rows has been fresh."""


@dataclass(frozen=True)
class Update:
    matcher: Matcher
    """Its candidates are the pairs that were scored."""
    probability: np.ndarray
    threshold: float
    clusters: np.ndarray
    confidence: np.ndarray
    turnover: float


def seals(
    records: Records, keys: np.ndarray, constraints: Constraints, clusters: np.ndarray, ids: np.ndarray
) -> np.ndarray:
    """For each record, a hash that changes with its cluster's id and with anything about any member."""
    own = combine(keys, records.fingerprint)
    for label, pairs in enumerate((constraints.never, constraints.must), 1):
        for end, other in ((pairs.left, pairs.right), (pairs.right, pairs.left)):
            np.add.at(own, end, mix(keys[other] + np.uint64(label)))
    together = np.zeros(len(own), np.uint64)
    np.add.at(together, clusters, own)
    return combine(together[clusters] + ids.astype(np.uint64), own)


def updated(
    stored: Stored, records: Records, keys: np.ndarray, constraints: Constraints, previous: Previous
) -> Update | None:
    """None if so much has changed that a full run is due."""
    assert previous.state
    header, ids = previous.state.header, previous.cluster_ids
    earlier = np.where(ids == NEW, np.arange(len(ids)), first_of_each(number(mix(ids))[0]))
    places = places_in(previous.state.seals, seals(records, keys, constraints, earlier, ids))
    fresh = _whole(places < 0, earlier, records)
    turnover = header.turnover + (fresh.sum() + len(previous.deleted)) / max(len(records), 1)
    if turnover > MOST_TURNOVER:
        log.info(
            "Over %.0f%% of the rows have changed since the last full run, so all are compared.", 100 * MOST_TURNOVER
        )
        return None
    search, context = _searching(stored, Statistics(records)) if fresh.any() else _idle(records)

    def matcher(pairs: Pairs) -> Matcher:
        return shifted(stored.tree, stored.calibration, replace(context, candidates=pairs), header.shift)

    near = search(fresh)
    likely, reached = matcher(near).floored(), fresh.copy()
    matched = near[likely >= header.threshold]
    reached[matched.left] = reached[matched.right] = True
    is_open = _whole(reached, earlier, records)
    further = search(is_open & ~fresh)
    further = further[is_open[further.left] & is_open[further.right] & ~is_among(further.packed(), near.packed())]
    pairs = union([near.packed(), further.packed()])
    order = np.argsort(np.concatenate([near.packed(), further.packed()]))
    probability = np.concatenate([likely, matcher(further).floored()])[order]
    log.info("Scored %s pairs, of %s records that changes touch.", f"{len(pairs):,}", f"{is_open.sum():,}")

    graph = graph_of(records, pairs, probability, constraints)
    inside = is_open[graph.pairs.left] & is_open[graph.pairs.right]
    opened = replace(graph, pairs=graph.pairs[inside], probability=graph.probability[inside])
    clusters = np.where(is_open, opened.clusters(header.threshold, stored.unique), earlier)
    now, then = graph.confidence(clusters), np.append(previous.state.confidence, 0)[places]
    stays_alone = ~fresh & (np.bincount(clusters)[clusters] == 1) & (np.bincount(earlier)[earlier] == 1)
    confidence = np.select([stays_alone, is_open], [np.minimum(now, then), now], then)
    return Update(matcher(pairs), probability, header.threshold, clusters, confidence, float(turnover))


def _whole(marked: np.ndarray, clusters: np.ndarray, records: Records) -> np.ndarray:
    """With every record that shares a cluster with a marked one, or is a copy of one."""
    while True:
        count = marked.sum()
        for group in (clusters, records.first_like):
            marked = np.isin(group, group[marked], kind="table")
        if marked.sum() == count:
            return marked


def _idle(records: Records) -> tuple[Callable[[np.ndarray], Pairs], Context]:
    return lambda wanted: NO_PAIRS, Context(Statistics(records), NO_PAIRS)


def _searching(stored: Stored, statistics: Statistics) -> tuple[Callable[[np.ndarray], Pairs], Context]:
    """What finds the candidates of some records, and a context for scoring them."""
    if not rivalled(stored.tree):
        return limited_search(stored.blocking, statistics, stored.within), Context(statistics, NO_PAIRS)
    # An old record's rivals are mostly old too, so they are looked for among all the candidates.
    every = candidates(stored.blocking, statistics, stored.within)
    context = Context(statistics, every)
    for leaf in rivalled(stored.tree):
        best_of_each(leaf, context)
    return lambda wanted: every[wanted[every.left] | wanted[every.right]], context
