"""A DuckDB script that goes from tables of records to scored pairs and clusters."""

from evodedup.export.calibrated_model import CalibratedModel
from evodedup.export.candidates import candidates
from evodedup.export.dialect import DUCKDB, comment, lines, number, table
from evodedup.export.evidence import evidence, with_rivals
from evodedup.export.records import input_tables, records
from evodedup.export.scoring import forms, scoring

RESULT, CLUSTERS = "scored_pairs", "record_clusters"
COMPONENTS = (
    "Each row with a cluster_id, by connected components: any chain of matches makes one cluster. `evodedup apply` "
    "joins only clusters that match on average, and keeps a link one-to-one, so it makes fewer wrong merges. "
    "On four benchmark sets, pairwise precision was 0.60 to 1.00 here, and 0.97 to 1.00 with `apply`."
)
VERSION_CHECK = """SET VARIABLE dedup_version = CASE WHEN regexp_matches(version(), '^v[01]\\.')
    THEN error('This script needs DuckDB 2 or later: earlier ones compare bytes, not letters.') ELSE version() END;"""


def script(model: CalibratedModel) -> str:
    forms(model)  # raises if a measure has no SQL form; that is the likeliest obstacle, so it is reported first
    rivals, all_evidence = with_rivals(model)
    statements = [
        _heading(model),
        VERSION_CHECK,
        *records(model),
        *candidates(model),
        *evidence(model),
        *rivals,
        table("dedup_scores", "The formula, and its calibration.", DUCKDB.chain(all_evidence, scoring(model), "*")),
        _result(model),
        _clusters(model),
    ]
    # Several parts may ask for the same tokens.
    return "\n\n".join(dict.fromkeys(statements)) + "\n"


def _heading(model: CalibratedModel) -> str:
    inputs = zip(input_tables(model), model.stored.sources, model.layouts, strict=True)
    return model.heading(
        "Finds duplicate records. Written by evodedup for DuckDB 2 or later.",
        *(
            f"Input: the table or view {name}, like {role.name}, with ids in {layout.id}."
            for name, role, layout in inputs
        ),
        """Load files with read_csv(..., all_varchar = true, quote = '"', escape = '"'): values stay as typed.""",
        f"Output: the temporary table {RESULT}, and the view {CLUSTERS} with a cluster_id for each row.",
        "The working stays in other tables, whose names start with dedup_.",
    )


def _result(model: CalibratedModel) -> str:
    query = lines(
        """
        SELECT a.id AS left_id, b.id AS right_id, probability, probability >= {threshold} AS match{sources}
        FROM dedup_scores
        JOIN (FROM dedup_rows JOIN (SELECT record, first_id FROM dedup_records) USING (record)) AS a
            ON a.record = left_record
        JOIN dedup_rows AS b ON b.record = right_record
        WHERE left_record <> right_record OR a.id = a.first_id AND b.id <> a.id
        ORDER BY probability DESC, left_id, right_id
        """,
        threshold=number(model.stored.threshold),
        sources=", left_source, right_source" if len(model.stored.sources) > 1 else "",
    )
    return table(
        RESULT, "Every candidate, likeliest first. Rows that are alike are paired with the first of them.", query
    )


def _clusters(model: CalibratedModel) -> str:
    """Each record takes the lowest number among its matches, until none changes."""
    query = lines(
        """
        CREATE OR REPLACE TEMP VIEW {name} AS
        WITH RECURSIVE links AS MATERIALIZED (
            SELECT unnest([left_record, right_record]) AS record, unnest([right_record, left_record]) AS other
            FROM dedup_scores WHERE probability >= {threshold}),
        components(record, lowest) USING KEY (record) AS (
            SELECT DISTINCT record, record FROM links
            UNION ALL
            SELECT other, min(changed.lowest) FROM components AS changed JOIN links USING (record)
            JOIN recurring.components AS known ON known.record = other
            WHERE changed.lowest < known.lowest GROUP BY other)
        SELECT {source}id,
            dense_rank() OVER (ORDER BY coalesce(lowest, record), CASE WHEN lowest IS NULL THEN dedup_rows.rowid END)
                AS cluster_id
        FROM dedup_rows LEFT JOIN components USING (record);
        """,
        name=CLUSTERS,
        threshold=number(model.stored.threshold),
        source="source, " if len(model.stored.sources) > 1 else "",
    )
    return f"{comment(COMPONENTS)}\n{query}"
