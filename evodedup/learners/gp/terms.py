"""The terms of a formula are DEAP's typed trees, bred by its subtree crossover and mutations.

A tree's root gives the term's sign. Below it are products, minima and maxima of leaves, each optionally inside a ramp.
All these operators are non-decreasing, and a leaf whose direction (for or against a match) is opposite to the term's
sign is used as 1 - leaf. So a formula's score never falls when two records become more alike.
"""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np
from deap import gp

from evodedup.evidence.registry import direction
from evodedup.formula.evaluate import evaluate
from evodedup.formula.nodes import Const, Leaf, Node, Op
from evodedup.learners.examples import Examples

SIGNS = {"raises": 1, "lowers": -1}
JOINS = ("*", "min", "max")
RAMPS = {f"ramp {low} {high}": (Const(low / 10), Const(high / 10)) for low, high in combinations(range(11), 2)}
del RAMPS["ramp 0 10"]  # the ramp from 0 to 1 is the identity
TRIES = 3  # attempts that a crossover or mutation gets to change the tree


@contextmanager
def seeded(rng: np.random.Generator) -> Iterator[None]:
    """Seeds the global generator, which DEAP draws from, and afterwards restores the caller's state."""
    state = random.getstate()
    random.seed(int(rng.integers(2**63)))
    try:
        yield
    finally:
        random.setstate(state)


@dataclass(frozen=True)
class Term:
    key: str
    """Identifies the term. Trees that differ only in the order of their arguments have the same key."""
    sign: int
    """1 for a term that raises the score, -1 for one that lowers it."""
    node: Node = field(compare=False)
    rows: tuple[int, ...] = field(compare=False)
    """The indices of the term's leaves in `Examples.leaves`."""
    tree: gp.PrimitiveTree = field(compare=False)

    @property
    def operators(self) -> int:
        return len(self.tree) - 1 - len(self.rows)

    def values(self, examples: Examples) -> np.ndarray:
        return self.sign * np.asarray(evaluate(self.node, examples.evidence))


class Subtree(NamedTuple):
    needs_evidence: bool
    """True if the subtree is 0 whenever all its leaves with the same direction as the term's sign are 0."""
    key: str
    node: Node


class Breeder:
    """Breeds terms from the leaves in `bank`. Each DEAP terminal holds (index in `bank`, always use 1 - leaf)."""

    def __init__(self, bank: Sequence[Leaf], most_nodes: int) -> None:
        self.bank, self.most_nodes = bank, most_nodes
        # 1 if a leaf is evidence for a match, -1 if against, and 0 for a `missing` leaf.
        self.directions = [0 if leaf.measure == "missing" else direction(leaf) for leaf in bank]
        self.evidence = [gp.Terminal((row, False), False, float) for row, sign in enumerate(self.directions) if sign]
        # A gate makes a term apply only where a value is missing, or only where it is present.
        gate_rows = [row for row, sign in enumerate(self.directions) if not sign]
        self.gates = [gp.Terminal((row, is_negated), False, float) for row in gate_rows for is_negated in (False, True)]

    def seeds(self) -> list[Term]:
        """Returns the starting terms: a one-leaf term for each leaf, except the `missing` leaves."""
        roots = {sign: gp.Primitive(name, [float], Term) for name, sign in SIGNS.items()}
        return self._terms([gp.PrimitiveTree([roots[self.directions[leaf.value[0]]], leaf]) for leaf in self.evidence])

    def offspring(self, parents: Sequence[Term], count: int) -> list[Term]:
        """Breeds up to `count` terms, each by one crossover or mutation: mostly insertion, as trees start as a leaf."""
        inherited = [node for term in parents for node in term.tree if not node.arity]
        joining_inherited, joining_any = _primitives(JOINS, inherited), _primitives(JOINS, self.evidence)
        gating, ramping = _primitives(["*"], self.gates or self.evidence), _primitives(list(RAMPS), [])
        everything = _primitives([*JOINS, *RAMPS], self.evidence)
        rates = {
            lambda tree: gp.cxOnePoint(tree, copy(random.choice(parents).tree)): 2,
            lambda tree: gp.mutInsert(tree, joining_inherited): 4,
            lambda tree: gp.mutInsert(tree, joining_any): 2,
            lambda tree: gp.mutInsert(tree, gating): 2,
            lambda tree: gp.mutInsert(tree, ramping): 3,
            lambda tree: gp.mutNodeReplacement(tree, everything): 2,
            gp.mutShrink: 1,
        }
        trees = []
        for vary in random.choices(list(rates), list(rates.values()), k=count):
            parent = random.choice(parents).tree
            # DEAP's mutInsert changes nothing if it picks the root, so retry a few times.
            tries = (vary(copy(parent))[0] for _ in range(TRIES))
            trees.append(next((tree for tree in tries if tree != parent), parent))
        return self._terms([tree for tree in trees if len(tree) - 1 <= self.most_nodes])

    def _terms(self, trees: Sequence[gp.PrimitiveTree]) -> list[Term]:
        """Converts trees to terms. Skips a tree that uses a leaf twice, or could be non-zero for two blank records.

        Also skips a tree with a ramp over anything but a single leaf: such a ramp overfits, and is hard to read.
        """
        terms = []
        for tree in trees:
            sign, rows = SIGNS[tree.root.name], tuple(node.value[0] for node in tree if not node.arity)
            if len(set(rows)) < len(rows) or any(node.name in RAMPS and arg.arity for node, arg in pairwise(tree)):
                continue
            body = self._subtree(iter(tree[1:]), sign)
            if body.needs_evidence:
                terms.append(Term(body.key, sign, body.node, rows, tree))
        return terms

    def _subtree(self, nodes: Iterator[gp.Primitive | gp.Terminal], sign: int) -> Subtree:
        """Consumes one subtree from `nodes`, which DEAP lists in prefix order, and converts it to a formula."""
        first = next(nodes)
        if first.name in JOINS:
            # Sort the arguments so that the printed term shows its evidence first, and then the factors that weaken it.
            args = sorted([self._subtree(nodes, sign), self._subtree(nodes, sign)], reverse=True)
            needs, keys, operands = zip(*args, strict=True)
            needs_evidence = all(needs) if first.name == "max" else any(needs)
            return Subtree(needs_evidence, f"{first.name}({' '.join(keys)})", Op(first.name, operands))
        row, is_negated = (next(nodes) if first.name in RAMPS else first).value
        node: Node = Op("ramp", (self.bank[row], *RAMPS[first.name])) if first.name in RAMPS else self.bank[row]
        if is_negated or self.directions[row] == -sign:
            node = Op("+", (Const(1.0), Op("*", (Const(-1.0), node))))
        return Subtree(self.directions[row] == sign, f"{row} {is_negated} {first.name}", node)


def _primitives(operators: Sequence[str], terminals: list[gp.Terminal]) -> gp.PrimitiveSetTyped:
    """Builds a DEAP primitive set. The operators need no functions, since DEAP breeds the trees but never runs them."""
    primitives = gp.PrimitiveSetTyped("terms", [], Term)
    primitives.primitives[float] = [gp.Primitive(name, [float] * (1 + (name in JOINS)), float) for name in operators]
    primitives.terminals[float] = terminals
    return primitives
