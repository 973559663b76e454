import json

import numpy as np
import pytest

import evodedup
from evodedup.config import Config
from evodedup.errors import FormulaError, InputError
from evodedup.evidence.bank import tabulate
from evodedup.formula.nodes import leaves
from evodedup.records.inputs import as_sources
from evodedup.records.pairs import Pairs
from evodedup.training.train import prepare


def preferring(model, preference):
    (found,) = (one for one in (model, *model.alternatives) if preference in one.stored.training.prefer)
    return found


def size(model):
    return len(leaves(model.stored.tree))


def test_each_preference_has_a_model_that_finds_customers(model, unseen):
    accurate, short, fast = (preferring(model, name) for name in ("accurate", "short", "fast"))
    assert accurate is model
    assert size(short) < size(accurate)
    assert fast.stored.training.speed > accurate.stored.training.speed == 1
    assert len(fast.stored.blocking.keys) < len(accurate.stored.blocking.keys)
    for other in model.alternatives:
        assert other.validation["f1"] > 0.9
        assert other.evaluate(unseen, entity="person")["f1"] > 0.9


def test_alternatives_come_shortest_first_and_survive_the_file(model, tmp_path):
    model.save(tmp_path / "model.json")
    loaded = evodedup.load(tmp_path / "model.json")
    assert loaded.alternatives == model.alternatives
    sizes = [size(other) for other in loaded.alternatives]
    assert sizes == sorted(sizes)
    assert preferring(loaded.alternatives[0], "accurate").formula == model.formula


def test_prefer_saves_that_alternative(files, cli, model):
    printed = cli("train sample.csv --entity person --prefer fast -o fast.json").out
    fast, expected = evodedup.load("fast.json"), preferring(model, "fast")
    assert (fast.formula, fast.stored.blocking) == (expected.formula, expected.stored.blocking)
    (row,) = (line for line in printed.splitlines() if "(this model)" in line)
    assert row.split()[-5:-2] == [str(size(fast)), f"{fast.validation['f1']:.3f}", f"{fast.stored.training.speed:.1f}x"]
    assert all(name in printed for name in ("accurate", "short", "fast"))


def test_an_unknown_preference_is_refused(sample):
    with pytest.raises(InputError, match="accurate.*short.*fast"):
        evodedup.train(sample, entity="person", prefer="cheap")


def test_a_learner_of_one_formula_says_so(sample, caplog):
    model = evodedup.train(sample[:300], entity="person", learner="logistic", prefer="short")
    assert model.alternatives == []
    assert "no short formula" in caplog.text


def test_an_edited_formula_has_no_alternatives(model):
    edited = model.with_formula("-3 + 9 * same(email)")
    assert "--prefer" not in edited.describe()
    assert edited.alternatives == []


def test_a_damaged_alternative_is_refused_on_loading(model, tmp_path):
    content = json.loads(model.stored.model_dump_json())
    content["alternatives"][0]["formula"] = ["score = same(nothing)"]
    (tmp_path / "model.json").write_text(json.dumps(content))
    with pytest.raises(FormulaError, match="nothing"):
        evodedup.load(tmp_path / "model.json")


def test_the_report_plots_the_alternatives(model, new, tmp_path):
    model.apply(new, report=tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    chart = page.split("<h3>The models of this training</h3>")[1].split("</svg>")[0]
    assert chart.count("<circle") == 1 + len(model.alternatives)


def test_missing_values_are_learned_as_they_are_scored(sample):
    prepared = prepare(as_sources([sample]), "person", None, Config())
    examples = prepared.examples[prepared.examples.records[0] >= 0].with_missing()
    absences = examples.leaves[len(prepared.examples.leaves) :]
    assert absences
    scored = tabulate(absences, prepared.context, Pairs(*examples.records))
    np.testing.assert_array_equal(examples.values[-len(absences) :], scored)
