"""Cleaning by meaning. Each example gives a cleaned value, and the ways to type it."""

import re
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evodedup.cleaning.backend import ARROW
from evodedup.cleaning.field import Field
from evodedup.cleaning.fold import fold
from evodedup.errors import InputError
from evodedup.knowledge.meanings import MEANINGS, meaning_named

EXAMPLES = {
    "full name": {
        "john smith": [
            "John Smith",
            "SMITH, John",
            "Dr. John Smith",
            "Sir John Smith",
            "John Smith, MD",
            "Smith, John, PhD",
            "John Smith, DO",
        ],
        "john smith 2": ["John Smith Jr.", "John Smith, Jr", "John Smith II", "Smith Jr., John", "Smith, John, Jr."],
        "john smith 1": ["John Smith Sr.", "John Smith Senior", "Smith, John Sr"],
        "john smith 3": ["John Smith III", "John Smith 3rd"],
        "mr juan perez": ["Sr. Juan Pérez", "Mr Juan Perez"],
        "jurgen muller": ["Jürgen Müller", "Muller, Jurgen"],
    },
    "given name": {"sue": ["Sue"], "joe": ["Joe"], "jo": ["Jo"], "william": ["Wm."], "jorg": ["Jörg", "Jorg"]},
    "sex": {"m": ["M", "male", "männlich", "Hombre"], "f": ["F", "Female", "w", "Mujer"]},
    "organisation": {
        "acme": ["Acme Ltd", "ACME, Inc.", "The Acme Company", "Acme GmbH & Co. KG", "Acme S.A.R.L.", "Acme Pty Ltd"],
        "philips": ["Philips N. V.", "N.V. Philips", "SARL Philips"],
        "acme international": ["Acme Intl", "Acme International"],
        "st gobain": ["Saint-Gobain", "St. Gobain"],
        "acme uk": ["Acme (UK) Limited"],
        "ibm": ["I.B.M.", "IBM Corp."],
        "johnson johnson": ["Johnson & Johnson", "Johnson and Johnson"],
        "fund 2": ["Fund II L.P.", "Fund 2"],
        "fund 3": ["Fund III"],
    },
    "phone": {
        "2079460018": ["020 7946 0018", "+44 20 7946 0018", "+44 (0)20 7946 0018", "0044 20 7946 0018"],
        "4046885855": ["(404) 688-5855", "+1 404 688 5855", "1-404-688-5855", "404.688.5855 ext. 12"],
        "fax4046885855": ["Fax 4046885855"],
        "12345678": ["01 234 5678", "+353 1 234 5678", "Phone: +35312345678"],
    },
    "email": {"ann@x.org": ["ann@x.org", "Ann+news@X.org", "Ann Lee <ann@x.org>", "mailto:ann@x.org"]},
    "street address": {
        "12 high st": ["12 High Street", "12 High St."],
        "5 ave nw": ["5th Avenue Northwest", "Fifth Ave N.W."],
        "haupt st 5": ["Hauptstraße 5", "Hauptstr. 5", "Hauptstr.5", "Haupt-Str. 5", "Haupt Strasse 5"],
        "24 mill rd 03": ["24 Mill Road, Flat 3", "24 Mill Rd #3", "24 Mill Rd Apt. 3"],
        "linden st 12a": ["Lindenstraße 12 a", "Lindenstrasse12a", "Lindenstr. Nr. 12a"],
        "3 mill rd 024": ["3 Mill Road, Flat 24"],
        "0a 24 mill rd": ["Flat A, 24 Mill Road"],
    },
    "house number": {"3c": ["3ºC", "3.º C", "3 C"]},
    "postcode": {"2134": ["02134", "2134", "02134-1234"], "sw1a1aa": ["SW1A 1AA"], "50667": ["50667 Köln"]},
    "isbn": {"30640615": ["0-306-40615-2", "978-0-306-40615-7", "9780306406157 (pbk.)"]},
    "measurement": {"36707": ["36.707 km", "36,707 miles", "36707"]},
    "identifier": {
        "1042": ["INV-1042", "No. 01042"],
        "": ["To be filled"],
        "10.1000xyz12": [
            *("10.1000/XYZ.12", "doi:10.1000/xyz.12", "https://doi.org/10.1000/xyz.12"),
            *("dx.doi.org/10.1000%2Fxyz.12", "doi: https://doi.org/10.1000/xyz.12"),
        ],
    },
    "pages": {"411-419": ["411-9", "411 - 19", "pp. 411–419", "411--419"], "99-101": ["99-101"]},
    "sequence number": {
        "0": ["0", "00"],
        "1": ["01", "1.0"],
        "s1": ["S01", "S1"],
        "2": ["Vol. 2", "volume II", "No 02", "2nd"],
    },
    "year": {"1999": ["1999", "'99", "(1999)", "1999-03-02"]},
    "title": {
        "milk 1000ml": ["Milk 1 l", "Milk 1L", "Milk 1000 ml", "Milk 1,000 ml", "Milk 100 cl", "Milk 1.0 litre"],
        "milk 2000ml": ["Milk 2 l"],
        "milk 500ml": ["Milk 0,5 l", "Milk .5 l", "Milk 50cl"],
        "6x1000ml": ["6 x 1 l", "6x1000ml"],
        "rice 500g": ["Rice 0.5kg", "Rice 500 grams"],
        "0.05g": ["0.05 g"],
        "0.5g": ["0.5 g"],
        "rocky 2": ["Rocky II", "Rocky 2"],
        "2 edition": ["2nd edition", "Second Edition"],
    },
    "event time": {
        "202403050815": ["2024-03-05 08:15", "2024-03-05T08:15:00Z", "5/3/2024 8:15 AM", "20240305T081500"],
        "20240305174012": ["2024-03-05 17:40:12", "05.03.2024 5:40:12 pm", "20240305174012"],
        "202403050005": ["2024-03-05 12:05 am"],
        "20240305091230": ["2024-03-05 9:12:30 AM", "2024-03-05 09:12:30"],
        "202403051205": ["2024-03-05 12:05 pm"],
        "20240305": ["2024-03-05", "2024-03-05 00:00:00"],
    },
    "birth date": {"19850307": ["1985-03-07", "1985-03-07 08:15"]},
}


