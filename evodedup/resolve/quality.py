"""How well clusters agree with labels."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from evodedup.blocking.plan import searched
from evodedup.evidence.context import Context
from evodedup.records.labels import UNLABELLED, Labels
from evodedup.records.pairs import Pairs
from evodedup.records.schema import Strict


class Quality(Strict):
    """Over the pairs of labelled records: those across sources, and those inside a source that is searched."""

    precision: float = Field(ge=0, le=1)
    recall: float = Field(ge=0, le=1)
    f1: float = Field(ge=0, le=1)
    true_pairs: int = Field(ge=0)
    found_pairs: int = Field(ge=0)

    def __str__(self) -> str:
        return f"precision {self.precision:.3f}, recall {self.recall:.3f}, F1 {self.f1:.3f}"


def quality(
    clusters: np.ndarray, labels: Labels, source: np.ndarray, within: Sequence[bool], judged: np.ndarray | None = None
) -> Quality:
    """With `judged`, only those records count, and a wrong pair that has one of them counts half."""
    judged = np.ones(len(clusters), bool) if judged is None else judged
    if labels.pairs is None:
        known = labels.entity != UNLABELLED
        cluster, entity = np.unique(clusters[known], return_inverse=True)[1], labels.entity[known]
        groupings = (cluster * (entity.max(initial=0) + 1) + entity, cluster, entity)
        right, found, true = (_mates(group, source[known], within) @ judged[known] / 2 for group in groupings)
    else:
        pairs = labels.known(labels.pairs)
        share = (judged[pairs.left] / 2 + judged[pairs.right] / 2) * searched(pairs, source, within)
        together, match = clusters[pairs.left] == clusters[pairs.right], labels.is_match(pairs)
        right, found, true = share @ (together & match), share @ together, share @ match
    return Quality(
        precision=round(right / found if found else 1, 4),
        recall=round(right / true if true else 1, 4),
        f1=round(2 * right / (found + true) if found + true else 1, 4),
        true_pairs=round(true),
        found_pairs=round(found),
    )


def _mates(group: np.ndarray, source: np.ndarray, within: Sequence[bool]) -> np.ndarray:
    """For each record, the others of its group that it makes a searched pair with."""
    at_home = _sizes(group.astype(np.int64) * len(within) + source)
    return _sizes(group) - np.where(np.array(within)[source], 1, at_home)


def _sizes(group: np.ndarray) -> np.ndarray:
    _, numbers, sizes = np.unique(group, return_inverse=True, return_counts=True)
    return sizes[numbers]


def blocking_recall(context: Context, matches: Pairs) -> float:
    first = context.records.first_like
    firsts = Pairs(first[matches.left], first[matches.right])
    found = np.isin(firsts.packed(), context.candidates.packed()) | (firsts.left == firsts.right)
    return round(float(found.mean()), 4) if len(found) else 1
