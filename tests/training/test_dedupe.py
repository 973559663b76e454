import json

import numpy as np
import pandas as pd
import pytest

import evodedup
from evodedup.config import Config
from evodedup.customers import customers
from evodedup.records.inputs import as_sources
from evodedup.training import constants
from evodedup.training.inputs import read_records
from evodedup.training.subsample import connected_sample, only


@pytest.fixture(scope="module")
def f1(together):
    def of(clusters, truth):
        found, true = (together(range(len(clusters)), groups) for groups in (clusters["cluster_id"], truth))
        return 2 * len(found & true) / (len(found) + len(true))

    return of


@pytest.fixture(scope="module")
def deduped(new):
    return evodedup.dedupe(new)


def test_customers_are_found_without_labels(deduped, new, unseen, f1):
    assert f1(deduped, unseen["person"]) > 0.9
    pd.testing.assert_frame_equal(deduped[new.columns], new)
    assert any(line.startswith("score =") for line in deduped.attrs["formula"].split("\n"))  # after any named parts


def test_row_order_changes_nothing(deduped, new, together):
    shuffled = evodedup.dedupe(new.sample(frac=1, random_state=1))
    assert shuffled.attrs["formula"] == deduped.attrs["formula"]
    assert together(shuffled["id"], shuffled["cluster_id"]) == together(deduped["id"], deduped["cluster_id"])


def test_relatives_are_not_taken_for_duplicates_where_there_are_none(people):
    distinct = people.drop_duplicates("person").drop(columns="person")
    assert evodedup.dedupe(distinct)["cluster_id"].duplicated().mean() < 0.005


def test_catalogues_are_linked(catalogues, f1, brief):
    linked = evodedup.dedupe([frame.drop(columns="product") for frame in catalogues], config=brief)
    assert f1(linked, pd.concat(catalogues)["product"]) > 0.9


def test_lists_of_people_are_searched_inside_too(new, unseen, f1, brief):
    assert f1(evodedup.dedupe(new[:300], new[300:], config=brief), unseen["person"]) > 0.88


def test_a_handful_of_rows_is_judged_by_the_starting_formula():
    rows = [
        ("Margaret", "Thornbury", "14 Alder Close", "Leeds"),
        ("Margaret", "Thornburry", "14 Alder Close", "Leeds"),
        ("Oliver", "Quayle", "3 Mill Lane", "York"),
        ("Priya", "Raman", "88 Station Road", "Bath"),
        ("John", "", "", ""),
        ("John", "", "", ""),
    ]
    frame = pd.DataFrame(rows, columns=["first", "last", "street", "city"])
    assert evodedup.dedupe(frame)["cluster_id"].tolist()[:4] == [1, 1, 2, 3]
    many = customers(200).drop_duplicates("person")[["first_name", "last_name", "street", "city"]]
    bare = pd.DataFrame({"first_name": ["John", "John"]})
    assert evodedup.dedupe(pd.concat([many, bare]))["cluster_id"].tail(2).is_unique


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"name": ["Ann Lee"]}, [1]),
        ({"name": ["Ann Lee", "Bob Roy"]}, [1, 2]),
        ({"size": [1.5, 1.5, 70.25]}, [1, 1, 2]),
    ],
)
def test_the_smallest_tables(columns, expected):
    assert evodedup.dedupe(pd.DataFrame(columns))["cluster_id"].tolist() == expected


def test_large_data_is_learned_from_a_part(people, monkeypatch, f1, brief):
    monkeypatch.setattr(constants, "MOST_RECORDS", 600)
    assert f1(evodedup.dedupe(people.drop(columns="person"), config=brief), people["person"]) > 0.85


