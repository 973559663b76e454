"""Capping the confidence of clusters that rest on an assumption.

An assumption says that the rows of a cluster may differ in some column: one part may have two suppliers, say. The model
stores the probability of each assumption.
"""

from collections.abc import Sequence

import numpy as np

from evodedup.arrays.hashing import hash_strings
from evodedup.cleaning.fold import fold, squeeze
from evodedup.io.source import Source
from evodedup.matching.model_file import ModelFile
from evodedup.records.pairs import Pairs, components
from evodedup.records.table import Records


def unread_values(stored: ModelFile, source: Source) -> list[np.ndarray]:
    """Hashes each row's value (0 if blank) in each column that has an assumption but is not otherwise needed.

    Such a column is not cleaned, since new data may lack it, or write it in a way that cleaning would refuse.
    """
    read = {field.name for field in stored.needed_columns()}
    unread = (f for f in stored.columns if f.name in stored.training.assumptions and f.name not in read)
    return [hash_strings(squeeze(fold(field.cells_in(source)))) for field in unread]


def assumed_values(stored: ModelFile, records: Records, unread: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Hashes each record's value in each column with an assumption. `unread` is `unread_values` in record order."""
    others = iter(unread)
    columns = (records.columns.get(name) for name in _assumptions(stored))
    return [next(others) if column is None else column.hashes[column.codes] for column in columns]


def ceilings(stored: ModelFile, values: Sequence[np.ndarray], clusters: np.ndarray, must: Pairs) -> np.ndarray:
    """Each record's confidence cap: the lowest probability of the assumptions that its cluster relies on, or 1."""
    ceiling = np.ones(len(clusters))
    for probability, own in zip(_assumptions(stored).values(), values, strict=True):
        is_mixed = _holds_several(clusters, own, own != 0)
        ceiling[is_mixed] = np.minimum(ceiling[is_mixed], probability)
    if len(values) and len(must):  # no cap for a cluster that the user's answers or rules alone hold together
        ceiling[~_holds_several(clusters, components(must, len(clusters)), np.ones(len(clusters), bool))] = 1
    return ceiling


def _assumptions(stored: ModelFile) -> dict[str, float]:
    """The probability of each assumption, in the order of the columns."""
    assumed = stored.training.assumptions
    return {field.name: assumed[field.name] for field in stored.columns if field.name in assumed}


def _holds_several(clusters: np.ndarray, values: np.ndarray, is_held: np.ndarray) -> np.ndarray:
    """For each record, whether its cluster has several different values among the records that `is_held` marks."""
    any_one = np.zeros_like(values)
    any_one[clusters[is_held]] = values[is_held]
    return np.bincount(clusters, is_held & (values != any_one[clusters]), len(clusters))[clusters] > 0
