import errno
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evodedup


@pytest.fixture
def faulty(files, sample, new):
    new[["id", "city"]].to_csv("narrow.csv", index=False)
    pd.concat([new, new[:2]]).to_csv("repeated.csv", index=False)
    sample.assign(person=sample["id"]).to_csv("singles.csv", index=False)
    sample.assign(person="same").to_csv("one.csv", index=False)
    sample.assign(person="").to_csv("blank.csv", index=False)
    sample[:0].to_csv("empty.csv", index=False)
    a, b = sample["id"][:2]
    pd.DataFrame({"left_id": [a], "right_id": ["\x1b[2J"]}).to_parquet("escape.parquet")
    lines = Path("new.csv").read_text().splitlines()
    texts = {
        "strangers.csv": f"id,entity\n{a},1\nnobody,1\nno one,1\n",
        "unsure.csv": f"left_id,right_id,label\n{a},{b},unsure\n",
        "maybe.csv": f"left_id,right_id,label\n{a},{b},0.7\n",
        "ragged.csv": "\n".join([*lines[:3], lines[3] + ",surplus", *lines[4:]]),
        "quote.csv": "\n".join([*lines[:3], '"open,' + lines[3]]),
        "text.parquet": "\n".join(lines),
        "cut.json": Path("model.json").read_text()[:200],
        "typo.toml": "ignor = []",
        "out.csv": "earlier",
    }
    for name, text in texts.items():
        Path(name).write_text(text)


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("train sample.csv", "--entity"),
        ("train sample.csv --entity human", "no column 'human'"),
        ("train sample.csv --entity person --id key", "no column 'key'"),
        ("train sample.csv --entity person --learner magic", "gp"),
        ("train sample.csv --entity person --config typo.toml", "ignor is unknown"),
        ("train sample.csv --entity person --seed -1", "option: seed"),
        ("train sample.csv --entity person --link one-to-one", "two sources"),
        ("train sample.csv sample.csv --entity person", "same file"),
        ("train singles.csv --entity person", "no matches"),
        ("train one.csv --entity person", "no non-matches"),
        ("train blank.csv --entity person", "0 labelled"),
        ("train empty.csv --entity person", "no rows"),
        ("train sample.csv --labels strangers.csv", "strangers.csv, line 3: id 'nobody'"),
        ("train sample.csv --labels strangers.csv", "2 of 3"),
        ("train sample.csv --labels unsure.csv", "no matches"),
        ("train sample.csv --labels maybe.csv", "maybe.csv, line 2"),
        ("train sample.csv --labels new.csv", "id,entity"),
        ("apply model.json narrow.csv", "narrow.csv has no column"),
        ("apply model.json repeated.csv", "also at repeated.csv, line 2 (2 repeated"),
        ("apply model.json absent.csv", "absent.csv does not exist"),
        ("apply model.json new.csv ./new.csv", "same file"),
        ("apply model.json ragged.csv", "line 4"),
        ("apply model.json quote.csv", "line 4"),
        ("apply model.json text.parquet", "not a Parquet file"),
        ("apply model.json out.csv", "input"),
        ("apply model.json new.csv --pairs absent/pairs.csv", "absent"),
        ("apply cut.json new.csv", "cut.json is no model, or is damaged"),
        ("apply new.csv model.json", "new.csv is no model"),
        ("score model.json sample.csv --candidates strangers.csv", "no column 'left_id'"),
        ("score model.json sample.csv --candidates escape.parquet", r"'\x1b[2J'"),
    ],
)
def test_one_message_exit_2_and_no_output(cli, faulty, line, told):
    before = sorted(os.listdir())
    done = cli(f"{line} -o out.csv")
    assert (done.code, done.out, done.err.count("Error: ")) == (2, "", 1)
    assert told in done.err.partition("Error: ")[2]
    assert sorted(os.listdir()) == before
    assert Path("out.csv").read_text() == "earlier"


