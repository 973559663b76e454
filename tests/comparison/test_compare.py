import os
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import evodedup
from evodedup.comparison import winner
from evodedup.comparison.tabulated import tabulated
from evodedup.comparison.trials import entrants, run_trials
from evodedup.comparison.winner import best
from evodedup.config import Config
from evodedup.customers import customers
from evodedup.formula.nodes import Const
from evodedup.learners.registry import learner
from evodedup.learners.task import Budget, LearnedFormula
from evodedup.records.inputs import as_sources
from evodedup.training.train import REPORTED_FOLD, prepare

NAME = "<script>.csv"
OPTIONS = {"entity": "person", "learners": ["gp-classic", "bat"], "evaluations": 200, "workers": 1}


@pytest.fixture(scope="module")
def people():
    return customers(300)


@pytest.fixture(scope="module")
def prepared(people):
    return prepare(as_sources([people]), "person", None, Config())


@pytest.fixture(scope="module")
def comparison(people):
    return evodedup.compare({NAME: people}, **OPTIONS)


def never(task):
    return LearnedFormula(Const(-9.0), adapts=False)


def refuses(task):
    raise evodedup.InputError("It needs nested records.")


def test_every_learner_meets_every_true_pair_with_the_same_budget(comparison, people):
    sizes, runs = people["person"].value_counts(), comparison.runs
    assert runs.groupby("learner")["true_pairs"].sum().tolist() == [(sizes * (sizes - 1)).sum()] * 2  # two seeds
    assert runs["evaluations"].between(200, 350).all()
    assert comparison.ranking["f1"].is_monotonic_decreasing
    for name, row in comparison.ranking.iterrows():
        own = runs[runs["learner"] == name]
        assert row["recall"] == pytest.approx(np.average(own["recall"], weights=own["true_pairs"]), abs=1e-3)
        assert row["f1_low"] < row["f1"] < row["f1_high"]
        assert comparison.models[name].validation["f1"] == pytest.approx(row["f1"], abs=1e-4)


def test_by_default_each_learner_gives_the_model_that_train_gives(people):
    settings = {"generations": 3, "population": 20}
    options = {"entity": "person", "config": {"learner": "gp-classic", "settings": settings}}
    compared = evodedup.compare(people, learners="gp-classic", seeds=1, workers=1, **options)
    assert compared.runs["evaluations"].tolist() == [20 + 16 + 16] * 4  # the elite of 4 is not scored again
    assert compared.models["gp-classic"].formula == evodedup.train(people, **options).formula


def test_saved_models_load_and_the_report_stands_alone(comparison, tmp_path):
    comparison.save(tmp_path / "new")
    assert evodedup.load(tmp_path / "new/bat.json").formula == comparison.models["bat"].formula
    assert pd.read_csv(tmp_path / "new/ranking.csv")["learner"].tolist() == list(comparison.models)
    page = (tmp_path / "new/report.html").read_text()
    assert "&lt;script&gt;.csv" in page
    assert page.count('<svg class="chart"') == 4
    assert not re.search(r"<script|https?:|src=|href=|\bnan\b", page)


def test_an_unguarded_script_with_two_workers_gives_the_same(comparison, people, tmp_path):
    people.to_csv(tmp_path / "people.csv", index=False)
    (tmp_path / "script.py").write_text("from evodedup.cli import main\nmain()\n")
    options = [
        "--entity",
        "person",
        "--learner",
        "gp-classic",
        "--learner",
        "bat",
        "--evaluations",
        "200",
        "--workers",
        "2",
        "-o",
        "out",
    ]
    command = [sys.executable, "script.py", "compare", "people.csv", *options]
    done = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, env=os.environ | {"PYTHONHASHSEED": "7"}
    )
    assert done.returncode == 0, done.stderr
    assert f"{comparison.ranking['f1'].iloc[0]:.3f}" in done.stdout
    columns = ["precision", "recall", "f1", "f1_low", "f1_high", "size"]
    written = pd.read_csv(tmp_path / "out/ranking.csv", index_col="learner")[columns]
    pd.testing.assert_frame_equal(written, comparison.ranking[columns].round(4), check_dtype=False)
    assert evodedup.load(tmp_path / "out/bat.json").formula == comparison.models["bat"].formula


