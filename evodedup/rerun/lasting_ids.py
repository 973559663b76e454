"""Keeps cluster ids stable from run to run, and reports how each cluster changed."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import starts_of_runs
from evodedup.records.table import Records
from evodedup.rerun.previous import NEW, Previous

CHANGES = ("new", "grown", "merged", "split", "shrunk", "deleted")


def cluster_ids(clusters: np.ndarray, records: Records, previous: Previous | None) -> np.ndarray:
    """Returns each record's cluster id. A cluster that inherits no earlier id gets a new one, in order of first row.

    `clusters` identifies a cluster by the index of one of its records, so per-cluster arrays have a slot per record.
    """
    count = len(clusters)
    ids = _inherited(clusters, previous) if previous else np.full(count, NEW, np.int64)
    first_row = np.full(count, count)
    np.minimum.at(first_row, clusters, records.rows)
    unnamed = np.flatnonzero((ids == NEW) & (first_row < count))
    rank_of_row = np.bincount(first_row[unnamed], minlength=count).cumsum()
    ids[unnamed] = (previous.highest_id if previous else 0) + rank_of_row[first_row[unnamed]]
    return ids[clusters]


def _inherited(clusters: np.ndarray, previous: Previous) -> np.ndarray:
    """Returns, for each cluster, the id that it inherits from the previous run, or `NEW`.

    This is a greedy matching of clusters and ids. The largest overlap comes first. Ties go to the lower id, and then to
    the cluster whose content sorts first.
    """
    ids = np.full(len(clusters), NEW, np.int64)
    cluster, earlier, shared = _overlaps(clusters, previous.cluster_ids)
    is_contested = _is_repeated(cluster) | _is_repeated(earlier)
    ids[cluster[~is_contested]] = earlier[~is_contested]
    claims = np.stack([-shared, earlier, cluster])[:, is_contested]
    taken = set()
    for _, earlier_id, claimant in claims[:, np.lexsort(claims[::-1])].T.tolist():
        if ids[claimant] == NEW and earlier_id not in taken:
            ids[claimant] = earlier_id
            taken.add(earlier_id)
    return ids


def changes(ids: np.ndarray, previous: Previous) -> pa.Table:
    """Returns a table of the changed clusters: id, kind of change, size, and the previous ids of their records.

    `ids` has each record's cluster id in the current run.
    """
    has_moved = ids != previous.cluster_ids
    left_behind = previous.cluster_ids[has_moved & (previous.cluster_ids != NEW)]
    changed = np.unique(np.concatenate([ids[has_moved], left_behind, previous.deleted]))

    # Keep only the records of changed clusters, and number those clusters by their index in `changed`.
    is_member = np.isin(ids, changed)
    cluster, earlier_ids = np.searchsorted(changed, ids[is_member]), previous.cluster_ids[is_member]
    heirs, origins, _ = _overlaps(cluster, earlier_ids)

    def count(clusters: np.ndarray) -> np.ndarray:
        return np.bincount(clusters, minlength=len(changed))

    conditions = {  # in order of precedence: the first true condition names the change
        "deleted": count(cluster) == 0,
        "new": count(heirs) == 0,
        "merged": count(heirs) > 1,
        "split": count(heirs[_is_repeated(origins)]) > 0,
        "grown": count(cluster[earlier_ids == NEW]) > 0,
    }
    change = np.select(list(conditions.values()), list(conditions), "shrunk")
    lists = pa.ListArray.from_arrays(np.append(0, count(heirs).cumsum()), pa.array(origins).cast(pa.string()))
    table = pa.table(
        {"cluster_id": changed, "change": change, "records": count(cluster), "previous_ids": pc.binary_join(lists, " ")}
    )
    # Do not list an id as deleted if its records were merged into another cluster.
    return table.filter(~conditions["deleted"] | ~np.isin(changed, earlier_ids))


def counted(table: pa.Table) -> dict[str, int]:
    """How often each change occurs in a table from `changes`."""
    counts = Counter(table["change"].to_pylist())
    return {change: counts[change] for change in CHANGES}


def _overlaps(clusters: np.ndarray, earlier_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns three arrays (cluster, earlier id, number of shared records), with one sorted entry for each overlap."""
    is_old = earlier_ids != NEW
    distinct_ids, codes = np.unique(earlier_ids[is_old], return_inverse=True)
    # Pack cluster and id into one integer, which sorts much faster than two columns.
    packed, counts = np.unique(clusters[is_old].astype(np.int64) << 32 | codes, return_counts=True)
    return packed >> 32, distinct_ids[packed & 0xFFFFFFFF], counts


def _is_repeated(values: np.ndarray) -> np.ndarray:
    ordered = np.sort(values)
    return np.isin(values, ordered[~starts_of_runs(ordered)])