@pytest.mark.parametrize(
    ("call", "told"),
    [
        (lambda model, data: model.apply(data[["id", "city"]]), "has no column"),
        (lambda model, data: model.apply(pd.concat([data, data[:1]])), "also at data, row 1"),
        (lambda model, data: model.apply(), "not 0"),
        (lambda model, data: model.apply(data["city"]), "is a Series"),
        (lambda model, data: model.apply({"a": data[:5]}, {"a": data[5:]}), "Two sources are named 'a'"),
        (lambda model, data: model.evaluate(data.assign(person=None), entity="person"), "No record has a label"),
        (lambda model, data: evodedup.train(data.assign(person=1), entity="person"), "no non-matches"),
        (lambda model, data: evodedup.train(data, labels=pd.DataFrame({"id": ["x"], "entity": [1]})), "with `id="),
        (lambda model, data: evodedup.train(data[["id", "person"]], entity="person"), "no column is left"),
    ],
)
def test_python_raises_an_input_error(model, sample, call, told):
    with pytest.raises(evodedup.InputError, match=told):
        call(model, sample)


@pytest.mark.parametrize(
    ("call", "told"),
    [
        (lambda model, data: model.apply(data, threshold="0.9"), "threshold takes a number, .* not the str '0.9'"),
        (lambda model, data: model.golden(data, precision=[0.9]), "precision takes a number"),
        (lambda model, data: model.evaluate(data, entity="person", precision="high"), "precision takes a number"),
        (lambda model, data: model.apply_on("", "in", output="out", partition_size="9"), "takes a whole number"),
        (lambda model, data: model.apply(data, output=1), "output takes a path"),
        (lambda model, data: model.pairs(data, id=["id"]), "id takes the name of a column"),
        (lambda model, data: model.golden(data, rules="longest"), "rules takes a dict"),
        (lambda model, data: model.golden(data, rules={"city": 1}), "no rule '1'"),
        (lambda model, data: model.explain(data, pair=1), "pair takes two ids"),
        (lambda model, data: model.export(["sql"]), "to takes text"),
        (lambda model, data: model.with_formula(None), "text takes text"),
        (lambda model, data: model.save(None), "path takes a path"),
        (lambda model, data: evodedup.load(model), "path takes a path"),
        (lambda model, data: evodedup.demo(None), "folder takes a path"),
        (lambda model, data: evodedup.train(data, entity="person", config=1), "config takes a path or a dict"),
        (lambda model, data: evodedup.dedupe(data, model=model), "model takes a path"),
        (lambda model, data: evodedup.label(data, answer=True), "answer takes a function"),
        (lambda model, data: evodedup.label(data, answer=max, questions="9"), "questions takes a whole number"),
        (lambda model, data: evodedup.dedupe(data, ask="5"), "ask takes a whole number, not the str '5'"),
        (lambda model, data: evodedup.join(data, data, ask=True), "ask takes a whole number, not the bool True"),
        (lambda model, data: evodedup.unify(data, "city", fitness=2), "fitness takes text or a function"),
        (lambda model, data: model.run(data, outputs="out.csv"), "outputs takes an evodedup.Outputs"),
        (lambda model, data: evodedup.compare(data, entity="person", learners=1), "learners takes a list"),
        (lambda model, data: evodedup.compare(data, entity="person", learners=[["gp"]]), "no learner"),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(model, sample, call, told):
    with pytest.raises(evodedup.InputError, match=told):
        call(model, sample)


def test_numpy_numbers_and_numbered_sources_are_taken(model, new, tmp_path):
    found = model.apply({2023: new[:200], 2024: new[200:]}, threshold=np.float32(0.75), output=tmp_path / "out.csv")
    assert found["cluster_id"].tolist() == model.apply(new, threshold=0.75)["cluster_id"].tolist()
    assert set(found["source"]) == {"2023", "2024"}


@pytest.mark.parametrize(("fault", "code"), [(OSError(errno.ENOSPC, "No space left"), 2), (KeyboardInterrupt(), 130)])
def test_a_fault_in_the_second_output_leaves_the_first_as_it_was(cli, faulty, monkeypatch, fault, code):
    from evodedup.io.write import write_table

    def write_all_but_pairs(table, place, dialect):
        write_table(table, place, dialect)
        if "left_id" in table.column_names:
            raise fault

    before = sorted(os.listdir())
    monkeypatch.setattr("evodedup.results.delivery.write_table", write_all_but_pairs)
    assert cli("apply model.json new.csv -o out.csv --pairs pairs.csv").code == code
    assert (Path("out.csv").read_text(), sorted(os.listdir())) == ("earlier", before)
