"""Ranking the values of each cluster. Clusters are numbered from 0, and need not be consecutive."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import combine, number
from evodedup.cleaning.fold import as_mask


def best_in_cluster(merits: Sequence[np.ndarray], cluster: np.ndarray) -> np.ndarray:
    """Returns, for each row, the index of its cluster's best row: highest in `merits[0]`, then `merits[1]`, etc."""
    last_of_cluster = np.bincount(cluster).cumsum() - 1
    return np.lexsort((*reversed(merits), cluster))[last_of_cluster[cluster]]


def votes(hashes: np.ndarray, cluster: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """For each row, the number (or total weight) of the rows in its cluster that have the same hash."""
    codes = number(combine(hashes, cluster.astype(np.uint64)))[0]
    return np.bincount(codes, weights)[codes]


def has_mixed_case(cells: pa.Array) -> np.ndarray:
    return as_mask(pc.and_(pc.not_equal(pc.utf8_upper(cells), cells), pc.not_equal(pc.utf8_lower(cells), cells)))
