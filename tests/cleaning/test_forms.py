"""The strict and the loose form: different values stay different, and values that mean the same are equal."""

from datetime import UTC, datetime, timedelta, timezone
from itertools import combinations
from urllib.parse import quote

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import evodedup
from evodedup.cleaning.field import Field
from evodedup.evidence.context import Statistics
from evodedup.evidence.measure import LOOSE_AGREEMENT
from evodedup.evidence.registry import compare
from evodedup.formula.nodes import Leaf
from evodedup.records.pairs import Pairs
from evodedup.records.read import read
from evodedup.records.table import build_records

PREAMBLE = "the parties agree on the following terms " * 7
SIMILARITIES = ("edits", "jaro", "typos", "word_cosine", "gram_cosine", "aligned")


def strict(meaning, kind, *cells):
    return Field(name="x", kind=kind, meaning=meaning, date_order="dmy").clean(pa.array(cells)).to_pylist()


def measured(meaning, kind, one, other, names=("same", *SIMILARITIES)):
    field = Field(name="x", kind=kind, meaning=meaning)
    records = build_records([read(pd.DataFrame({"x": [one, other]}))], [field], [0])
    pair = Pairs(*records.of_row.reshape(2, 1))
    return {name: compare(Leaf(name, ("x",)), Statistics(records), pair)[0] for name in names}


@pytest.mark.parametrize(
    ("meaning", "kind", "cells"),
    [
        ("unknown", "category", ["O+", "O-", "O", "AB+", "AB-", "Rh (-)", "Rh (+)", "+", "++", "$", "$$"]),
        ("unknown", "name", ["ER+/PR-", "ER-/PR+", "ER-/PR-", "HER2+ tumour", "HER2- tumour"]),
        ("unknown", "code", ["HER2+", "HER2-", "<5", ">5", "≤5", "5", "-5", "5+", ".5"]),
        ("unknown", "number", ["<5", ">5", "<=5", "5"]),
        ("unknown", "code", ["10.1.1.11", "10.1.11.1", "192.168.1.11", "192.168.11.1", "A1.23", "A12.3", "A123"]),
        ("", "code", ["10.1.1.11", "10.1.11.1", "dan@aol.com", "dana@ol.com"]),
        ("unknown", "code", ["A- 1", "A+ 1", "A-1", "A -1", "-33.9, -70.6", "-33.9, 70.6", "-USD 5", "USD 5"]),
        ("unknown", "name", ["Antigen (-)", "Antigen (+)", "Antigen", "Size 5 (-20)", "Size 5 (20)"]),
        ("house number", "code", ["1/23", "12/3", "123"]),
        ("sequence number", "code", ["9(1)", "91"]),
        ("title", "text", ["C++ Primer", "C# Primer", "C Primer", "Galaxy S9+", "Galaxy S9"]),
        ("title", "text", ["Freezer -20C", "Freezer 20C", "Voucher $50", "Voucher €50", "Voucher £50"]),
        ("title", "text", ["Calcium 1.250 g", "Calcium 1250 g", "Milk 1½ l", "Milk 11/2 l", "Milk 2 l"]),
        ("email", "code", ["dan@aol.com", "dana@ol.com", "a.lice@x.org", "ali.ce@x.org", "+123@x.org", "+456@x.org"]),
        ("web address", "code", ["x.org/a/bc", "x.org/ab/c", "a-b.org", "ab.org"]),
        ("given name", "name", ["Joey", "Joy", "Michael", "Michal"]),
        ("full name", "name", ["王伟", "王薇", "汪威", "Wangwei", "عمر", "عمار", "عامر"]),
        ("long text", "text", [f"{PREAMBLE} a piano", f"{PREAMBLE} a boiler"]),
        ("event time", "date", [f"2024-10-27 02:30{zone}" for zone in ("+01:00", " CEST", "-01:00", "Z", "-11:00")]),
    ],
)
def test_different_values_never_agree_fully(meaning, kind, cells):
    assert "" not in strict(meaning, kind, *cells)
    for one, other in combinations(cells, 2):
        found = measured(meaning, kind, one, other, ("same", "edits", "jaro", "typos"))
        assert found["same"] == 0, (one, other)
        assert max(found.values()) < 1, (one, other)


