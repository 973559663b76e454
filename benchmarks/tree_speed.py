"""Trees scored a second by gp-classic, against DEAP's gp.compile called pair by pair.

Usage: python benchmarks/tree_speed.py FOLDER [SET] [TREES]
FOLDER holds datasets/ and yardstick/; SET is a set of one table. Writes results/tree_speed.json.
"""

import json
import math
import operator
import sys
from pathlib import Path
from time import process_time

import numpy as np
from deap import gp
from threadpoolctl import threadpool_limits

from evodedup.config import Config
from evodedup.formula.nodes import Const
from evodedup.formula.operators import LARGEST_EXPONENT, SMALLEST_DIVISOR
from evodedup.learners.fitness import f1
from evodedup.learners.gp import classic as gp_classic
from evodedup.learners.gp.terms import seeded
from evodedup.records.inputs import as_sources
from evodedup.training import train as training

DEPTHS = (2, 5)
SCALAR_FUNCTIONS = {
    "+": ("add", operator.add),
    "-": ("sub", operator.sub),
    "*": ("mul", operator.mul),
    "/": ("div", lambda a, b: a / b if abs(b) >= SMALLEST_DIVISOR else 1.0),
    "exp": ("exp", lambda x: math.exp(min(max(x, -LARGEST_EXPONENT), LARGEST_EXPONENT))),
}


def pair_by_pair(trees, examples, boundary):
    primitives = gp.PrimitiveSet("scalar", len(examples.leaves))
    for symbol, (name, function) in SCALAR_FUNCTIONS.items():
        primitives.addPrimitive(function, gp_classic.ARITIES[symbol], name)

    def scalar(item):
        if item.arity:
            return primitives.mapping[SCALAR_FUNCTIONS[item.name][0]]
        if isinstance(item.value, Const):
            return gp.Terminal(item.value.value, False, object)
        return primitives.mapping[f"ARG{examples.row_of[item.value]}"]

    named = [gp.PrimitiveTree(map(scalar, tree)) for tree in trees]
    rows, started, reached = examples.values.T.tolist(), process_time(), []
    for tree in named:
        function = gp.compile(tree, primitives)
        reached.append(f1(np.array([function(*row) > boundary for row in rows]), examples))
    return reached, process_time() - started


def tree_f1(tree, examples, boundary):
    return f1(gp_classic.margins(gp_classic.as_formula(tree), examples, boundary) > 0, examples)


def whole_columns(trees, examples, boundary):
    started = process_time()
    reached = [tree_f1(tree, examples, boundary) for tree in trees]
    return reached, process_time() - started


def main(folder, name="cora", count=300):
    records, truth = as_sources([Path(folder, "datasets", name, file) for file in ("records.csv", "truth.csv")])
    examples, boundary = training.prepare([records], None, truth, Config()).examples, gp_classic.Settings().boundary
    primitives, trees = gp_classic.primitive_set(examples.leaves), []
    with seeded(np.random.default_rng(0)):
        while len(trees) < int(count):
            tree = gp.PrimitiveTree(gp.genHalfAndHalf(primitives, *DEPTHS))
            if tree_f1(tree, examples, boundary):  # gp-classic rejects some trees without scoring them
                trees.append(tree)
    with threadpool_limits(1):
        ours, our_seconds = whole_columns(trees, examples, boundary)
        theirs, their_seconds = pair_by_pair(trees, examples, boundary)
    figures = {
        "set": name,
        "examples": len(examples),
        "leaves": len(examples.leaves),
        "trees": len(trees),
        "mean_nodes": round(np.mean([len(tree) for tree in trees]), 1),
        "trees_with_the_same_f1": int(np.isclose(ours, theirs, atol=0.001).sum()),
        "gp_classic_trees_a_cpu_second": round(len(trees) / our_seconds, 1),
        "gp_compile_trees_a_cpu_second": round(len(trees) / their_seconds, 1),
        "ratio": round(their_seconds / our_seconds, 1),
    }
    output = Path(__file__).parents[1] / "results" / "tree_speed.json"
    output.parent.mkdir(exist_ok=True)
    output.write_text(json.dumps(figures, indent=2) + "\n")
    print(output.read_text())


if __name__ == "__main__":
    main(*sys.argv[1:])
