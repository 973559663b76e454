from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from evodedup.formula.nodes import Leaf, leaves
from evodedup.learners.examples import Examples
from evodedup.learners.gp import evolve
from evodedup.learners.task import Budget, Task

COLUMNS = "abcdefghij"


def planted(rule, seed, count=4000, missing=0.0):
    """Each column agrees in half the pairs, by chance. `rule` says from those agreements which pairs match."""
    rng = np.random.default_rng(seed)
    is_held = rng.random((len(COLUMNS), count)) >= missing
    agrees = rng.random((len(COLUMNS), count)) < 0.5
    same, different = agrees & is_held, ~agrees & is_held
    bank = [Leaf("same", (name,), view) for view in ("", "unlike") for name in COLUMNS]
    match = rule(dict(zip(COLUMNS, same, strict=True)), dict(zip(COLUMNS, ~is_held, strict=True)))
    folds, ones = np.tile(rng.integers(4, size=count), (2, 1)), np.ones(count)
    values = np.vstack([same, different]).astype(np.float32)
    return Examples(tuple(bank), np.full(len(bank), 15), values, match, ones, ones, folds, np.zeros((2, count), int))


def learned(examples, seed=0, budget=None, **settings):
    return evolve.learn(Task(examples, None, np.random.default_rng(seed), budget), evolve.Settings(**settings))


def f1(formula, examples):
    return f1_score(examples.match, examples.score(formula) > 0)


INTERACTIONS = {
    "two ways to match": (lambda same, _: same["a"] & same["b"] | same["c"] & same["d"], 0),
    "one column stands in for a missing one": (
        lambda same, missing: same["a"] & same["c"] | missing["a"] & same["b"],
        0.3,
    ),
    "evidence against counts unless excused": (
        lambda same, _: same["a"] & ~(~same["b"] & ~same["c"]) & ~(~same["d"] & ~same["e"]),
        0,
    ),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", INTERACTIONS)
def test_a_planted_interaction_is_found(name, seed):
    rule, missing = INTERACTIONS[name]
    sample, new = (planted(rule, number, missing=missing) for number in (seed, 100))
    table, new_table = (part.with_missing().values.T for part in (sample, new))
    any_sum = LogisticRegression(C=100).fit(table, sample.match)
    assert f1_score(new.match, any_sum.predict(new_table)) < 0.92
    assert f1(learned(sample, seed, generations=0).formula, new) < 0.92
    assert f1(learned(sample, seed).formula, new) == 1


def test_the_entities_that_choose_do_not_breed(monkeypatch):
    sample, seen, real = planted(INTERACTIONS["two ways to match"][0], 0, 600), [], evolve.evolve
    sample = replace(sample, folds=np.random.default_rng(0).integers(4, size=(2, 600)))
    monkeypatch.setattr(evolve, "evolve", lambda examples, *rest: seen.append(examples) or real(examples, *rest))
    learned(sample)
    assert set(seen[0].folds.flat) == {0, 1, 2}


def test_a_leaf_that_only_the_choosing_entities_need_is_kept():
    sample = planted(lambda same, _: same["a"], 0, 400)
    is_relative = (sample.folds[0] == 3) & sample.match & (np.arange(400) % 3 == 0)
    sample.values[sample.row_of[Leaf("same", ("b",), "unlike")]] = is_relative
    sample.values[sample.row_of[Leaf("same", ("b",))]] = 0
    sample = replace(sample, match=sample.match & ~is_relative)
    assert f1(learned(sample).formula, sample) == 1


def test_the_search_grows_with_the_labels():
    rule = INTERACTIONS["two ways to match"][0]
    few, many = (len(learned(planted(rule, 0, count), patience=100).history) for count in (40, 1000))
    assert 1 <= few < many / 3


def test_a_budget_replaces_the_stopping_rule():
    history = learned(planted(lambda same, _: same["a"], 0, 200), budget=Budget(evaluations=3000), patience=1).history
    assert history[-2].evaluations < 3000 <= history[-1].evaluations


@pytest.mark.parametrize(("seed", "pairs"), [(0, 4_000), *((seed, 16_000) for seed in range(4))])
def test_short_and_fast_give_up_what_adds_little(seed, pairs):
    """A costly column settles a few matches."""
    sample = planted(lambda same, _: same["a"] & same["b"], 0, pairs)
    row, is_odd = sample.row_of[Leaf("same", ("c",))], sample.match & (np.arange(len(sample)) % 150 == 0)
    sample.values[:, is_odd] = 0
    sample.values[row] = is_odd
    sample.costs[[row, row + len(COLUMNS)]] = 3_000
    found = learned(sample, seed)
    assert sample.leaves[row] in leaves(found.formula)
    assert all("c" not in leaf.columns for leaf in leaves(found.alternatives["fast"]))
    assert len(leaves(found.alternatives["short"])) < len(leaves(found.formula))
    assert all(f1(formula, sample) > 0.98 for formula in found.alternatives.values())


@pytest.mark.parametrize("folds", [0, 3, -1])
def test_one_fold_is_enough(folds):
    sample = planted(lambda same, _: same["a"], 0, 60)
    assert f1(learned(replace(sample, folds=np.full_like(sample.folds, folds))).formula, sample) == 1