def cleaned(meaning, cells, kind=None, **settings):
    field = Field(name="x", kind=kind or MEANINGS[meaning].kinds[0], meaning=meaning, date_order="dmy", **settings)
    return field.clean(pa.array(cells, pa.string())).to_pylist()


@pytest.mark.parametrize("meaning", EXAMPLES)
def test_examples(meaning):
    expected = {cell: value for value, cells in EXAMPLES[meaning].items() for cell in cells}
    assert dict(zip(expected, cleaned(meaning, list(expected)), strict=True)) == expected


@pytest.mark.parametrize("kind", ["code", "number"])
def test_a_refund_is_not_its_charge(kind):
    refunds = ["-500", "−500", " - 500", "\t-500", "-500.00", "(500)", "500-", "-$500", "$-500"]
    assert cleaned("amount", ["500", "+500", *refunds], kind) == ["500", "500", *["-500"] * len(refunds)]
    assert all(value.startswith("-") for value in cleaned("amount", ["-500 EUR", "EUR -500", "-1 500"], kind))


def test_a_column_without_a_meaning_keeps_a_sign_but_no_other_hyphen():
    assert cleaned("", ["-500", "500", "555-0100", "-A1"], "code") == ["-500", "500", "5550100", "a1"]


def test_a_time_without_a_date():
    assert cleaned("event time", ["8:15", "08:15:00", "8:15 pm", "20:15"], "code") == ["0815", "0815", "2015", "2015"]


@given(st.integers(1, 99_999), st.sampled_from([("l", "ml"), ("kg", "g")]), st.sampled_from(".,"))
def test_a_quantity_is_the_same_in_either_unit(amount, units, mark):
    large, small = units
    cells = [f"{amount / 1000:g} {large}".replace(".", mark), f"{amount} {small}", f"{amount:,}{small}"]
    if small == "g" and amount > 1000 and amount % 1000:  # 1,250g may be a gram and a quarter
        assert cleaned("title", [cells.pop()]) != [f"{amount}g"]
    assert cleaned("title", cells) == [f"{amount}{small}"] * len(cells)


@given(st.datetimes(datetime(1902, 1, 1), datetime(2099, 1, 1)), st.integers(1, 59))
def test_a_time_of_day_is_the_same_in_any_spelling(minute, second):
    moment = minute.replace(second=second)
    spellings = ["%Y-%m-%dT%H:%M:%S", "%d/%m/%Y %I:%M:%S %p", "%Y%m%d%H%M%S"]
    assert cleaned("event time", [moment.strftime(s) for s in spellings]) == [moment.strftime("%Y%m%d%H%M%S")] * 3


@pytest.mark.parametrize(
    ("full_name", "given_name", "family_name"),
    [
        ("Ann Smith-Jones", "ann", "smith-jones"),
        ("Garcia Lopez, Ana", "ana", "garcia lopez"),
        ("Ann B. de Vries", "ann b", "de vries"),
        ("de Vries, Ann B.", "ann b", "de vries"),
        ("Al Smith", "al", "smith"),
        ("Mr John Smith, PhD", "john", "smith"),
        ("John Smith Jr.", "john", "smith 2"),
        ("Smith, John, Jr.", "john", "smith 2"),
        ("Иван Петров", "иван", "петров"),
        ("Cher", "", "cher"),
    ],
)
def test_a_full_name_is_split(full_name, given_name, family_name):
    for meaning, expected in (("given name", given_name), ("family name", family_name)):
        field = Field(name="x", kind="name", meaning=meaning)
        assert field.clean(ARROW.rewrite(fold(pa.array([full_name])), field.part_rules)).to_pylist() == [expected]


def test_a_meaning_is_named_in_any_spelling():
    assert meaning_named("Given_Name") is MEANINGS["given name"]
    with pytest.raises(InputError, match=r"no meaning 'shoe'\. Choose from given name"):
        meaning_named("shoe")


def test_the_manual_lists_every_meaning():
    page = (Path(__file__).parents[2] / "docs/columns.md").read_text("utf-8")
    assert set(MEANINGS) <= set(re.findall("`([a-z ]+)`", page))
