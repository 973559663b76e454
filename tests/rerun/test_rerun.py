import logging
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evodedup


@pytest.fixture(autouse=True)
def notices(caplog):
    caplog.set_level(logging.INFO, "evodedup")


@pytest.fixture
def by_phone(model):
    """Rows match if they have the same phone, whatever the data around them."""
    plain = model.with_formula("-20 + 40 * same(phone)").stored
    key = {"parts": [{"column": "phone"}], "sort_by": "phone"}
    return evodedup.Model(plain.model_copy(update={"blocking": type(plain.blocking)(keys=[key])}))


def phones(**groups):
    """Each keyword is an id with its phone. A hundred others never change."""
    rows = groups | {f"x{n}": 1000 + n for n in range(100)}
    return pd.DataFrame({"id": list(rows), "phone": [f"312555{phone:04}" for phone in rows.values()]})[::-1]


def ids_of(result):
    return dict(zip(result["id"], result["cluster_id"], strict=True))


def test_unchanged_data_gives_the_same_file(files, cli, new):
    cli("apply model.json new.csv -o last.csv")
    done = cli("apply model.json new.csv --previous last.csv -o now.csv")
    assert "0 new, 0 grown, 0 merged, 0 split, 0 shrunk, 0 deleted" in done.err
    for suffix in ("", ".state"):
        assert Path(f"now.csv{suffix}").read_bytes() == Path(f"last.csv{suffix}").read_bytes()
    new[::-1].to_csv("turned.csv", index=False)
    cli("apply model.json turned.csv --previous last.csv -o now.parquet")
    assert ids_of(pd.read_parquet("now.parquet")) == ids_of(pd.read_csv("last.csv"))


@pytest.mark.parametrize("seed", range(3))
def test_a_rerun_gives_the_clusters_of_a_first_run(files, model, new, together, seed):
    rows = new.sample(frac=1, random_state=seed)
    model.apply(rows[10:], output="last.csv")
    now = rows[:-5].copy()
    now.iloc[20:23, 1:] = now.iloc[30:33, 1:].to_numpy()
    rerun, first = (model.apply(now, previous=previous) for previous in ("last.csv", None))
    assert together(now["id"], rerun["cluster_id"]) == together(now["id"], first["cluster_id"])
    assert rerun["confidence"].equals(first["confidence"])


def test_a_state_of_version_1_still_keeps_a_retired_id_from_coming_back(files, new, caplog):
    """The released run had six clusters at first, and then lost the last."""
    shutil.copytree(Path(__file__).parents[1] / "released", "released")
    last = pd.read_csv("released/clusters.csv", dtype=str, keep_default_na=False)
    stranger = new[-1:].assign(id="stranger")
    rows = pd.concat([last.drop(columns=["cluster_id", "confidence"]), stranger])
    now = evodedup.load("released/model-3.json").apply(rows, previous="released/clusters.csv")
    assert last["cluster_id"].max() == "5"
    assert now["cluster_id"].tolist() == [*last["cluster_id"].astype(int), 7]
    assert "clusters.csv.state" not in caplog.text


def test_each_change_is_named_and_no_id_comes_back(files, by_phone):
    first = ids_of(by_phone.apply(phones(a=1, b=1, c=2, d=3, e=3, f=3, g=4, h=5, i=5, j=6)[::-1], output="1.csv"))
    assert [first[name] for name in "acdghj"] == [1, 2, 3, 4, 5, 6]
    second = phones(a=1, b=1, c=1, d=7, e=3, f=3, g=4, k=4, h=5, m=8)
    found = ids_of(by_phone.apply(second, previous="1.csv", output="2.csv", changes="changes.csv"))
    assert [found[name] for name in "acegkhmd"] == [1, 1, 3, 4, 4, 5, 107, 108]
    assert Path("changes.csv").read_text().splitlines()[1:] == [
        "1,merged,3,1 2",
        "3,split,2,3",
        "4,grown,2,4",
        "5,shrunk,1,5",
        "6,deleted,0,",
        "107,new,1,",
        "108,split,1,3",
    ]
    by_phone.apply(phones(a=1), previous="2.csv", output="3.csv")
    assert ids_of(by_phone.apply(phones(a=1, z=9), previous="3.csv"))["z"] == 109


def test_a_dataframe_remembers_retired_ids(by_phone):
    second = by_phone.apply(phones(), previous=by_phone.apply(phones(a=1)))
    assert second.attrs["changes"]["deleted"] == 1
    assert ids_of(by_phone.apply(phones(b=2), previous=second))["b"] == 102


def test_no_rows_before_or_after(files, by_phone):
    by_phone.apply(phones()[:0], output="none.csv")
    assert by_phone.apply(phones(), previous="none.csv", output="some.csv").attrs["changes"]["new"] == 100
    assert by_phone.apply(phones()[:0], previous="some.csv", report="r.html").attrs["changes"]["deleted"] == 100