def test_with_few_labels_the_figures_are_agreement_and_the_models_are_those_of_train(people, tmp_path):
    ordered = people.sort_values("person").reset_index(drop=True)[:51]
    left, right = ordered[:-1], ordered[1:].reset_index(drop=True)
    pairs = pd.DataFrame({"left_id": left["id"], "right_id": right["id"], "label": left["person"] == right["person"]})
    data, settings = people.drop(columns="person"), {"gp": {}, "tfidf": {}}
    options = {"learners": list(settings), "config": {"settings": settings}, "seeds": 1, "workers": 1}
    compared = evodedup.compare(data, labels=pairs, **options)
    compared.save(tmp_path)
    assert "51 labelled records" in compared.method
    assert "not accuracy" in compared.method
    for name, own in settings.items():
        model = evodedup.train(data, labels=pairs, learner=name, config={"settings": own})
        assert compared.models[name].stored == model.stored
        accuracy = model.evaluate(people, entity="person")["f1"]
        assert compared.ranking.loc[name, "f1"] == pytest.approx(accuracy, abs=0.1)


def test_a_source_with_duplicates_of_its_own_is_searched_as_in_train(people):
    is_second = people["person"].duplicated() & (np.arange(len(people)) % 8 > 0)
    is_second &= ~people["person"].where(is_second).duplicated()
    sides, options = [people[~is_second], people[is_second]], {"entity": "person"}
    compared = evodedup.compare(sides, learners="logistic", seeds=1, workers=1, **options)
    model = evodedup.train(sides, learner="logistic", **options)
    assert compared.models["logistic"].stored.sources == model.stored.sources
    assert model.stored.within == [True, False]
    assert compared.runs.loc[0, "f1"] == model.validation["f1"]
    assert "Only logistic was run." in str(compared)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"config": {"settings": {"batt": {}}}}, "belong to none"),
        ({"learners": ["psoo"]}, "Choose from gp"),
        ({"seeds": 0}, "seeds"),
        ({"seconds": -1}, "seconds"),
    ],
)
def test_bad_options_are_named(people, change, message):
    with pytest.raises(evodedup.InputError, match=message):
        evodedup.compare(people, **OPTIONS | change)


def test_too_few_duplicates_are_refused(people):
    with pytest.raises(evodedup.InputError, match="needs 8 labelled entities"):
        evodedup.compare(people.sort_values("person")[:14], **OPTIONS)


def test_evidence_computed_once_gives_what_the_pipeline_gives(prepared):
    fitted, table = prepared.fit(learner("gp", {"generations": 5}), 0, 1), tabulated(prepared)
    assert table.validate(fitted, 1) == prepared.validate(fitted, 1)
    assert table.exact_probability(fitted) == pytest.approx(
        replace(table, evidence=None).exact_probability(fitted), abs=1e-3
    )


def test_a_deterministic_learner_runs_once_on_each_fold(prepared):
    calls = []

    def counted(task):
        calls.append(task)
        return never(task)

    trials = run_trials(prepared, {"logistic": counted, "own": counted}, [1], 3, None, 1)
    assert len(calls) == 1 + 3
    assert [trial.seed for trial in trials["logistic"][0]] == [trial.seed for trial in trials["own"][0]]


def test_a_learner_that_refuses_is_left_out_unless_it_is_alone(prepared, caplog):
    assert list(run_trials(prepared, {"odd": refuses, "never": never}, [0], 1, Budget(), 1)) == ["never"]
    assert "Left out odd. It needs nested records." in caplog.text
    with pytest.raises(evodedup.InputError, match="nested"):
        run_trials(prepared, {"odd": refuses}, [0], 1, Budget(), 1)


def test_settings_reach_only_their_learner():
    tables, preset = Config(settings={"bat": {"size": 9}}), Config(learner="bat", settings={"size": 9})
    for config in (tables, preset):
        assert [learn.keywords["settings"].size for learn in entrants(["bat", "pso"], config).values()] == [9, 40]


def test_the_winner_is_chosen_without_the_reported_fold(prepared, monkeypatch):
    seen = []

    def spied(blind, learners, folds, **effort):
        seen.extend([*folds, *blind.examples.folds.ravel(), *blind.folds[blind.labels.entity >= 0]])
        return run_trials(blind, {"never": never, "bat": learners["bat"]}, folds, 1, Budget(100), 1)

    monkeypatch.setattr(winner, "run_trials", spied)
    monkeypatch.setattr(winner, "LEARNERS", ["bat"])
    assert best(prepared, Config()) == "bat"
    assert set(seen) == {0, 1, 2, 3} - {REPORTED_FOLD}


def test_train_with_best_gives_the_winners_own_model(people, monkeypatch):
    monkeypatch.setattr(winner, "best", lambda prepared, config: "bat")
    chosen = evodedup.train(people, entity="person", learner="best", config={"settings": {"bat": {"steps": 3}}})
    named = evodedup.train(people, entity="person", learner="bat", config={"settings": {"steps": 3}})
    assert chosen.stored == named.stored
    with pytest.raises(evodedup.InputError, match="`entity="):
        evodedup.train(people, learner="best")
