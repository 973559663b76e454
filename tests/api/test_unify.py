import pandas as pd
import pytest

import evodedup

SPELLINGS = {
    "Cisco Systems": ["Cisco Systems"] * 3 + [" Cisco  Systems ", "CISCO SYSTEMS", "Cisco Systems, Inc."],
    "Juniper Networks": ["JUNIPER NETWORKS", "Juniper Networks "],
    "Nokia": ["Nokia", "nokia"],
    "Texas Instruments": ["Texas Instruments"],
    "": ["", "  "],
}


@pytest.fixture
def payments(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(
        [(typed, best) for best, own in SPELLINGS.items() for typed in own], columns=["vendor", "best"]
    )
    table.assign(id=1).to_csv("payments.csv", index=False)
    return table


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def test_every_row_comes_back_with_the_best_spelling(payments, cli):
    assert cli("unify payments.csv --column Vendor -o out.csv --mapping names.csv").code == 0
    assert read("out.csv").equals(read("payments.csv").assign(vendor_unified=payments["best"]))
    names = read("names.csv").set_index("from")
    filled = payments[payments["best"] != ""]
    assert names["to"].to_dict() == dict(filled.to_numpy())
    assert names["count"].astype(int).to_dict() == filled["vendor"].value_counts().to_dict()


def test_neither_other_columns_nor_the_order_of_rows_play_a_part(payments):
    shuffled = payments.assign(email="one@example.org", n=range(len(payments))).sample(frac=1, random_state=0)
    assert evodedup.unify(shuffled, "vendor")["vendor_unified"].tolist() == shuffled["best"].tolist()


def test_an_edited_mapping_renames_joins_and_splits(payments):
    evodedup.unify(payments, "vendor", mapping="names.csv")
    names = read("names.csv")
    names["to"] = names["to"].replace({"Juniper Networks": "HPE", "Nokia": "Texas Instruments"})
    names.loc[names["from"] == "CISCO SYSTEMS", "to"] = "Cisco Systems Capital"
    names.to_csv("edited.csv", index=False)
    later = pd.DataFrame({"vendor": [*names["from"], "juniper networks", "Zebra Foods"]})
    found = evodedup.unify(later, "vendor", synonyms="edited.csv")["vendor_unified"]
    assert found.tolist() == [*names["to"], "HPE", "Zebra Foods"]


def test_a_common_word_is_no_typing_error_for_another():
    common = ["Iceland"] * 8 + ["Ireland"] * 30 + ["Gambia"] * 5 + ["Zambia"] * 6 + ["Germany"] * 20 + ["France"] * 9
    found = evodedup.unify(pd.DataFrame({"country": [*common, "Germnay"]}), "country")
    assert found["country_unified"].tolist() == [*common, "Germany"]


def test_rules_name_other_columns():
    rows = [("Acme Tools", "DE", ""), ("ACME TOOLS", "US", ""), ("IBM", "US", "7731"), ("Big Blue", "", "7731")]
    table = pd.DataFrame([*rows, ("IBM", "US", "7731 ")], columns=["vendor", "country", "tax"])
    found = evodedup.unify(table, "vendor", must_agree=["country"], same_if=["tax"])
    assert found["vendor_unified"].tolist() == ["Acme Tools", "ACME TOOLS", "IBM", "IBM", "IBM"]


def test_answers_are_obeyed_and_name_spellings(payments):
    table = pd.DataFrame({"vendor": [*payments["vendor"], "Cisco Systems Capital", "Juniper Network Services"]})
    asked = []

    def answer(left, right):
        asked.append({left["vendor"], right["vendor"]})
        return left["vendor"][:4].lower() == right["vendor"][:4].lower()

    found = evodedup.unify(table, "vendor", ask=10, answer=answer, labels="answers.csv")
    unified = dict(found.to_numpy())
    assert unified["Cisco Systems Capital"] == "Cisco Systems"
    assert all(len({name.lower() for name in pair}) == 2 for pair in asked)
    assert evodedup.unify(table[::-1], "vendor", labels="answers.csv")[::-1].equals(found)


@pytest.mark.parametrize("values", [[], [""], ["a ", "a"], ["N/A", "unknown", "?", "Nokia"], ["12", "13", "12"]])
def test_a_column_with_nothing_to_unify(values):
    found = evodedup.unify(pd.DataFrame({"vendor": pd.Series(values, dtype=str)}), "vendor")
    assert found["vendor_unified"].tolist() == [value.strip() for value in values]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--column seller", "no column 'seller'"),
        ("--column vendor --same-if tax", "no column 'tax'"),
        ("--column vendor --must-agree=", "a rule is empty"),
        ("--column vendor --mapping payments.csv", "payments.csv"),
    ],
)
def test_wrong_options_are_refused(payments, cli, options, message):
    done = cli(f"unify payments.csv {options}")
    assert (done.code, done.out) == (2, "")
    assert message in done.err
