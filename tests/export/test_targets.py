"""The expressions, the Python module and the command."""

import json
import re
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import evodedup
from evodedup.errors import InputError
from evodedup.evidence.registry import MEASURES
from evodedup.export import TARGETS, export
from evodedup.export.dialect import DUCKDB, POSTGRESQL
from evodedup.formula.nodes import leaves
from evodedup.formula.printing import column_text
from evodedup.records.inputs import as_sources

TOLERANCE = 1e-6
ROOT = Path(__file__).parents[2]
PRESET = ROOT / "configs/portable.toml"
HEADERS = {
    "first_name": 'first """name"',
    "last_name": "it's; -- $a {b} %s \\",
    "birth_date": "select",
    "city": "Städte\nund Orte",
    "street": "record",
}
FIRST, LAST, BORN, CITY, STREET = map(column_text, HEADERS.values())
YEARS = ("1999", "2000", "(2001a)", "", "2010", "1999", "2001.", "soon")
EVERY_PORTABLE = f"""
nigh = close(paid) * days({BORN}) + unlike(edits({STREET})) / (0.5 + same({CITY}))
score = ramp(nigh, 0.1, 1.9) + 3 * starts({FIRST}) + tanh(edits({LAST})) - missing(email) + exp(-nigh) + relu(nigh - 1)
  + sigmoid(edits(record)) + (min(same(phone), 0.5) if same(postcode) > 0.5 else max(nigh, 0.3)) - 4
  + decimals(paid) - unlike(years(joined)) - unlike(negated(paid)) + within_year({BORN})
  + near(paid, postcode)
"""
WITHOUT_EVODEDUP = """
import csv, json, sys
sys.modules["evodedup"] = None
import exported
rows = {row["id"]: row for row in csv.DictReader(open("odd.csv", encoding="utf-8", newline=""))}
pairs = exported.scored_pairs("odd.csv").fetchall()
alone = exported.probabilities((rows[left], rows[right]) for left, right, *_ in pairs)
one = exported.probability(rows[pairs[0][0]], rows[pairs[0][1]])
print(json.dumps([pairs, alone, one]))
"""


def awkward(frame):
    frame = frame.assign(paid=[f"{n % 7}.{n % 3}00,5 €" * (n % 5 > 0) for n in range(len(frame))])
    frame["joined"] = [YEARS[n % len(YEARS)] for n in range(len(frame))]
    frame.loc[::2, "last_name"] = frame["last_name"].str.replace("e", "É").str.replace("ss", "ß")
    frame.loc[::9, "city"] = "N/A"
    return frame.rename(columns=HEADERS)


@pytest.fixture(scope="module")
def odd(new):
    return awkward(new[:150])


@pytest.fixture(scope="module")
def portable(sample):
    return evodedup.train(awkward(sample), entity="person", config=PRESET)


def test_the_preset_learns_from_portable_evidence_alone(portable, unseen):
    assert all(MEASURES[leaf.measure].is_portable for leaf in leaves(portable.stored.tree))
    assert portable.evaluate(awkward(unseen), entity="person")["f1"] > 0.9


@pytest.mark.parametrize(("engine", "to"), [("duck", "duckdb-expression"), ("postgres", "postgresql-expression")])
def test_one_expression_agrees(request, engine, to, portable, odd, difference):
    assert all(f"{name}(" in EVERY_PORTABLE for name, measure in MEASURES.items() if measure.is_portable)
    database = request.getfixturevalue(engine)
    columns = ", ".join('"' + name.replace('"', '""') + '" TEXT' for name in odd.columns)
    database.execute(f"CREATE TEMP TABLE people ({columns})")
    slots = ", ".join(["unnest(CAST(" + ("?" if engine == "duck" else "%s") + " AS TEXT[]))"] * odd.shape[1])
    database.execute(f"INSERT INTO people SELECT {slots}", [[cell or None for cell in odd[name]] for name in odd])
    for model in (portable, portable.with_formula(EVERY_PORTABLE), portable.with_formula("score = 0.5")):
        expression = export(model.stored, to, as_sources([odd]))
        query = (
            f"SELECT a.id, b.id, {expression} FROM people a JOIN people b ON a.id < b.id AND a.postcode = b.postcode"
        )
        pairs = pd.DataFrame(database.execute(query).fetchall(), columns=["left_id", "right_id", "probability"])
        assert difference(model, [odd], pairs) < TOLERANCE


