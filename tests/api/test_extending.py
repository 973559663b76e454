"""Users' learners, measures and fitnesses, the evidence table and the scikit-learn estimator."""

import re
import sys
from inspect import signature
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import evodedup
from evodedup.customers import customers
from evodedup.distributed.apply import _check_model

BRIEF = {"gp": {"generations": 2}, "gp-classic": {"generations": 8, "population": 60}}


@pytest.fixture(scope="module")
def few():
    return customers(300)


def train(table, **options):
    return evodedup.train(table, entity="person", **options)


def same_start(left, right):
    return [one[:2] == other[:2] for one, other in zip(left, right, strict=True)]


def by_start(task):
    return "-8 + 6 * start(last_name) + 6 * same(email)"


def test_the_manual_s_page_runs(few, tmp_path, monkeypatch, process):
    page = (Path(__file__).parents[2] / "docs/extending.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    few.to_csv("sample.csv", index=False)
    Path("page.py").write_text("".join(re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)), "utf-8")
    done = process(sys.executable, "page.py")  # in a process of its own, since its measure stays
    assert done.returncode == 0, done.stderr
    ranking = pd.read_csv("comparison/ranking.csv", index_col="learner")
    assert set(ranking.index) == {"evolution", "gp", "pso", "bat", "udd"}
    assert ranking.loc["evolution", "f1"] > 0.8
    assert ranking.loc["evolution", "evaluations"] == 600
    assert ranking["fitness"].notna().all()
    assert set(pd.read_csv("comparison/convergence.csv")["learner"]) == set(ranking.index) - {"udd"}
    assert "training fitness" in Path("comparison/report.html").read_text("utf-8")


def test_the_command_line_imports_a_learner_whose_model_needs_no_code(few, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    few.to_csv("few.csv", index=False)
    Path("own_search.py").write_text(
        "import evodedup\n"
        "def search(loss, bounds, rng): return min(rng.uniform(-1, 1, (600, len(bounds))), key=loss)\n"
        "learner = evodedup.from_optimiser(search)\n"
        "def accuracy(match, probability, weight): return ((probability > 0.5) == match).mean()\n"
    )
    options = "few.csv --entity person --learner own_search:learner --fitness own_search:accuracy"
    assert cli(f"train {options} -o model.json").code == 0
    assert cli(f"compare {options} --seeds 1 --workers 1 -o out").code == 0
    del sys.modules["own_search"]
    assert evodedup.load("model.json").evaluate(few, entity="person")["f1"] > 0.8
    assert evodedup.load("out/own_search_learner.json").formula == evodedup.load("model.json").formula
    with pytest.raises(evodedup.InputError, match="never imports"):
        train(few, config={"learner": "own_search:learner"})
    assert "own_search" not in sys.modules


def test_the_budget_stops_an_optimiser_that_catches_errors(few):
    calls = []

    def endless(loss, bounds, rng):
        while len(calls) < 1000:
            try:
                calls.append(loss(rng.uniform(*bounds.T)))
            except Exception:
                calls.append(None)

    assert train(few, learner=evodedup.from_optimiser(endless, evaluations=50)).stored.training.learner == "endless"
    assert len(calls) == 2 * 50  # once for the held-out figures, and once on all the labels


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learner": lambda task: 1 / 0}, r"learner <lambda> raised ZeroDivisionError.*test_extending.py, line"),
        ({"learner": lambda task: None}, "learner <lambda> returned the NoneType"),
        ({"learner": lambda task: "same(nothing)"}, "learner <lambda> returned a wrong formula"),
        ({"learner": evodedup.from_optimiser(lambda *_: [0, 1], name="short")}, r"short returned .* shape \(2,\)"),
        ({"learner": evodedup.from_optimiser(lambda _, b, rng: b[:, 0] * np.nan, name="lost")}, "lost returned NaN"),
        ({"learner": evodedup.from_optimiser(lambda loss, *_: loss([0]), name="odd")}, "odd must give loss rows"),
        ({"learner": "no_such_module:learn"}, "no_such_module:learn raised ModuleNotFoundError"),
        ({"learner": "math:pi"}, "math:pi is a float"),
        ({"learner": by_start, "config": {"settings": {"size": 3}}}, r"by_start takes no \[settings\]"),
        ({"fitness": lambda *_: np.nan}, "fitness <lambda> returned NaN"),
        ({"fitness": lambda match, *_: match}, "fitness <lambda> returned an array"),
        ({"fitness": lambda: 1}, "fitness <lambda> raised TypeError"),
        ({"fitness": "f3"}, "fitness: Input should be 'f1'"),
        ({"fitness": "f2", "learner": "logistic"}, "logistic takes no fitness"),
    ],
)
def test_a_faulty_learner_or_fitness_is_named(few, options, message):
    with pytest.raises(evodedup.InputError, match=message):
        train(few, **options)