@pytest.mark.parametrize(
    ("meaning", "kind", "cells"),
    [
        ("unknown", "category", ["O+", "o +", "O (+)"]),
        ("unknown", "code", ["(404) 688-5855", "404 688 5855", "4046885855"]),
        ("unknown", "code", ["00:1A:2B:03:04:05", "00-1a-2b-03-04-05", "001a2b030405"]),
        ("house number", "code", ["12 a", "12A"]),
        ("middle name", "name", ["Jörg", "Jorg"]),
        ("unknown", "number", ["≤ 1,5", "<=1.50"]),
        ("title", "text", ["Black+Decker", "Black & Decker", "Black + Decker"]),
        ("title", "text", ["CO<sub>2</sub> in B- and T-cells", "CO2 in B and T-cells"]),
        ("title", "text", ["Milk 1/2 l", "Milk ½ litre", "Milk 500 ml"]),
        ("title", "text", ["Rice 1 1/4 kg", "Rice 1¼kg", "Rice 1250 g"]),
        ("identifier", "code", ["INV-2024/001", "2024-001", "2024001"]),
        ("isbn", "code", ["9780306406157", "ISBN-13: 978-0-306-40615-7", "ISBN 10 0306406152", "306406152"]),
        ("isbn", "code", ["0-06-093546-4", "60935464", "60935464.0"]),
        ("isbn", "code", ["979-10-90636-07-1", "ISBN 9791090636071", "ISBN-13: 9791090636071"]),
        ("organisation", "name", ["Acme", "Acme Sp. z o.o.", "ACME sp. z o. o.", "Acme S.A. de C.V.", "Acme Sdn Bhd"]),
        ("organisation", "name", ["Acme", "Acme spółka z ograniczoną odpowiedzialnością", "Acme spol. s r.o."]),
        ("event time", "date", ["2024-10-27 00:30", "2024-10-27T02:30:00+02:00", "26/10/2024 7:30 pm EST"]),
    ],
)
def test_values_that_mean_the_same_are_equal(meaning, kind, cells):
    first, *others = strict(meaning, kind, *cells)
    assert first
    assert others == [first] * len(others)


@pytest.mark.parametrize(
    ("meaning", "one", "other"),
    [
        ("family name", "Müller", "Mueller"),
        ("full name", "Anna Müller", "Anna Mueller"),
        ("full name", "Иван Петров", "Ivan Petrov"),
        ("title", "Galaxy S9+", "Galaxy S9 Plus"),
        ("title", "Pipe 1/2", "Pipe 1.2"),
    ],
)
def test_values_that_agree_only_in_their_loose_form_are_near(meaning, one, other):
    assert measured(meaning, "text", one, other) == {"same": 0, **dict.fromkeys(SIMILARITIES, LOOSE_AGREEMENT)}


def test_other_scripts_are_transliterated_only_to_meet_latin_letters():
    assert measured("place", "name", "北京", "Beijing")["edits"] == LOOSE_AGREEMENT
    assert measured("place", "name", "さくら", "Sakura")["aligned"] == 0.75
    assert measured("full name", "name", "王伟", "汪威") == dict.fromkeys(("same", *SIMILARITIES), 0) | {
        "typos": 1 - 2 / 3
    }


WORDS = st.text("bdfkr", min_size=1, max_size=2)
NUMBERS = st.integers(1, 99).map(str)
SIGNED = st.one_of(
    st.tuples(WORDS, st.just(""), st.just(["", "+", "-", "++"])),
    st.tuples(st.text("bcf", min_size=1, max_size=1), st.just(""), st.just(["", "#", "+"])),
    st.tuples(st.just(""), NUMBERS, st.just(["", "<", ">", "≤", "≥", "-"])),
    st.tuples(NUMBERS, NUMBERS, st.just(["", ".", "/", "-", "+"])),
)


