"""Classic genetic programming on DEAP, after de Carvalho et al. (2012).

An individual is one tree of leaves, constants and + - * / exp. It predicts a match when its value exceeds a fixed
boundary. Its fitness is by default the F1 of those predictions, less a penalty for its size.
"""

import random
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import lru_cache, reduce
from operator import itemgetter
from typing import Self

import numpy as np
from deap import gp
from pydantic import Field, model_validator

from evodedup.arrays.parallel import progress
from evodedup.errors import FormulaError, InputError
from evodedup.evidence.registry import vocabulary
from evodedup.formula.nodes import Const, Leaf, Named, Node, Op
from evodedup.formula.parse import parse
from evodedup.formula.printing import to_line
from evodedup.formula.simplify import simplify
from evodedup.learners.examples import Examples
from evodedup.learners.fitness import F1, NODE_PENALTY
from evodedup.learners.gp.terms import seeded
from evodedup.learners.odds import CLEARANCE, LARGEST_MARGIN, blank_score, with_odds
from evodedup.learners.task import LearnedFormula, Meter, Task
from evodedup.schema import Strict

ARITIES = {"+": 2, "-": 2, "*": 2, "/": 2, "exp": 1}
CONSTANTS = (0.1, 0.2, 0.3, 0.5, 0.7, 1.0, 2.0, 3.0, 5.0, 9.0)
FIRST_DEPTHS = (1, 3)  # the minimum and maximum depth of the trees in the first generation
MUTATION_DEPTHS = (0, 2)  # the minimum and maximum depth of a subtree that a mutation grows
MOST_STARTING_NODES = 2_000  # limit on a user's starting formula: inlining its names can double its size per line
# Slopes (log-odds per unit of score) to try for each tree; its fitness is the best of them. The final slope is fitted
# later. With a slope of 1 alone, evidence in [0, 1] would have a worse log-loss than a constant.
SLOPES = (1, 4, 16)


class Primitives(gp.PrimitiveSet):
    # The chance that a growing branch ends early. DEAP's default is the terminals' share of the set, so with hundreds
    # of leaves and five operators nearly every subtree would be a single leaf.
    terminalRatio = 0.3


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

    @model_validator(mode="after")
    def _population_has_room(self) -> Self:
        if self.elite >= self.population or len(self.start) > self.population:
            raise ValueError("population must be above elite, and no less than the number of formulas in start")
        return self


def learn(task: Task, settings: Settings) -> LearnedFormula:
    examples, meter = task.examples, Meter(task.budget)
    objective, primitives = task.fitness or F1, primitive_set(examples.leaves)
    scorer, slopes = objective.on(examples), SLOPES[: 1 if objective.beta else None]  # F-scores ignore the slope
    start = [_starting_tree(text, task, primitives) for text in settings.start]

    @lru_cache(maxsize=4 * settings.population)  # many children are copies of a recent tree
    def formula_fitness(formula: Node) -> float:
        found = margins(formula, examples, settings.boundary)
        return max(scorer(slope * found) for slope in slopes)

    def fitness(trees: Sequence[gp.PrimitiveTree]) -> np.ndarray:
        reached = np.array([formula_fitness(as_formula(tree)) for tree in trees])
        meter.record(len(trees), reached.max())
        return reached - settings.node_penalty * np.array([len(tree) for tree in trees])

    with seeded(task.rng):
        formula = simplify(as_formula(evolve(primitives, start, fitness, settings, meter)))
    return replace(with_odds(formula, settings.boundary, examples, adapts=False), history=meter.history)


def margins(formula: Node, examples: Examples, boundary: float) -> np.ndarray:
    """Returns score minus boundary for each example, clipped. Fitness functions treat this value as log-odds."""
    if blank_score(formula) > boundary - CLEARANCE:  # a formula that matches blank records gets the worst fitness
        return np.where(examples.match, -LARGEST_MARGIN, LARGEST_MARGIN)
    return (examples.score(formula) - boundary).clip(-LARGEST_MARGIN, LARGEST_MARGIN)


