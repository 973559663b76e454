"""Classic genetic programming on DEAP, after de Carvalho et al. (2012).

An individual is one tree of leaves, constants and + - * / exp. It calls a pair a match when its value exceeds a fixed
boundary, and its fitness is by default the F1 of those calls, less a penalty for its size.
"""

import random
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import reduce
from typing import Self

import numpy as np
from deap import gp
from pydantic import Field, model_validator

from evodedup.arrays.parallel import progress
from evodedup.errors import FormulaError, InputError
from evodedup.evidence.registry import vocabulary
from evodedup.formula.nodes import Const, Leaf, Named, Node, Op
from evodedup.formula.parse import Vocabulary, parse
from evodedup.formula.printing import to_line
from evodedup.formula.simplify import simplify
from evodedup.learners.examples import Examples
from evodedup.learners.fitness import F1, NODE_PENALTY
from evodedup.learners.gp.terms import seeded
from evodedup.learners.odds import CLEARANCE, FARTHEST, blank_score, with_odds
from evodedup.learners.task import LearnedFormula, Meter, Task
from evodedup.schema import Strict

ARITIES = {"+": 2, "-": 2, "*": 2, "/": 2, "exp": 1}
CONSTANTS = (0.1, 0.2, 0.3, 0.5, 0.7, 1.0, 2.0, 3.0, 5.0, 9.0)
FIRST_DEPTHS = (1, 3)  # the least and most depth of a tree of the first generation
GRAFT_DEPTHS = (0, 2)  # the same for the subtree that a mutation grows
MOST_STARTING_NODES = 2_000  # named parts are written out, which can double a tree with each line


class Primitives(gp.PrimitiveSet):
    terminalRatio = 0.3
    """The chance that a growing branch ends early.

    DEAP takes the terminals' share of the set. With hundreds of leaves and five operators, nearly every subtree would
    then be a single leaf.
    """


class Settings(Strict):
    population: int = Field(150, ge=2, le=100_000)
    generations: int = Field(40, ge=1)
    elite: int = Field(4, ge=0)
    tournament: int = Field(5, ge=1, le=100)
    crossover: float = Field(0.8, ge=0, le=1)
    mutation: float = Field(0.3, ge=0, le=1)
    most_depth: int = Field(6, ge=1, le=17)
    boundary: float = Field(2, ge=-1000, le=1000)
    node_penalty: float = Field(NODE_PENALTY, ge=0)
    start: tuple[str, ...] = ()
    """Formulas for the first generation."""

    @model_validator(mode="after")
    def _population_has_room(self) -> Self:
        if self.elite >= self.population or len(self.start) > self.population:
            raise ValueError("population must be above elite, and no less than the number of formulas in start")
        return self


def learn(task: Task, settings: Settings) -> LearnedFormula:
    examples = task.examples
    meter = Meter(task.budget)
    words = vocabulary(task.context.records.columns)
    start = [_starting_tree(text, words, examples.leaves) for text in settings.start]

    asked = task.fitness or F1
    scorer = asked.on(examples)

    def fitness(trees: Sequence[gp.PrimitiveTree]) -> np.ndarray:
        reached = np.array([scorer(margins(tree, examples, settings.boundary)) for tree in trees])
        meter.record(len(trees), reached.max())
        return reached - settings.node_penalty * np.array([len(tree) for tree in trees])

    with seeded(task.rng):
        best = evolve(primitive_set(examples.leaves), start, fitness, settings, meter)
    formula = simplify(as_formula(best, examples.leaves))
    return replace(with_odds(formula, settings.boundary, examples, adapts=False), history=meter.history)


def margins(tree: gp.PrimitiveTree, examples: Examples, boundary: float) -> np.ndarray:
    """The scores less the boundary, which a fitness reads as log-odds.

    A tree that would match two records with nothing to compare counts as wrong about every example.
    """
    formula = as_formula(tree, examples.leaves)
    if blank_score(formula) > boundary - CLEARANCE:
        return np.where(examples.match, -FARTHEST, FARTHEST)
    return (examples.score(formula) - boundary).clip(-FARTHEST, FARTHEST)


