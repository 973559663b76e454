"""The script's second part: the candidate pairs of the model's blocking plan, as `blocking/` finds them."""

from itertools import product

from evodedup.blocking import keys
from evodedup.blocking.neighbours import LOOKUPS_EACH, LOOKUPS_IN_ALL
from evodedup.blocking.sorting import KEYWORDS, NO_KEYWORD, Pass
from evodedup.evidence.tokens import CUT_SQL, digits, grams, word_pairs, words
from evodedup.export.calibrated_model import WHOLE, CalibratedModel
from evodedup.export.dialect import DUCKDB, case, comment, fill, number
from evodedup.export.records import tokens, tokens_table

_MAIN_WORDS = DUCKDB.rewrite("$text", [keys.SMALL_WORD])
TAKES = {
    "all": "$text",
    **{f"first {count}": f"left($text, {count})" for count in (2, 4, 5, 8)},
    "last 4": "right($text, 4)",
    "first word": f"{CUT_SQL[words]}[1]",
    "last word": f"{CUT_SQL[words]}[-1]",
    "first number": f"{CUT_SQL[digits]}[1]",
    "initials": case({f"contains({_MAIN_WORDS}, ' ')": DUCKDB.rewrite(_MAIN_WORDS, [keys.ALL_BUT_INITIALS])}, "$text"),
}
"""Maps each `take` of a blocking key, such as "first 4", to the SQL that extracts it from `$text`."""


def candidates(model: CalibratedModel) -> list[str]:
    """The SQL statements that build the table `dedup_candidates` from `dedup_records`."""
    plan = model.stored.blocking
    statements: dict[str, list[str]] = {}  # keyed by the name of the table of pairs that they create
    if blocking_keys := [key for key in plan.keys if isinstance(key, keys.Key)]:
        statements["dedup_key_pairs"] = [_key_pairs(model, blocking_keys)]
    for n, sorting in enumerate((key for key in plan.keys if isinstance(key, Pass)), 1):
        statements[f"dedup_pass_{n}"] = _sorted_neighbourhood(model, sorting, f"dedup_pass_{n}")
    if plan.neighbours:
        statements["dedup_neighbours"] = _nearest_neighbours(model)
    unions = "".join(f"\n      UNION ALL FROM {table}" for table in statements)
    deduplicated = [n for n, role in enumerate(model.stored.sources, 1) if role.within]
    statement = f"""
-- The candidate pairs to score. A record that stands for several identical rows is also paired with itself.
CREATE OR REPLACE TEMP TABLE dedup_candidates AS
SELECT DISTINCT a.record AS left_record, b.record AS right_record, a.source AS left_source, b.source AS right_source
FROM (SELECT record AS one, record AS other FROM dedup_records WHERE copies > 1{unions})
JOIN dedup_records AS a ON a.record = least(one, other)
JOIN dedup_records AS b ON b.record = greatest(one, other)
WHERE a.source <> b.source OR list_contains({deduplicated}, a.source);"""
    return [*(each for group in statements.values() for each in group), statement]


def _key_pairs(model: CalibratedModel, blocking_keys: list[keys.Key]) -> str:
    def blocks_of(rule: int, key: keys.Key) -> str:
        parts = " || '|' || ".join(fill(TAKES[p.take], text=f"{model.names[p.column]}_loose") for p in key.parts)
        return f"""{comment(str(key))}
    SELECT {rule} AS rule, {key.optional} AS optional, {parts} AS block,
        {model.names[key.sort_by]}_loose AS sort_key, record, fingerprint FROM dedup_records"""

    all_blocks = "\n    UNION ALL\n    ".join(blocks_of(rule, key) for rule, key in enumerate(blocking_keys, 1))
    return f"""
-- Blocks: the records that share the value of a blocking key, numbered in alphabetical order.
CREATE OR REPLACE TEMP TABLE dedup_blocks AS
SELECT rule, optional, block, record, count(*) OVER (PARTITION BY rule, block) AS size,
    row_number() OVER (PARTITION BY rule, block ORDER BY left(hex(sort_key), 16) NULLS FIRST, fingerprint) AS place
FROM (
    {all_blocks})
WHERE block IS NOT NULL
QUALIFY size > 1;

-- Each record is paired with the next few in its block (its window). Each key has a budget of pairs.
CREATE OR REPLACE TEMP TABLE dedup_key_pairs AS
WITH sizes AS (SELECT rule, optional, size, count(*) AS blocks FROM dedup_blocks WHERE place = 1 GROUP BY ALL),
-- The number of pairs for each key and window width. In a block, size - step pairs lie `step` places apart.
costs AS (
    SELECT rule, optional, sum(sum(blocks * greatest(size - step, 0))) OVER (PARTITION BY rule ORDER BY step) AS pairs
    FROM sizes, generate_series(1, {keys.WIDEST_WINDOW}) AS steps(step) GROUP BY rule, optional, step),
-- The cost grows with the width, so counting the widths that fit the budget gives the widest of them.
windows AS (
    SELECT rule, optional, count(*) FILTER (
        pairs <= {keys.CHEAP_PAIRS} OR NOT optional AND pairs <= {number(model.stored.blocking.pairs_per_record)} * (
            SELECT least(count(*), sqrt(count(*) * {keys.LARGE_DATA})) FROM dedup_records)) AS width
    FROM costs GROUP BY ALL),
partners AS (
    SELECT rule, block, record,
        place + unnest(generate_series(1, least(greatest(width, {keys.NARROWEST_WINDOW}), size - place))) AS place
    FROM dedup_blocks JOIN windows USING (rule, optional)
    WHERE NOT optional
        OR width >= {keys.NARROWEST_WINDOW} AND (SELECT count(*) FROM dedup_records) <= {keys.SMALL_DATA})
SELECT a.record AS one, b.record AS other FROM partners AS a JOIN dedup_blocks AS b USING (rule, block, place);"""


