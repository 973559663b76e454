"""A DuckDB script that goes from tables of records to scored pairs."""

from evodedup.export.calibrated_model import CalibratedModel
from evodedup.export.candidates import candidates
from evodedup.export.dialect import DUCKDB, lines, number, table
from evodedup.export.evidence import evidence, with_rivals
from evodedup.export.records import input_tables, records
from evodedup.export.scoring import forms, scoring

RESULT = "scored_pairs"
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
        f"Output: the temporary table {RESULT}. The working stays in others, whose names start with dedup_.",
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
