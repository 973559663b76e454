"""The script's first part: from the user's tables to cleaned, distinct records and their weighted tokens."""

from evodedup.arrays.hashing import GOLDEN
from evodedup.cleaning.dates import DAY_FIRST
from evodedup.cleaning.field import Field
from evodedup.cleaning.scripts import OTHER_SCRIPTS
from evodedup.evidence.tokens import CUT_SQL, rarity_sql
from evodedup.export.backend import SqlBackend
from evodedup.export.calibrated_model import CalibratedModel
from evodedup.export.cleaning import cleaning, loose_forms, order_check
from evodedup.export.dialect import DUCKDB, case, comment, fill, identifier, selection
from evodedup.export.fillers import fillers
from evodedup.export.folding import folded, restored, transliterated
from evodedup.formula.nodes import Leaf

ROW_COUNT = "(SELECT count(*) FROM dedup_input)"
# These must give the same numbers as `arrays/hashing.py`.
HASHING = rf"""
-- 64-bit hashes, which break ties as evodedup does, so that the order of the rows makes no difference. dedup_mix is
-- the finaliser of SplitMix64. dedup_hash sums it over each eight bytes of a text, read as a little-endian integer.
CREATE OR REPLACE TEMP MACRO dedup_wrap(x) AS CAST(x AS UHUGEINT) & CAST({2**64 - 1} AS UHUGEINT);
CREATE OR REPLACE TEMP MACRO dedup_times(x, y) AS dedup_wrap(CAST(x AS UHUGEINT) * CAST(y AS UHUGEINT));
CREATE OR REPLACE TEMP MACRO dedup_stir(x, bits, factor) AS
    [dedup_times(xor(y, y >> bits), factor) FOR y IN [CAST(dedup_wrap(x) AS UBIGINT)]][1];
CREATE OR REPLACE TEMP MACRO dedup_mix(x) AS
    CAST(dedup_stir(dedup_stir(dedup_stir(x, 30, {0xBF58476D1CE4E5B9}), 27, {0x94D049BB133111EB}), 31, 1) AS UBIGINT);
CREATE OR REPLACE TEMP MACRO dedup_combine(x, y) AS dedup_mix(dedup_times(x, {GOLDEN}) + CAST(y AS UHUGEINT));
CREATE OR REPLACE TEMP MACRO dedup_hash(content) AS CAST(dedup_wrap(coalesce(list_sum(list_transform(
    regexp_extract_all(hex(content), '.{{1,16}}'), lambda bytes, place: dedup_combine(place - 1, CAST(
        regexp_replace(rpad(bytes, 16, '0'), '{"(..)" * 8}', '0x\8\7\6\5\4\3\2\1') AS UBIGINT)))), 0)) AS UBIGINT);"""


def input_tables(model: CalibratedModel) -> list[str]:
    count = len(model.stored.sources)
    return [f"records_{n + 1}" for n in range(count)] if count > 1 else ["records"]


def records(model: CalibratedModel) -> list[str]:
    """The SQL statements that build the table `dedup_records` from the user's tables."""
    cleanings = (_cleaned_values(model, field) for field in model.fields)
    return [_input(model), _text_macros(), *cleanings, _cleaned_rows(model), fillers(model), HASHING, _records(model)]


def _input(model: CalibratedModel) -> str:
    selects = []
    for source, (name, layout) in enumerate(zip(input_tables(model), model.layouts, strict=True), 1):
        keys = {"source": str(source), "id": f"{name}.{identifier(layout.id)}"}
        cells = {model.names[field.name]: layout.cell(field, name, "dedup_text({})".format) for field in model.fields}
        selects.append(f"SELECT{selection(keys | cells)}\nFROM {name}")
    union = "\nUNION ALL\n".join(selects)
    return f"""
-- Converts a cell of any type to text, and NULL to ''.
CREATE OR REPLACE TEMP MACRO dedup_text(cell) AS {DUCKDB.text("cell")};

-- The columns that the model needs, as text.
CREATE OR REPLACE TEMP TABLE dedup_input AS
{union};"""


def _text_macros() -> str:
    return f"""
-- Repairs UTF-8 text that some program read as Windows-1252 or Latin-1.
CREATE OR REPLACE TEMP MACRO dedup_restore(raw) AS {restored("raw", DUCKDB)};

-- Converts to lower case and removes accents. The long lines list each letter that changes, and what it becomes.
CREATE OR REPLACE TEMP MACRO dedup_fold(raw) AS {folded("raw", DUCKDB)};

-- Transliterates scripts such as Arabic and Chinese, for comparison with text in Latin letters.
CREATE OR REPLACE TEMP MACRO dedup_latin(raw) AS {transliterated("raw", OTHER_SCRIPTS, DUCKDB)};"""