def evolve(
    primitives: gp.PrimitiveSet,
    start: list[gp.PrimitiveTree],
    fitness: Callable[[Sequence[gp.PrimitiveTree]], np.ndarray],
    settings: Settings,
    meter: Meter,
) -> gp.PrimitiveTree:
    """Runs the evolution, and returns the fittest tree found in any generation."""
    depths = [min(depth, settings.most_depth) for depth in FIRST_DEPTHS]
    grown = (gp.PrimitiveTree(gp.genHalfAndHalf(primitives, *depths)) for _ in range(settings.population - len(start)))
    children, ranked, champions = [*start, *grown], list[tuple[float, gp.PrimitiveTree]](), []
    for _ in progress(meter.rounds(settings.generations), "Evolving", settings.generations):
        # The elite survives unchanged, so only the children need scoring.
        scored = [*ranked[: settings.elite], *zip(fitness(children), children, strict=True)]
        ranked = sorted(scored, key=itemgetter(0), reverse=True)
        champions.append(ranked[0])
        trees = [tree for _, tree in ranked]
        children = [_child(trees, primitives, settings) for _ in range(settings.population - settings.elite)]
    return max(champions, key=itemgetter(0))[1]


def _child(ranked: list[gp.PrimitiveTree], primitives: gp.PrimitiveSet, settings: Settings) -> gp.PrimitiveTree:
    """Breeds a child from two tournament winners. Returns the first parent instead if the child is too deep."""
    parent, mate = (ranked[min(random.choices(range(len(ranked)), k=settings.tournament))] for _ in range(2))
    child = copy(parent)
    if random.random() < settings.crossover:
        child, _ = gp.cxOnePoint(child, copy(mate))
    if random.random() < settings.mutation:
        (child,) = gp.mutUniform(child, lambda pset, type_: gp.genGrow(pset, *MUTATION_DEPTHS), primitives)
    return child if child.height <= max(settings.most_depth, parent.height) else parent


def primitive_set(leaves: Sequence[Leaf]) -> gp.PrimitiveSet:
    """Builds DEAP's primitive set, with formula nodes as terminals. Operators need no functions: DEAP runs no trees."""
    primitives = Primitives("classic", 0)
    for name, arity in ARITIES.items():
        primitives.addPrimitive(None, arity, name)
    primitives.terminals[object] = [gp.Terminal(node, False, object) for node in (*leaves, *map(Const, CONSTANTS))]
    return primitives


def as_formula(tree: gp.PrimitiveTree) -> Node:
    """Converts a DEAP tree, which lists its nodes in prefix order, to a formula."""
    stack = list[Node]()
    for item in reversed(tree):
        if item.arity == 0:
            stack.append(item.value)
        elif item.name == "-":  # formulas have no such operator: a - b is a + -1 * b
            stack.append(Op("+", (stack.pop(), Op("*", (Const(-1.0), stack.pop())))))
        else:
            stack.append(Op(item.name, tuple(stack.pop() for _ in range(item.arity))))
    return stack[0]


def _starting_tree(text: str, task: Task, primitives: gp.PrimitiveSet) -> gp.PrimitiveTree:
    """Parses a user's starting formula into a tree that DEAP can breed."""
    where, leaves = f"The starting formula {text[:60]!r}", task.examples.leaves

    def items(node: Node) -> list[object]:
        if isinstance(node, Named):
            return items(node.node)
        if isinstance(node, Leaf) and node not in leaves:
            offered = ", ".join(to_line(leaf) for leaf in leaves if leaf.columns == node.columns) or "nothing"
            raise InputError(f"{where} uses {to_line(node)}, which is not offered. In its place: {offered}.")
        if not isinstance(node, Op):
            return [gp.Terminal(node, False, object)]
        if node.name not in ARITIES:
            raise InputError(f"{where} uses {node.name}. gp-classic takes only {' '.join(ARITIES)}.")
        # A tree's operators take two arguments at most, so a + b + c becomes (a + b) + c.
        operator = primitives.mapping[node.name]
        joined = reduce(lambda left, right: [operator, *left, *right], map(items, node.args))
        if len(joined) > MOST_STARTING_NODES:
            raise InputError(f"{where} has more than {MOST_STARTING_NODES:,} parts. Shorten it.")
        return joined if len(node.args) > 1 else [operator, *joined]

    try:
        return gp.PrimitiveTree(items(parse(text, vocabulary(task.context.records.columns))))
    except FormulaError as error:
        raise FormulaError(f"{where}: {error}") from None
