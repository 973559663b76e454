"""How well clusters agree with labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from pydantic import Field, PrivateAttr

from evodedup.blocking.plan import searched
from evodedup.evidence.context import Context
from evodedup.records.labels import UNLABELLED, Labels
from evodedup.records.pairs import Pairs, is_among
from evodedup.schema import Strict

CURVE_POINTS = 100


@dataclass(frozen=True)
class Tally:
    """Wraps `Quality.by_entity` to exclude it from `==`, because it is not saved in the model file."""

    by_entity: np.ndarray = field(default_factory=lambda: np.zeros((3, 0)), compare=False)


class Quality(Strict):
    """Pairwise metrics on labelled records. Pairs inside one source count only if that source is deduplicated."""

    precision: float = Field(ge=0, le=1)
    recall: float = Field(ge=0, le=1)
    f1: float = Field(ge=0, le=1)
    true_pairs: int = Field(ge=0)
    found_pairs: int = Field(ge=0)
    _tally: Tally = PrivateAttr(Tally())

    @property
    def by_entity(self) -> np.ndarray:
        """A 3 x entities array with the counts of correct, found and true pairs. Empty in a loaded model."""
        return self._tally.by_entity

    def __str__(self) -> str:
        return f"precision {self.precision:.3f}, recall {self.recall:.3f}, F1 {self.f1:.3f}"


def quality(
    clusters: np.ndarray, labels: Labels, source: np.ndarray, within: Sequence[bool], judged: np.ndarray | None = None
) -> Quality:
    """Pairwise precision, recall and F1. With a `judged` mask, a pair counts 1/2 for each of its judged records."""
    judged = np.ones(len(clusters), bool) if judged is None else judged
    count = _among_entities if labels.pairs is None else _among_pairs
    return quality_of(count(clusters, labels, source, within, judged))


def quality_of(by_entity: np.ndarray) -> Quality:
    counts = by_entity.sum(axis=1)
    figures = {name: round(float(rate), 4) for name, rate in rates(counts).items()}
    result = Quality(**figures, found_pairs=round(counts[1]), true_pairs=round(counts[2]))
    result._tally = Tally(by_entity)
    return result


def rates(counts: np.ndarray) -> dict[str, np.ndarray]:
    """Precision, recall and F1 from the counts of correct, found and true pairs on the first axis. 0 / 0 gives 1."""
    right, found, true = counts
    wholes = {"precision": found, "recall": true, "f1": (found + true) / 2}
    return {name: np.divide(right, all_, out=np.ones(right.shape), where=all_ > 0) for name, all_ in wholes.items()}


@dataclass(frozen=True)
class Curve:
    """The precision and recall at each threshold, from the highest threshold to the lowest."""

    threshold: np.ndarray
    recall: np.ndarray
    precision: np.ndarray


def precision_recall_curve(probability: np.ndarray, match: np.ndarray) -> Curve:
    """Samples the curve at up to CURVE_POINTS thresholds. Recall is relative to the matches among the given pairs."""
    negated, level = np.unique(-probability, return_inverse=True)  # a threshold cannot separate equal probabilities
    gains = np.bincount(level, match)
    gaining = gains > 0
    right = gains.cumsum()[gaining]
    recall = right / max(match.sum(), 1)
    precision = right / np.bincount(level).cumsum()[gaining]
    # Space the points evenly by distance along the curve, so that its short but important bend gets enough of them.
    walked = np.cumsum(np.diff(recall, prepend=0) + abs(np.diff(precision, prepend=1)))
    kept = np.unique(np.searchsorted(walked, np.linspace(0, walked.max(initial=0), CURVE_POINTS)))[: len(walked)]
    return Curve(-negated[gaining][kept], recall[kept], precision[kept])


def bcubed(clusters: np.ndarray, labels: Labels) -> dict[str, float]:
    """B-cubed precision, recall and F1: means over records, so that one large cluster does not outweigh the rest.
    Returns {} if the labels are pairs, since those leave the rest of a record's entity unknown."""
    if labels.pairs is not None:
        return {}
    known = labels.entity != UNLABELLED
    cluster, entity = clusters[known].astype(np.int64), labels.entity[known]
    right = _sizes(cluster << 32 | entity)
    precision, recall = (float((right / _sizes(group)).mean()) for group in (cluster, entity))
    figures = {"precision": precision, "recall": recall, "f1": 2 * precision * recall / (precision + recall)}
    return {f"bcubed_{name}": round(value, 4) for name, value in figures.items()}


def _among_entities(
    clusters: np.ndarray, labels: Labels, source: np.ndarray, within: Sequence[bool], judged: np.ndarray
) -> np.ndarray:
    known, entities = labels.entity != UNLABELLED, labels.entity.max(initial=0) + 1
    cluster, entity = np.unique(clusters[known], return_inverse=True)[1], labels.entity[known]
    groupings = (cluster * entities + entity, cluster, entity)
    right, found, true = (_mates(group, source[known], within) * judged[known] / 2 for group in groupings)
    first = np.full(len(cluster), entities)
    np.minimum.at(first, cluster, entity)
    return _tallied(entity, first[cluster], right, found, true, entities)


def _among_pairs(
    clusters: np.ndarray, labels: Labels, source: np.ndarray, within: Sequence[bool], judged: np.ndarray
) -> np.ndarray:
    assert labels.pairs is not None
    pairs, entities = labels.known(labels.pairs), labels.entity.max(initial=0) + 1
    share = (judged[pairs.left] / 2 + judged[pairs.right] / 2) * searched(pairs, source, within)
    together, match = clusters[pairs.left] == clusters[pairs.right], labels.is_match(pairs)
    first = np.minimum(labels.entity[pairs.left], labels.entity[pairs.right])
    return _tallied(first, first, share * (together & match), share * together, share * match, entities)


def _tallied(
    entity: np.ndarray, blamed: np.ndarray, right: np.ndarray, found: np.ndarray, true: np.ndarray, entities: int
) -> np.ndarray:
    """Builds `Quality.by_entity`. All false pairs of a cluster are counted against one entity, given by `blamed`. They
    are not independent errors, so spreading them over entities would make the bootstrap underestimate the variance."""
    rights, wrongs = np.bincount(entity, right, entities), np.bincount(blamed, found - right, entities)
    return np.array([rights, rights + wrongs, np.bincount(entity, true, entities)], float)


def _mates(group: np.ndarray, source: np.ndarray, within: Sequence[bool]) -> np.ndarray:
    """For each record, counts the others in its group, excluding its own source unless `within` is set for that."""
    in_own_source = _sizes(group.astype(np.int64) * len(within) + source)
    return _sizes(group) - np.where(np.array(within)[source], 1, in_own_source)


def _sizes(group: np.ndarray) -> np.ndarray:
    _, numbers, sizes = np.unique(group, return_inverse=True, return_counts=True)
    return sizes[numbers]


def is_candidate(context: Context, pairs: Pairs) -> np.ndarray:
    firsts = pairs.renamed(context.records.first_like)
    return is_among(firsts.packed(), context.candidates.packed()) | (firsts.left == firsts.right)


def blocking_recall(context: Context, matches: Pairs) -> float:
    return round(float(is_candidate(context, matches).mean()), 4) if len(matches) else 1