def evolve(
    primitives: gp.PrimitiveSet,
    start: list[gp.PrimitiveTree],
    fitness: Callable[[Sequence[gp.PrimitiveTree]], np.ndarray],
    settings: Settings,
    meter: Meter,
) -> gp.PrimitiveTree:
    """The fittest tree of any generation."""
    depths = [min(depth, settings.most_depth) for depth in FIRST_DEPTHS]
    grown = (gp.PrimitiveTree(gp.genHalfAndHalf(primitives, *depths)) for _ in range(settings.population - len(start)))
    children = [*start, *grown]
    trees: list[gp.PrimitiveTree] = []  # the last generation, fittest first
    scores = np.zeros(0)
    champions = []
    for _ in progress(meter.rounds(settings.generations), "Evolving", settings.generations):
        # The elite lives on unchanged, so only the children need scoring.
        trees = trees[: settings.elite] + children
        scores = np.r_[scores[: settings.elite], fitness(children)]
        order = np.argsort(-scores, kind="stable")
        trees = [trees[place] for place in order]
        scores = scores[order]
        champions.append((scores[0], trees[0]))
        children = [_child(trees, primitives, settings) for _ in range(settings.population - settings.elite)]
    return max(champions, key=lambda champion: champion[0])[1]


def _child(ranked: list[gp.PrimitiveTree], primitives: gp.PrimitiveSet, settings: Settings) -> gp.PrimitiveTree:
    """Bred from the winners of two tournaments. A child that grows too deep gives way to its parent."""
    parent = _tournament(ranked, settings.tournament)
    mate = _tournament(ranked, settings.tournament)
    child = copy(parent)
    if random.random() < settings.crossover:
        child, _ = gp.cxOnePoint(child, copy(mate))
    if random.random() < settings.mutation:
        (child,) = gp.mutUniform(child, lambda pset, type_: graft(pset), primitives)
    return child if child.height <= max(settings.most_depth, parent.height) else parent


def _tournament(ranked: list[gp.PrimitiveTree], size: int) -> gp.PrimitiveTree:
    """The fittest of `size` trees drawn at random."""
    return ranked[min(random.choices(range(len(ranked)), k=size))]


def graft(primitives: gp.PrimitiveSet) -> gp.PrimitiveTree:
    """A random subtree, for a mutation."""
    return gp.PrimitiveTree(gp.genGrow(primitives, *GRAFT_DEPTHS))


def primitive_set(leaves: Sequence[Leaf]) -> gp.PrimitiveSet:
    """DEAP only breeds the trees, so its primitives need no functions. A leaf is its place in `leaves`."""
    primitives = Primitives("classic", len(leaves))
    for name, arity in ARITIES.items():
        primitives.addPrimitive(None, arity, name)
    for value in CONSTANTS:
        primitives.addTerminal(value)
    return primitives


def as_formula(tree: gp.PrimitiveTree, leaves: Sequence[Leaf]) -> Node:
    """DEAP lists a tree's nodes with each operator before its arguments, and calls leaf number n ARGn."""
    stack = list[Node]()
    for item in reversed(tree):
        if item.arity == 0:
            is_leaf = isinstance(item.value, str)
            stack.append(leaves[int(item.value.removeprefix("ARG"))] if is_leaf else Const(item.value))
        elif item.name == "-":  # formulas have no such operator: a - b is a + -1 * b
            stack.append(Op("+", (stack.pop(), Op("*", (Const(-1.0), stack.pop())))))
        else:
            stack.append(Op(item.name, tuple(stack.pop() for _ in range(item.arity))))
    return stack[0]


def _starting_tree(text: str, vocabulary: Vocabulary, leaves: Sequence[Leaf]) -> gp.PrimitiveTree:
    """A user's formula as a tree that DEAP can breed."""
    where = f"The starting formula {text[:60]!r}"
    mapping = primitive_set(leaves).mapping

    def items(node: Node) -> list[object]:
        if isinstance(node, Named):
            return items(node.node)
        if isinstance(node, Const):
            return [gp.Terminal(float(node.value), False, object)]
        if isinstance(node, Leaf):
            if node not in leaves:
                offered = ", ".join(to_line(leaf) for leaf in leaves if leaf.columns == node.columns) or "nothing"
                raise InputError(f"{where} uses {to_line(node)}, which is not offered. In its place: {offered}.")
            return [mapping[f"ARG{leaves.index(node)}"]]
        if node.name not in ARITIES:
            raise InputError(f"{where} uses {node.name}. gp-classic takes only {' '.join(ARITIES)}.")
        # A tree's operators take two arguments at most, so a + b + c becomes (a + b) + c.
        joined = reduce(lambda left, right: [mapping[node.name], *left, *right], map(items, node.args))
        if len(joined) > MOST_STARTING_NODES:
            raise InputError(f"{where} has more than {MOST_STARTING_NODES:,} parts. Shorten it.")
        return joined if len(node.args) > 1 else [mapping[node.name], *joined]

    try:
        return gp.PrimitiveTree(items(parse(text, vocabulary)))
    except FormulaError as error:
        raise FormulaError(f"{where}: {error}") from None
