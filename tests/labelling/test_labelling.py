import io
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

import evodedup
from evodedup.config import Config
from evodedup.labelling import screen
from evodedup.labelling.choose import implied
from evodedup.labelling.session import begin
from evodedup.records.inputs import as_sources
from evodedup.records.pairs import Pairs

BRIEF = {"settings": {"generations": 0}}


@pytest.fixture(scope="module")
def truth(people):
    person = dict(zip(people["id"], people["person"], strict=True))
    return lambda left, right: person[left["id"]] == person[right["id"]]


@pytest.fixture(scope="module")
def answers(new, truth):
    return evodedup.label(new, answer=truth, questions=40, config=BRIEF)


@pytest.fixture(scope="module")
def few(new):
    """Too few duplicates to evolve a formula from, so that labelling starts at once."""
    return new[:80]


def scripted(*replies):
    left, seen = list(replies), []

    def answer(one, other):
        seen.append((one["id"], other["id"]))
        return left.pop(0)

    return answer, seen


def test_the_questions_are_hard_and_none_repeats(answers):
    assert answers.columns.tolist() == ["left_id", "right_id", "label"]
    assert not answers.duplicated(["left_id", "right_id"]).any()
    assert 8 <= (answers["label"] == "1").sum() <= 32


def test_few_answers_train_a_good_model_that_claims_no_accuracy(new, unseen, answers):
    none = evodedup.dedupe(new).assign(entity=unseen["person"])
    model = evodedup.train(new, labels=answers[:20])
    sizes = (none.groupby(keys).size() for keys in (["entity", "cluster_id"], "cluster_id", "entity"))
    right, found, true = ((size * (size - 1)).sum() for size in sizes)
    assert model.evaluate(unseen, entity="person")["f1"] >= 2 * right / (found + true)
    assert model.validation is None
    assert 20 < model.stored.training.labelled_records <= 40


def test_a_few_labelled_entities_lean_on_the_rest_too(new, unseen, brief):
    known = unseen[unseen["person"].isin(unseen["person"].unique()[:10])]
    model = evodedup.train(new, labels=known[["id"]].assign(entity=known["person"]), config=brief)
    assert model.evaluate(unseen, entity="person")["f1"] > 0.9


def test_undo_asks_again_and_takes_the_answer_off_the_disk(few, tmp_path):
    answer, seen = scripted("undo", True, False, "undo", None, "quit")
    table = evodedup.label(few, answer=answer, output=tmp_path / "labels.csv")
    assert (seen[0], seen[2]) == (seen[1], seen[4])
    assert table.to_numpy().tolist() == [[*seen[0], "1"], [*seen[2], "unsure"]]
    assert pd.read_csv(tmp_path / "labels.csv", dtype=str).equals(table)


def test_a_crash_loses_nothing_and_a_rerun_goes_on_alike(few, tmp_path):
    replies, path = [True, None, False, False, False], tmp_path / "labels.csv"
    with pytest.raises(IndexError):
        evodedup.label(few, answer=scripted(*replies[:3])[0], output=path)
    assert len(pd.read_csv(path)) == 3
    resumed = evodedup.label(few, answer=scripted(*replies[3:])[0], output=path, questions=2)
    assert resumed.equals(evodedup.label(few, answer=scripted(*replies)[0], questions=5))


def test_a_file_of_the_users_keeps_its_notes(few, tmp_path):
    (path := tmp_path / "labels.csv").write_text(f"Left ID,right_id,label,note\n{few.id[0]},{few.id[1]},no,sure\n")
    table = evodedup.label(few, answer=lambda *_: False, output=path, questions=1)
    assert table[["label", "note"]].to_numpy().tolist() == [["no", "sure"], ["0", ""]]


@pytest.mark.parametrize(
    ("content", "message"), [("id,entity\na,1\n", "need the columns"), ("left_id,right_id,label\nx,y,1\n", "in none")]
)
def test_another_file_is_left_alone(few, tmp_path, content, message):
    (path := tmp_path / "labels.csv").write_text(content)
    with pytest.raises(evodedup.InputError, match=message):
        evodedup.label(few, answer=lambda *_: True, output=path)
    assert path.read_text() == content


