import socket
import sys
from pathlib import Path

import pandas as pd
import pytest

from evodedup import InputError, Model
from evodedup.blocking.plan import Plan
from evodedup.blocking.sorting import Pass
from evodedup.distributed import tasks


@pytest.fixture
def apply(cli, files, client):
    return lambda rest: cli(f"apply model.json {rest} --scheduler {client.scheduler.address}")


def test_several_files_of_one_table_as_the_local_command_takes_them(apply, cli, new):
    new[:300].to_csv("a.csv", index=False)
    new[300:].assign(note="late").iloc[:, ::-1].to_parquet("b.parquet")
    Path("said.csv").write_text(f"left_id,right_id,label\n{new['id'][0]},{new['id'][400]},1\n")
    Path("out").mkdir()
    common = "a.csv b.parquet --threshold 0.9 --constraints said.csv --rule email=longest"
    done = apply(f"{common} -o out --pairs pairs --golden golden")
    local = cli(f"apply model.json {common} -o out.parquet --pairs pairs.parquet --golden golden.parquet")
    assert (done.code, done.err) == (0, local.err)
    for name in ("out", "pairs", "golden"):
        pd.testing.assert_frame_equal(pd.read_parquet(name), pd.read_parquet(f"{name}.parquet"))


def test_an_id_in_two_files_is_named_and_nothing_is_left(apply, in_parts, new, files):
    folder = in_parts(pd.concat([new, new[5:6]]), "parts", suffix="csv")
    (folder / "_SUCCESS").touch()
    before = set(files.iterdir())
    done = apply("parts -o out")
    assert done.code == 2
    assert f"the id is also at {folder / '0.csv'}, line 7" in done.err
    assert set(files.iterdir()) == before


def test_a_file_that_lacks_a_column_is_named(apply, in_parts, model, new):
    folder, needed = in_parts(new[10:], "parts"), model.stored.needed_columns()[0].name
    new[:10].drop(columns=needed).to_csv(folder / "last.csv", index=False)
    assert f"last.csv has no column {needed!r}" in apply("parts -o out").err


def test_a_warning_on_a_worker_reaches_the_user(apply, model, new):
    lost = model.stored.needed_columns()[0].name
    new[:100].assign(**{lost: ""}).to_csv("lost.csv", index=False)
    assert f"{lost} has a usable value in 0% of the rows" in apply("lost.csv -o out").err


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("new.csv", "Name a new one with --output"),
        ("new.csv -o sample.csv", "replaces nothing"),
        ("new.csv -o .", "replaces nothing"),
        ("new.csv -o nowhere/out", "does not exist"),
        ("absent -o out", "absent does not exist"),
        ("empty -o out", "holds no files"),
        ("- -o out", "only files and folders"),
        ("new.csv ./new.csv -o out", "given twice"),
        ("new.jsonl -o out", "nested records"),
        ("new.csv -o out --report report.html", "--report does not work on a cluster"),
        ("new.csv -o out --pairs out", "a folder of its own"),
        ("new.csv -o out --rule email=longest", "Rules are for merged records"),
        ("new.csv -o out --golden merged --rule email=chosen:kept.csv", "not for a cluster"),
        ("new.csv -o out --golden merged --rule mail=longest", "no column 'mail'"),
        ("nowhere://bucket/new.csv -o out", "nowhere://bucket/new.csv cannot be read"),
        ("new.csv -o out --partition-size 0", "1 or more"),
    ],
)
def test_refusals(apply, new, rest, message):
    Path("empty").mkdir()
    new[:5].to_json("new.jsonl", orient="records", lines=True)
    done = apply(rest)
    assert (done.code, Path("out").exists(), list(Path().glob(".evodedup*"))) == (2, False, [])
    assert message in done.err


def test_what_would_give_other_clusters_is_refused_by_name(client, model, linker, new, files):
    name = model.stored.columns[0].name
    sorting = model.stored.model_copy(update={"blocking": Plan(keys=(Pass(column=name, sort_by=name),))})
    for refused, data, message in (
        (Model(sorting), "new.csv", "sorted neighbourhood"),
        (model.with_formula(f"shared({name})"), "new.csv", "`shared`"),
        (linker.with_formula("found(price)"), "new.csv", "`found` on price, a column of numbers"),
        (model, new, "only files and folders"),
    ):
        with pytest.raises(InputError, match=message):
            refused.apply_on(client, data, output="out")


def test_an_unreachable_scheduler(cli, files, monkeypatch):
    monkeypatch.setattr(tasks, "PATIENCE", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # held, so that it is nobody else's, but not listening
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        done = cli(f"apply model.json new.csv -o out --scheduler {address}")
    assert done.code == 2
    assert f"No Dask scheduler answers at {address}" in done.err


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:abc", "foo://127.0.0.1:0", "127.0.0.1"])
def test_an_address_of_the_wrong_form(model, files, address):
    with pytest.raises(InputError, match="such as tcp://"):
        model.apply_on(address, "new.csv", output="out")


def test_a_scheduler_without_workers(start_cluster, model, files, monkeypatch):
    monkeypatch.setattr(tasks, "PATIENCE", 0.3)
    with start_cluster(0) as client, pytest.raises(InputError, match="has no workers"):
        model.apply_on(client, "new.csv", output="out")


def test_without_dask(cli, files, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("evodedup.distributed.")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "the extra [dask]" in cli("apply model.json new.csv -o out --scheduler tcp://127.0.0.1:0").err
