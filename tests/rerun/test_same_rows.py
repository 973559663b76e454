"""Cluster ids stay with their records, whatever an export does to the ids of the rows."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evodedup


@pytest.fixture(scope="module")
def strangers(unseen):
    """One row for each of 60 people. The model does not compare the column `person`."""
    return unseen.drop_duplicates("person").drop_duplicates("last_name")[:60].reset_index(drop=True)


def counted_afresh(rows):
    return rows.assign(id=range(1, len(rows) + 1))


def by_person(result):
    return dict(zip(result["person"], result["cluster_id"], strict=True))


@settings(max_examples=12)
@given(order=st.permutations(range(60)), count=st.integers(1, 60))
def test_recounted_ids_in_any_order(model, strangers, order, count):
    last = model.apply(counted_afresh(strangers[:40]))
    before = by_person(last)
    now = by_person(model.apply(counted_afresh(strangers.iloc[order[:count]]), previous=last))
    for person, cluster_id in now.items():
        assert cluster_id == before[person] if person in before else cluster_id > 40


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
@pytest.mark.parametrize("gone", [0, 57])
def test_one_deleted_row_shifts_the_ids_but_not_the_clusters(files, cli, strangers, suffix, gone):
    counted_afresh(strangers[:59]).to_csv("old.csv", index=False)
    counted_afresh(strangers.drop(gone)).to_csv("new.csv", index=False)
    cli(f"apply model.json old.csv -o last.{suffix}")
    done = cli(f"apply model.json new.csv --previous last.{suffix} -o now.csv")
    assert f"the id '{gone + 1}' named another record in last.{suffix}" in done.err
    assert "1 new, 0 grown, 0 merged, 0 split, 0 shrunk, 1 deleted" in done.err
    assert pd.read_csv("now.csv")["cluster_id"].tolist() == [number for number in range(1, 61) if number != gone + 1]


def test_edited_rows_keep_their_ids_and_a_replaced_one_does_not(model, strangers):
    last = model.apply(counted_afresh(strangers[:59]))
    rows = counted_afresh(strangers.drop(58))  # a newcomer takes the last id
    rows.loc[3, ["last_name", "street", "city", "postcode", "phone"]] = ["Wed", "1 New Rd", "Hull", "99871", "5550199"]
    rows.loc[4, "email"] = ""
    rows["city"] = rows["city"].str.upper()
    assert model.apply(rows, previous=last)["cluster_id"].tolist() == [*range(1, 59), 60]


def test_copies_and_clusters_follow_their_rows(model, new):
    rows = pd.concat([new[:200], new[:5]]).assign(row=range(205))
    last = model.apply(counted_afresh(rows))
    now = model.apply(counted_afresh(rows[::-1]), previous=last)
    assert now["cluster_id"].tolist() == last["cluster_id"].tolist()[::-1]
    assert not any(now.attrs["changes"].values())


def test_linked_sources_with_their_own_headers(catalogues, new_catalogues, brief):
    def renamed(shop, market):
        return counted_afresh(shop), counted_afresh(market).rename(columns={"title": "offer"})

    linker = evodedup.train(*renamed(*catalogues), entity="product", on={"title": "offer"}, config=brief)
    shop, market = new_catalogues
    last = linker.apply(*renamed(shop, market))
    now = linker.apply(*renamed(shop[::-1], market[::-1]), previous=last)
    both = last.merge(now, on=["source", "product"])
    assert both["cluster_id_x"].tolist() == both["cluster_id_y"].tolist()


def test_ids_alone_are_taken_on_trust(model, strangers):
    given_ids = pd.DataFrame({"id": strangers["id"], "cluster_id": range(501, 561)})
    assert model.apply(strangers, previous=given_ids)["cluster_id"].tolist() == list(range(501, 561))