def test_the_module_works_without_evodedup(portable, odd, tmp_path, monkeypatch, process, difference):
    monkeypatch.chdir(tmp_path)
    odd.to_csv("odd.csv", index=False)
    model = portable.with_formula(EVERY_PORTABLE)
    Path("exported.py").write_text(export(model.stored, "python", as_sources([odd])), "utf-8")
    done = process(sys.executable, "-W", "error", "-c", WITHOUT_EVODEDUP)
    assert done.returncode == 0, done.stderr
    rows, alone, one = json.loads(done.stdout)
    pairs = pd.DataFrame(rows, columns=["left_id", "right_id", "probability", "match"])
    assert difference(model, [odd], pairs) < TOLERANCE
    assert [one, *alone] == pytest.approx([rows[0][2], *pairs["probability"]], abs=TOLERANCE)


def test_the_module_links_frames(linker, new_catalogues, difference):
    module = {}
    exec(export(linker.with_formula("score = gram_cosine(title)").stored, "python"), module)
    assert "probability" not in module
    exec(export(linker.stored, "python", as_sources(new_catalogues)), module)
    assert difference(linker, new_catalogues, module["scored_pairs"](*new_catalogues).df()) < TOLERANCE
    with pytest.raises(ValueError, match="takes 2 table"):
        module["scored_pairs"](new_catalogues[0])


@pytest.mark.parametrize(
    ("to", "call"),
    [
        ("postgresql-expression", "jaro(last_name)"),
        ("duckdb-expression", "rare(last_name)"),
        ("duckdb-expression", "word_cosine(street)"),
        ("duckdb-expression", "rival(edits(street))"),
    ],
)
def test_what_a_target_cannot_express_is_named(model, to, call):
    with pytest.raises(InputError) as refusal:
        export(model.with_formula(f"score = same(city) + {call}").stored, to)
    assert f"cannot express {call}." in str(refusal.value)


@pytest.mark.parametrize("to", TARGETS)
def test_a_measure_without_sql_is_named(model, monkeypatch, to):
    monkeypatch.setitem(MEASURES, "edits", replace(MEASURES["edits"], sql=None))
    with pytest.raises(InputError, match=r"cannot express edits\(city\)"):
        export(model.with_formula("score = edits(city)").stored, to)


def test_the_command_says_what_it_froze(files, cli, model):
    assert cli("export model.json --to sql -o model.sql").code == 0
    assert Path("model.sql").read_text("utf-8") == export(model.stored, "sql")
    assert "frozen for the training sample" in Path("model.sql").read_text("utf-8")
    assert "frozen for new.csv" in cli("export model.json new.csv --to python").out


def test_the_command_refuses_bad_requests(files, cli):
    unknown = cli("export model.json --to excel -o out")
    assert (unknown.code, "sql, python" in unknown.err, Path("out").exists()) == (2, True, False)
    assert cli("export model.json --to sql -o model.json").code == 2


