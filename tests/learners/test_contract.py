"""What every learner in the registry owes its callers."""

import logging
import random
import re
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evodedup
from evodedup.config import Config, load_config
from evodedup.errors import InputError
from evodedup.formula.nodes import leaves
from evodedup.learners import udd
from evodedup.learners.registry import DETERMINISTIC, LEARNERS, NEED_NO_LABELS, learner
from evodedup.learners.task import Budget, Task
from evodedup.records.inputs import as_sources
from evodedup.training import train as training

PRESETS = Path(__file__).parents[2] / "configs"
SEARCHING = ["gp-classic", "pso", "pso-local", "bat"]
QUICK = {"gp": {"generations": 3}, "gp-classic": {"generations": 12}} | {name: {"steps": 20} for name in SEARCHING[1:]}


@pytest.fixture(scope="module")
def people():
    rng, letters = random.Random(0), "abcdefghijklmnoprstuvw"
    rows = []
    for entity in range(120):
        row = {name: "".join(rng.choices(letters, k=9)) for name in ("given", "family", "street", "town")}
        rows.append(row | {"entity": f"e{entity}"})
        if entity % 2:
            slip = rng.choice(list(row))
            rows.append(rows[-1] | {slip: row[slip][:-1]})
    return pd.DataFrame(rows)


@pytest.fixture(scope="module")
def prepared(people):
    return training.prepare(as_sources([people]), "entity", None, Config())


def global_state():
    root, (_, keys, *rest) = logging.getLogger(), np.random.get_state()
    return root.level, list(root.handlers), random.getstate(), keys.tolist(), rest


