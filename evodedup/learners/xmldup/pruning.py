"""XMLDup's network pruning: compares a pair's columns in turn, and stops once the pair cannot reach the threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from evodedup.evidence.bank import tabulate
from evodedup.evidence.children import MOST_COMPARED, children_of
from evodedup.evidence.context import Context, Statistics
from evodedup.evidence.registry import mean_length
from evodedup.formula.evaluate import evaluate
from evodedup.formula.nodes import Const, Leaf, Named, Node, Op, joined, leaves
from evodedup.learners.xmldup.network import Network
from evodedup.records.column import Column
from evodedup.records.pairs import Pairs

Order = Literal["depth", "length", "distinctiveness"]
FACTORS = tuple(step / 10 for step in range(10, -1, -1))  # the pruning factors that tuning tries, from 1 down to 0


def _distinctiveness(column: Column) -> float:
    """The share of the column's values that are distinct."""
    children = children_of(column)
    hashes = children.hashes[children.listed()[1]]
    return len(np.unique(hashes)) / max(len(hashes), 1)


def ordered(network: Network, statistics: Statistics, order: Order) -> list[str]:
    """Sorts the columns for comparison: least nested, shortest values or most distinctive first, as `order` says."""
    keys = {
        "depth": lambda name: name.count("/"),
        "length": lambda name: statistics.derived((name,), mean_length),
        "distinctiveness": lambda name: -statistics.derived((name,), _distinctiveness),
    }
    return sorted(network.leaves, key=lambda name: (keys[order](name), name))


@dataclass(frozen=True)
class Compared:
    """Pairs with all their evidence, on which pruning is simulated to count comparisons and lost matches."""

    values: Mapping[Leaf, np.ndarray]
    comparisons: Mapping[str, np.ndarray]
    """For each column, the number of value-to-value comparisons that each pair needs."""

    def __getitem__(self, chosen: np.ndarray) -> "Compared":
        values = {leaf: row[chosen] for leaf, row in self.values.items()}
        return Compared(values, {name: row[chosen] for name, row in self.comparisons.items()})

    def score(self, formula: Node) -> np.ndarray:
        return np.asarray(evaluate(formula, self.values.__getitem__))


def compared(network: Network, context: Context, pairs: Pairs) -> Compared:
    """Computes all the evidence that the network needs for the pairs, without pruning."""
    needed = leaves(network.formula())
    children = {name: context.statistics.derived((name,), children_of) for name in network.leaves}
    counts = {name: np.minimum(own.count, MOST_COMPARED) for name, own in children.items()}
    values = dict(zip(needed, tabulate(needed, context, pairs).astype(float), strict=True))
    return Compared(values, {name: count[pairs.left] * count[pairs.right] for name, count in counts.items()})


@dataclass(frozen=True)
class Pruning:
    """A network, with the order in which its columns are compared and the threshold that a pair must stay above."""

    network: Network
    threshold: float
    order: Sequence[str]
    factors: Mapping[str, float] = field(default_factory=dict)
    """The score that is assumed for a column until it is compared. The default of 1 is lossless."""

    def bound(self, done: int) -> Node:
        """The assumed upper bound on the network's probability once `done` columns are compared."""
        return self.network.formula({name: self.factors.get(name, 1) for name in self.order[done:]})

    def run(self, pairs: Compared) -> tuple[np.ndarray, int]:
        """Simulates pruning. Returns a mask of the pairs that match, and the total number of comparisons made."""
        alive = np.ones(len(pairs.comparisons[self.order[0]]), bool)
        made = 0
        for done, name in enumerate(self.order, 1):
            made += int(pairs.comparisons[name] @ alive)
            alive &= pairs.score(self.bound(done)) >= self.threshold
        return alive, made

    def formula(self) -> Node:
        """Builds the formula, which is 0 for a pair that a lossy step prunes. The scorer itself prunes losslessly."""
        # A step is lossy if some column still to come has a factor below 1.
        lossy = [at for at in range(1, len(self.order)) if any(self.factors.get(n, 1) < 1 for n in self.order[at:])]
        if not lossy:
            return self.network.formula()
        lowest = joined("min", (Named(f"bound{done}", self.bound(done)) for done in lossy))
        # The `if` operator tests >, but a bound equal to the threshold must pass, so use the next lower float.
        limit = Const(float(np.nextafter(self.threshold, 0)))
        return Op("if", (lowest, limit, Named("network", self.network.formula()), Const(0.0)))


def tuned(lossless: Pruning, pairs: Compared, recall_loss: float) -> Pruning:
    """Tunes the factors for the fewest comparisons, losing at most the share `recall_loss` of the lossless matches.

    A greedy search lowers one column's factor after another, the costliest column first. It runs twice: from factors
    of 1, and from the lowest factor that all the columns can take together.
    """
    is_match, _ = lossless.run(pairs)
    if not is_match.any():
        return lossless
    matches = pairs[is_match]
    later = lossless.order[1:]  # the first column is always compared, so it needs no factor

    def lowered(pruning: Pruning, names: Sequence[str]) -> Pruning:
        """Lowers the factors of these columns to one shared value, as far as `recall_loss` permits."""
        current = min((pruning.factors.get(name, 1) for name in names), default=0)
        for factor in (factor for factor in FACTORS if factor < current):
            lower = replace(pruning, factors={**pruning.factors, **dict.fromkeys(names, factor)})
            is_kept, _ = lower.run(matches)
            if (~is_kept).mean() > recall_loss:
                break
            pruning = lower
        return pruning

    options = [lossless]
    for pruning in (lossless, lowered(lossless, later)):
        for name in sorted(later, key=lambda name: -pairs.comparisons[name].sum()):
            pruning = lowered(pruning, [name])
        options.append(pruning)
    return min(options, key=lambda option: option.run(pairs)[1])
