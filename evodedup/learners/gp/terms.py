"""The terms of a formula, and how they are bred. In a term, more alike never means a lower score."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from evodedup.evidence.registry import direction
from evodedup.formula.nodes import Const, Leaf, Node, Op, joined

JOINS = ("*", "min", "max")
NO_RAMP = (0.0, 1.0)
RAMPS = list(combinations([tenths / 10 for tenths in range(11)], 2))


@contextmanager
def seeded(rng: np.random.Generator) -> Iterator[None]:
    """DEAP draws from the global generator, which belongs to the caller."""
    state = random.getstate()
    random.seed(int(rng.integers(2**63)))
    try:
        yield
    finally:
        random.setstate(state)


class Factor(NamedTuple):
    """A leaf, by its row in the examples."""

    row: int
    is_negated: bool = False
    """Whether it counts as 1 less its value."""
    ramp: tuple[float, float] = NO_RAMP
    """The values between which it rises from 0 to 1."""

    def node(self, bank: Sequence[Leaf]) -> Node:
        node: Node = bank[self.row]
        if self.ramp != NO_RAMP:
            node = Op("ramp", (node, *map(Const, self.ramp)))
        return Op("+", (Const(1.0), Op("*", (Const(-1.0), node)))) if self.is_negated else node

    def values(self, table: np.ndarray) -> np.ndarray:
        values = table[self.row]
        if self.ramp != NO_RAMP:
            low, high = self.ramp
            values = ((values - low) / (high - low)).clip(0, 1)
        return 1 - values if self.is_negated else values


class Term(NamedTuple):
    sign: int
    """1 for a term that raises the score, -1 for one that lowers it."""
    factors: tuple[Factor, ...]
    join: str = "*"

    @property
    def extras(self) -> int:
        """Its ramps, and its leaves after the first."""
        return len(self.factors) - 1 + sum(factor.ramp != NO_RAMP for factor in self.factors)

    @property
    def size(self) -> int:
        """Its nodes: leaves, ramps and the join."""
        return 1 + self.extras + (len(self.factors) > 1)

    def node(self, bank: Sequence[Leaf]) -> Node:
        return joined(self.join, (factor.node(bank) for factor in self.factors))

    def values(self, table: np.ndarray) -> np.ndarray:
        """What `node` evaluates to, times the sign. A search asks this too often to build the node each time."""
        combine = {"*": np.multiply, "min": np.minimum, "max": np.maximum}[self.join]
        values = self.factors[0].values(table)
        for factor in self.factors[1:]:
            values = combine(values, factor.values(table))
        return self.sign * values


@dataclass(frozen=True)
class Breeder:
    bank: Sequence[Leaf]
    most_nodes: int

    @cached_property
    def directions(self) -> list[int]:
        """For each leaf: 1 if it speaks for a match, -1 if against, and 0 if it only says that a value is missing."""
        return [0 if leaf.measure == "missing" else direction(leaf) for leaf in self.bank]

    @cached_property
    def absences(self) -> list[int]:
        return [row for row, sign in enumerate(self.directions) if not sign]

    def seeds(self) -> list[Term]:
        """Each piece of evidence on its own."""
        return [Term(sign, (Factor(row),)) for row, sign in enumerate(self.directions) if sign]

    def offspring(self, parents: Sequence[Term], count: int) -> list[Term]:
        children = (self._vary(random.choice(parents), random.choice(parents)) for _ in range(count))
        return [child for child in children if self._is_valid(child)]

    def _vary(self, parent: Term, mate: Term) -> Term:
        factors, join = list(parent.factors), parent.join
        place = random.randrange(len(factors))
        change = random.choice(("cross", "cross", "grow", "gate", "ramp", "ramp", "swap", "shrink"))
        if change == "ramp":
            factors[place] = factors[place]._replace(ramp=random.choice(RAMPS))
        elif change == "shrink" and len(factors) > 1:
            del factors[place]
        elif change == "swap":
            factors[place] = self._factor(random.randrange(len(self.bank)), parent.sign, factors[place].ramp)
        elif change == "gate" and self.absences:
            factors.append(self._factor(random.choice(self.absences), parent.sign))
        elif change == "cross":
            gift = random.choice(mate.factors)
            factors.append(self._factor(gift.row, parent.sign, gift.ramp))
        else:
            factors.append(self._factor(random.randrange(len(self.bank)), parent.sign))
        if len(parent.factors) == 1 or change == "shrink":
            join = random.choice(JOINS)
        # The highest of a leaf and a negated or missing one would not be 0 where there is nothing to compare.
        if len(factors) == 1 or any(factor.is_negated or factor.row in self.absences for factor in factors):
            join = "*"
        return Term(parent.sign, tuple(sorted(factors, key=lambda factor: (factor.is_negated, factor.row))), join)

    def _factor(self, row: int, sign: int, ramp: tuple[float, float] = NO_RAMP) -> Factor:
        """Evidence that opposes the term's sign is negated, so that it weakens the term. A term may hold where a value
        is missing, or where it is not."""
        if not self.directions[row]:
            return Factor(row, random.random() < 0.5)
        return Factor(row, self.directions[row] != sign, ramp)

    def _is_valid(self, term: Term) -> bool:
        """A term names no leaf twice, and is 0 for two records that hold nothing to compare."""
        rows = {factor.row for factor in term.factors}
        return (
            len(rows) == len(term.factors)
            and term.size <= self.most_nodes
            and any(self.directions[row] == term.sign for row in rows)
            and all(factor.ramp == NO_RAMP for factor in term.factors if factor.row in self.absences)
        )