def _cleaned_values(model: CalibratedModel, field: Field) -> str:
    name = model.names[field.name]
    values = f"""SELECT *, dedup_fold(readable) AS folded
  FROM (SELECT *, dedup_restore(raw) AS readable FROM (SELECT DISTINCT source, {name} AS raw FROM dedup_input))"""
    with_full_names = [source for source, layout in enumerate(model.layouts, 1) if layout.has_full_name(field)]
    ops = SqlBackend(DUCKDB, sees_column=True)
    result = cleaning(ops, field, "folded", f"source IN {with_full_names}" if with_full_names else "")
    statement = f"""
{comment(f"Cleans each distinct value of {field.name} ({field.meaning or field.kind}). A missing value becomes NULL.")}
CREATE OR REPLACE TEMP TABLE dedup_clean_{name} AS
{DUCKDB.chain(values, ops.steps, f"source, raw,{selection(result)}")};"""
    if field.kind == "date" and not DAY_FIRST[field.date_order]:
        subtracts_dates = Leaf("days", (field.name,)) in model.measured
        statement += "\n" + order_check(f"dedup_clean_{name}", subtracts_dates=subtracts_dates)
    return statement


def _cleaned_rows(model: CalibratedModel) -> str:
    names = [model.names[field.name] for field in model.fields]
    joins = "".join(f"\nJOIN dedup_clean_{n} AS {n} ON {n}.source = i.source AND {n}.raw = i.{n}" for n in names)
    return f"""
-- The rows with their cleaned values.
CREATE OR REPLACE TEMP TABLE dedup_cleaned AS
SELECT{selection({"source": "i.source", "id": "i.id"} | {name: f"{name}.cleaned" for name in names})}
FROM dedup_input AS i{joins};"""


def _records(model: CalibratedModel) -> str:
    names = [model.names[field.name] for field in model.fields]
    values = {n: case({f"{n} NOT IN (SELECT value FROM dedup_fillers WHERE name = '{n}')": n}) for n in names}
    hashes = ", ".join(["dedup_mix(source)", *(f"dedup_hash({name})" for name in names)])
    distinct = "SELECT * EXCLUDE (id), count(*) AS copies, min(id) AS first_id FROM dedup_rows GROUP BY ALL"
    steps, forms = loose_forms(model, model.fields, DUCKDB, [""], "dedup_latin(loose)")
    return f"""
-- The rows, with fillers set to NULL. Rows of one source that are now identical share a record number.
CREATE OR REPLACE TEMP TABLE dedup_rows AS
SELECT CAST(dense_rank() OVER (ORDER BY source, fingerprint) AS INTEGER) AS record, *
FROM (SELECT *, list_reduce([{hashes}], lambda so_far, part: dedup_combine(so_far, part)) AS fingerprint
      FROM (SELECT source, id,{selection(values)}
            FROM dedup_cleaned));

-- One row for each record. Spelling is compared in NAME_loose, which ignores differences such as Mueller and Muller,
-- and in NAME_latin, its transliteration. The column `whole` joins the record's values into one text.
CREATE OR REPLACE TEMP TABLE dedup_records AS
{DUCKDB.chain(distinct, steps, f"COLUMNS(lambda name: name NOT SIMILAR TO 'form[0-9]+'),{selection(forms)}")};"""


def tokens_table(column: str, cut: str) -> str:
    (name,) = (function.__name__ for function, sql in CUT_SQL.items() if sql == cut)
    return f"dedup_{name}_of_{column}"


def tokens(column: str, cut: str) -> str:
    """The SQL that creates a column's table of weighted tokens. `cut` is one of the tokenisers in `CUT_SQL`."""
    return f"""
-- The tokens of {column} in each record. A token's weight is its inverse document frequency.
CREATE OR REPLACE TEMP TABLE {tokens_table(column, cut)} AS
SELECT record, token, frequency, {rarity_sql("frequency", ROW_COUNT)} AS weight
FROM (SELECT record, token, sum(copies) OVER (PARTITION BY token) AS frequency
      FROM (SELECT record, copies, unnest(list_distinct({fill(cut, text=f"{column}_loose")})) AS token
            FROM dedup_records));"""
