import os
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import evodedup
from evodedup.matching.matcher import Matcher

WRITTEN = ("output", "pairs", "golden", "clean", "removed")


def test_a_result_answers_every_question_from_one_scoring(model, unseen, monkeypatch, tmp_path):
    scorings, floored = [], Matcher.floored
    monkeypatch.setattr(Matcher, "floored", lambda matcher: scorings.append(1) or floored(matcher))
    result = model.run(unseen)
    clusters, pairs, (clean, removed) = result.clusters(), result.pairs(), result.filter()
    assert len(result.golden()) == len(clean) == clusters["cluster_id"].nunique() == len(unseen) - len(removed)
    assert result.explain((pairs["left_id"][0], pairs["right_id"][0])).together
    assert_frame_equal(result.score(pairs), pairs)
    assert result.evaluate(entity="person", precision=0.999)["precision"] >= 0.999
    result.report(tmp_path / "report.html")
    assert f"Found {len(removed)} duplicates" in str(result)
    assert_frame_equal(result.clusters(), clusters)
    assert len(scorings) == 1


def test_dedupe_writes_what_apply_writes_with_its_model(files, cli, new):
    new[:300].to_csv("few.csv", index=False)
    Path("never.csv").write_text(f"left_id,right_id,label\n{new['id'][0]},{new['id'][1]},1\n")
    for name, start in (("dedupe", "dedupe few.csv --model m.json"), ("apply", "apply m.json few.csv")):
        outputs = " ".join(f"--{kind} {name}-{kind}.csv" for kind in WRITTEN)
        assert cli(f"{start} {outputs} --rule *=longest --threshold 0.8 --constraints never.csv").code == 0
    for kind in WRITTEN:
        assert Path(f"dedupe-{kind}.csv").read_text() == Path(f"apply-{kind}.csv").read_text()
    assert pd.read_csv("dedupe-output.csv")["cluster_id"][:2].tolist() == [1, 1]


def test_a_clean_file_alone_is_all_that_is_written(files, cli, clusters):
    before = set(os.listdir())
    assert cli("apply model.json new.csv --clean clean.csv").out == ""
    assert set(os.listdir()) - before == {"clean.csv"}
    assert len(pd.read_csv("clean.csv")) == clusters["cluster_id"].nunique()


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ("--clean new.csv", "also the input"),
        ("--clean clean.xml", "named like XML"),
        ("--threshold 7", "threshold 7"),
        ("--constraints absent.csv", "absent.csv does not exist"),
        ("--changes changes.csv", "--previous"),
        ("--meaning phone", "--meaning COLUMN=MEANING"),
        ("--on a=b --on a=c", "both 'b' and 'c'"),
    ],
)
def test_dedupe_refuses_before_it_learns(files, cli, options, told):
    done = cli(f"dedupe new.csv {options}")
    assert (done.code, done.err[:7]) == (2, "Error: ")
    assert told in done.err


@pytest.mark.parametrize("name", ["model.json", "new.csv"])
def test_no_output_of_a_result_replaces_one_of_its_inputs(files, name):
    result = evodedup.load("model.json").run("new.csv")
    with pytest.raises(evodedup.InputError, match="also the input"):
        result.report(name)


def test_a_result_and_the_callers_frame_are_edited_apart(model, new):
    given = new[:20].copy()
    result = model.run(given)
    given.iloc[0, 1] = "edited by the caller"
    clusters = result.clusters()
    clusters.iloc[1, 1] = "edited in the result"
    assert [clusters.iloc[0, 1], given.iloc[1, 1]] == new.iloc[:2, 1].tolist()
    assert result.clusters().iloc[1, 1] == new.iloc[1, 1]
