"""XMLDup's Bayesian network: shaped like the records, and written out as a formula.

Each node holds the probability that two elements are duplicates, which flows from the values up to the record:

    P(value)   = the similarity of the two values
    P(element) = weighted mean of P(its values) * weighted mean of P(its types of child)

A value or child that is missing from either record is left out of the mean.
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
    """One node of the network, as two formulas: its duplicate probability, and whether it has data to compare."""

    probability: Node
    present: Node
    """1 if both records hold something under the node, else 0."""


@dataclass(frozen=True)
class Network:
    leaves: Mapping[str, Leaf]
    """The leaf for each column. A repeated child element is one leaf, whose measure evaluates its whole subnetwork."""
    weights: Mapping[str, float] = field(default_factory=dict)
    """The weight for each name in `nodes()`. The default is 1."""

    def nodes(self) -> list[str]:
        """Returns the node names: every column, then every ancestor element with a trailing slash, such as `cast/`."""
        return [*self.leaves, *sorted({f"{path}/" for name in self.leaves for path in lineage(self._owner(name))})]

    def formula(self, assumed: Mapping[str, float] | None = None) -> Node:
        """Builds the formula for the root's probability. A column in `assumed` gets that constant, not a comparison."""
        root = self._element(RECORD, assumed or {})
        return Op("*", (root.probability, root.present))

    @cached_property
    def _parents(self) -> set[str]:
        """The paths of the elements that have a column nested inside them."""
        return {path for name in self.leaves for path in lineage(name)[:-1]}

    def _owner(self, name: str) -> str:
        """Returns the path of the element that holds this column. An element with children also holds its own text."""
        if self._is_repeated(name):
            return parent(name.removesuffix("/*"))
        return name if name in self._parents else parent(name)

    def _is_repeated(self, name: str) -> bool:
        return self.leaves[name].measure in EACH_WITH_EACH

    def _element(self, path: str, assumed: Mapping[str, float]) -> Belief:
        """Builds the `Belief` of the element at `path` from its own columns and its direct child elements."""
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
        """Builds the weighted mean of the beliefs that are present. If none is, 0 / 0 evaluates to a neutral 1."""
        weighted = [(Const(float(self.weights.get(name, 1))), belief) for name, belief in beliefs.items()]
        total = joined("+", (Op("*", (weight, belief.probability, belief.present)) for weight, belief in weighted))
        return Op("/", (total, joined("+", (Op("*", (weight, belief.present)) for weight, belief in weighted))))


def presence(name: str) -> Node:
    """Builds a formula that is 1 if both records have a value in the column, else 0."""
    return Op("+", (Const(1.0), Op("*", (Const(-1.0), Leaf("missing", (name,))))))


def fullest(names: Iterable[str], statistics: Statistics) -> list[str]:
    """Returns the MOST_COLUMNS columns with the fewest missing values, in alphabetical order."""
    columns = statistics.records.columns
    return sorted(sorted(names, key=lambda name: (-np.count_nonzero(columns[name].codes), name))[:MOST_COLUMNS])


def shaped_like(statistics: Statistics, repeated_measure: str) -> Network:
    """Builds the records' network. Repeated children use `repeated_measure`; other columns their default measure."""
    columns = statistics.records.columns
    repeated = {name: Leaf(repeated_measure, (name,)) for name in columns if has_several(name, statistics)}
    leaves = default_leaves(statistics) | repeated

    def is_part_of_a_group(name: str) -> bool:
        """Whether the column is inside a group, such as `cast/actor/*`, whose own leaf already compares it."""
        return not columns[name].is_group and any(f"{path}/*" in leaves for path in lineage(name))

    chosen = fullest((name for name in leaves if not is_part_of_a_group(name)), statistics)
    return Network({name: leaves[name] for name in chosen})