def test_answers_that_another_program_wrote_are_not_overwritten(few, tmp_path):
    path = tmp_path / "labels.csv"
    with pytest.raises(evodedup.OutputError, match="another program"):
        evodedup.label(few, answer=lambda *_: path.write_text("theirs") > 0, output=path)
    assert path.read_text() == "theirs"


def test_an_unclear_answer_is_refused(few):
    with pytest.raises(evodedup.InputError, match="'no' is unclear"):
        evodedup.label(few, answer=lambda *_: "no")


def test_asking_ends_when_nothing_is_left():
    names = pd.DataFrame({"name": ["Ann Lee", "Anne Lee", "Ann Leigh"]})
    assert len(evodedup.label(names, answer=lambda *_: True)) == 2
    assert evodedup.label(names[:1], answer=lambda *_: True).empty


def test_sources_with_the_same_ids_resume_and_train(catalogues, tmp_path):
    shop, market = (frame.drop(columns="product") for frame in catalogues)
    first, second = (dict(zip(frame["title"], frame["product"], strict=True)) for frame in catalogues)
    options = {"answer": lambda a, b: first[a["title"]] == second[b["title"]], "output": tmp_path / "a.csv"}
    for _ in range(2):
        table = evodedup.label(shop, market, questions=3, config=BRIEF, **options)
    assert len(table.drop_duplicates()) == 6
    model = evodedup.train(shop, market, labels=options["output"], config=BRIEF)
    assert model.evaluate(catalogues, entity="product")["f1"] > 0.9


@given(st.lists(st.integers(0, 2), min_size=5, max_size=5), st.sets(st.integers(0, 9)))
def test_what_is_implied_holds_in_every_grouping_that_fits_the_answers(entity, asked):
    pairs, asked = Pairs(*np.triu_indices(5, 1)), np.array(sorted(asked), int)
    worlds = np.array([*product(range(5), repeat=5)])
    match = (np.array(entity)[pairs.left] == np.array(entity)[pairs.right])[asked]
    is_same = worlds[:, pairs.left] == worlds[:, pairs.right]
    is_same = is_same[(is_same[:, asked] == match).all(axis=1)]
    assert implied(pairs, asked, match, 5).tolist() == (is_same == is_same[0]).all(axis=0).tolist()


@pytest.mark.parametrize(
    ("one", "other", "marked"),
    [("Smith", "smyth", [["i"], ["y"]]), ("12 Mill Lane", "12 mill Road", [["Lane"], ["Road"]]), ("Ann", "", [[], []])],
)
def test_differences_are_marked(one, other, marked):
    assert [[text.plain[s.start : s.end] for s in text.spans] for text in screen.highlighted(one, other)] == marked


@pytest.mark.parametrize("undo", ["z", "\x7f", "\x08"])
def test_keys_answer_and_values_stay_text(monkeypatch, undo):
    frame = pd.DataFrame({"[b]name": ["Ann [red]Lee\x1b[2J", "Anne Lee", "Ann Leigh"]})
    keys, shown = iter(f"xN{undo}uyq"), io.StringIO()
    monkeypatch.setattr(screen, "getchar", lambda: next(keys))
    session = begin(as_sources([frame]), None, Config())
    session.converse(lambda question: screen.ask(Console(file=shown, width=120), question))
    assert session.sheet.table["label"].to_pylist() == ["unsure", "1"]
    for text in ("[b]name", "Ann [red]Lee\\x1b[2J", "1 yes, 0 no, 1 unsure", "[z] undo"):
        assert text in shown.getvalue()


def test_the_command_needs_a_terminal(files, cli):
    done = cli("label new.csv -o labels.csv")
    assert done.code == 2
    assert "needs a terminal" in done.err


def test_a_file_of_answers_keeps_its_semicolons(few, tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("left_id;right_id;label\n")
    evodedup.label(few, output=path, answer=lambda *_: True, questions=1)
    assert [line.count(";") for line in path.read_text().splitlines()] == [2, 2]


def test_no_pair_comes_twice_when_the_answers_are_more_than_the_posterior_keeps(new, truth, monkeypatch):
    monkeypatch.setattr("evodedup.training.constants.MOST_ANSWERS", 3)
    answers = evodedup.label(new[:400], answer=truth, questions=15)
    assert len(answers) > 3
    assert not answers.duplicated(["left_id", "right_id"]).any()
