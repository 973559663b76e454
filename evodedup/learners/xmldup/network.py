"""XMLDup's Bayesian network: shaped like the records, and written out as a formula.

Each node holds the probability that two elements are duplicates, which flows from the values up to the record:

    P(value)   = the similarity of the two values
    P(element) = weighted mean of P(its values) * weighted mean of P(its types of child)

What either record lacks makes no node, and is left out of its mean.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from evodedup.evidence.bank import has_several
from evodedup.evidence.children import EACH_WITH_EACH
from evodedup.evidence.context import Statistics
from evodedup.evidence.defaults import default_leaves
from evodedup.formula.nodes import Const, Leaf, Node, Op, joined
from evodedup.io.nested.tree import RECORD, lineage, parent

MOST_COLUMNS = 50  # a limit, since with lossy pruning the formula's size is quadratic in the number of columns


@dataclass(frozen=True)
class Belief:
    """The two formulas of a node of the network."""

    probability: Node
    present: Node
    """1 if both records hold something under the node, else 0."""


@dataclass(frozen=True)
class Network:
    leaves: Mapping[str, Leaf]
    """By column. A repeated child is one leaf, whose measure evaluates the network below it."""
    weights: Mapping[str, float] = field(default_factory=dict)
    """By the names in `nodes`. The default weight is 1."""

    def nodes(self) -> list[str]:
        """The columns, and the elements on the way to them, whose names end in a slash."""
        return [*self.leaves, *sorted({f"{path}/" for name in self.leaves for path in lineage(self._owner(name))})]

    def formula(self, assumed: Mapping[str, float] | None = None) -> Node:
        """The probability of the root. For the columns in `assumed`, that probability replaces the comparison."""
        root = self._element(RECORD, assumed or {})
        return Op("*", (root.probability, root.present))

    @cached_property
    def _parents(self) -> set[str]:
        """The paths that have another column below them."""
        return {path for name in self.leaves for path in lineage(name)[:-1]}

    def _owner(self, name: str) -> str:
        """The element that a column belongs to. An element that has children owns its own text as well."""
        if self._is_repeated(name):
            return parent(name.removesuffix("/*"))
        return name if name in self._parents else parent(name)

    def _is_repeated(self, name: str) -> bool:
        return self.leaves[name].measure in EACH_WITH_EACH

    def _element(self, path: str, assumed: Mapping[str, float]) -> Belief:
        """The belief of the element at `path`, from its own columns and the elements one step below it."""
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
        beliefs = [*values.values(), *children.values()]
        if len(beliefs) == 1:
            return beliefs[0]
        means = (self._mean(some) for some in (values, children) if some)
        return Belief(joined("*", means), joined("max", (belief.present for belief in beliefs)))

    def _mean(self, beliefs: Mapping[str, Belief]) -> Node:
        """The weighted mean of those present. With none it is 0 / 0, which is 1 in a formula and so has no effect."""
        weighted = [(Const(float(self.weights.get(name, 1))), belief) for name, belief in beliefs.items()]
        total = joined("+", (Op("*", (weight, belief.probability, belief.present)) for weight, belief in weighted))
        return Op("/", (total, joined("+", (Op("*", (weight, belief.present)) for weight, belief in weighted))))


def presence(name: str) -> Node:
    """1 if both records hold the column, else 0."""
    return Op("+", (Const(1.0), Op("*", (Const(-1.0), Leaf("missing", (name,))))))


def fullest(names: Iterable[str], statistics: Statistics) -> list[str]:
    """Up to MOST_COLUMNS of the columns, those with the most values, in alphabetical order."""
    columns = statistics.records.columns
    return sorted(sorted(names, key=lambda name: (-np.count_nonzero(columns[name].codes), name))[:MOST_COLUMNS])


def shaped_like(statistics: Statistics, repeated_measure: str) -> Network:
    """The network for these records. It compares a repeated child by `repeated_measure`, and a value by its default."""
    columns = statistics.records.columns
    repeated = {name: Leaf(repeated_measure, (name,)) for name in columns if has_several(name, statistics)}
    leaves = default_leaves(statistics) | repeated

    def is_part_of_a_group(name: str) -> bool:
        """The leaf of a group, such as `cast/actor/*`, compares its parts already."""
        return not columns[name].is_group and any(f"{path}/*" in leaves for path in lineage(name))

    chosen = fullest((name for name in leaves if not is_part_of_a_group(name)), statistics)
    return Network({name: leaves[name] for name in chosen})
