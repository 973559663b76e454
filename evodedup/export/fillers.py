"""Finding fillers in SQL, by the two tests of `records/fillers.py` and with its limits."""

from collections.abc import Callable

from evodedup.export.calibrated_model import CalibratedModel
from evodedup.export.dialect import lines, literal, number, table
from evodedup.knowledge.meanings import UNSTATED, Kind, Meaning
from evodedup.records.fillers import EXCESS, FEWEST_VALUES, RANK, describes_entity, may_identify


def fillers(model: CalibratedModel) -> list[str]:
    """The statements from `dedup_cleaned` to `dedup_fillers`."""

    def columns_that(test: Callable[[Meaning, Kind], bool]) -> str:
        names = [literal(model.names[field.name]) for field in model.fields if test(field.means, field.kind)]
        return f"CAST([{', '.join(names)}] AS TEXT[])"

    def cells(rows: str) -> str:
        """`rows` once for each of their cells, with its `name` and `value`."""
        names = [model.names[field.name] for field in model.fields]
        quoted = ", ".join(map(literal, names))
        return f"SELECT *, unnest([{quoted}]) AS name, unnest([{', '.join(names)}]) AS value FROM {rows}"

    suspects = lines(
        """
        WITH counts AS (
            SELECT name, value, count(*) AS holders FROM ({cells})
            WHERE value IS NOT NULL AND list_contains({identifying}, name) GROUP BY ALL),
        usual AS (
            SELECT name, max(holders, {rank})[least({rank}, count(*) // 2 + 1)] AS usual FROM counts GROUP BY name),
        marked AS (SELECT *, holders >= {excess} * usual AS is_suspect FROM counts JOIN usual USING (name)),
        -- Some columns identify records only if their other values are many, and seldom shared.
        varied AS (
            SELECT name FROM marked WHERE NOT is_suspect GROUP BY name
            HAVING count(*) >= {rank} AND sum(holders * (holders - 1)) <= {chance} * pow(sum(holders), 2)),
        crowded AS (SELECT name FROM marked GROUP BY name HAVING 2 * sum(holders) FILTER (is_suspect) >= sum(holders))
        SELECT name AS suspect_name, value AS suspect FROM marked
        WHERE is_suspect AND (name IN (FROM varied) OR NOT list_contains({unproven}, name))
            AND NOT (name IN (FROM crowded) AND list_contains({often_shared}, name))
        """,
        cells=cells("dedup_cleaned"),
        identifying=columns_that(lambda meaning, kind: may_identify(meaning, kind, {f.means for f in model.fields})),
        unproven=columns_that(lambda meaning, kind: meaning is UNSTATED or meaning.cleaning.is_often_shared),
        often_shared=columns_that(lambda meaning, kind: meaning.cleaning.is_often_shared),
        rank=RANK,
        excess=EXCESS,
        chance=number(FEWEST_VALUES),
    )
    found = lines(
        """
        WITH holders AS (
            SELECT * EXCLUDE (name, value) FROM ({cells})
            JOIN dedup_suspects ON name = suspect_name AND value = suspect),
        counts AS (
            SELECT suspect_name, suspect, name, value, count(*) AS holders FROM ({cells_of_holders})
            WHERE value IS NOT NULL GROUP BY ALL),
        majorities AS (
            SELECT suspect_name, suspect, name,
                CASE WHEN 2 * max(holders) > sum(holders) THEN arg_max(value, holders) END AS prevailing
            FROM counts GROUP BY ALL),
        -- A column speaks for a filler if the holders differ in it, and against if most hold one other value.
        votes AS (
            SELECT *, CASE WHEN prevailing IS NULL THEN -1 ELSE CAST(prevailing <> suspect AS INTEGER) END AS vote
            FROM majorities)
        SELECT DISTINCT name, suspect AS value FROM votes
        QUALIFY prevailing = suspect
            AND sum(vote) FILTER (list_contains({voters}, name)) OVER (PARTITION BY suspect_name, suspect) < 0
        """,
        cells=cells("dedup_cleaned"),
        cells_of_holders=cells("holders"),
        voters=columns_that(describes_entity),
    )
    return [
        table("dedup_suspects", "Values that crowds of rows hold, in columns that otherwise identify them.", suspects),
        table("dedup_fillers", "Fillers: the suspects whose holders differ in most other columns.", found),
    ]
