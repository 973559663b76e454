import io
import json
import os
import sys
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.usefixtures("files")


def test_train_prints_the_formula_and_saves_what_python_learns(cli, model):
    done = cli("train sample.csv --entity person -o trained.json")
    assert done.code == 0
    assert all(word in done.out for word in ("score =", "precision", "recall", "F1"))
    assert "birth_date (birth date)" in done.err
    assert json.loads(Path("trained.json").read_text())["formula"] == model.formula.split("\n")


@pytest.mark.parametrize(
    ("name", "read"), [("out.csv", pd.read_csv), ("out.parquet", pd.read_parquet), ("out.tsv.gz", pd.read_table)]
)
def test_apply_writes_what_python_returns(cli, clusters, name, read):
    assert cli(f"apply model.json new.csv -o {name}").code == 0
    written = read(name)
    assert list(written.columns) == list(clusters.columns)
    assert written["cluster_id"].tolist() == clusters["cluster_id"].tolist()
    assert written["confidence"].tolist() == clusters["confidence"].tolist()


def test_score_takes_the_pairs_that_apply_wrote(cli):
    cli("apply model.json new.csv -o out.csv --pairs pairs.csv")
    assert cli("score model.json new.csv --candidates pairs.csv").out == Path("pairs.csv").read_text()


def test_evaluate_and_show(cli, model, sample):
    figures = json.loads(cli("evaluate model.json sample.csv --entity person --json").out)
    assert figures == model.evaluate(sample, entity="person")
    assert cli("show model.json").out == model.show() + "\n"


def test_standard_input_and_output_need_no_writable_folder(process, files, clusters):
    before = sorted(os.listdir())
    files.chmod(0o555)
    done = process(sys.executable, "-m", "evodedup", "apply", "model.json", "-", stdin=Path("new.csv").read_text())
    files.chmod(0o755)
    assert pd.read_csv(io.StringIO(done.stdout))["cluster_id"].tolist() == clusters["cluster_id"].tolist()
    assert sorted(os.listdir()) == before


def test_help_imports_no_numpy(process):
    done = process(sys.executable, "-X", "importtime", "-m", "evodedup", "--help")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "train" in done.stdout
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "pyarrow"}


def test_demo_overwrites_nothing(cli, monkeypatch, files):
    monkeypatch.setattr("evodedup.api.demo.RECORDS", 600)
    Path("play").mkdir()
    Path("play/new.csv").write_text("mine")
    assert "score =" in cli("demo play").out
    assert Path("play/new.csv").read_text() == "mine"
    assert cli("evaluate play-2/model.json play-2/new.csv --labels play-2/truth.csv").code == 0


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("command", ["show model.json", "apply model.json new.csv"])
def test_a_full_standard_output_gets_one_message(process, command):
    done = process("sh", "-c", f"python -m evodedup {command} > /dev/full")
    assert (done.returncode, done.stderr.count("No space left")) == (2, 1)
    assert "Traceback" not in done.stderr


def test_paths_may_start_at_home_but_are_no_urls(cli, files, monkeypatch):
    monkeypatch.setenv("HOME", str(files))
    Path("quick.toml").write_text("settings = {generations = 1}")
    assert cli("train ~/sample.csv --entity person --config ~/quick.toml -o ~/m.json").code == 0
    assert cli("apply ~/m.json ~/new.csv -o ~/last.csv").code == 0
    told = cli("apply ~/m.json ~/new.csv --previous ~/last.csv").err
    assert "0 new, 0 grown" in told and ".state" not in told
    for command in ("show s3://bucket/m.json", "apply m.json s3://bucket/new.csv", "demo s3://bucket/play"):
        assert "is a URL" in cli(command).err


def test_a_chosen_sheet_comes_back_with_its_types(cli, new, clusters):
    with pd.ExcelWriter("new.xlsx") as book:
        pd.DataFrame({"Read me": ["Exported from the shop"]}).to_excel(book, sheet_name="Notes", index=False)
        new.assign(visits=3).to_excel(book, sheet_name="People", index=False)
    assert "looks like notes" in cli("apply model.json new.xlsx").err
    assert cli("apply model.json new.xlsx --sheet People -o out.xlsx --golden g.xlsx --clean c.xlsx").code == 0
    assert pd.read_excel("out.xlsx", engine="openpyxl")["cluster_id"].tolist() == clusters["cluster_id"].tolist()
    for name in ("out.xlsx", "g.xlsx", "c.xlsx"):
        assert set(pd.read_excel(name, dtype=object, engine="openpyxl")["visits"]) == {3}


def test_results_keep_semicolons_and_decimal_commas(cli, new, clusters):
    new.assign(paid="12,50").to_csv("new.csv", sep=";", index=False)
    assert cli("apply model.json new.csv -o last.csv --pairs pairs.csv --golden golden.csv").code == 0
    last, pairs, golden = (pd.read_csv(f"{name}.csv", sep=";", decimal=",") for name in ("last", "pairs", "golden"))
    assert last["confidence"].tolist() == clusters["confidence"].tolist()
    assert set(golden["paid"]) == {12.5}
    assert pairs["probability"].max() <= 1
    told = cli("apply model.json new.csv --previous last.csv").err
    assert "0 new, 0 grown" in told and ".state" not in told
