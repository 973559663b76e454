"""Breeding the terms of a formula: small trees in which more alike never means a lower value."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from deap import gp

from evodedup.evidence.registry import direction
from evodedup.formula.nodes import Const, Leaf, Node, Op, leaves, size
from evodedup.formula.simplify import simplify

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


@dataclass(frozen=True, eq=False)
class Term:
    tree: gp.PrimitiveTree
    node: Node
    sign: int
    """1 for a term that raises the score, -1 for one that lowers it."""

    @cached_property
    def leaves(self) -> list[Leaf]:
        return leaves(self.node)

    @cached_property
    def size(self) -> int:
        return size(self.node)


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
        return [self._term([end], sign) for sign, found in self.sets.items() for end in found.terminals[object]]

    def offspring(self, parents: Sequence[Term], count: int) -> list[Term]:
        children = (self._vary(random.choice(parents), random.choice(parents)) for _ in range(count))
        return [child for child in children if child.size <= self.most_nodes and _is_plain(child)]

    def _vary(self, parent: Term, mate: Term) -> Term:
        tree, primitives, roll = copy(parent.tree), self.sets[parent.sign], random.random()
        if roll < 0.3 and mate.sign == parent.sign:
            tree = self._cross(tree, copy(mate.tree), primitives)
        elif roll < 0.6:
            (tree,) = gp.mutInsert(tree, primitives)
        elif roll < 0.9 or len(tree) == 1:
            # DEAP leaves the root alone, so lend the tree one.
            (rooted,) = gp.mutNodeReplacement(gp.PrimitiveTree([primitives.mapping["ramp 0 1"], *tree]), primitives)
            tree = rooted[1:]
        else:
            tree = tree[tree.searchSubtree(random.randrange(1, len(tree)))]
        return self._term(tree, parent.sign)

    @staticmethod
    def _cross(one: gp.PrimitiveTree, other: gp.PrimitiveTree, primitives: gp.PrimitiveSet) -> list[object]:
        if min(len(one), len(other)) > 1 and random.random() < 0.5:
            return gp.cxOnePoint(one, other)[0]
        return [primitives.mapping[random.choice(JOINS)], *one, *other]

    def _term(self, items: list[object], sign: int) -> Term:
        tree, stack = gp.PrimitiveTree(items), list[Node]()
        for item in reversed(tree):
            if item.arity == 0:
                stack.append(self.bank[int(item.name)])
            elif item.arity == 1:
                stack.append(Op("ramp", (stack.pop(), *RAMPS[item.name])))
            else:
                stack.append(Op(item.name, (stack.pop(), stack.pop())))
        return Term(tree, simplify(stack[0]), sign)


def _is_plain(term: Term) -> bool:
    """Whether the term can be read at a glance: no leaf twice, and at most one ramp."""
    names = [item.name for item in term.tree]
    return len(term.leaves) == sum(name.isdigit() for name in names) and sum(name in RAMPS for name in names) < 2
