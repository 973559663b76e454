"""Cleaning in SQL against the library's, on values made of awkward pieces."""

import random
import re

import pyarrow as pa
import pytest

from evodedup.cleaning import garbled
from evodedup.cleaning.backend import ARROW
from evodedup.cleaning.field import Field
from evodedup.cleaning.fold import fold
from evodedup.export.backend import SqlBackend
from evodedup.export.cleaning import cleaning
from evodedup.export.dialect import DUCKDB, POSTGRESQL
from evodedup.export.folding import folded, restored
from evodedup.knowledge.meanings import MEANINGS

WORDS = [
    *("Müller", "Mu\u0308ller", "İ", "ΟΔΟΣ", "Straße", "Łódź", "ﬁ", "Ａ１", "한글", "हिंदी"),
    *("O'Neil", "d’Arc", "N/A", "n.a.", "<NA>", "unknown", "null", "0000", "12.0", "1,234.00"),
    *("+", "#", "<", ">", "≤", "€", "@", "O-", "-5", "1.2", "3/4", "555-0100", "(+)", "<i>"),
    *'x7٣™½𝐀😀\u200b\U000f0001 \t\n\u00a0-–/.,`"\\$%_(',
]
NUMBERS = [
    *("1", "12", "0", "234", "1,234", "1.234", "000000", "0.00000", "e5", "e-7", "e999", "e-999", "usd"),
    *".,-$€ ()'+<>=",
]
DATES = [
    *("1985-01-05", "25/12/1985", "12/25/85", "05.01.1985", "3rd", "of", "März", "Jan", "juillet", "Monday"),
    *("1985", "19850105", "25121985", "T10:30:00Z", " 9:15 pm", "1985年1月5日", "1900-01-01", "000"),
    *("31113", "85-03-07", ".0"),
    *"7é  -/.,\n",
]
# What the meanings' rules look for, besides the words in their patterns.
SHAPES = [
    *("0", "00", "1", "2", "5", "12", "99", "411", "500", "1999", "2024", "12345", "4046885855", "1.5", "0,33", ".0"),
    *(
        "a",
        "b",
        "ann",
        "de ",
        "van der ",
        "mueller",
        "é",
        "j.",
        "s.a.",
        ", jr",
        "+44",
        "+1 ",
        "(0)",
        "@",
        "x.org",
        "<",
        ">",
    ),
    *("http://", "https://www.", "doi.org/", "%2f", "a/s", "(500)", "-500", "411-9", "12345-6789", "1.5 l", "#4"),
    *("500-", "eur ", "$", ".5l", "1,000", "x", "ann de vries", ", phd", " jr.", "mr ", "иван "),
    *("2024-03-05", "5/3/2024", "t", "9:05", "12:30:00", "00:00", "10:15:07.250", " pm", "a.m.", "+01:00"),
    *("-0530", " cest", " gmt", " ist", "14h30", "-11:00", "1/2 ", "%28", "10.1.11", "c#", "€"),
    *"      ,,..--/:()+&'\t\n",
]
INSTANTS = [
    f"{day}{time}{zone}"
    for day in ("2024-12-31t", "2023-02-31 ", "1/1/2024 ", "soon ")
    for time in ("00:00", "23:45:10.50", "9:05 pm")
    for zone in (
        "",
        "z",
        "+01:00",
        " -0530",
        "+2",
        " cest",
        " gmt+1",
        " ist",
        " (pst)",
        "-11:00",
        "+01:00[europe/rome]",
    )
] + ["20240305t081500"]
ENGINES = [("duck", DUCKDB), ("postgres", POSTGRESQL)]
FIELDS = [
    (Field(name="x", kind="text"), WORDS),
    (Field(name="x", kind="text"), [*WORDS, "Иванов", "北京", "さくら", "ъ", "محمد"]),
    (Field(name="x", kind="code"), WORDS),
    (Field(name="x", kind="number"), NUMBERS),
    (Field(name="x", kind="number", decimal=","), NUMBERS),
    (Field(name="x", kind="date", date_order="mdy"), DATES),
]


def made_of(pieces, count=1500, most=4):
    rng = random.Random(0)
    return sorted({"".join(rng.choices(pieces, k=rng.randint(0, most))) for _ in range(count)})


def by_library(field, values):
    return field.clean(pa.array(values)).to_pylist()


