"""The script's third part: each measure for each candidate pair, and the best values among each record's pairs."""

from evodedup.evidence.measure import Sql
from evodedup.evidence.registry import MEASURES, rivalled
from evodedup.evidence.tokens import rarity_sql
from evodedup.export.alignment import aligned_words
from evodedup.export.calibrated_model import WHOLE, CalibratedModel
from evodedup.export.dialect import selection
from evodedup.export.records import ROW_COUNT, tokens, tokens_table
from evodedup.export.scoring import comparison, sql_forms
from evodedup.formula.nodes import Leaf
from evodedup.knowledge.meanings import UNSTATED

BOTH_ORDERS = """
-- Each candidate pair in both orders.
CREATE OR REPLACE TEMP VIEW dedup_pairs AS
SELECT left_record AS one, right_record AS other FROM dedup_candidates
UNION SELECT right_record, left_record FROM dedup_candidates;"""


def evidence(model: CalibratedModel) -> list[str]:
    """The SQL statements that build the table `dedup_evidence` from `dedup_candidates`."""
    statements: list[str] = []
    joins: dict[str, str] = {}
    measures: dict[str, str] = {}
    rarities: dict[str, str] = {}
    for leaf, form in sql_forms(model).items():
        column = model.columns(leaf)[0]
        variables = {"rarity": f"a.rarity_{column}"}
        if form.counts_values:
            rarities[f"rarity_{column}"] = rarity_sql(f"sum(copies) OVER (PARTITION BY {column})", ROW_COUNT)
        if form.tokens or form.aligns_words:
            sums, statements_for_sums = _token_sums(model, leaf, form)
            statements += [BOTH_ORDERS, *statements_for_sums]
            for side, one, other in (("a", "left_record", "right_record"), ("b", "right_record", "left_record")):
                alias = variables[side] = f"{side}_{sums}"
                joins[alias] = f"\nLEFT JOIN {sums} AS {alias} ON {alias}.one = {one} AND {alias}.other = {other}"
        measures[model.name(leaf)] = comparison(model, leaf, form.duckdb, "a.", "b.", **variables)
    left_records = f"(SELECT *,{selection(rarities)}\n    FROM dedup_records)" if rarities else "dedup_records"
    statement = f"""
-- The formula's measures for each candidate pair, from 0 to 1. NULL means that there is nothing to compare.
CREATE OR REPLACE TEMP TABLE dedup_evidence AS
SELECT dedup_candidates.*,{selection(measures)}
FROM dedup_candidates
JOIN {left_records} AS a ON a.record = left_record
JOIN dedup_records AS b ON b.record = right_record{"".join(joins.values())};"""
    return [*statements, statement]


def _token_sums(model: CalibratedModel, leaf: Leaf, form: Sql) -> tuple[str, list[str]]:
    """Returns the name of the table of per-pair token weight sums that the measure needs, and the SQL to create it."""
    column = model.columns(leaf)[0]
    if form.aligns_words:
        meaning = next((field.means for field in model.fields if field.name in leaf.columns), UNSTATED)
        return f"dedup_aligned_{column}", aligned_words(f"dedup_aligned_{column}", column, meaning)
    searched = WHOLE if MEASURES[leaf.measure].reads_whole else column
    own, others = tokens_table(column, form.tokens), tokens_table(searched, form.tokens)
    table = f"{own}_in_{searched}"
    if column != searched:  # tokens take their weights from the text that is searched
        weights = f"SELECT DISTINCT token, weight FROM {others}"
        own = f"(SELECT record, token, w.weight FROM {own}\n    JOIN ({weights}) AS w USING (token))"
    statement = f"""
-- Token overlap: the weight of one record's tokens in {column}, and of those that the other has in {searched}.
CREATE OR REPLACE TEMP TABLE {table} AS
SELECT one, other, sum(a.weight) AS mass, sum(a.weight * a.weight) AS square,
    coalesce(sum(b.weight), 0) AS shared_mass, coalesce(sum(b.weight * b.weight), 0) AS shared_square,
    max(a.weight - coalesce(b.weight, 0)) AS unshared
FROM dedup_pairs
JOIN {own} AS a ON a.record = one
LEFT JOIN {others} AS b ON b.record = other AND b.token = a.token
GROUP BY ALL;"""
    return table, [tokens(column, form.tokens), tokens(searched, form.tokens), statement]


def with_rivals(model: CalibratedModel) -> tuple[str, str]:
    """Returns SQL that creates `dedup_best` ("" if no rivals are needed), and a query that joins it to the evidence."""
    ranks: dict[str, str] = {}
    for name in map(model.name, rivalled(model.stored.tree)):
        ranks |= {f"best_{name}": f"max({name})", f"second_{name}": f"coalesce(max({name}, 2)[2], 0)"}
    if not ranks:
        return "", "FROM dedup_evidence"
    statement = f"""
-- For `rival` and `lead`: the highest and second highest measure among a record's candidates in each source.
CREATE OR REPLACE TEMP TABLE dedup_best AS
SELECT record, source,{selection(ranks)}
FROM (SELECT left_record AS record, right_source AS source, * FROM dedup_evidence
      UNION ALL SELECT right_record, left_source, * FROM dedup_evidence WHERE left_record <> right_record)
GROUP BY ALL;"""
    columns = {f"{side}_{rank}": f"of_{side}.{rank}" for rank in ranks for side in ("left", "right")}
    query = f"""SELECT e.*,{selection(columns)}
  FROM dedup_evidence AS e
  JOIN dedup_best AS of_left ON of_left.record = left_record AND of_left.source = right_source
  JOIN dedup_best AS of_right ON of_right.record = right_record AND of_right.source = left_source"""
    return statement, query
