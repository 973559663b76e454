import pandas as pd
import pytest

import evodedup

ROWS = pd.DataFrame(
    {
        "id": ["a", "b", "c", "d"],
        "name": ["KATE", "Kate", "Katherine", "Omar"],
        "note": ["unknown", "unknown", "vip", ""],
        "seen": ["30 Jan 2020", "2021-03-01 09:00", "2021-03-01 08:00", ""],
        "visits": [10, 9, 2, 1],
        "source": ["web", "shop", "crm", "web"],
    }
)
TOGETHER = pd.DataFrame({"left_id": ["a", "b", "a"], "right_id": ["b", "c", "d"], "label": [1, 1, 0]})


@pytest.fixture
def merge(model, new):
    data = ROWS.join(new.drop(columns="id"))
    return lambda rules, rows=data: model.golden(rows, rules=rules, constraints=TOGETHER), data


@pytest.mark.parametrize(
    ("rule", "name"),
    [
        ("commonest", "Kate"),
        ("longest", "Katherine"),
        ("newest:seen", "Kate"),
        ("newest:visits", "KATE"),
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
