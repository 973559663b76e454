"""The script's first part: from the user's tables to cleaned, distinct records and their weighted tokens."""

from collections.abc import Sequence

from evodedup.arrays.hashing import GOLDEN
from evodedup.cleaning.field import Field
from evodedup.evidence.tokens import CUT_SQL, rarity_sql
from evodedup.export.cleaning import Reading, cleaning
from evodedup.export.dialect import DUCKDB, comment, fill, identifier, lines, selection, table
from evodedup.export.folding import folded
from evodedup.export.frozen import WHOLE, Frozen

RECORD_COUNT = "(SELECT count(*) FROM dedup_input)"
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


def input_tables(frozen: Frozen) -> list[str]:
    count = len(frozen.stored.sources)
    return [f"records_{n + 1}" for n in range(count)] if count > 1 else ["records"]


def whole(frozen: Frozen, fields: Sequence[Field], column: str) -> str:
    """A record's values as one text. `column` has a slot for a column's name."""
    parts = [column.format(frozen.names[field.name]) for field in fields if field.in_whole]
    return f"nullif(concat_ws(' ', {', '.join(parts or ['NULL'])}), '')"


def records(frozen: Frozen) -> list[str]:
    folding = comment("Lower case without accents. The long lines list each letter that changes, and what it becomes.")
    return [
        f"CREATE OR REPLACE TEMP MACRO dedup_text(cell) AS\n{DUCKDB.text('cell')};",
        table("dedup_input", "The columns that the model needs, as text.", _input(frozen)),
        f"{folding}\nCREATE OR REPLACE TEMP MACRO dedup_fold(raw) AS\n{folded('raw', DUCKDB)};",
        *(_cleaned(frozen.names[field.name], field) for field in frozen.fields),
        HASHING,
        *_distinct(frozen),
    ]


def _input(frozen: Frozen) -> str:
    def select(source: int, name: str) -> str:
        layout = frozen.layouts[source]
        cells = {frozen.names[field.name]: f"dedup_text({layout.cell(field, name)})" for field in frozen.fields}
        keys = {"source": str(source + 1), "id": f"{name}.{identifier(layout.id)}"}
        return f"SELECT{selection(keys | cells)}\nFROM {name}"

    return "\nUNION ALL\n".join(select(*numbered) for numbered in enumerate(input_tables(frozen)))


def _cleaned(name: str, field: Field) -> str:
    values = f"SELECT *, dedup_fold(raw) AS folded FROM (SELECT DISTINCT source, {name} AS raw FROM dedup_input)"
    query = DUCKDB.chain(values, cleaning(Reading(field, DUCKDB, sees_column=True)), "source, raw, cleaned")
    return table(
        f"dedup_clean_{name}", f"Each value of {field.name}, cleaned as a {field.kind}. NULL is missing.", query
    )


def _distinct(frozen: Frozen) -> list[str]:
    names = [frozen.names[field.name] for field in frozen.fields]
    joins = (f"\nJOIN dedup_clean_{n} AS {n} ON {n}.source = i.source AND {n}.raw = i.{n}" for n in names)
    hashes = ", ".join(["dedup_mix(source)", *(f"dedup_hash({name})" for name in names)])
    columns = selection({"id": "i.id"} | {name: f"{name}.cleaned" for name in names})
    rows = DUCKDB.chain(
        f"SELECT i.source,{columns}\nFROM dedup_input AS i{''.join(joins)}",
        [{"fingerprint": f"list_reduce([{hashes}], lambda so_far, part: dedup_combine(so_far, part))"}],
        "CAST(dense_rank() OVER (ORDER BY source, fingerprint) AS INTEGER) AS record, *",
    )
    distinct = (
        f"SELECT * EXCLUDE (id), {whole(frozen, frozen.fields, '{}')} AS {WHOLE},\n"
        "    count(*) AS copies, min(id) AS first_id\nFROM dedup_rows GROUP BY ALL"
    )
    return [
        table("dedup_rows", "The cleaned rows. Those of one source that are alike are one record.", rows),
        table("dedup_records", "Each record once.", distinct),
    ]


def tokens_table(subject: str, cut: str) -> str:
    (name,) = (function.__name__ for function, sql in CUT_SQL.items() if sql == cut)
    return f"dedup_{name}_of_{subject}"


def tokens(subject: str, cut: str) -> str:
    query = lines(
        """
        SELECT record, token, holders, {weight} AS weight
        FROM (SELECT record, token, sum(copies) OVER (PARTITION BY token) AS holders
              FROM (SELECT record, copies, unnest(list_distinct({cut})) AS token FROM dedup_records))
        """,
        weight=rarity_sql("holders", RECORD_COUNT),
        cut=fill(cut, text=subject),
    )
    return table(tokens_table(subject, cut), "Tokens, weighted by how few rows hold them.", query)