def test_a_faulty_learner_stops_a_comparison(few):
    with pytest.raises(evodedup.InputError, match="<lambda> raised"):
        evodedup.compare(few, entity="person", learners=[lambda task: 1 / 0, "tfidf"], seeds=1, workers=1)
    with pytest.raises(evodedup.InputError, match="Two learners are called <lambda>"):
        evodedup.compare(few, entity="person", learners=[lambda task: "1", lambda task: "2"])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda left, right: left[10**9], "raised IndexError"),
        (lambda left, right: 0.5, "returned one number"),
        (lambda left, right: left, "returned the ndarray"),
        (lambda left, right: np.full(len(left), np.nan), "returned NaN"),
        (lambda left, right: np.full(len(left), 100), "returned numbers from 100"),
    ],
)
def test_a_faulty_measure_is_named(few, function, message):
    with evodedup.add_measure("mine", function), pytest.raises(evodedup.InputError, match=f"measure mine {message}"):
        train(few)


@pytest.mark.parametrize("name", ["same", "unlike", "max", "if", "two words"])
def test_a_measure_needs_a_free_name(name):
    with pytest.raises(evodedup.InputError, match="name"):
        evodedup.add_measure(name, same_start)


def test_a_model_with_a_measure_works_only_where_that_is_known(few, tmp_path):
    with evodedup.add_measure("start", same_start):
        train(few, learner=by_start, output=tmp_path / "model.json")
        model = evodedup.load(tmp_path / "model.json")
        assert model.evaluate(few, entity="person")["precision"] > 0.9
        for target in ("sql", "python", "duckdb-expression", "postgresql-expression"):
            with pytest.raises(evodedup.InputError, match=r"cannot express start\(last_name\)"):
                model.export(target)
        with pytest.raises(evodedup.InputError, match="`start`, a measure of your own"):
            _check_model(model.stored)
    with pytest.raises(evodedup.FormulaError, match="unknown measure.*start"):
        evodedup.load(tmp_path / "model.json")


def test_the_evidence_is_that_of_the_named_rows(few):
    with evodedup.add_measure("equal", lambda left, right: left == right):
        table = evodedup.examples(few, entity="person")
    left, right = (few.set_index("id").loc[table[side]].reset_index() for side in ("left_id", "right_id"))
    assert list(table.columns[:3]) == ["left_id", "right_id", "match"]
    assert table["match"].equals(left["person"] == right["person"])
    assert table["match"].nunique() == 2
    assert table["equal(last_name)"].equals(table["same(last_name)"])
    assert table["same(last_name)"][(left["last_name"] == right["last_name"]) & (left["last_name"] > "")].all()


@pytest.mark.parametrize("fitness", ["f0.5", "log-loss", "cluster-f1"])
@pytest.mark.parametrize("learner", ["gp", "gp-classic", "bat"])
def test_each_search_takes_each_kind_of_fitness(few, learner, fitness):
    model = train(few, learner=learner, fitness=fitness, config={"settings": BRIEF.get(learner, {"steps": 3})})
    assert model.evaluate(few, entity="person")["f1"] > 0.6


@pytest.mark.parametrize("seed", range(4))
def test_gp_classic_does_not_settle_for_a_constant_under_log_loss(few, seed):
    model = train(few, learner="gp-classic", fitness="log-loss", seed=seed, config={"settings": BRIEF["gp-classic"]})
    assert model.evaluate(few, entity="person")["f1"] > 0.6


def test_the_estimator_survives_clone_and_a_pipeline(few):
    rows, person = few.drop(columns="person"), few["person"]
    estimator = clone(evodedup.Deduplicator(seed=1, ignore=["phone"]))
    with pytest.raises(NotFittedError):
        estimator.predict(rows)
    pipeline = make_pipeline(FunctionTransformer(lambda table: table.fillna("")), estimator).fit(rows, person)
    model = train(few, seed=1, ignore=["phone"])
    assert pipeline.predict(rows).tolist() == model.apply(rows)["cluster_id"].tolist()
    assert pipeline.score(rows, person) == pytest.approx(model.evaluate(few, entity="person")["f1"], abs=1e-4)
    assert evodedup.Deduplicator().fit_predict(rows).tolist() == evodedup.dedupe(rows)["cluster_id"].tolist()
    with pytest.raises(evodedup.InputError, match="y needs one entity"):
        estimator.fit(rows, person[:5])


def test_the_estimator_takes_the_settings_of_train():
    assert set(evodedup.Deduplicator().get_params()) == set(signature(evodedup.train).parameters) - {"data", "output"}


def test_only_the_estimator_imports_scikit_learn(process):
    code = "import sys, evodedup as e; e.train, e.examples, e.from_optimiser, e.add_measure; print(*sys.modules)"
    modules = process(sys.executable, "-c", code).stdout.split()
    assert "evodedup.api.evidence" in modules
    assert "sklearn" not in modules
