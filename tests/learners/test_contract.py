"""What every learner in the registry owes its callers."""

import logging
import random

import numpy as np
import pandas as pd
import pytest

import evodedup
from evodedup import training
from evodedup.config import Config
from evodedup.errors import InputError
from evodedup.learners.registry import LEARNERS, learner
from evodedup.learners.task import Budget
from evodedup.records.inputs import as_sources

SEARCHING = ["gp-classic", "pso", "pso-local", "bat"]
QUICK = {"gp": {"generations": 3}, "gp-classic": {"generations": 8}} | {name: {"steps": 20} for name in SEARCHING[1:]}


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
def study(people):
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
def test_a_budget_replaces_the_stopping_rule(name, study):
    one_round = {"generations" if name == "gp-classic" else "steps": 1}
    history = study.fit(learner(name, one_round), 0, budget=Budget(evaluations=600)).history
    assert history[-2].evaluations < 600 <= history[-1].evaluations
    assert [step.f1 for step in history] == sorted(step.f1 for step in history)
    assert len(study.fit(learner(name, {}), 0, budget=Budget(seconds=0)).history) == 1


@pytest.mark.parametrize("name", LEARNERS)
def test_a_wrong_setting_lists_the_valid_ones(name):
    with pytest.raises(InputError, match=r"colour is unknown. Valid names there: \w+"):
        learner(name, {"colour": 1})
