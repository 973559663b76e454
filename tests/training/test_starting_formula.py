"""The starting formula, which needs no labels and no duplicates, and what labels do to it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evodedup
from evodedup.config import Config
from evodedup.customers import customers
from evodedup.records.inputs import as_sources
from evodedup.records.labels import Labels
from evodedup.training.inputs import read_records
from evodedup.training.pseudo_labels import build_labeller, pseudo_label_weight

HEADERS = ["first_name", "last_name", "birth_date", "street", "phone"]
ANN = ("Ann", "Okafor", "1984-03-17", "12 Elm Road", "020 7946 0011")
OTHERS = [
    ("Piotr", "Lindqvist", "1961-11-30", "7 Quay Street", "020 7946 0572"),
    ("Mei", "Harrow", "1999-06-21", "240 Station Lane", "020 7946 0893"),
]


def clusters(*tables, **options):
    return evodedup.dedupe(*tables, **options)["cluster_id"].tolist()


@pytest.mark.parametrize(
    ("row", "is_ann"),
    [
        (("Anne", "Okafor", "17 March 1984", "12 Elm Rd", ""), True),
        (("Ann", "Okafor", "1984-03-17", "3 Birch Avenue", "020 7946 0011"), True),  # has moved
        (("Ann", "Whitlow", "1984-03-17", "12 Elm Road", "020 7946 0011"), True),  # has married
        (("Okafor", "Ann", "1984-03-17", "12 Elm Road", ""), True),
        (("Judith", *ANN[1:]), False),  # a twin
        (("Ann", "Okafor", "1957-10-02", *ANN[3:]), False),  # her mother
        (("", "Okafor", "", *ANN[3:]), False),  # anyone in the house
    ],
)
def test_a_duplicate_is_told_from_a_relative_in_four_rows(row, is_ann):
    found = clusters(pd.DataFrame([ANN, row, *OTHERS], columns=HEADERS))
    assert (found[0] == found[1]) == is_ann
    assert len(set(found)) == 4 - is_ann


@pytest.mark.parametrize("headers", [["first_name", "last_name"], ["full name"]])
@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [("Mark", "Mary", False), ("Daniel", "Danielle", False), ("Philip", "Phillip", True), ("Mark", "Mrak", True)],
)
def test_another_given_name_is_no_typing_error(headers, one, other, is_same):
    names = [(one, "Okafor"), (other, "Okafor"), *(row[:2] for row in OTHERS)]
    table = pd.DataFrame([name if len(headers) == 2 else [" ".join(name)] for name in names], columns=headers)
    found = clusters(table.assign(street=[ANN[3], ANN[3], *(row[3] for row in OTHERS)]))
    assert (found[0] == found[1]) == is_same


def test_one_lone_duplicate_is_found_among_many_rows_without_any(people):
    distinct = people.drop_duplicates("person").drop(columns=["person", "id"]).reset_index(drop=True)
    full = distinct[(distinct != "").all(axis=1)].iloc[[0]]
    found = evodedup.dedupe(pd.concat([distinct, full.assign(phone="")], ignore_index=True))["cluster_id"]
    assert found.iloc[-1] == found[full.index[0]]


@settings(max_examples=5)
@given(st.integers(0, 1000), st.integers(1, 40))
def test_unrelated_columns_change_nothing_in_a_small_table(seed, count):
    table = pd.DataFrame([ANN, ANN, *OTHERS], columns=HEADERS)
    answers = np.random.default_rng(seed).integers(1, 6, (4, count))
    assert clusters(table.join(pd.DataFrame(answers).add_prefix("q"))) == [1, 1, 2, 3]


def test_a_row_that_may_be_an_order_stays_apart_until_that_column_is_ignored():
    orders = pd.DataFrame([ANN, ANN, *OTHERS], columns=HEADERS).assign(order_no=["A-17", "A-90", "A-55", "A-31"])
    assert clusters(orders) == [1, 2, 3, 4]
    assert clusters(orders, ignore=["order_no"]) == [1, 1, 2, 3]


def test_a_record_with_an_exact_partner_takes_no_look_alike():
    left, right = ["Mali", "Malta", "Malawi", "Niger"], ["MALTA", "MALAWI", "MALI", "NIGERIA", "NIGER"]
    found = clusters(pd.DataFrame({"country": left}), pd.DataFrame({"country": right}))
    assert found == [1, 2, 3, 4, 2, 3, 1, 5, 4]


def test_many_to_one_is_found_where_it_holds(catalogues):
    shop = catalogues[0]
    offers = pd.concat([shop.assign(title=shop["title"] + extra) for extra in ("", " boxed", " offer")])
    found = evodedup.dedupe([table.drop(columns=["product", "id"]) for table in (shop, offers)])
    products = pd.concat([shop, offers])["product"].to_numpy()
    assert (found.groupby(products)["cluster_id"].nunique() == 1).mean() > 0.95
    assert found["cluster_id"].nunique() >= len(shop)


def test_an_entity_of_thousands_of_near_identical_rows_stays_one_cluster(model, new):
    row = new[(new != "").all(axis=1)].drop(columns="id").iloc[[0] * 5000]
    crowd = row.assign(email=[f"{row['email'].iloc[0]}{n}" for n in range(len(row))])
    found = model.apply(pd.concat([crowd, new.drop(columns="id")], ignore_index=True))
    assert found["cluster_id"][: len(crowd)].nunique() == 1


def test_a_pair_is_about_as_likely_alone_beside_a_master_list_as_in_a_batch(model):
    everyone = customers(3000, seed=5)
    master = everyone.drop_duplicates("person")
    batch = everyone.drop(master.index).drop_duplicates("person").head(100)
    asked = pd.DataFrame(
        {"left_id": master.set_index("person")["id"][batch["person"]].tolist(), "right_id": batch["id"].tolist()}
    )

    def probability(rows):
        return model.score(pd.concat([master, batch.head(rows)]).drop(columns="person"), candidates=asked.head(rows))[
            "probability"
        ][0]

    alone, together = (np.log(p / (1 - p)) for p in (probability(1), probability(100)))
    assert alone == pytest.approx(together, abs=1)


def test_labels_lift_a_veto_that_the_data_does_not_bear_out(people):
    """Here the birth dates of duplicates are unrelated, which only labels can tell."""
    table = people.head(600).assign(birth_date=np.roll(people["birth_date"].head(600), 7))
    _, records, labels = read_records(as_sources([table.drop(columns="person")]), None, None, Config())
    labeller = build_labeller(records, labels, Config())
    person = table["person"].to_numpy()[records.rows]
    match = person[labeller.pool.pairs.left] == person[labeller.pool.pairs.right]
    asked = np.argsort(abs(labeller.odds + 2))[:20]
    taught = replace(labeller, asked=asked, match=match[asked])
    before, after = ((one.odds[match] > 0).mean() for one in (labeller, taught))
    assert before < 0.4 and after > 0.7


def test_the_teacher_is_trusted_less_the_more_is_labelled():
    trust = [pseudo_label_weight(Labels(np.r_[np.arange(2 * n) // 2, [-1] * 50].astype(int))) for n in (0, 10, 50, 500)]
    assert trust == pytest.approx([1, 0.9, 0.5, 0])
