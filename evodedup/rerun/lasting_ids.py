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
    """For each record. Clusters that inherit no id are numbered on as they first appear in the input."""
    ids = _inherited(clusters, previous) if previous else np.zeros(len(clusters), np.int64)
    first_row = np.full(len(clusters), len(clusters))
    np.minimum.at(first_row, clusters, records.rows)
    unnamed = np.flatnonzero((ids == NEW) & (first_row < len(clusters)))
    starts_one = np.zeros(len(clusters), bool)
    starts_one[first_row[unnamed]] = True
    ids[unnamed] = np.cumsum(starts_one)[first_row[unnamed]] + (previous.highest_id if previous else 0)
    return ids[clusters]


def _inherited(clusters: np.ndarray, previous: Previous) -> np.ndarray:
    """The largest overlap takes an id first; among equals the older id, and then the content, decides."""
    ids, old = np.zeros(len(clusters), np.int64), previous.cluster_ids != NEW
    left = _overlaps(clusters[old], previous.cluster_ids[old])
    is_plain = ~_repeated(left.cluster) & ~_repeated(left.earlier)
    ids[left.cluster[is_plain]] = left.earlier[is_plain]
    left = left[~is_plain]
    left = left[np.lexsort((left.cluster, left.earlier, -left.count))]
    while len(left.count):
        of_cluster, of_id = (np.unique(side, return_index=True)[1] for side in (left.cluster, left.earlier))
        won = left[np.intersect1d(of_cluster, of_id)]
        ids[won.cluster] = won.earlier
        left = left[~np.isin(left.cluster, won.cluster) & ~np.isin(left.earlier, won.earlier)]
    return ids


def changes(ids: np.ndarray, previous: Previous) -> pa.Table:
    """A row for each cluster that changed: its id, the change, its size, and the earlier ids of its records."""
    before = previous.cluster_ids
    touched = np.concatenate([ids[ids != before], before[(ids != before) & (before != NEW)], previous.deleted])
    names, involved = np.unique(touched), np.isin(ids, touched)
    place, before = np.searchsorted(names, ids[involved]), before[involved]
    sizes, old = np.bincount(place, minlength=len(names)), before != NEW
    came = _overlaps(place[old], before[old])
    parents = np.bincount(came.cluster, minlength=len(names))
    rules = {
        "deleted": sizes == 0,
        "new": parents == 0,
        "merged": parents > 1,
        "split": np.isin(np.arange(len(names)), came.cluster[_repeated(came.earlier)]),
        "grown": np.bincount(place[~old], minlength=len(names)) > 0,
    }
    earlier = pa.ListArray.from_arrays(np.append(0, parents.cumsum()), pa.array(came.earlier).cast(pa.string()))
    columns = {"cluster_id": names, "change": np.select(list(rules.values()), list(rules), "shrunk"), "records": sizes}
    table = pa.table(columns | {"previous_ids": pc.binary_join(earlier, " ")})
    return table.filter((sizes > 0) | ~np.isin(names, before))  # an id that a merge retired is listed with the merge


def counted(table: pa.Table) -> dict[str, int]:
    counts = Counter(table["change"].to_pylist())
    return {change: counts[change] for change in CHANGES}


def _overlaps(clusters: np.ndarray, earlier: np.ndarray) -> Overlaps:
    """In order of cluster, and then of earlier id."""
    names, codes = np.unique(earlier, return_inverse=True)
    packed = np.sort(clusters.astype(np.int64) << 32 | codes)
    starts = np.flatnonzero(starts_of_runs(packed))
    return Overlaps(packed[starts] >> 32, names[packed[starts] & 0xFFFFFFFF], np.diff(starts, append=len(packed)))


def _repeated(values: np.ndarray) -> np.ndarray:
    ordered = np.sort(values)
    return np.isin(values, ordered[~starts_of_runs(ordered)])
