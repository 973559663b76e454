"""Each optimiser on functions whose optimum is known, and the fitness against scikit-learn."""

import subprocess
import sys
from contextlib import suppress
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from deap import gp
from sklearn.metrics import f1_score

from evodedup.formula.evaluate import evaluate
from evodedup.formula.nodes import Const, Leaf, Op, weighted_sum
from evodedup.learners.examples import Examples
from evodedup.learners.fitness import best_boundaries, f1
from evodedup.learners.gp import classic as gp_classic
from evodedup.learners.gp.terms import seeded
from evodedup.learners.odds import blank_score, guarded, with_odds
from evodedup.learners.optimiser import BudgetSpent, sparse_weights
from evodedup.learners.swarms import bat, pso
from evodedup.learners.task import LearnedFormula, Meter

X, Y = Leaf("same", ("x",)), Leaf("same", ("y",))
SWARMS = {
    "pso": partial(pso.minimise, settings=pso.Settings()),
    "pso-local": partial(pso.minimise, settings=pso.Settings(), reach=1),
    "bat": partial(bat.minimise, settings=bat.Settings()),
}
FUNCTIONS = {
    "sphere": (lambda p: ((p - 0.3) ** 2).sum(axis=1), [0.3] * 3),
    "corner": (lambda p: -p.sum(axis=1), [1] * 5),
    "rastrigin": (lambda p: ((5 * p - 1) ** 2 - 10 * np.cos(2 * np.pi * (5 * p - 1))).sum(axis=1), [0.2] * 2),
    "rosenbrock": (lambda p: 100 * (2 * p[:, 1] - 4 * p[:, 0] ** 2) ** 2 + (1 - 2 * p[:, 0]) ** 2, [0.5] * 2),
}


def examples_of(values, match, weight):
    values = np.array([values], np.float32)
    return Examples((X,), np.ones(1), values, match, weight, weight, *np.zeros((2, 2, len(match))))


def visited(minimise, cost, dimensions, steps, rng):
    """The swarm's positions at each step."""
    seen = []

    def loss(positions):
        if len(seen) == steps:
            raise BudgetSpent
        seen.append(positions.copy())
        return cost(positions)

    with suppress(BudgetSpent):
        minimise(loss, np.tile([-1.0, 1.0], (dimensions, 1)), rng)
    return seen


@pytest.mark.parametrize("swarm", SWARMS)
@pytest.mark.parametrize("function", FUNCTIONS)
def test_swarms_find_the_optimum(swarm, function):
    cost, optimum = FUNCTIONS[function]

    def finds(rng):
        points = np.vstack(visited(SWARMS[swarm], cost, len(optimum), 200, rng))
        best = points[cost(points).argmin()]
        return best == pytest.approx(optimum, abs=0.05)

    assert sum(finds(np.random.default_rng(seed)) for seed in range(5)) >= 3  # a run may settle in a local optimum


def test_in_a_ring_only_the_neighbours_hear_of_the_best():
    start = np.zeros((9, 1))
    start[4] = 1
    rng = SimpleNamespace(uniform=lambda *_: start, integers=lambda _: 0)
    minimise = partial(pso.minimise, settings=pso.Settings(size=9, inertia=0), reach=1)
    seen = visited(minimise, lambda positions: -positions[:, 0], 1, 2, rng)
    assert np.flatnonzero(seen[1]).tolist() == [3, 4, 5]


def test_classic_gp_finds_a_known_function():
    values = dict(zip((X, Y), np.random.default_rng(0).random((2, 50)), strict=True))
    target = values[X] * values[Y] + values[X]

    def fitness(trees):
        scores = (evaluate(gp_classic.as_formula(tree), values.get) for tree in trees)
        return np.array([-np.minimum(abs(score - target), 10).mean() for score in scores])

    def finds(rng):
        with seeded(rng):
            settings = gp_classic.Settings(generations=10)
            best = gp_classic.evolve(gp_classic.primitive_set((X, Y)), [], fitness, settings, Meter(None))
        return fitness([best])[0] > -1e-9

    assert any(finds(np.random.default_rng(seed)) for seed in range(5))  # about half the runs settle on 1.5 * x


