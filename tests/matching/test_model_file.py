import json
import math
from pathlib import Path

import pandas as pd
import pytest

import evodedup


def edit(**changes):
    Path("model.json").write_text(json.dumps(json.loads(Path("model.json").read_text()) | changes))


def test_a_reloaded_model_scores_and_saves_identically(files, model, new):
    loaded = evodedup.load("model.json")
    pd.testing.assert_frame_equal(loaded.pairs(new), model.pairs(new), check_exact=True)
    loaded.save("again.json")
    assert Path("again.json").read_bytes() == Path("model.json").read_bytes()


def test_a_model_holds_no_record_values(model, sample, linker, catalogues):
    for trained, data in ((model, sample), (linker, catalogues[0])):
        text = trained.stored.model_dump_json().lower()
        values = {cell.lower() for cell in data.to_numpy().ravel() if len(cell) > 5}
        assert len(values) > 100
        assert not [value for value in values if f'"{value}' in text or not value[0].isdigit() and value in text]


def test_an_edited_formula_is_the_one_that_scores(files, sample):
    edit(formula=["score = -3", "  + 5 * same(city)"])
    data = sample[:3].assign(id=["a", "b", "c"], city=["Ely", "ELY", "York"])
    edited = evodedup.load("model.json")
    scored = edited.score(data, candidates=pd.DataFrame({"left_id": ["a", "a"], "right_id": ["b", "c"]}))
    assert scored["probability"].tolist() == pytest.approx([1 / (1 + math.exp(-2)), 1 / (1 + math.exp(3))])
    assert "edited" in edited.show()


def test_a_measure_that_can_read_nothing_of_its_column_is_named(files, new, caplog):
    idle = "close(first_name) + unlike(close(first_name)) + days(street) + close(email) + digit_cosine(city)"
    edit(formula=f"-3 + 5 * same(phone) + close(postcode) + days(birth_date) + word_cosine(city) + {idle}")
    evodedup.load("model.json").apply(new)
    told = [record.getMessage() for record in caplog.records if record.levelname == "WARNING"]
    assert [text.split()[0] for text in told] == [
        "close(first_name)",
        "days(street)",
        "close(email)",
        "digit_cosine(city)",
    ]
    assert "`close` can read no value of first_name, whose kind is name" in told[0]


def test_a_mistake_in_an_edited_formula_is_pointed_at(files, cli, model):
    edit(formula=["score = -3", "  + 5 * same(citty)"])
    done = cli("show model.json")
    assert done.code == 2
    assert all(part in done.err for part in ("model.json: line 2, column 14", "city", "^"))
    with pytest.raises(evodedup.FormulaError, match="line 1"):
        model.with_formula("same(city) +")


def test_nothing_in_a_model_is_executed(files):
    edit(formula="open('made', 'w')")
    with pytest.raises(evodedup.FormulaError):
        evodedup.load("model.json")
    assert not Path("made").exists()


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        ({"version": 999}, "Upgrade"),
        ({"format": "other"}, "no evodedup model"),
        ({"threshold": 2}, "threshold"),
        ({"threshold": math.nan}, "threshold"),
        ({"columns": []}, "columns"),
        ({"surprise": 1}, "surprise is unknown"),
        ({"blocking": {"keys": [{"parts": [{"column": "absent"}], "sort_by": "city"}]}}, "absent"),
    ],
)
def test_damage_is_named(files, changes, told):
    edit(**changes)
    with pytest.raises(evodedup.ModelError, match=told):
        evodedup.load("model.json")


def test_a_column_may_not_be_listed_twice(files):
    columns = json.loads(Path("model.json").read_text())["columns"]
    edit(columns=[*columns, {"name": "city", "kind": "number"}])
    with pytest.raises(evodedup.ModelError, match="'city' twice"):
        evodedup.load("model.json")


@pytest.mark.parametrize(("text", "times"), [("[", 1_000_000), (" ", 20_000_000), ("9", 100_000), ("", 0)])
def test_deep_huge_and_empty_files_are_refused(tmp_path, text, times):
    (tmp_path / "model.json").write_text(text * times)
    with pytest.raises(evodedup.ModelError):
        evodedup.load(tmp_path / "model.json")


def test_control_characters_in_a_model_do_not_reach_the_terminal(files, cli):
    Path("model.json").write_text(Path("model.json").read_text().replace('"street"', r'"st\u001b[2J"'))
    edit(formula=[r'same("st\x1b[2J")'])
    done = cli("show model.json")
    assert done.code == 0
    assert "\x1b" not in done.out


def test_a_model_remembers_the_decimal_comma(catalogues, brief):
    data = [frame.assign(price=frame["price"].str.replace(".", ",")) for frame in catalogues]
    model = evodedup.train(data, entity="product", config=brief).with_formula("-5 + 10 * same(price)")
    batch = data[0][:1].assign(price="1.234"), data[1][:1].assign(price="1234")
    assert model.score(batch, candidates=pd.DataFrame({"left_id": [1], "right_id": [1]}))["match"].tolist() == [1]


@pytest.mark.parametrize(
    "path", sorted((Path(__file__).parents[1] / "released").glob("model-*.json")), ids=lambda p: p.name
)
def test_a_model_of_each_released_format_opens_whole_and_works(path, unseen):
    model, written = evodedup.load(path), json.loads(path.read_text("utf-8"))
    assert model.stored.model_dump(mode="json", exclude_unset=True) == written
    assert model.evaluate(unseen, entity="person")["f1"] > 0.95
