"""Cluster ids that last from run to run, and what became of each cluster."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import starts_of_runs
from evodedup.records.table import Records
from evodedup.rerun.previous import NEW, Previous

CHANGES = ("new", "grown", "merged", "split", "shrunk", "deleted")


@dataclass(frozen=True)
class Overlaps:
    """How many records each of today's clusters has from each earlier one."""

    cluster: np.ndarray
    earlier: np.ndarray
    count: np.ndarray

    def __getitem__(self, chosen: np.ndarray) -> "Overlaps":
        return Overlaps(self.cluster[chosen], self.earlier[chosen], self.count[chosen])


def cluster_ids(clusters: np.ndarray, records: Records, previous: Previous | None) -> np.ndarray:
    """The cluster id of each record. Clusters that inherit none get unused numbers, in the order of their first rows.

    `clusters` names each record's cluster by one of its records, so the arrays here have a place for every record.
    """
    count = len(clusters)
    ids = _inherited(clusters, previous) if previous else np.full(count, NEW, np.int64)
    first_row = np.full(count, count)
    np.minimum.at(first_row, clusters, records.rows)
    unnamed = np.flatnonzero((ids == NEW) & (first_row < count))
    starts_unnamed_cluster = np.zeros(count, bool)
    starts_unnamed_cluster[first_row[unnamed]] = True
    highest_id = previous.highest_id if previous else 0
    ids[unnamed] = highest_id + np.cumsum(starts_unnamed_cluster)[first_row[unnamed]]
    return ids[clusters]


def _inherited(clusters: np.ndarray, previous: Previous) -> np.ndarray:
    """The earlier id that each cluster takes over, or `NEW`.

    This is a greedy matching of clusters and ids. The largest overlap comes first; among equals the older id, and then
    the cluster's content, decides.
    """
    ids = np.full(len(clusters), NEW, np.int64)
    is_old = previous.cluster_ids != NEW
    claims = _overlaps(clusters[is_old], previous.cluster_ids[is_old])
    is_uncontested = ~_is_repeated(claims.cluster) & ~_is_repeated(claims.earlier)
    ids[claims.cluster[is_uncontested]] = claims.earlier[is_uncontested]
    claims = claims[~is_uncontested]
    claims = claims[np.lexsort((claims.cluster, claims.earlier, -claims.count))]
    while len(claims.count):  # each round grants the claims that are the best of both their cluster and their id
        best_of_cluster = np.unique(claims.cluster, return_index=True)[1]
        best_of_id = np.unique(claims.earlier, return_index=True)[1]
        granted = claims[np.intersect1d(best_of_cluster, best_of_id)]
        ids[granted.cluster] = granted.earlier
        claims = claims[~np.isin(claims.cluster, granted.cluster) & ~np.isin(claims.earlier, granted.earlier)]
    return ids


def changes(ids: np.ndarray, previous: Previous) -> pa.Table:
    """A row for each cluster that changed: its id, the change, its size, and the earlier ids of its records.

    `ids` has today's cluster id of each record.
    """
    has_moved = ids != previous.cluster_ids
    left_behind = previous.cluster_ids[has_moved & (previous.cluster_ids != NEW)]
    changed = np.unique(np.concatenate([ids[has_moved], left_behind, previous.deleted]))

    # From here on only the records of changed clusters count, and a cluster is known by its place in `changed`.
    is_member = np.isin(ids, changed)
    cluster = np.searchsorted(changed, ids[is_member])
    earlier_ids = previous.cluster_ids[is_member]
    is_old = earlier_ids != NEW
    sizes = np.bincount(cluster, minlength=len(changed))
    origins = _overlaps(cluster[is_old], earlier_ids[is_old])
    origin_counts = np.bincount(origins.cluster, minlength=len(changed))
    conditions = {  # the first that holds names the change
        "deleted": sizes == 0,
        "new": origin_counts == 0,
        "merged": origin_counts > 1,
        "split": np.isin(np.arange(len(changed)), origins.cluster[_is_repeated(origins.earlier)]),
        "grown": np.bincount(cluster[~is_old], minlength=len(changed)) > 0,
    }
    listed = pa.ListArray.from_arrays(np.append(0, origin_counts.cumsum()), pa.array(origins.earlier).cast(pa.string()))
    table = pa.table(
        {
            "cluster_id": changed,
            "change": np.select(list(conditions.values()), list(conditions), "shrunk"),
            "records": sizes,
            "previous_ids": pc.binary_join(listed, " "),
        }
    )
    # An id that a merge retired is listed with the merge, and not as deleted.
    return table.filter((sizes > 0) | ~np.isin(changed, earlier_ids))


def counted(table: pa.Table) -> dict[str, int]:
    """How often each change occurs in a table from `changes`."""
    counts = Counter(table["change"].to_pylist())
    return {change: counts[change] for change in CHANGES}


def _overlaps(clusters: np.ndarray, earlier: np.ndarray) -> Overlaps:
    """In order of cluster, and then of earlier id."""
    distinct_ids, codes = np.unique(earlier, return_inverse=True)
    packed = np.sort(clusters.astype(np.int64) << 32 | codes)  # one integer sorts much faster than two columns
    starts = np.flatnonzero(starts_of_runs(packed))
    return Overlaps(
        cluster=packed[starts] >> 32,
        earlier=distinct_ids[packed[starts] & 0xFFFFFFFF],
        count=np.diff(starts, append=len(packed)),
    )


def _is_repeated(values: np.ndarray) -> np.ndarray:
    ordered = np.sort(values)
    return np.isin(values, ordered[~starts_of_runs(ordered)])
