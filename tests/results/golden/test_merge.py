import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evodedup

ROWS = pd.DataFrame(
    {
        "id": ["a", "b", "c", "d"],
        "name": ["KATE", "Kate", "Katherine", "Omar"],
        "note": ["unknown", "unknown", "vip", ""],
        "seen": ["30 Jan 2020", "2021-03-01 14:30", "2021-03-01 9:05", ""],
        "visits": [10, 9, 2, 1],
        "source": ["web", "shop", "crm", "web"],
    }
)
TOGETHER = pd.DataFrame({"left_id": ["a", "b", "a"], "right_id": ["b", "c", "d"], "label": [1, 1, 0]})


@pytest.fixture
def merge(model, new):
    data = ROWS.join(new.drop(columns="id")).assign(first_name="Kate", last_name="Lee")
    return lambda rules, rows=data: model.golden(rows, rules=rules, constraints=TOGETHER), data


@pytest.mark.parametrize(
    ("rule", "name"),
    [
        ("commonest", "Kate"),
        ("longest", "Katherine"),
        ("newest:seen", "Kate"),
        ("newest:visits", "KATE"),
        ("oldest:seen", "KATE"),
        ("oldest:visits", "Katherine"),
        ("source:crm,web", "Katherine"),
        ("source:web,crm", "KATE"),
    ],
)
def test_rules(merge, rule, name):
    golden, data = merge
    found = golden({"*": rule})
    assert found[["cluster_id", "name", "note", "records", "ids"]].to_numpy().tolist() == [
        [1, name, "vip", 3, "a; b; c"],
        [2, "Omar", "", 1, "d"],
    ]
    assert golden({"name": rule}, data[::-1])["name"].tolist() == ["Omar", name]
    assert found["visits"].dtype == "int64"


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"name": "best"}, "no rule 'best'"),
        ({"nme": "longest"}, "no column 'nme'"),
        ({"name": "newest:note"}, "neither dates nor numbers"),
        ({"name": "source:erp"}, "No source is named 'erp'"),
    ],
)
def test_wrong_rules_are_named(merge, rules, message):
    with pytest.raises(evodedup.InputError, match=message):
        merge[0](rules)


def test_a_preferred_file(linker, new_catalogues):
    found = linker.golden(dict(zip(("shop", "market"), new_catalogues, strict=True)), rules={"title": "source:shop"})
    linked = found[found["records"] == 2]
    assert len(linked) > 50
    assert linked["title"].isin(new_catalogues[0]["title"]).all()
    assert linked["ids"].str.fullmatch(r"shop:\d+; market:\d+").all()


def test_the_command_names_every_row_once(files, cli, model, new, clusters):
    assert cli("apply model.json new.csv -o c.csv --golden g.csv --rule street=longest").code == 0
    members = pd.read_csv("g.csv").set_index("cluster_id")["ids"].str.split("; ").explode()
    assert dict(zip(members, members.index, strict=True)) == clusters.set_index("id")["cluster_id"].to_dict()
    assert cli("apply model.json new.csv --rule street=longest").code == 2
    assert model.golden(new[:0]).empty


@pytest.fixture(scope="module")
def one_record(model, new):
    """The golden record of rows that all have to match. The model's own columns hold one person, unless given."""

    def merge(headers, rows, rules=None):
        ids = [f"r{number}" for number in range(len(rows))]
        data = new.iloc[[0] * len(rows)].reset_index(drop=True).assign(id=ids)
        data = data.drop(columns=headers, errors="ignore").join(pd.DataFrame(rows, columns=headers))
        together = pd.DataFrame({"left_id": ids[0], "right_id": ids[1:], "label": 1})
        (record,) = model.golden(data, rules=rules, constraints=together)[headers].itertuples(index=False, name=None)
        return record

    return merge


ADDRESS = ["street", "line 2", "city", "state", "postcode"]
OLD_HOME = ("12 Long Meadow Street", "Rear", "Chicago", "", "60601")
NEW_HOME = ("3 Elm St", "", "Austin", "TX", "73301")
PLACES = [OLD_HOME, NEW_HOME, ("", "", "Springfield", "MA", ""), ("n/a", "", "-", "", "")]


@settings(max_examples=12)
@given(
    rows=st.lists(st.sampled_from(PLACES), min_size=2, max_size=4),
    rules=st.sampled_from([None, {"*": "longest"}, {"street": "longest"}, {"city": "newest:postcode"}]),
)
def test_an_address_is_that_of_one_row_in_any_order(one_record, rows, rules):
    rows = [NEW_HOME, *rows]
    assert one_record(ADDRESS, rows, rules) == one_record(ADDRESS, rows[::-1], rules) in (OLD_HOME, NEW_HOME, PLACES[2])


@pytest.mark.parametrize(
    ("headers", "rows"),
    [
        (["first_name", "last_name"], [("Katherine", "Lee"), ("Kate", "Richardson")]),
        (["latitude", "longitude"], [("41.881832", "-87.6"), ("30.3", "-97.743057")]),
        (["amount", "currency"], [("1200.50", ""), ("99.10", "EUR")]),
        (["street", "lat", "lon"], [("12 Long Meadow Street", "41.8", "-87.6"), ("3 Elm St", "30.2671", "-97.7430")]),
    ],
)
def test_columns_that_belong_together_come_from_one_row(one_record, headers, rows):
    assert one_record(headers, rows) in rows


def test_two_addresses_of_a_row_are_merged_apart(one_record):
    headers = ["street", "city", "postcode", "shipping_street", "shipping_city"]
    rows = [("3 Elm St", "Austin", "73301", "", ""), ("", "", "", "8 Dock Rd", "Houston")]
    assert one_record(headers, rows) == ("3 Elm St", "Austin", "73301", "8 Dock Rd", "Houston")


def test_gaps_are_filled_only_from_a_row_with_the_same_address(one_record):
    rows = [(*OLD_HOME, 1), (*NEW_HOME, 2), ("3 Elm Street", "", "Austin", "", "", 3)]
    assert one_record([*ADDRESS, "version"], rows, {"*": "newest:version"}) == ("3 Elm Street", *NEW_HOME[1:], 3)


def test_differing_rules_part_a_group(one_record):
    rows = [("Katherine", "Lee", 2), ("Kate", "Ray", 3)]
    rules = {"first_name": "longest", "last_name": "newest:version"}
    assert one_record(["first_name", "last_name", "version"], rows, rules)[:2] == ("Katherine", "Ray")


def test_typed_times_are_ordered_across_the_end_of_summer_time(one_record):
    times = pd.to_datetime(["2021-10-31 00:50", "2021-10-31 01:10"], utc=True).tz_convert("Europe/Berlin")
    assert one_record(["plan", "seen"], list(zip("ab", times, strict=True)), {"*": "newest:seen"})[0] == "b"


def test_paired_columns_become_one(catalogues, new_catalogues, brief):
    def renamed(shop, market):
        return shop, market.rename(columns={"title": "offer"})

    linker = evodedup.train(*renamed(*catalogues), entity="product", on={"title": "offer"}, config=brief)
    found = linker.golden(*renamed(*new_catalogues), rules={"offer": "source:2"})
    assert "offer" not in found
    assert set(found["title"]) >= set(new_catalogues[1]["title"])
    assert found["title"].notna().all()
