"""The script's first part: from the user's tables to cleaned, distinct records and their weighted tokens."""

from evodedup.arrays.hashing import GOLDEN
from evodedup.cleaning.dates import DAY_FIRST
from evodedup.cleaning.field import Field
from evodedup.cleaning.scripts import OTHER_SCRIPTS
from evodedup.evidence.tokens import CUT_SQL, rarity_sql
from evodedup.export.backend import SqlBackend
from evodedup.export.calibrated_model import CalibratedModel
from evodedup.export.cleaning import cleaning, order_check, other_forms
from evodedup.export.dialect import DUCKDB, case, comment, fill, identifier, lines, selection, table
from evodedup.export.fillers import fillers
from evodedup.export.folding import folded, restored, transliterated
from evodedup.formula.nodes import Leaf

RECORD_COUNT = "(SELECT count(*) FROM dedup_input)"
# The hashes of `arrays/hashing.py`. `dedup_mix` is the finaliser of SplitMix64, and `dedup_hash` sums it over every
# eight bytes of a text, read as a little-endian number.
HASHING = rf"""-- A hash of content. It breaks ties as evodedup does, so that the order of the rows changes nothing.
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
    """The statements from the user's tables to `dedup_records`."""
    restoring = comment("Text that was once read in the wrong encoding, as it was meant.")
    folding = comment("Lower case without accents. The long lines list each letter that changes, and what it becomes.")
    latin = comment("In Latin letters, to compare text in another script with text in Latin letters.")
    return [
        f"CREATE OR REPLACE TEMP MACRO dedup_text(cell) AS\n{DUCKDB.text('cell')};",
        table("dedup_input", "The columns that the model needs, as text.", _input(model)),
        f"{restoring}\nCREATE OR REPLACE TEMP MACRO dedup_restore(raw) AS\n{restored('raw', DUCKDB)};",
        f"{folding}\nCREATE OR REPLACE TEMP MACRO dedup_fold(raw) AS\n{folded('raw', DUCKDB)};",
        f"{latin}\nCREATE OR REPLACE TEMP MACRO dedup_latin(raw) AS\n{transliterated('raw', OTHER_SCRIPTS, DUCKDB)};",
        *(statement for field in model.fields for statement in _cleaned_values(model, field)),
        table("dedup_cleaned", "The rows with their cleaned values.", _cleaned_rows(model)),
        *fillers(model),
        HASHING,
        table(
            "dedup_rows", "The rows without fillers. Those of one source that are alike are one record.", _rows(model)
        ),
        table("dedup_records", "Each record once, with the loose forms of its values.", _distinct(model)),
    ]


def _input(model: CalibratedModel) -> str:
    selects = []
    for source, (name, layout) in enumerate(zip(input_tables(model), model.layouts, strict=True), 1):
        keys = {"source": str(source), "id": f"{name}.{identifier(layout.id)}"}
        cells = {model.names[field.name]: layout.text(field, name, "dedup_text({})".format) for field in model.fields}
        selects.append(f"SELECT{selection(keys | cells)}\nFROM {name}")
    return "\nUNION ALL\n".join(selects)


def _cleaned_values(model: CalibratedModel, field: Field) -> list[str]:
    """Each distinct value of a source is cleaned once."""
    name = model.names[field.name]
    distinct = f"SELECT DISTINCT source, {name} AS raw FROM dedup_input"
    values = (
        f"SELECT *, dedup_fold(readable) AS folded FROM (SELECT *, dedup_restore(raw) AS readable FROM ({distinct}))"
    )
    with_full_names = [str(source) for source, layout in enumerate(model.layouts, 1) if layout.has_full_name(field)]
    ops = SqlBackend(DUCKDB, sees_column=True)
    result = cleaning(ops, field, "folded", f"source IN ({', '.join(with_full_names)})" if with_full_names else "")
    about = f"Each value of {field.name}, cleaned as: {field.meaning or field.kind}. NULL is missing."
    statements = [
        table(f"dedup_clean_{name}", about, DUCKDB.chain(values, ops.steps, f"source, raw,{selection(result)}"))
    ]
    if field.kind == "date" and not DAY_FIRST[field.date_order]:
        statements.append(
            order_check(f"dedup_clean_{name}", measures_time=Leaf("days", (field.name,)) in model.measured)
        )
    return statements


def _cleaned_rows(model: CalibratedModel) -> str:
    names = [model.names[field.name] for field in model.fields]
    columns = {"source": "i.source", "id": "i.id"} | {name: f"{name}.cleaned" for name in names}
    joins = (
        f"JOIN dedup_clean_{name} AS {name} ON {name}.source = i.source AND {name}.raw = i.{name}" for name in names
    )
    return "\n".join([f"SELECT{selection(columns)}", "FROM dedup_input AS i", *joins])


def _rows(model: CalibratedModel) -> str:
    names = [model.names[field.name] for field in model.fields]
    columns = {
        name: case({f"{name} NOT IN (SELECT value FROM dedup_fillers WHERE name = '{name}')": name}) for name in names
    }
    hashes = ", ".join(["dedup_mix(source)", *(f"dedup_hash({name})" for name in names)])
    return DUCKDB.chain(
        f"SELECT source, id,{selection(columns)}\nFROM dedup_cleaned",
        [{"fingerprint": f"list_reduce([{hashes}], lambda so_far, part: dedup_combine(so_far, part))"}],
        "CAST(dense_rank() OVER (ORDER BY source, fingerprint) AS INTEGER) AS record, *",
    )


def _distinct(model: CalibratedModel) -> str:
    first = "SELECT * EXCLUDE (id), count(*) AS copies, min(id) AS first_id FROM dedup_rows GROUP BY ALL"
    steps, forms = other_forms(model, model.fields, DUCKDB, ["{}"], "dedup_latin(loose)")
    return DUCKDB.chain(first, steps, f"COLUMNS(lambda name: name NOT SIMILAR TO 'form\\d+'),{selection(forms)}")


def tokens_table(subject: str, cut: str) -> str:
    (name,) = (function.__name__ for function, sql in CUT_SQL.items() if sql == cut)
    return f"dedup_{name}_of_{subject}"


def tokens(subject: str, cut: str) -> str:
    """The statement that makes the `tokens_table` of a column. `cut` is one of `CUT_SQL`."""
    query = lines(
        """
        SELECT record, token, holders, {weight} AS weight
        FROM (SELECT record, token, sum(copies) OVER (PARTITION BY token) AS holders
              FROM (SELECT record, copies, unnest(list_distinct({cut})) AS token FROM dedup_records))
        """,
        weight=rarity_sql("holders", RECORD_COUNT),
        cut=fill(cut, text=f"{subject}_loose"),
    )
    return table(tokens_table(subject, cut), "Tokens, weighted by how few rows hold them.", query)
