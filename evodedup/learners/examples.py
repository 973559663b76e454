"""The labelled pairs that a learner sees, with all their evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from evodedup.evidence.bank import tabulate
from evodedup.evidence.context import Context
from evodedup.evidence.registry import MEASURES, cost
from evodedup.formula.evaluate import evaluate
from evodedup.formula.nodes import Leaf, Node
from evodedup.formula.printing import to_line
from evodedup.records.pairs import Pairs

if TYPE_CHECKING:
    import pandas as pd

SYNTHETIC = -1
"""The placeholder in `Examples.records` for a synthetic example, which has generated evidence and no real records."""


@dataclass(frozen=True)
class Examples:
    leaves: tuple[Leaf, ...]
    costs: np.ndarray
    """For each leaf, the estimated nanoseconds to compute it for one pair."""
    values: np.ndarray
    """The evidence, with shape (leaves, examples)."""
    match: np.ndarray
    count: np.ndarray
    """How many pairs each example stands for."""
    weight: np.ndarray
    """The training weight: `count`, scaled down in large entities so that n records' correlated pairs weigh about n."""
    folds: np.ndarray
    """Shape (2, examples): the validation folds of each example's left and right entity."""
    records: np.ndarray
    """Shape (2, examples): the indices of each example's left and right record, or SYNTHETIC."""

    def __len__(self) -> int:
        return len(self.match)

    def __getitem__(self, chosen: np.ndarray) -> "Examples":
        return Examples(self.leaves, self.costs, *(np.ascontiguousarray(a[..., chosen]) for a in self._arrays()))

    def __add__(self, more: "Examples") -> "Examples":
        both = zip(self._arrays(), more._arrays(), strict=True)
        return Examples(self.leaves, self.costs, *(np.concatenate(two, axis=-1) for two in both))

    def _arrays(self) -> tuple[np.ndarray, ...]:
        """Returns the per-example arrays, in the order of the constructor's arguments."""
        return self.values, self.match, self.count, self.weight, self.folds, self.records

    @cached_property
    def matches(self) -> float:
        """The total weight of the matches."""
        return float(self.weight @ self.match)

    @cached_property
    def row_of(self) -> dict[Leaf, int]:
        return {leaf: row for row, leaf in enumerate(self.leaves)}

    def evidence(self, leaf: Leaf) -> np.ndarray:
        """The leaf's value per example. `missing` is computed as 1 - same - unlike(same), even for synthetic ones."""
        if leaf.measure == "missing" and leaf not in self.row_of:
            return 1 - self.evidence(Leaf("same", leaf.columns)) - self.evidence(Leaf("same", leaf.columns, "unlike"))
        return self.values[self.row_of[leaf]]

    def with_missing(self) -> "Examples":
        """Returns a copy that adds a `missing` leaf for each column that is blank in some matching pair."""
        absences = (
            Leaf("missing", leaf.columns) for leaf in self.leaves if (leaf.measure, leaf.view) == ("same", "unlike")
        )
        found = {leaf: values for leaf in absences if (values := self.evidence(leaf))[self.match].any()}
        return replace(
            self,
            leaves=(*self.leaves, *found),
            costs=np.r_[self.costs, [MEASURES["missing"].cost] * len(found)],
            values=np.vstack([self.values, *found.values()]),
        )

    def score(self, formula: Node) -> np.ndarray:
        scores = evaluate(formula, self.evidence)
        return scores if isinstance(scores, np.ndarray) else np.full(len(self), scores)

    def share_in(self, fold: int) -> np.ndarray:
        """For each example, the share of its two entities that are in the fold: 0, 0.5 or 1."""
        return (self.folds == fold).mean(axis=0)

    def outside(self, fold: int) -> "Examples":
        return self[self.share_in(fold) == 0]

    def held_out(self, fold: int) -> "Examples":
        """Returns the examples with an entity in `fold`. The weight is halved if only one of the two is in it."""
        share = self.share_in(fold)
        return replace(self, weight=self.weight * share)[share > 0]

    def evidence_table(self) -> "pd.DataFrame":
        """Returns the evidence as a DataFrame: one row per example, one column per leaf, headed by the leaf's text."""
        import pandas as pd

        return pd.DataFrame(self.values.T, columns=[to_line(leaf) for leaf in self.leaves], copy=True)

    def with_leaves(self, leaves: Sequence[Leaf], context: Context) -> "Examples":
        """Returns a copy whose evidence is recomputed for exactly these leaves. Synthetic examples are dropped."""
        real = self[self.records[0] != SYNTHETIC]
        costs = np.array([cost(leaf, context.statistics) for leaf in leaves])
        return replace(real, leaves=tuple(leaves), costs=costs, values=tabulate(leaves, context, Pairs(*real.records)))
