"""Breeding the terms of a formula: small trees in which more alike never means a lower value."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np
from deap import gp

from evodedup.evidence.registry import direction
from evodedup.formula.nodes import Const, Leaf, Node, Op

JOINS = ("*", "min", "max")
RAMP_ENDS = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1)
RAMPS = {f"ramp {low} {high}": (Const(float(low)), Const(float(high))) for low, high in combinations(RAMP_ENDS, 2)}


@contextmanager
def seeded(rng: np.random.Generator) -> Iterator[None]:
    """DEAP draws from the global generator, which belongs to the caller."""
    state = random.getstate()
    random.seed(int(rng.integers(2**63)))
    try:
        yield
    finally:
        random.setstate(state)


@dataclass(frozen=True)
class Term:
    names: tuple[str, ...]
    """The tree in prefix order. A leaf is named by its row in the bank."""
    tree: gp.PrimitiveTree = field(compare=False)
    rows: frozenset[int] = field(compare=False)
    sign: int = field(compare=False)
    """1 for a term that raises the score, -1 for one that lowers it."""

    @cached_property
    def size(self) -> int:
        """Its nodes as printed, where a join of three is written once."""
        return len(set(self.names))

    def is_plain(self) -> bool:
        """Whether it can be read at a glance: no leaf twice, and at most one ramp."""
        return len(self.names) <= 2 * len(self.rows) == 2 * sum(map(str.isdigit, self.names))

    def node(self, bank: Sequence[Leaf]) -> Node:
        stack = list[Node]()
        for name in reversed(self.names):
            if name in RAMPS:
                stack.append(Op("ramp", (stack.pop(), *RAMPS[name])))
            else:
                stack.append(Op(name, (stack.pop(), stack.pop())) if name in JOINS else bank[int(name)])
        return stack[0]


def _term(items: Sequence[gp.Primitive | gp.Terminal], sign: int) -> Term:
    names = tuple(item.name for item in items)
    return Term(names, gp.PrimitiveTree(items), frozenset(int(name) for name in names if name.isdigit()), sign)


@dataclass(frozen=True)
class Breeder:
    bank: Sequence[Leaf]
    most_nodes: int

    @cached_property
    def sets(self) -> dict[int, gp.PrimitiveSet]:
        """A term is made of evidence for a match or of evidence against, never both."""
        sets = {sign: gp.PrimitiveSet(str(sign), 0) for sign in (1, -1)}
        for sign, primitives in sets.items():
            for name in (*JOINS, *RAMPS):
                primitives.addPrimitive(None, 2 if name in JOINS else 1, name)
            # DEAP draws primitives evenly, and the ramps would crowd out the joins.
            primitives.primitives[object] += primitives.primitives[object][: len(JOINS)] * (len(RAMPS) // len(JOINS))
            for row, leaf in enumerate(self.bank):
                if direction(leaf) == sign:
                    primitives.addTerminal(leaf, str(row))
        return sets

    def seeds(self) -> list[Term]:
        """Each leaf on its own."""
        return [_term([end], sign) for sign, found in self.sets.items() for end in found.terminals[object]]

    def offspring(self, parents: Sequence[Term], count: int) -> list[Term]:
        children = (self._vary(random.choice(parents), random.choice(parents)) for _ in range(count))
        return [child for child in children if child.size <= self.most_nodes and child.is_plain()]

    def _vary(self, parent: Term, mate: Term) -> Term:
        tree, primitives, roll = gp.PrimitiveTree(parent.tree), self.sets[parent.sign], random.random()
        if roll < 0.3 and mate.sign == parent.sign:
            tree = self._cross(tree, gp.PrimitiveTree(mate.tree), primitives)
        elif roll < 0.6:
            (tree,) = gp.mutInsert(tree, primitives)
        elif roll < 0.9 or len(tree) == 1:
            # DEAP leaves the root alone, so lend the tree one.
            (rooted,) = gp.mutNodeReplacement(gp.PrimitiveTree([primitives.mapping["ramp 0 1"], *tree]), primitives)
            tree = rooted[1:]
        else:
            tree = tree[tree.searchSubtree(random.randrange(1, len(tree)))]
        return _term(tree, parent.sign)

    @staticmethod
    def _cross(one: gp.PrimitiveTree, other: gp.PrimitiveTree, primitives: gp.PrimitiveSet) -> list[object]:
        if min(len(one), len(other)) > 1 and random.random() < 0.5:
            return gp.cxOnePoint(one, other)[0]
        return [primitives.mapping[random.choice(JOINS)], *one, *other]
