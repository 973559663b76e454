"""The labelled pairs that a learner sees, with all their evidence."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evodedup.formula.evaluate import evaluate
from evodedup.formula.nodes import Leaf, Node


@dataclass(frozen=True)
class Examples:
    leaves: tuple[Leaf, ...]
    costs: np.ndarray
    """For each leaf, rough nanoseconds a pair."""
    values: np.ndarray
    """A row for each leaf and a column for each example."""
    match: np.ndarray
    count: np.ndarray
    """How many pairs each example stands for."""
    weight: np.ndarray
    """The same in independent observations: the pairs of a large entity are worth about its records."""
    folds: np.ndarray
    """Two rows: the validation fold of each example's left and right entity."""

    def __len__(self) -> int:
        return len(self.match)

    def __getitem__(self, chosen: np.ndarray) -> "Examples":
        return Examples(self.leaves, self.costs, *(np.ascontiguousarray(a[..., chosen]) for a in self._arrays()))

    def __add__(self, more: "Examples") -> "Examples":
        both = zip(self._arrays(), more._arrays(), strict=True)
        return Examples(self.leaves, self.costs, *(np.concatenate(two, axis=-1) for two in both))

    def _arrays(self) -> tuple[np.ndarray, ...]:
        return self.values, self.match, self.count, self.weight, self.folds

    @cached_property
    def row_of(self) -> dict[Leaf, int]:
        return {leaf: row for row, leaf in enumerate(self.leaves)}

    def score(self, formula: Node) -> np.ndarray:
        scores = evaluate(formula, lambda leaf: self.values[self.row_of[leaf]])
        return scores if isinstance(scores, np.ndarray) else np.full(len(self), scores)

    def share_in(self, fold: int) -> np.ndarray:
        """1 for the examples inside a fold, a half for those that cross into another, 0 for those to fit on."""
        return (self.folds == fold).mean(axis=0)
