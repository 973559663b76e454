import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evodedup
from evodedup.customers import customers


def test_unseen_people_are_found(model, unseen):
    assert model.evaluate(unseen, entity="person")["f1"] > 0.93
    assert model.validation["f1"] > 0.9


def test_apply_and_score_give_the_same_probability(model, new, linker, new_catalogues):
    for trained, data in ((model, [new]), (linker, new_catalogues)):
        pairs = trained.pairs(data)
        assert len(pairs) > 50
        for asked in (pairs, pairs[::7]):
            assert trained.score(data, candidates=asked)["probability"].tolist() == asked["probability"].tolist()


def test_score_takes_pairs_either_way_round_and_none(model, new):
    pairs = model.pairs(new)
    turned = pairs.rename(columns={"left_id": "right_id", "right_id": "left_id"})
    assert model.score(new, candidates=turned)["probability"].tolist() == pairs["probability"].tolist()
    assert list(model.score(new, candidates=pairs[:0]).columns) == ["left_id", "right_id", "probability", "match"]


@pytest.mark.parametrize("rows", [0, 1, 2])
def test_tiny_tables_and_no_candidates(model, unseen, linker, catalogues, files, cli, rows):
    strangers = unseen.drop_duplicates("person")[:rows]
    assert model.apply(strangers)["cluster_id"].tolist() == list(range(1, rows + 1))
    assert model.pairs(strangers).empty
    assert linker.apply(catalogues[0][:rows], catalogues[1][:0])["cluster_id"].tolist() == list(range(1, rows + 1))
    strangers.to_csv("few.csv", index=False)
    done = cli("apply model.json few.csv --pairs pairs.csv")
    assert (done.code, len(done.out.splitlines())) == (0, rows + 1)


def test_lists_without_duplicates_stay_single():
    """A sample of a few hundred may happen to hold no namesakes, so several are drawn."""
    models = (evodedup.train(customers(750, seed), entity="person") for seed in range(4))
    people = customers(750, seed=9).drop_duplicates("person")
    assert np.mean([model.apply(people)["cluster_id"].duplicated(keep=False).mean() for model in models]) <= 0.005


def test_several_files_are_one_table_to_a_model_of_one(model, new, clusters):
    found = model.apply({"a": new[:300], "b": new[300:]})
    assert found["cluster_id"].tolist() == clusters["cluster_id"].tolist()
    assert found["source"].tolist() == ["a"] * 300 + ["b"] * (len(new) - 300)


@settings(max_examples=10)
@given(st.lists(st.lists(st.text(max_size=6), min_size=4, max_size=4), max_size=8))
def test_every_row_comes_out_once_and_unchanged(model, new, rows):
    odd = pd.DataFrame(rows, columns=["first_name", "last_name", "phone", "street"], dtype="str")
    data = pd.concat([new[:5], odd]).drop(columns="id")
    found = model.apply(data)
    pd.testing.assert_frame_equal(found[data.columns], data)
    assert found["confidence"].between(0, 1).all()


@pytest.mark.parametrize("gap", ["", "n/a"])
def test_a_column_that_lost_its_values_is_named(model, new, caplog, gap):
    edited = model.with_formula("-6 + 6 * same(phone) + 6 * same(last_name)")
    edited.apply(new)
    edited.apply(new[:3].assign(phone=gap))
    assert "usable" not in caplog.text
    edited.apply(new.assign(phone=np.where(new.index % 10, gap, new["phone"])))
    assert "data: phone has a usable value in" in caplog.text
    assert "last_name has" not in caplog.text


def test_a_formula_with_nothing_to_read_is_refused(model, new):
    with pytest.raises(evodedup.InputError, match="no usable value in email, phone"):
        model.with_formula("-6 + 9 * same(phone) + 9 * same(email)").apply(new.assign(phone="", email="unknown"))


def test_dates_that_became_other_numbers_are_named(model, new, caplog):
    model.with_formula("-6 + 6 * same(phone) + 6 * typos(birth_date)").apply(new.assign(birth_date=300_000 + new.index))
    assert "birth_date has a usable value in 0% of the rows" in caplog.text


def test_every_identical_row_is_in_a_pair(model, new):
    rows = new[(new != "").all(axis=1)].iloc[[0] * 4].assign(id=list("abcd"))
    pairs = model.pairs(rows)
    assert set(pairs["left_id"]) | set(pairs["right_id"]) == set("abcd")
    assert pairs["match"].tolist() == [1, 1, 1]