@pytest.mark.parametrize("name", LEARNERS)
def test_contract(name, people, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before, config = global_state(), {"learner": name, "settings": QUICK.get(name, {})}
    model = evodedup.train(people, entity="entity", config=config)
    assert global_state() == before
    assert not list(tmp_path.iterdir())
    assert model.validation["f1"] > 0.9

    random.random(), np.random.random()
    again = evodedup.train(people[::-1], entity="entity", config=config)
    assert (again.formula, again.stored.calibration) == (model.formula, model.stored.calibration)

    model.save("model.json")
    loaded = evodedup.load("model.json")
    assert loaded.evaluate(people, entity="entity")["f1"] > 0.9

    strangers = pd.DataFrame({"id": list("abcd"), "given": ["", "", "ann", ""], "family": ["", "", "", "lee"]})
    pairs = pd.DataFrame({"left_id": list("aac"), "right_id": list("bcd")})
    scored = loaded.score(strangers.assign(street="", town=""), candidates=pairs)
    assert not scored["match"].any()


@pytest.mark.parametrize("name", SEARCHING)
def test_a_budget_replaces_the_stopping_rule(name, prepared):
    one_round = {"generations" if name == "gp-classic" else "steps": 1}
    history = prepared.fit(learner(name, one_round), 0, budget=Budget(evaluations=600)).history
    assert history[-2].evaluations < 600 <= history[-1].evaluations
    assert [step.fitness for step in history] == sorted(step.fitness for step in history)
    assert len(prepared.fit(learner(name, {}), 0, budget=Budget(seconds=0)).history) == 1


@pytest.mark.parametrize("name", LEARNERS)
def test_a_wrong_setting_lists_the_valid_ones(name):
    with pytest.raises(InputError, match=r"colour is unknown. Valid names there: \w+"):
        learner(name, {"colour": 1})


@pytest.mark.parametrize("name", LEARNERS)
def test_each_learner_has_a_preset_of_its_defaults(name):
    config, settings = load_config(PRESETS / f"{name}.toml"), import_module(LEARNERS[name]).Settings
    assert config.learner == name
    assert settings(**config.settings) == settings()


@pytest.mark.parametrize("name", DETERMINISTIC)
def test_a_deterministic_learner_needs_no_generator(name, prepared):
    assert leaves(learner(name, {})(Task(prepared.examples, prepared.context, None)).formula)


def test_every_preset_loads():
    configs = [load_config(path) for path in PRESETS.glob("*.toml")]
    assert len([learner(config.learner, config.settings) for config in configs]) > len(LEARNERS)


@pytest.mark.parametrize("name", SEARCHING[1:])
def test_swarms_keep_to_their_terms(name, prepared):
    assert 1 <= len(leaves(prepared.fit(learner(name, {"steps": 5, "most_terms": 3}), 0).formula)) <= 3


def test_classic_gp_starts_from_the_users_formulas(prepared):
    good = "2 * same(given) + same(family) + same(town) + same(street) - 0.5"
    settings = {"population": 2, "elite": 1, "generations": 1, "start": [good]}
    fitted = prepared.fit(learner("gp-classic", settings), 0)
    assert len(leaves(fitted.formula)) == 4
    assert fitted.history[-1].fitness > 0.95


@pytest.mark.parametrize(
    ("text", "message"),
    [("min(same(town), 1)", "takes only"), ("days(town)", r"In its place: .*same\(town\)"), ("same(x)", "starting")],
)
def test_a_starting_formula_that_cannot_be_bred_is_refused(text, message, prepared):
    with pytest.raises(evodedup.EvodedupError, match=message):
        prepared.fit(learner("gp-classic", {"start": [text]}), 0)


@pytest.mark.parametrize("name", NEED_NO_LABELS)
def test_training_without_labels_claims_no_accuracy(name, people):
    model = evodedup.train(people.drop(columns="entity"), learner=name)
    assert (model.validation, model.stored.training.blocking_recall) == (None, None)
    assert "without labels" in model.show()
    assert model.evaluate(people, entity="entity")["f1"] > 0.9


def test_labels_teach_udd_nothing(people):
    without = evodedup.train(people.drop(columns="entity"), learner="udd")
    assert without.formula == evodedup.train(people, entity="entity", learner="udd").formula


def test_other_learners_ask_for_labels(people):
    with pytest.raises(InputError, match="gp needs labels.*need none: udd, tfidf"):
        evodedup.train(people)


def test_udd_links_two_sources_and_logs_its_rounds(people, caplog):
    is_second = people["entity"].duplicated()
    sides = [people[~is_second], people[is_second]]
    with caplog.at_level("INFO", "evodedup"):
        model = evodedup.train([side.drop(columns="entity") for side in sides], learner="udd")
    assert "UDD round 1: WCSS found 60 pairs, the SVM 0. Weights: family 0.2" in caplog.text
    assert model.evaluate(sides, entity="entity")["f1"] == 1


def test_udd_links_sources_that_never_spell_a_category_alike(people):
    is_second = people["entity"].duplicated()
    first, second = people[~is_second].assign(kind="journal"), people[is_second].assign(kind="journals")
    sides = [side[["given", "family", "kind", "entity"]] for side in (first, second)]
    config = {"learner": "udd", "columns": {"kind": {"kind": "category"}}}
    model = evodedup.train([side.drop(columns="entity") for side in sides], config=config)
    assert "edits(kind)" in model.formula
    assert model.evaluate(sides, entity="entity")["f1"] > 0.95


@pytest.mark.parametrize(("name", "published"), [("tfidf", 0.7), ("dogmatix", 0.55), ("xmldup", 0.7)])
def test_a_threshold_is_the_stated_one_or_fitted_to_labels_or_the_published_one(name, published, people):
    rng = random.Random(0)
    noise = {f"extra{n}": ["".join(rng.choices("abcdefghijklmnop", k=9)) for _ in people.index] for n in range(4)}
    diluted = people.assign(**noise)  # half of each record differs, so no duplicate reaches the published threshold

    def trained(settings, **labels):
        data = diluted if labels else diluted.drop(columns="entity")
        model = evodedup.train(data, config={"learner": name, "settings": settings}, **labels)
        return model.stored.calibration.boundary, model.evaluate(diluted, entity="entity")["recall"]

    assert trained({}) == (published, 0)
    assert trained({}, entity="entity")[1] > 0.95
    assert trained({"threshold": 0.9}, entity="entity")[0] == 0.9


def test_other_evidence_is_taken_from_the_real_pairs_alone(prepared):
    examples = prepared.examples
    other = examples.with_leaves(examples.leaves[:2], prepared.context)
    assert 0 < len(other) < len(examples)
    assert other.match.sum() == examples.match.sum()
    assert (other.values == examples.values[:2, : len(other)]).all()


def test_udd_says_when_nothing_reaches_its_threshold(people, caplog):
    evodedup.train(people.drop(columns="entity").drop_duplicates("given").iloc[:2], learner="udd")
    assert "nothing to learn from" in caplog.text


def test_udd_weighs_columns_as_the_method_says():
    values = np.array([[1, 0.8], [0.9, 0.7], [0.1, 0.5], [0.3, 0.7]])
    first, second = udd.iterate(
        values, np.ones((4, 2)), np.array([True, True, False, False]), udd.Settings(svm_cost=100)
    )
    assert first.weights == pytest.approx([2 / 3, 1 / 3])
    assert (first.by_wcss, first.by_svm, second.by_wcss) == (1, 1, 0)
    assert second.weights == pytest.approx((first.weights + np.array([1.9, 1.5]) / 3.4) / 2)


def sorted_model(people, **settings):
    config = {"learner": "tfidf", "blocking": {"sorted_neighbourhood": {"window": 2} | settings}}
    return evodedup.train(people, entity="entity", config=config)


def test_sorting_passes_are_added_until_the_recall_is_met(people, tmp_path):
    assert len(sorted_model(people, recall=0.5).stored.blocking.keys) == 1
    sorted_model(people, recall=1).save(tmp_path / "model.json")
    model = evodedup.load(tmp_path / "model.json")
    assert len(model.stored.blocking.keys) == 2
    assert model.evaluate(people[::-1], entity="entity")["blocking_recall"] == 1
    assert "window of 2 sorted by keyword 1" in model.show()


def test_pan_and_chens_preset_joins_tfidf_the_network_and_sorting(people):
    model = evodedup.train(people, entity="entity", config=PRESETS / "pan-chen.toml")
    assert set(re.findall(r"(\w+)\(", model.formula)) == {"word_cosine", "missing", "sigmoid"}
    assert 1 / (1 + np.exp(-model.stored.calibration.boundary)) == pytest.approx(0.7, abs=1e-4)
    assert model.stored.blocking.neighbours == 0
    assert "window of 10 sorted by keyword" in model.show()
    assert model.evaluate(people, entity="entity")["f1"] > 0.95


def test_a_network_on_tfidf_alone_keeps_the_published_threshold(prepared):
    stated, unstated = (learner("neural", {"inputs": "tfidf"} | more) for more in ({"threshold": 0.7}, {}))
    assert prepared.fit(unstated, 0) == prepared.fit(stated, 0)


def test_sorting_warns_of_a_missed_target(people, caplog):
    assert sorted_model(people, most_passes=1).stored.training.blocking_recall < 0.98
    assert "below the recall target" in caplog.text


def test_sorting_needs_labels(people):
    with pytest.raises(InputError, match="nearest neighbours"):
        evodedup.train(people, config={"learner": "udd", "blocking": {"sorted_neighbourhood": {}}})
