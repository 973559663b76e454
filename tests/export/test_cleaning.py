"""Cleaning in SQL against the library's, on values made of awkward pieces."""

import random

import pyarrow as pa
import pytest

from evodedup.cleaning.clean import clean
from evodedup.cleaning.field import Field
from evodedup.export.cleaning import Reading, cleaning
from evodedup.export.dialect import DUCKDB, POSTGRESQL
from evodedup.export.folding import folded

WORDS = [
    *("Müller", "Mu\u0308ller", "İ", "ΟΔΟΣ", "Straße", "Łódź", "ﬁ", "Ａ１", "한글", "हिंदी"),
    *("O'Neil", "d’Arc", "N/A", "n.a.", "<NA>", "unknown", "null", "0000", "12.0", "1,234.00"),
    *'x7٣™½𝐀😀\u200b\U000f0001 \t\n\u00a0-–/.,`"\\$%_(',
]
NUMBERS = [
    *("1", "12", "0", "234", "1,234", "1.234", "000000", "0.00000", "e5", "e-7", "e999", "e-999", "usd"),
    *".,-$€ ()'+",
]
DATES = [
    *("1985-01-05", "25/12/1985", "12/25/85", "05.01.1985", "3rd", "of", "März", "Jan", "juillet", "Monday"),
    *("1985", "19850105", "25121985", "T10:30:00Z", " 9:15 pm", "1985年1月5日", "1900-01-01", "000"),
    *"7é  -/.,\n",
]
FIELDS = [
    (Field(name="x", kind="text"), WORDS),
    (Field(name="x", kind="code"), WORDS),
    (Field(name="x", kind="number"), NUMBERS),
    (Field(name="x", kind="number", decimal=","), NUMBERS),
    (Field(name="x", kind="date", date_order="mdy"), DATES),
]


def made_of(pieces, count=1500):
    rng = random.Random(0)
    return sorted({"".join(rng.choices(pieces, k=rng.randrange(5))) for _ in range(count)})


def by_library(field, values):
    return clean(pa.array(values), field.kind, "", field.date_order, field.decimal).to_pylist()


def by_engine(database, dialect, field, values, sees_column):
    slot = "%s" if dialect is POSTGRESQL else "?"
    database.execute(f"CREATE TEMP TABLE cells AS SELECT 1 AS source, unnest(CAST({slot} AS TEXT[])) AS raw", [values])
    first = f"SELECT *, {folded(dialect.text('raw'), dialect)} AS folded FROM cells"
    query = dialect.chain(first, cleaning(Reading(field, dialect, sees_column)), "raw, coalesce(cleaned, '')")
    found = dict(database.execute(query).fetchall())
    database.execute("DROP TABLE cells")
    return found


@pytest.mark.parametrize(("field", "pieces"), FIELDS)
def test_a_column_is_cleaned_as_the_library_does(duck, field, pieces):
    values = made_of(pieces)
    assert by_engine(duck, DUCKDB, field, values, True) == dict(zip(values, by_library(field, values), strict=True))


@pytest.mark.parametrize(
    ("kind", "values", "expected"),
    [
        (
            "date",
            ["25.12.1985", "01.02.1985", "12/25/1985", "01/02/1985"],
            ["19851225", "19850201", "19851225", "19850102"],
        ),
        ("date", ["25121985", "01021985", "19850304"], ["19851225", "19850201", "19850304"]),
        ("date", ["20011902", "19850201", "19850304"], ["20011902", "19850201", "19850304"]),
        ("date", ["13/14/1985"], ["19851413"]),
        (
            "date",
            ["1/2/1985", *(f"{1900 + n}-03-04" for n in range(50))],
            ["121985", *(f"{1900 + n}0304" for n in range(50))],
        ),
        ("number", ["1,5", "1,234"], ["1.5", "1.234"]),
        ("number", ["1.5", "1,234"], ["1.5", "1234"]),
    ],
)
def test_the_column_votes_on_how_it_is_written(duck, kind, values, expected):
    assert by_engine(duck, DUCKDB, Field(name="x", kind=kind), values, True) == dict(zip(values, expected, strict=True))


@pytest.mark.parametrize(("engine", "dialect"), [("duck", DUCKDB), ("postgres", POSTGRESQL)])
def test_a_value_alone_is_cleaned_as_the_library_does(request, engine, dialect):
    database = request.getfixturevalue(engine)
    for field, pieces in FIELDS:
        values = made_of(pieces, 120)
        expected = {value: by_library(field, [value])[0] for value in values}
        assert by_engine(database, dialect, field, values, False) == expected
    with pytest.raises(Exception, match="whether 01/02/1985 has the day or the month first"):
        by_engine(database, dialect, Field(name="x", kind="date"), ["01/02/1985"], False)