@pytest.mark.parametrize("width", [2, 500])
def test_mutations_grow_subtrees_however_many_leaves_there_are(width):
    primitives = gp_classic.primitive_set([X] * width)
    with seeded(np.random.default_rng(0)):
        is_single = [len(gp.genGrow(primitives, *gp_classic.MUTATION_DEPTHS)) == 1 for _ in range(1000)]
    assert np.mean(is_single) == pytest.approx(1 / 3 + 2 / 3 * 0.3, abs=0.05)  # a depth of 0, or an early end


def test_pyswarms_leaves_a_fresh_process_as_it_was(tmp_path):
    code = (
        "import logging, evodedup.learners.swarms.pso as p; p._backend().topology.Star(); print(logging.root.handlers)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "[]\n"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("seed", range(5))
def test_the_best_cut_is_that_of_brute_force(seed):
    rng = np.random.default_rng(seed)
    scores, weight = rng.integers(-3, 6, 40).astype(float), rng.random(40) * 5
    examples = examples_of(scores, scores + rng.normal(0, 2, 40) > 1, weight)
    (reached,), (boundary,) = best_boundaries(scores[None], examples, floor=0)
    assert reached == pytest.approx(
        max(f1_score(examples.match, scores > cut, sample_weight=weight) for cut in range(6))
    )
    assert boundary > 0
    assert f1(scores > boundary, examples) == pytest.approx(reached)


def test_only_the_highest_positive_coordinates_weigh():
    assert sparse_weights(np.array([[0.2, 0.9, -1, 0.514], [-1, -0.5, 0.3, -0.2]]), 2).tolist() == [
        [0, 0.9, 0, 0.51],
        [0, 0, 0.3, 0],
    ]


@pytest.mark.parametrize("most", [1, 3, 20])
def test_of_equal_coordinates_the_first_weigh(most):
    points = np.random.default_rng(0).normal(size=(50, 8)).clip(-1, 1).round(1)
    ranks = np.argsort(-points, kind="stable").argsort()
    assert (sparse_weights(points, most) == np.where(ranks < most, points.clip(0), 0)).all()


def test_the_slope_is_that_of_the_odds():
    rng = np.random.default_rng(0)
    scores = rng.random(20_000)
    examples = examples_of(scores, rng.logistic(size=20_000) < 8 * (scores - 0.6), np.ones(20_000))
    assert with_odds(X, 0.6, examples, adapts=True).slope == pytest.approx(8, rel=0.05)


def test_huge_scores_of_matches_leave_non_matches_unlikely():
    examples = examples_of([0] * 60 + [1] * 40, np.arange(100) >= 60, np.ones(100))
    learned = with_odds(Op("exp", (Op("*", (Const(50.0), X)),)), 2, examples, adapts=False)
    assert learned.slope * (1 - learned.boundary) < -3


def test_a_formula_that_would_match_nothing_with_nothing_is_guarded():
    formula = guarded(LearnedFormula(weighted_sum(3, [(1, X)]))).formula
    assert blank_score(formula) == -2
    assert evaluate(formula, lambda leaf: np.array([0.5])) == [3.5]


def test_a_boundary_close_to_nothing_keeps_its_slope():
    rng = np.random.default_rng(0)
    scores = rng.uniform(-1, 1, 20_000)
    examples = examples_of(scores, rng.logistic(size=20_000) < 4 * (scores - 0.01), np.ones(20_000))
    learned = with_odds(X, 0.01, examples, adapts=True)
    assert learned.slope == pytest.approx(4, rel=0.05)
    assert learned.slope * (blank_score(learned.formula) - 0.01) <= -2