def _sorted_neighbourhood(model: CalibratedModel, sorting: Pass, table: str) -> list[str]:
    """Sorts the records by the keywords of one column (`a`), and breaks ties by those of another (`b`)."""

    def keywords(column: str) -> str:
        return f"""
    SELECT record, list(CAST(dedup_hash(token) AS HUGEINT) ORDER BY frequency, dedup_hash(token)) AS keywords
    FROM {tokens_table(column, CUT_SQL[words])} WHERE frequency > 1 GROUP BY record"""

    columns = model.names[sorting.column], model.names[sorting.sort_by]
    ranks = [f"a.keywords[{(sorting.keyword - 1 + n) % KEYWORDS + 1}]" for n in range(KEYWORDS)]
    ranks += [f"b.keywords[{n + 1}]" for n in range(KEYWORDS)]
    order = ", ".join(f"coalesce({rank}, {NO_KEYWORD})" for rank in ranks)
    statement = f"""
{comment(f"A {sorting}. A record's keywords are the words that it shares with any other record, rarest first.")}
CREATE OR REPLACE TEMP TABLE {table} AS
WITH a AS ({keywords(columns[0])}),
b AS ({keywords(columns[1])}),
sorted AS (
    SELECT record, row_number() OVER (ORDER BY {order}, fingerprint) AS place
    FROM dedup_records JOIN a USING (record) LEFT JOIN b USING (record) WHERE {ranks[0]} IS NOT NULL)
SELECT a.record AS one, b.record AS other
FROM (SELECT record, place + unnest(range(1, {sorting.window})) AS place FROM sorted) AS a
JOIN sorted AS b USING (place);"""
    return [*(tokens(column, CUT_SQL[words]) for column in columns), statement]


def _nearest_neighbours(model: CalibratedModel) -> list[str]:
    count = model.stored.blocking.neighbours
    within = {n: role.within for n, role in enumerate(model.stored.sources, 1)}
    searches = [(source, target) for source, target in product(within, repeat=2) if source != target or within[source]]
    values = ", ".join(map(str, searches)) or "(0, 0)"  # VALUES cannot be empty; (0, 0) matches no source
    statement = f"""
-- Two TF-IDF vectors of length 1 for each record: one of its character trigrams, and one of its word pairs.
CREATE OR REPLACE TEMP TABLE dedup_vectors AS
SELECT record, source, CAST(dense_rank() OVER (ORDER BY word NULLS FIRST, token) AS INTEGER) AS token,
    weight / sqrt(sum(weight * weight) OVER (PARTITION BY record, word IS NULL)) AS weight
FROM (SELECT *, NULL AS word FROM {tokens_table(WHOLE, CUT_SQL[grams])}
      UNION ALL SELECT *, dedup_hash(token) FROM {tokens_table(WHOLE, CUT_SQL[word_pairs])})
JOIN dedup_records USING (record);

-- Each record's nearest neighbours by cosine similarity, in each source that it may match.
CREATE OR REPLACE TEMP TABLE dedup_neighbours AS
WITH searches(source, target) AS (VALUES {values}),
budgets AS (
    SELECT source, greatest({LOOKUPS_EACH}, {LOOKUPS_IN_ALL} // count(*)) AS lookups FROM dedup_records GROUP BY ALL),
postings AS (SELECT source AS target, token, count(*) AS frequency FROM dedup_vectors GROUP BY ALL),
-- A record is searched for by its rarest tokens: as many as keep their total frequency within the budget.
queries AS (
    SELECT record, source, target, token, weight
    FROM dedup_vectors JOIN searches USING (source) JOIN postings USING (target, token) JOIN budgets USING (source)
    QUALIFY sum(frequency) OVER (PARTITION BY record, target ORDER BY frequency, token) <= lookups),
cosines AS (
    SELECT q.record AS one, v.record AS other, q.source, target, round(sum(q.weight * v.weight), 9) AS cosine
    FROM queries AS q JOIN dedup_vectors AS v ON v.source = target AND v.token = q.token GROUP BY ALL),
-- Take one extra neighbour, because in its own source a record is nearest to itself.
nearest AS (
    SELECT one, source = target AS finds_itself, min_by(other, (-cosine, other), {count} + 1) AS others
    FROM cosines GROUP BY one, source, target)
FROM (SELECT one, unnest(others[:{count} + CAST(finds_itself AS INTEGER)]) AS other FROM nearest)
WHERE one <> other;"""
    return [tokens(WHOLE, CUT_SQL[grams]), tokens(WHOLE, CUT_SQL[word_pairs]), statement]
