"""Choosing the columns, and pairing those of sources whose headers differ."""

import json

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
    with pytest.raises(InputError, match=r"pair up \(town, owner\) cannot tell.*email, widget with --on"):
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