@given(SIGNED, st.sampled_from(["unknown", "title", "variant", "model number", ""]), st.sampled_from(["name", "code"]))
def test_another_sign_makes_another_value(parts, meaning, kind):
    before, after, signs = parts
    cleaned = strict(meaning, kind, *(before + sign + after for sign in signs))
    assert len(set(cleaned)) == len(signs)


@given(
    st.text("123456789", min_size=3, max_size=5), st.sampled_from("./-:"), st.sampled_from(["unknown", "identifier"])
)
def test_a_mark_in_another_place_makes_another_code(digits, mark, meaning):
    cells = [f"A{digits[:place]}{mark}{digits[place:]}" for place in range(1, len(digits))]
    assert len(set(strict(meaning, "code", f"A{digits}", *cells))) == len(digits)


@given(st.text("abeo1", min_size=2, max_size=8), st.data())
def test_another_character_makes_another_email(letters, data):
    place = data.draw(st.integers(1, len(letters) - 1))
    cells = [f"{letters[:place]}{mark}{letters[place:]}@x.org" for mark in ("", ".", "-", "_", "e")]
    assert len(set(strict("email", "code", *cells, f"{letters[:place]}@{letters[place:]}x.org"))) == len(cells) + 1


@given(
    st.sampled_from(["given name", "family name", "place"]), st.text("aeoujy伟薇", min_size=1, max_size=6), st.data()
)
def test_another_letter_makes_another_name(meaning, name, data):
    place = data.draw(st.integers(0, len(name)))
    other = name[:place] + data.draw(st.sampled_from("aeoujy伟薇")) + name[place + data.draw(st.integers(0, 1)) :]
    assume(other != name)
    found = measured(meaning, "name", f"K{name}", f"K{other}", ("same", "edits", "jaro", "typos", "aligned"))
    assert max(found.values()) < 1


OFFSETS = st.integers(-48, 56).map(lambda quarters: timezone(timedelta(minutes=15 * quarters)))


@given(st.datetimes(datetime(1902, 1, 1), datetime(2099, 1, 1)), OFFSETS, OFFSETS)
def test_times_are_equal_only_if_they_are_one_instant(local, zone, other_zone):
    moment = local.replace(tzinfo=zone)
    moments = moment, moment.astimezone(other_zone), moment.astimezone(UTC), local.replace(tzinfo=other_zone)
    *same, other = strict("event time", "date", *(moment.isoformat() for moment in moments))
    assert len(set(same)) == 1
    assert (other == same[0]) == (zone == other_zone)


@given(st.text("s0167-()<>:;.[]/", min_size=1, max_size=20))
def test_a_percent_encoded_doi_is_the_same_doi(suffix):
    doi = f"10.1016/s{suffix}"
    encoded = quote(doi, safe="")
    assert len(set(strict("identifier", "code", doi, f"https://doi.org/{encoded}", quote(encoded)))) == 1


@pytest.mark.parametrize("added", ["John Smith", "N/A", "Иван Петров"])
def test_a_row_in_another_script_changes_no_other_cluster(added):
    names = [family + own for family in "王汪张章" for own in ("伟", "薇", "威", "维", "丽", "莉")]
    people = pd.DataFrame({"full name": [*names, *names[:3]], "city": "北京"})
    before = evodedup.dedupe(people)["cluster_id"]
    after = evodedup.dedupe(pd.concat([people, people[:1].assign(**{"full name": added})]))["cluster_id"]
    assert before[: len(names)].is_unique
    np.testing.assert_array_equal(after[:-1], before)


def test_rows_that_differ_only_in_a_sign_stay_apart():
    stock = [(site, group + sign, 10) for site in ("North", "South") for group in ("A", "O", "AB") for sign in "+-"]
    assert evodedup.dedupe(pd.DataFrame(stock, columns=["site", "blood_group", "units"]))["cluster_id"].is_unique
