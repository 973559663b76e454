"""Choosing the columns, and pairing those of sources whose headers differ."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import evodedup
from evodedup.columns.fields import choose_fields
from evodedup.config import Config
from evodedup.errors import InputError
from evodedup.records.inputs import as_sources

COLUMNS = ["first_name", "last_name", "birth_date", "email", "phone", "street", "postcode", "city"]


@pytest.fixture(scope="module")
def table(new):
    return new[COLUMNS][:80]


def fields(*frames, **config):
    return {field.name: field for field in choose_fields(as_sources(frames), Config(**config), None)}


def pairs(*frames, **config):
    return {name: field.also for name, field in fields(*frames, **config).items()}


@pytest.mark.parametrize(
    "headers",
    [
        "Vorname|Nachname|Geburtsdatum|Mailadresse|Telefon|Straße|PLZ|Ort",
        "Prénom|Nom|Date de naissance|Courriel|Tél|Adresse|Code postal|Ville",
        "Nombre|Apellidos|Fecha de nacimiento|Correo|Móvil|Dirección|CP|Ciudad",
        "fn|ln|dob|mail|ph|addr1|zip|town",
        "a|b|c|d|e|f|g|h",
    ],
)
def test_columns_pair_up_by_meaning_header_and_values(table, new, headers):
    headers = headers.split("|")
    other = new[COLUMNS][30:110].set_axis(headers, axis=1).iloc[:, ::-1]
    assert pairs(table, other) == {name: (header,) for name, header in zip(COLUMNS, headers, strict=True)}


@pytest.mark.parametrize("spelling", ["{first_name} {last_name}", "{last_name}, {first_name}"])
@pytest.mark.parametrize("step", [1, -1])
def test_a_full_name_meets_a_given_and_a_family_name(table, spelling, step):
    parts = table.query("first_name != '' and last_name != ''")[["first_name", "last_name", "city"]]
    whole = pd.DataFrame({"Kunde": [spelling.format(**row) for row in parts.to_dict("records")], "city": parts["city"]})
    found = fields(*[parts, whole][::step])
    assert {name: field.part_of for name, field in found.items()} == {
        "first_name": ("Kunde",),
        "last_name": ("Kunde",),
        "city": (),
    }


def test_on_overrides_what_would_be_paired(table):
    left = table[["last_name", "phone"]]
    right = left.rename(columns={"phone": "tel"}).assign(fax=[f"020 7946 0{n:03}" for n in range(len(left))])
    assert pairs(left, right)["phone"] == ("tel",)
    assert pairs(left, right, on={"phone": "fax"})["phone"] == ("fax",)
    with pytest.raises(InputError, match="'mobile' that the data lacks"):
        pairs(left, right, on={"phone": "mobile"})


def test_a_town_is_not_paired_with_a_country(table):
    assert pairs(table[["email", "city"]], table[["email"]].assign(country="Freedonia")) == {"email": ()}


def test_sources_that_share_only_weak_columns_are_refused_by_name(table):
    weak = {"town": ["Leeds", "York"] * 40, "owner": ["kim", "lee", "sam", "pat"] * 20}
    left = table[["email"]].assign(**weak)
    right = pd.DataFrame({"widget": [f"Gadget mark {n}" for n in range(80)], **weak})
    with pytest.raises(InputError, match=r"pair up \(town, owner\) cannot tell.*email, widget with `on="):
        pairs(left, right)
    assert pairs(left, right, on={"email": "widget"})["email"] == ("widget",)


def test_meanings_are_stated_ignored_and_stored(table, tmp_path):
    model = evodedup.run(table[:20], meaning={"City": "birthplace"}, ignore=["street"]).model
    model.save(tmp_path / "model.json")
    stored = {field.name: field.meaning for field in evodedup.load(tmp_path / "model.json").stored.columns}
    assert (stored["city"], stored["phone"], "street" in stored) == ("birthplace", "phone", False)


def test_dates_in_doubt_stop_a_run_only_where_the_order_could_matter():
    people = pd.DataFrame({"name": ["Ann Lee", "Ann Lee", "Bob Ray"], "dob": ["01/02/1985", "1/2/1985", "03/04/1970"]})
    first, second, third = evodedup.dedupe(people)["cluster_id"]
    assert first == second != third
    people.loc[1, "dob"] = "1985-02-01"
    with pytest.raises(InputError, match="column dob: cannot tell whether '01/02/1985'"):
        evodedup.dedupe(people)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.234", "1.200", "567"], ["1234", "1200", "567"]),
        (["1.234", "1.200", "567.000"], ["1.234", "1.2", "567"]),
        (["1.234", "1.200", "567", "0.5"], ["1.234", "1.2", "567", "0.5"]),
    ],
)
def test_points_mark_thousands_where_small_numbers_have_no_decimals(cells, expected):
    assert fields(pd.DataFrame({"Betrag": cells}))["Betrag"].clean(pa.array(cells)).to_pylist() == expected


def test_nested_records_get_meanings_too(table, tmp_path):
    people = [{"name": {"first": row.first_name}, "phones": [{"tel": row.phone}]} for row in table.itertuples()]
    (tmp_path / "people.json").write_text(json.dumps(people), "utf-8")
    found = {name: field.meaning for name, field in fields(tmp_path / "people.json").items()}
    assert found == {"name/first": "given name", "phones/tel": "phone"}


def test_columns_that_agree_in_matching_rows_pair_up_whatever_their_headers_suggest(table):
    left = table[["email", "street"]].assign(journal=table["last_name"], title=table["last_name"][::-1].to_numpy())
    right = table[["email", "street"]].assign(titel=table["last_name"])
    assert pairs(left, right)["journal"] == ("titel",)


@pytest.mark.parametrize("names_match", [True, False])
def test_latitude_and_longitude_are_told_apart_by_their_values(table, names_match):
    north, east = np.random.default_rng(0).uniform([[40], [-20]], [[55], [45]], (2, len(table)))
    left = pd.DataFrame({"street": table["street"], "X": east.round(6), "Y": north.round(6)})
    right = pd.DataFrame({"street": table["street"], "lat": (north + 0.003).round(5), "lon": (east - 0.002).round(5)})
    found = pairs(left, right if names_match else right.assign(street="High Street"))
    assert (found["X"], found["Y"]) == (("lon",), ("lat",))


@pytest.mark.parametrize("way", ["entity", "pairs"])
def test_labels_pair_columns_that_nothing_else_would(way):
    """Small counts are no rare words, so no rows clearly match."""
    counts = pd.DataFrame(np.random.default_rng(0).integers(0, 9, (60, 2)), columns=["a", "b"])
    left = counts.assign(id=[f"l{n}" for n in range(60)], email=[f"l{n}@x.org" for n in range(60)])
    right = counts.rename(columns={"a": "q", "b": "p"}).assign(id=[f"r{n}" for n in range(60)], email="r@y.org")
    assert pairs(left, right) == {"email": ()}
    labels = as_sources([pd.DataFrame({"left_id": left["id"], "right_id": right["id"], "label": 1})])[0]
    sources = as_sources([frame.assign(entity=range(60)) if way == "entity" else frame for frame in (left, right)])
    found = choose_fields(sources, Config(), *(("entity", None) if way == "entity" else (None, labels)))
    assert {field.name: field.also for field in found} == {"a": ("q",), "b": ("p",), "email": ()}


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_the_rows_changes_no_pairing(table, seed):
    other = table[20:].set_axis(list("abcdefgh"), axis=1)
    assert pairs(*(frame.sample(frac=1, random_state=seed) for frame in (table, other))) == pairs(table, other)


@pytest.mark.parametrize("step", [1, -1])
def test_a_column_that_is_empty_in_a_source_counts_as_absent(table, step):
    full = table[["email", "phone", "city"]]
    sources = as_sources([full, full.assign(phone="", tel=table["phone"], city="n/a")][::step])
    found = {
        tuple(field.header_in(source) for source in sources)[::step] for field in choose_fields(sources, Config(), None)
    }
    assert found == {("email", "email"), ("phone", "tel")}


@pytest.mark.parametrize("step", [1, -1])
def test_on_wins_over_an_equal_header(table, step):
    both = pd.DataFrame({"name": table["city"], "legal": table["last_name"]})
    sources = as_sources([both, pd.DataFrame({"name": table["last_name"]})][::step])
    (field,) = choose_fields(sources, Config(on=dict([("legal", "name")[::step]])), None)
    assert [field.header_in(source) for source in sources] == ["legal", "name"][::step]
    with pytest.raises(InputError, match="has both legal and name"):
        pairs(both, both.copy(), on={"legal": "name"})


def test_what_on_pairs_is_never_bookkeeping(table):
    days = [f"2024-03-{1 + n % 28:02}" for n in range(len(table))]
    left, right = table[["email"]].assign(created=days), table[["email"]].assign(added=days)
    assert fields(left, right, on={"created": "added"})["created"].means.describes


def test_a_whole_number_is_the_same_with_a_decimal_point():
    field = fields(pd.DataFrame({"size": ["38", "38.0", "40", "42.0"]}))["size"]
    assert field.clean(pa.array(["38", "38.0"])).to_pylist() == ["38", "38"]


def test_words_that_a_text_shares_by_chance_make_no_detail(table):
    plants = [f"{street} {city}" for street, city in zip(table["street"], table["email"], strict=True)]
    owners = [f"{name} {('Power', 'Hydro')[n % 2]}" for n, name in enumerate(table["last_name"])]
    left = pd.DataFrame({"title": plants, "company": owners})
    assert fields(left, pd.DataFrame({"title": [f"{name} Hydro Power" for name in plants]}))["title"].details == ()
