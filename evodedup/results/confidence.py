"""Lowering the confidence of merges that rest on an assumption, such as that another supplier makes no other part."""

from collections.abc import Sequence

import numpy as np

from evodedup.arrays.hashing import hash_strings
from evodedup.cleaning.fold import fold, squeeze
from evodedup.io.source import Source
from evodedup.matching.model_file import ModelFile
from evodedup.records.column import MISSING
from evodedup.records.pairs import Pairs, components
from evodedup.records.table import Records


def ceilings(
    stored: ModelFile, sources: Sequence[Source], records: Records, clusters: np.ndarray, must: Pairs
) -> np.ndarray:
    """For each record, the lowest probability of the assumptions that its cluster needs, or else 1."""
    ceiling, assumed = np.ones(len(records)), stored.training.assumptions
    for field in (field for field in stored.columns if field.name in assumed):
        if field.name in records.columns:
            values = records.columns[field.name].codes.astype(np.uint64)
        else:  # the formula does not read it, so new data may lack it, or write it in a way that cleaning would refuse
            values = np.concatenate([hash_strings(squeeze(fold(field.cells_in(s)))) for s in sources])[records.rows]
        is_mixed = _holds_several(clusters, values, values != MISSING)
        ceiling[is_mixed] = np.minimum(ceiling[is_mixed], assumed[field.name])
    if assumed and len(must):  # a cluster that the user's answers and rules hold together assumes nothing
        bound = components(must, len(records))
        ceiling[~_holds_several(clusters, bound, np.ones(len(records), bool))] = 1
    return ceiling


def _holds_several(clusters: np.ndarray, values: np.ndarray, is_held: np.ndarray) -> np.ndarray:
    """For each record, whether its cluster holds more than one of the values."""
    any_one = np.zeros_like(values)
    any_one[clusters[is_held]] = values[is_held]
    return np.bincount(clusters, is_held & (values != any_one[clusters]), len(clusters))[clusters] > 0