def by_engine(database, dialect, field, values, sees_column, is_full_name="", are_folded=False):
    slot = "%s" if dialect is POSTGRESQL else "?"
    database.execute(f"CREATE TEMP TABLE cells AS SELECT 1 AS source, unnest(CAST({slot} AS TEXT[])) AS raw", [values])
    typed = dialect.text("raw") if are_folded else folded(dialect.text("raw"), dialect)
    ops = SqlBackend(dialect, sees_column)
    cleaned = cleaning(ops, field, "typed", is_full_name)["cleaned"]
    query = dialect.chain(f"SELECT *, {typed} AS typed FROM cells", ops.steps, f"raw, coalesce({cleaned}, '')")
    # A sort makes PostgreSQL finish each step for all rows, so that the step's patterns stay compiled.
    found = dict(database.execute(query.replace("OFFSET 0", "ORDER BY random() OFFSET 0")).fetchall())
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
        ("date", ["85-03-07", "05-03-07", "31113"], ["19850307", "20050307", "19850307"]),
        ("date", ["85-03-07", "05-03-67"], ["20070385", "19670305"]),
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


@pytest.mark.parametrize(("engine", "dialect"), ENGINES)
def test_a_value_alone_is_cleaned_as_the_library_does(request, engine, dialect):
    database = request.getfixturevalue(engine)
    for field, pieces in FIELDS:
        values = made_of(pieces, 120)
        expected = {value: by_library(field, [value])[0] for value in values}
        assert by_engine(database, dialect, field, values, False) == expected
    with pytest.raises(Exception, match="whether 01/02/1985 has the day or the month first"):
        by_engine(database, dialect, Field(name="x", kind="date"), ["01/02/1985"], False)


@pytest.mark.parametrize(("engine", "dialect"), ENGINES)
def test_garbled_text_is_restored_as_the_library_does(request, engine, dialect):
    pieces = ["Ã¼", "Ã\x9f", "ÃŸ", "â€™", "Ð˜", "Ã", "É®", "é", "\u00a0", "a", " ", "\n", "'"]
    values, slot = made_of(pieces), "%s" if dialect is POSTGRESQL else "?"
    query = f"SELECT raw, {restored('raw', dialect)} FROM (SELECT unnest(CAST({slot} AS TEXT[])) AS raw) AS cells"
    found = dict(request.getfixturevalue(engine).execute(query, [values]).fetchall())
    assert found["Ã¼"] == "ü"
    assert differences(found, values, garbled.restored(pa.array(values)).to_pylist()) == []


def folded_values(rules, table):
    """Made of the words that the rules and the table name, and of common shapes."""
    named = re.findall("[a-z]{2,}", re.sub(r"\\.", " ", " ".join(pattern for pattern, _ in rules)))
    rng = random.Random(0)
    words = [f"{space}{word}" for word in (*named, *table) for space in ("", " ", " ")]
    pieces = [*SHAPES, *rng.sample(words, min(len(words), len(SHAPES)))]
    values = made_of(pieces, 1000, most=3) + made_of(pieces, 1000, most=7) + words
    return fold(pa.array(values)).unique().to_pylist()


def differences(found, values, expected):
    return [
        (value, found[value], right) for value, right in zip(values, expected, strict=True) if found[value] != right
    ]


@pytest.mark.parametrize(("engine", "dialect"), ENGINES)
def test_every_meaning_cleans_as_in_the_library(request, engine, dialect):
    database = request.getfixturevalue(engine)
    wrong = []
    for name, meaning in MEANINGS.items():
        values = folded_values(meaning.cleaning.rules, meaning.cleaning.words)
        # A user may state any kind. Of dates, a meaning changes only the time of day.
        by_kind = {"text": values, "code": values}
        if "date" in meaning.kinds:
            by_kind["date"] = [f"2024-03-05 {value}" for value in values if ":" in value] + INSTANTS
        for kind, cells in by_kind.items():
            field = Field(name="x", kind=kind, meaning=name, date_order="dmy")
            found = by_engine(database, dialect, field, cells, dialect is DUCKDB, are_folded=True)
            wrong += [(name, kind, *unequal) for unequal in differences(found, cells, by_library(field, cells))[:3]]
    assert not wrong, wrong


@pytest.mark.parametrize(("engine", "dialect"), ENGINES)
@pytest.mark.parametrize("meaning", ["given name", "family name"])
def test_a_full_name_is_split_as_in_the_library(request, engine, dialect, meaning):
    field = Field(name="x", kind="name", meaning=meaning, part_of=("name",))
    values = folded_values(field.part_rules, {})
    found = by_engine(request.getfixturevalue(engine), dialect, field, values, False, "TRUE", are_folded=True)
    expected = field.clean(ARROW.rewrite(pa.array(values), field.part_rules)).to_pylist()
    assert differences(found, values, expected) == []