def test_the_examples_in_the_manual_run(files, process, sample):
    sample[:200].to_csv("sample.csv", index=False)
    page = (ROOT / "docs/export.md").read_text("utf-8")
    for language, program in (("bash", ("bash", "-ec")), ("python", (sys.executable, "-c"))):
        blocks = re.findall(rf"^```{language}\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
        done = process(*program, "".join(blocks))
        assert blocks and done.returncode == 0, done.stderr


@pytest.mark.parametrize("to", TARGETS)
def test_repeated_values_are_named(model, to):
    stored = model.with_formula("score = same(city)").stored
    columns = [field.model_copy(update={"repeated": field.name == "city"}) for field in stored.columns]
    with pytest.raises(InputError, match="nested values of city"):
        export(stored.model_copy(update={"columns": columns}), to)


@pytest.mark.parametrize("formula", ["1e30 * 1e30", " * ".join(["exp(60 * same(city))"] * 12)])
def test_overflow_is_refused(model, formula):
    with pytest.raises(InputError, match="may overflow"):
        export(model.with_formula(f"score = {formula}").stored, "sql")


def test_headers_that_duckdb_confuses_are_named(model, new):
    with pytest.raises(InputError, match="cannot tell 'city' from 'CITY'"):
        export(model.with_formula("score = same(city)").stored, "sql", as_sources([new.assign(CITY="x")]))


def test_the_preset_says_when_no_column_suits_it(sample):
    essays = sample[["id", "person"]].assign(essay=(sample["first_name"] + " " + sample["street"] + " ") * 20)[:100]
    with pytest.raises(InputError, match="no portable evidence"):
        evodedup.train(essays, entity="person", config=PRESET)


def test_the_module_takes_typed_columns_other_headers_and_no_ids(model, new, difference):
    numbers = pd.to_numeric(new["postcode"], errors="coerce")
    typed = new.drop(columns="id").assign(city=numbers).rename(columns={"last_name": "Last Name"})[:200]
    edited, module = model.with_formula("score = edits(city) + missing(city) + same(last_name)"), {}
    exec(export(edited.stored, "python", as_sources([typed])), module)
    assert difference(edited, [typed], module["scored_pairs"](typed).df()) < TOLERANCE


def test_the_module_reads_a_file_whose_first_quote_comes_late(model, new, tmp_path):
    early = pd.DataFrame({"id": [f"x{number}" for number in range(21_000)]})
    late = pd.concat([new[:1].assign(id=name, street='The "Mill", Lane End') for name in "ab"])
    pd.concat([early, late]).to_csv(tmp_path / "late.csv", index=False)
    module = {}
    exec(export(model.with_formula("score = same(street)").stored, "python", as_sources([new])), module)
    assert ("a", "b") in [pair[:2] for pair in module["scored_pairs"](tmp_path / "late.csv").fetchall()]


@pytest.mark.parametrize(("engine", "dialect"), [("duck", DUCKDB), ("postgres", POSTGRESQL)])
def test_typed_cells_are_spelled_as_the_library_does(request, engine, dialect):
    database = request.getfixturevalue(engine)
    if dialect is POSTGRESQL:
        database.execute("SET DateStyle = 'SQL, DMY'")
    spelled = {
        "DATE '1985-02-01'": "1985-02-01",
        "CAST(38639 AS DECIMAL(20, 10))": "38639",
        "CAST(1.5 AS DECIMAL(20, 10))": "1.5",
        "CAST(100 AS FLOAT8)": "100",
        "CAST('1.50' AS TEXT)": "1.50",
        "CAST(NULL AS DATE)": "",
    }
    assert database.execute(f"SELECT {', '.join(map(dialect.text, spelled))}").fetchone() == tuple(spelled.values())


def test_the_module_keeps_stated_meanings_full_names_and_fillers(sample, difference):
    people = sample[:400].assign(x=sample["phone"].str.replace(r"^.*(\d{3})\D*(\d{4})$", r"020 7\1 \2", regex=True))
    people.loc[::7, "email"] = "noemail@example.com"
    left = people[["id", "person", "first_name", "last_name", "email", "x"]]
    right = left.assign(
        name=left["last_name"] + ", " + left["first_name"], x=left["x"].str.replace("020", "+44 20", n=1)
    )
    right = right.drop(columns=["first_name", "last_name"])
    model = evodedup.train(
        left, right, entity="person", meaning={"x": "phone"}, config={"settings": {"generations": 1}}
    )
    model = model.with_formula("score = same(x) + edits(first_name) + edits(last_name) + same(email)")
    module = {}
    exec(code := export(model.stored, "python", as_sources([left, right])), module)
    assert "noemailexamplecom" not in code
    pairs = module["scored_pairs"](left, right).df()
    assert difference(model, [left, right], pairs) < TOLERANCE
    rows = [
        frame.set_index("id").loc[pairs[end]].to_dict("records")
        for frame, end in ((left, "left_id"), (right, "right_id"))
    ]
    assert module["probabilities"](zip(*rows, strict=True)) == pytest.approx(list(pairs["probability"]), abs=TOLERANCE)
    a = {"first_name": "", "last_name": "", "email": "", "x": "020 7946 0018"}
    abroad, other = ({"name": "", "email": "", "x": phone} for phone in ("+44 20 7946 0018", "020 7946 0019"))
    same, different = module["probabilities"]([(a, abroad), (a, other)])
    assert same > different


@pytest.mark.parametrize(("engine", "to"), [("duck", "duckdb-expression"), ("postgres", "postgresql-expression")])
def test_an_expression_takes_a_column_that_one_source_lacks_for_missing(request, engine, to, linker):
    stored = linker.with_formula("score = 9 * missing(brand)").stored
    left, right = stored.sources
    right = right.model_copy(update={"columns": {"title": right.columns["title"]}})
    expression = export(stored.model_copy(update={"sources": (left, right)}), to)
    query = f"SELECT {expression} FROM (SELECT CAST('Corvid' AS TEXT) AS brand) AS a, (SELECT 1 AS id) AS b"
    assert request.getfixturevalue(engine).execute(query).fetchone()[0] > 0.5