def test_a_part_keeps_duplicates_together(people):
    _, records, _ = read_records(as_sources([people.drop(columns="person")]), None, None, Config())
    members, drawn = connected_sample(records, [True], 300)
    part = only(records, members)
    chosen = people.iloc[part.rows]
    assert len(chosen) == 300
    wanted = people["person"].isin(people["person"].iloc[records.rows[drawn]])
    assert people["id"][wanted].isin(chosen["id"]).mean() > 0.95
    assert (
        part.columns["city"]
        .values.take(part.columns["city"].codes)
        .equals(records.columns["city"].values.take(records.columns["city"].codes[records.of_row[part.rows]]))
    )


def test_the_command_saves_a_model_that_repeats_its_clusters(files, cli):
    done = cli("dedupe new.csv -o clusters.csv --model guessed.json")
    assert done.code == 0
    assert "Formula" in done.out
    assert "accuracy is unknown" in done.out
    training = json.loads((files / "guessed.json").read_text())["training"]
    assert (training["labelled_records"], training["held_out"], training["blocking_recall"]) == (0, None, None)
    assert cli("apply guessed.json new.csv").out == (files / "clusters.csv").read_text()
    assert cli("apply guessed.json new.csv --previous clusters.csv").out == (files / "clusters.csv").read_text()


def test_nested_records_are_deduplicated(tmp_path, new, unseen, f1, brief):
    new.to_xml(tmp_path / "people.xml", index=False)
    assert f1(evodedup.dedupe(tmp_path / "people.xml", config=brief), unseen["person"]) > 0.88


def test_standard_output_holds_only_the_table(files, cli):
    done = cli("dedupe new.csv --learner tfidf")
    assert done.out.startswith("id,")
    assert "Formula" not in done.out
    assert "Formula" in done.err


@pytest.mark.parametrize(
    ("options", "message"),
    [("-o new.csv", "is also the input"), ("-o a --model a", "is also the output"), ("--learner x", "no learner")],
)
def test_bad_options_are_refused(files, cli, options, message):
    done = cli(f"dedupe new.csv {options}")
    assert done.code == 2
    assert message in done.err


def test_a_time_of_entry_does_not_hide_duplicates(unseen):
    entered = pd.date_range("2015-01-01", periods=len(unseen)).strftime("%Y-%m-%d")
    rows = unseen.drop(columns="person")
    found = evodedup.dedupe(rows.assign(entered=entered))
    assert "entered" not in found.attrs["formula"]
    assert found["cluster_id"].nunique() == pytest.approx(evodedup.dedupe(rows)["cluster_id"].nunique(), rel=0.01)


def test_nor_do_a_customer_number_and_a_turnover(unseen, f1):
    rng, rows = np.random.default_rng(0), unseen.drop(columns=["person", "id"])
    numbers, turnover = [f"K{n:06}" for n in rng.permutation(len(rows))], rng.lognormal(5, 1, len(rows)).round(2)
    found = evodedup.dedupe(rows.assign(number=numbers, turnover=turnover))
    assert "number" not in found.attrs["formula"] and "turnover" not in found.attrs["formula"]
    assert f1(found, unseen["person"]) == pytest.approx(f1(evodedup.dedupe(rows), unseen["person"]), abs=0.02)


def test_the_branches_of_a_chain_are_not_one_place(places, f1):
    assert f1(evodedup.dedupe(places.drop(columns="entity")), places["entity"]) > 0.9


def test_sources_that_share_only_a_category_are_refused():
    shop, market = (pd.DataFrame({name: range(90), "brand": ["acme", "apex", "zed"] * 30}) for name in ("a", "b"))
    with pytest.raises(evodedup.InputError, match="brand\\) cannot tell records apart.*a, b with `on="):
        evodedup.dedupe(shop, market)


@pytest.mark.parametrize("learner", ["gp", "tfidf"])
def test_blocking_is_announced_once(new, brief, caplog, learner):
    with caplog.at_level("INFO", "evodedup"):
        evodedup.dedupe(new[:300], learner=learner, config=brief if learner == "gp" else None)
    assert [message.split()[1] for message in caplog.messages if message.startswith("Blocking")] == ["300"]
