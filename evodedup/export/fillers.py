"""The SQL counterpart of `records/fillers.py`: finding values such as noemail@example.com."""

from collections.abc import Iterable

from evodedup.cleaning.field import Field
from evodedup.export.calibrated_model import CalibratedModel
from evodedup.export.dialect import literals, number
from evodedup.knowledge.meanings import UNSTATED
from evodedup.records.fillers import EXCESS, HIGHEST_CHANCE, RANK, describes_entity, may_identify


def fillers(model: CalibratedModel) -> str:
    """The SQL that builds the table `dedup_fillers` from `dedup_cleaned`."""

    def is_one_of(fields: Iterable[Field]) -> str:
        return f"list_contains(CAST([{literals(model.names[field.name] for field in fields)}] AS TEXT[]), name)"

    fields, meanings = model.fields, {field.means for field in model.fields}
    names = [model.names[field.name] for field in fields]
    unpivoted = f"SELECT *, unnest([{literals(names)}]) AS name, unnest([{', '.join(names)}]) AS value"
    identifies = is_one_of(field for field in fields if may_identify(field.means, field.kind, meanings))
    must_vary = is_one_of(field for field in fields if field.means is UNSTATED or field.means.cleaning.is_often_shared)
    often_shared = is_one_of(field for field in fields if field.means.cleaning.is_often_shared)
    has_vote = is_one_of(field for field in fields if describes_entity(field.means, field.kind))
    return f"""
-- Suspected fillers: values that are far too common, in columns that otherwise identify records.
CREATE OR REPLACE TEMP TABLE dedup_suspects AS
WITH counts AS (
    SELECT name, value, count(*) AS n FROM ({unpivoted} FROM dedup_cleaned)
    WHERE value IS NOT NULL AND {identifies} GROUP BY ALL),
usual AS (SELECT name, max(n, {RANK})[least({RANK}, count(*) // 2 + 1)] AS usual FROM counts GROUP BY name),
marked AS (SELECT *, n >= {EXCESS} * usual AS is_suspect FROM counts JOIN usual USING (name)),
-- A column such as a firm's name identifies records only if its other values are many and seldom repeated,
varied AS (
    SELECT name FROM marked WHERE NOT is_suspect GROUP BY name
    HAVING count(*) >= {RANK} AND sum(n * (n - 1)) <= {number(HIGHEST_CHANCE)} * pow(sum(n), 2)),
-- and if the suspects fill less than half of it.
crowded AS (SELECT name FROM marked GROUP BY name HAVING 2 * sum(n) FILTER (is_suspect) >= sum(n))
SELECT name AS suspect_name, value AS suspect FROM marked
WHERE is_suspect AND (name IN (FROM varied) OR NOT {must_vary})
    AND NOT (name IN (FROM crowded) AND {often_shared});

-- Fillers, such as noemail@example.com: the suspects whose rows differ in most other columns.
CREATE OR REPLACE TEMP TABLE dedup_fillers AS
WITH suspect_rows AS (
    SELECT * EXCLUDE (name, value) FROM ({unpivoted} FROM dedup_cleaned)
    JOIN dedup_suspects ON name = suspect_name AND value = suspect),
counts AS (
    SELECT suspect_name, suspect, name, value, count(*) AS n FROM ({unpivoted} FROM suspect_rows)
    WHERE value IS NOT NULL GROUP BY ALL),
majorities AS (
    SELECT suspect_name, suspect, name, CASE WHEN 2 * max(n) > sum(n) THEN arg_max(value, n) END AS majority
    FROM counts GROUP BY ALL),
-- A column votes -1 (a filler) if the suspect's rows differ in it, and 1 (a real value) if most of them agree.
votes AS (
    SELECT *, CASE WHEN majority IS NULL THEN -1 ELSE CAST(majority <> suspect AS INTEGER) END AS vote FROM majorities)
SELECT DISTINCT name, suspect AS value FROM votes
QUALIFY majority = suspect AND sum(vote) FILTER ({has_vote}) OVER (PARTITION BY suspect_name, suspect) < 0;"""
