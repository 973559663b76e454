"""XMLDup's Bayesian network: shaped like the records, and written out as a formula."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from evodedup.errors import InputError
from evodedup.evidence.children import EACH_WITH_EACH
from evodedup.evidence.context import Statistics
from evodedup.formula.nodes import Const, Leaf, Node, Op, joined
from evodedup.io.nested.tree import RECORD, lineage, parent

MOST_COLUMNS = 50  # the fullest; with lossy pruning the formula grows with their square
VALUE_MEASURES = ("edits", "close", "decimals", "years", "gram_cosine", "same")
"""The first that suits a column compares it. Spelling says nothing about numbers, long texts and categories."""


@dataclass(frozen=True)
class Belief:
    """What a node says of a pair."""

    probability: Node
    present: Node
    """1 if both records hold something under the node, else 0."""


@dataclass(frozen=True)
class Network:
    leaves: Mapping[str, Leaf]
    """By column. A repeated child is one leaf, whose measure evaluates the network below it."""
    weights: Mapping[str, float] = field(default_factory=dict)
    """By node, 1 by default."""

    def nodes(self) -> list[str]:
        """The columns, and the elements on the way to them, whose names end in a slash."""
        return [*self.leaves, *sorted({f"{path}/" for name in self.leaves for path in lineage(self._owner(name))})]

    def formula(self, assumed: Mapping[str, float] | None = None) -> Node:
        """The probability of the root. `assumed` has one for each column that is not to be compared."""
        root = self._element(RECORD, assumed or {})
        return Op("*", (root.probability, root.present))

    @cached_property
    def _parents(self) -> set[str]:
        return {path for name in self.leaves for path in lineage(name)[:-1]}

    def _owner(self, name: str) -> str:
        """The element that a column belongs to. One with parts of its own holds its text as a value."""
        if self._is_repeated(name):
            return parent(name.removesuffix("/*"))
        return name if name in self._parents else parent(name)

    def _is_repeated(self, name: str) -> bool:
        return self.leaves[name].measure in EACH_WITH_EACH

    def _element(self, path: str, assumed: Mapping[str, float]) -> Belief:
        owners = {name: self._owner(name) for name in self.leaves}
        own = {
            name: Belief(Const(float(assumed[name])) if name in assumed else leaf, presence(name))
            for name, leaf in self.leaves.items()
            if owners[name] == path
        }
        below = sorted({step for owner in owners.values() for step in lineage(owner) if parent(step) == path})
        values = {name: belief for name, belief in own.items() if not self._is_repeated(name)}
        children = {name: belief for name, belief in own.items() if name not in values}
        children |= {f"{step}/": self._element(step, assumed) for step in below}
        if len(beliefs := [*values.values(), *children.values()]) == 1:
            return beliefs[0]
        means = (self._mean(some) for some in (values, children) if some)
        return Belief(joined("*", means), joined("max", (belief.present for belief in beliefs)))

    def _mean(self, beliefs: Mapping[str, Belief]) -> Node:
        """Over those that are present. With none it is 0 / 0, which is 1 in a formula and so leaves the factor out."""
        weighted = [(Const(float(self.weights.get(name, 1))), belief) for name, belief in beliefs.items()]
        total = joined("+", (Op("*", (weight, belief.probability, belief.present)) for weight, belief in weighted))
        return Op("/", (total, joined("+", (Op("*", (weight, belief.present)) for weight, belief in weighted))))


def presence(name: str) -> Node:
    return Op("+", (Const(1.0), Op("*", (Const(-1.0), Leaf("missing", (name,))))))


def fullest(names: Iterable[str], statistics: Statistics) -> list[str]:
    """At most MOST_COLUMNS, by name."""
    columns = statistics.records.columns
    return sorted(sorted(names, key=lambda name: (-np.count_nonzero(columns[name].codes), name))[:MOST_COLUMNS])


def shaped_like(statistics: Statistics, offered: Collection[Leaf], repeated_measure: str) -> Network:
    columns, measures = statistics.records.columns, (repeated_measure, *VALUE_MEASURES)
    # Backwards, so that the first measure that is offered stays.
    leaves = {name: leaf for name in columns for m in measures[::-1] if (leaf := Leaf(m, (name,))) in offered}
    apart = (n for n in leaves if columns[n].is_group or leaves.keys().isdisjoint(f"{path}/*" for path in lineage(n)))
    if not (chosen := fullest(apart, statistics)):
        raise InputError("xmldup finds no column that it can compare. Set a column's kind to text, or use gp.")
    return Network({name: leaves[name] for name in chosen})
