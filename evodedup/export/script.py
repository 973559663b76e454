"""A DuckDB script that goes from tables of records to scored pairs and clusters."""

from evodedup.export.calibrated_model import CalibratedModel
from evodedup.export.candidates import candidates
from evodedup.export.dialect import DUCKDB, number
from evodedup.export.evidence import evidence, with_rivals
from evodedup.export.records import input_tables, records
from evodedup.export.scoring import scoring

VERSION_CHECK = r"""
SET VARIABLE dedup_version = CASE WHEN regexp_matches(version(), '^v[01]\.')
    THEN error('This script needs DuckDB 2 or later: earlier ones compare bytes, not letters.') ELSE version() END;"""


def script(model: CalibratedModel) -> str:
    inputs = zip(input_tables(model), model.stored.sources, model.layouts, strict=True)
    heading = model.heading(
        "Finds duplicate records. Written by evodedup for DuckDB 2 or later.",
        *(
            f"Input: the table or view `{name}`, with ids in the column `{layout.id}`. It corresponds to the training "
            f"source `{role.name}`, and needs the columns that dedup_input selects below."
            for name, role, layout in inputs
        ),
        """Load CSV files with read_csv(..., all_varchar = true, quote = '"', escape = '"'), so that values stay as """
        "they were typed.",
        "Output: the temporary table scored_pairs, and the view record_clusters with a cluster_id for each row. "
        "Intermediate results are kept in temporary tables whose names start with dedup_.",
    )
    statements = [heading, VERSION_CHECK, *records(model), *candidates(model), *evidence(model), *_results(model)]
    # Drop repeated statements, since several parts may create the same table of tokens.
    return "\n".join(dict.fromkeys(filter(None, statements))) + "\n"


def _results(model: CalibratedModel) -> list[str]:
    rivals, all_evidence = with_rivals(model)
    is_match = f"probability >= {number(model.stored.threshold)}"
    is_link = len(model.stored.sources) > 1
    statement = f"""
-- Each pair's score by the formula, and the probability that the calibration gives that score.
CREATE OR REPLACE TEMP TABLE dedup_scores AS
{DUCKDB.chain(all_evidence, scoring(model), "*")};

-- The result: every candidate pair of rows, likeliest first. Among identical rows, each is paired with the lowest id.
CREATE OR REPLACE TEMP TABLE scored_pairs AS
SELECT a.id AS left_id, b.id AS right_id, probability, {is_match} AS match{", left_source, right_source" * is_link}
FROM dedup_scores
JOIN (FROM dedup_rows JOIN (SELECT record, first_id FROM dedup_records) USING (record)) AS a ON a.record = left_record
JOIN dedup_rows AS b ON b.record = right_record
WHERE left_record <> right_record OR a.id = a.first_id AND b.id <> a.id
ORDER BY probability DESC, left_id, right_id;

-- Each row's cluster_id. Clusters are connected components, so any chain of matches makes one. `evodedup apply` makes
-- fewer wrong merges, because it joins only clusters that match on average and keeps a link one-to-one. On four
-- benchmark sets, pairwise precision was 0.65 to 1.00 here, and 0.97 to 1.00 with `apply`.
CREATE OR REPLACE TEMP VIEW record_clusters AS
WITH RECURSIVE links AS MATERIALIZED (
    SELECT unnest([left_record, right_record]) AS record, unnest([right_record, left_record]) AS other
    FROM dedup_scores WHERE {is_match}),
-- Each record takes the lowest record number among its matches, until nothing changes.
components(record, lowest) USING KEY (record) AS (
    SELECT DISTINCT record, record FROM links
    UNION ALL
    SELECT other, min(changed.lowest) FROM components AS changed JOIN links USING (record)
    JOIN recurring.components AS known ON known.record = other
    WHERE changed.lowest < known.lowest GROUP BY other)
SELECT {"source, " * is_link}id,
    dense_rank() OVER (ORDER BY coalesce(lowest, record), CASE WHEN lowest IS NULL THEN dedup_rows.rowid END)
        AS cluster_id
FROM dedup_rows LEFT JOIN components USING (record);"""
    return [rivals, statement]