def test_the_datas_own_cluster_id_is_not_taken_for_ours(files, by_phone):
    data = phones(a=1, b=1).assign(cluster_id="theirs")
    before = by_phone.apply(data, output="last.csv")["evodedup_cluster_id"]
    assert by_phone.apply(data[::-1], previous="last.csv")["evodedup_cluster_id"].tolist() == before.tolist()[::-1]


@pytest.mark.parametrize("fault", ["missing", "of another run", "edited"])
def test_ids_last_with_a_warning_if_the_state_does_not_fit(files, by_phone, caplog, fault):
    data = phones(a=1, b=1, c=2)
    last = by_phone.apply(data, output="last.csv")
    if fault == "missing":
        os.remove("last.csv.state")
    elif fault == "of another run":
        by_phone.apply(phones(a=1), output="other.csv")
        os.replace("other.csv.state", "last.csv.state")
    else:
        last.assign(cluster_id=last["cluster_id"].replace(101, 102)).to_csv("last.csv", index=False)
    found = ids_of(by_phone.apply(data, previous="last.csv"))
    assert fault in caplog.text
    assert found["a"] == found["b"] == 102 != found["c"]


def test_a_damaged_state_is_refused_or_harmless(files, by_phone):
    expected = ids_of(by_phone.apply(phones(a=1, b=1), output="last.csv"))
    good, refused = Path("last.csv.state").read_bytes(), 0
    flipped = [good[:at] + bytes([good[at] ^ 0x5F]) + good[at + 1 :] for at in range(0, len(good), 5)]
    for damaged in [b"", b"text", good[:-30], *flipped]:
        Path("last.csv.state").write_bytes(damaged)
        try:
            assert ids_of(by_phone.apply(phones(a=1, b=1), previous="last.csv")) == expected
        except evodedup.InputError as error:
            refused += "last.csv.state is damaged" in str(error)
    assert refused > 40


def test_a_later_state_asks_for_an_upgrade(files, cli):
    cli("apply model.json new.csv -o last.csv")
    with open("last.csv.state", "wb") as file:
        np.savez(file, header=np.frombuffer(b'{"version": 3}', np.uint8))
    assert "Upgrade" in cli("apply model.json new.csv --previous last.csv").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("bare.csv --previous last.csv", "bare.csv has no id column"),
        ("blank.csv --previous last.csv", "blank.csv, line 2 has no id"),
        ("new.csv --previous new.csv", "no column 'cluster_id'"),
        ("new.csv --previous words.csv", "words.csv, line 2: the cluster_id 'A'"),
        ("new.csv --previous twice.csv", "twice.csv, line 3: its id is on an earlier row"),
        ("new.csv --previous last.csv --pairs last.csv.state", "is also the input"),
        ("new.csv --changes changes.csv", "--previous"),
        ("new.csv --previous last.csv --changes changes.xls", "cannot be written"),
    ],
)
def test_bad_input_leaves_neither_clusters_nor_state(files, cli, new, arguments, message):
    cli("apply model.json new.csv -o last.csv")
    new.drop(columns="id").to_csv("bare.csv", index=False)
    new[:1].assign(id="").to_csv("blank.csv", index=False)
    Path("words.csv").write_text("id,cluster_id\na,A\n")
    Path("twice.csv").write_text("id,cluster_id\na,1\na,2\n")
    before = sorted(os.listdir())
    done = cli(f"apply model.json {arguments} -o now.csv")
    assert (done.code, sorted(os.listdir())) == (2, before)
    assert message in done.err


@pytest.mark.parametrize("formula", [None, "-6 + 16 * gram_cosine(title) - 30 * rival(gram_cosine(title))"])
def test_linked_sources_may_be_renamed_and_swapped(files, linker, new_catalogues, together, formula):
    linker, (shop, market) = linker.with_formula(formula) if formula else linker, new_catalogues
    last = linker.apply({"shop 1": shop[3:], "market 1": market}, output="last.csv")
    now, full = (linker.apply({"m": market[2:], "s": shop}, previous=p) for p in ("last.csv", None))
    assert together(now["title"], now["cluster_id"]) == together(full["title"], full["cluster_id"])
    both = last.merge(now, on="title")
    assert (both["cluster_id_x"] == both["cluster_id_y"]).mean() > 0.98


def test_a_constraint_that_comes_or_goes_is_noticed(files, by_phone):
    data, rules = phones(a=1, b=1, c=2), pd.DataFrame({"left_id": ["a", "a"], "right_id": ["b", "c"], "label": [0, 1]})
    by_phone.apply(data, output="1.csv")
    ruled = ids_of(by_phone.apply(data, previous="1.csv", constraints=rules, output="2.csv"))
    free = ids_of(by_phone.apply(data, previous="2.csv"))
    assert ruled["b"] != ruled["a"] == ruled["c"]
    assert free["b"] == free["a"] != free["c"]
