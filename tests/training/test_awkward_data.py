import numpy as np
import pandas as pd
import pytest

import evodedup
from evodedup.blocking.keys import Key, Part
from evodedup.blocking.plan import Plan
from evodedup.records.read import read
from evodedup.results.run import start


def columns_of(model):
    return {field.name for field in model.stored.columns}


def test_blanks_and_placeholders_never_match(model, new):
    gaps = {"first_name": "unknown", "last_name": "n/a", "phone": "000-000-0000", "birth_date": "1900-01-01"}
    blank = pd.DataFrame("", index=range(2000), columns=new.columns).drop(columns="id")
    for data in (blank, blank.assign(**gaps), pd.concat([new, blank.assign(**gaps)]).drop(columns="id")):
        assert not model.apply(data)["cluster_id"].duplicated(keep=False)[-2000:].any()


@pytest.mark.parametrize("name", ["Null", "NA", "王小明", "Иванова", "الحسن"])
def test_odd_and_foreign_names_are_values(model, new, name):
    data = new[:3].assign(id=["a", "b", "c"], last_name=[name, name.upper(), "李"])
    asked = pd.DataFrame({"left_id": ["a", "a"], "right_id": ["b", "c"]})
    assert model.with_formula("-5 + 10 * same(last_name)").score(data, candidates=asked)["match"].tolist() == [1, 0]


def test_identical_rows_are_scored_once_and_form_one_cluster(model, new):
    full = new[(new != "").all(axis=1)].drop(columns="id")
    run = start(model.stored, [read(full.iloc[[0] * 100_000])])
    assert len(run.context.candidates) < 10
    assert len(set(run.clusters)) == 1


def drawn_rows(new, rows):
    rng = np.random.default_rng(0)
    return pd.DataFrame({name: rng.choice(new[name], rows) for name in new.columns.drop("id")})


def candidates(stored, data):
    return len(start(stored, [read(data)]).context.candidates)


def test_a_value_that_half_the_table_shares_makes_linear_work(model, new):
    """All the pairs of that one block would be 12 million at the smallest size, and 20 billion at the largest."""
    plan = Plan(keys=(Key(parts=(Part(column="city"),), sort_by="last_name"),), pairs_per_record=5)
    stored = model.with_formula("-5 + 10 * same(street)").stored.model_copy(update={"blocking": plan})
    counts = {}
    for rows in (10_000, 20_000, 200_000, 400_000):
        data = drawn_rows(new[["id", "city", "last_name"]], rows).assign(street=np.arange(rows).astype(str))
        data.loc[::2, "city"] = "Chicago"
        counts[rows] = candidates(stored, data)
    assert 10_000 < counts[20_000] < 2.5 * counts[10_000]
    assert 400_000 < counts[400_000] < 2.5 * counts[200_000]


def test_contact_details_that_half_the_table_shares_add_no_candidates(model, new):
    """Rows drawn from few values also meet by chance. Those pairs grow with the square, up to each key's budget."""
    data = drawn_rows(new, 20_000)
    by_chance = candidates(model.stored, data)
    data.loc[::2, ["phone", "email", "birth_date"]] = ["212-555-0100", "info@example.com", "1970-01-01"]
    assert candidates(model.stored, data) < min(by_chance, 20 * 20_000)


def test_bookkeeping_columns_are_left_out_and_real_keys_kept(sample, brief, caplog):
    group = pd.factorize(sample["person"])[0]
    barcode = pd.Series(4_000_000_000_000 + group * 7919).astype(str)
    data = sample.assign(
        group=group + 1, batch=[f"Group {n}" for n in group], row=range(1, len(sample) + 1), ean=barcode
    )
    found = columns_of(evodedup.train(data, entity="person", config=brief))
    assert found >= {"ean", "email"}
    assert not found & {"group", "batch", "row", "id", "person"}
    assert "group, which reproduces the labels" in caplog.text
    assert "row, which only numbers the rows" in caplog.text
    assert "group" in columns_of(evodedup.train(data, entity="person", config=brief | {"columns": {"group": {}}}))


def test_input_columns_are_not_overwritten(model, new, clusters):
    data = new.assign(cluster_id="a", confidence="b", source="c")
    found = model.apply(data[:100], data[100:])
    pd.testing.assert_frame_equal(found[data.columns], data)
    assert found["evodedup_cluster_id"].tolist() == clusters["cluster_id"].tolist()


def test_identical_rows_with_only_a_common_name_stay_apart(model, new):
    bare = pd.DataFrame("", index=range(3), columns=new.columns).assign(first_name=new["first_name"].mode()[0])
    assert model.apply(pd.concat([new, bare]).drop(columns="id"))["cluster_id"][-3:].is_unique


def test_a_few_wrong_labels_cost_little(model, sample, unseen):
    rng, person = np.random.default_rng(0), sample["person"].copy()
    wrong = rng.choice(len(sample), len(sample) // 20, replace=False)
    person[wrong] = rng.choice(sample["person"], len(wrong))
    misled = evodedup.train(sample.assign(person=person), entity="person")
    assert misled.evaluate(unseen, entity="person")["f1"] >= model.evaluate(unseen, entity="person")["f1"] - 0.02


def test_a_stray_date_is_named_once_and_counts_as_unreadable(model, new, clusters, caplog):
    row = clusters["cluster_id"].duplicated().idxmax()
    stray, unreadable = (
        new.assign(birth_date=new["birth_date"].mask(new.index == row, text)) for text in ("9/2/85", "9285")
    )
    assert model.apply(stray)["confidence"].tolist() == model.apply(unreadable)["confidence"].tolist()
    (told,) = [record.getMessage() for record in caplog.records if record.levelname == "WARNING"]
    assert told.startswith("data, column birth_date: '9/2/85' may have the day or the month first")
    dated = new["id"][(new["birth_date"] != "") & (new.index != row)].iloc[0]
    joined = pd.DataFrame({"left_id": [new["id"][row]], "right_id": [dated], "label": [1]})
    merged = model.golden(stray, rules={"*": "newest:birth_date"}, constraints=joined)
    assert "9/2/85" not in set(merged["birth_date"])
