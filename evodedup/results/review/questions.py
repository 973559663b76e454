"""The pairs whose answers matter most, as a table that `--constraints` and `--labels` can read."""

import numpy as np
import pyarrow as pa

from evodedup.labelling.sheet import identifying_columns
from evodedup.matching.cluster import NO_PAIRS
from evodedup.records.pairs import Pairs, joined
from evodedup.results.explanation import Explanation, explain_all, percent
from evodedup.results.open_questions import for_review
from evodedup.results.run import Run

SIDES = ("left", "right")
FIRST_COLUMNS = ("left_id", "right_id", "label", "why")
MOST_REASONS = 3  # on each side of a sentence
NOTABLE = 0.3  # log-odds; a term that adds less is no reason


def questions(run: Run, count: int) -> pa.Table:
    """A row for each of at most `count` pairs: FIRST_COLUMNS, then each column of the two records side by side."""
    chosen = for_review(run, count)
    pairs = joined([NO_PAIRS, *(question.pair for question in chosen)])
    one, other = run.records.rows[pairs.left], run.records.rows[pairs.right]
    # The left record is that of the earlier file, whatever roles the model gave the files.
    rows = {"left": np.minimum(one, other), "right": np.maximum(one, other)}
    explanations = explain_all(run, Pairs(*(run.records.of_row[rows[side]] for side in SIDES)))
    named = identifying_columns(run.ids, rows["left"], rows["right"])
    columns = {f"{side}_id": named[f"{side}_id"] for side in SIDES}
    columns["label"] = pa.array([""] * len(pairs), pa.string())
    reasons = (f"{sentence(why)} {one.stands_for}" for why, one in zip(explanations, chosen, strict=True))
    columns["why"] = pa.array(reasons, pa.string())
    for header in _headers(run, explanations):
        for place, side in enumerate(SIDES):
            columns[header_of(header, side)] = pa.array([why.records[header][place] for why in explanations])
    return pa.table(columns | named)


def header_of(column: str, side: str) -> str:
    """The side comes last, so that a column of the data called `source` is not taken for `left_source`."""
    return f"{column} ({side})"


def _headers(run: Run, explanations: list[Explanation]) -> list[str]:
    """The columns that hold a value in any of the pairs. Those that the model compares come first."""
    if not explanations:
        return []
    headers = [header for header in explanations[0].records if any(any(why.records[header]) for why in explanations)]
    compared = {field.header_in(source) for field in run.stored.columns for source in run.sources}
    return sorted(headers, key=lambda header: header not in compared)


def sentence(why: Explanation) -> str:
    """What the run did with a pair, and the heaviest evidence for and against it."""
    if why.cause == "score":
        outcome = "Taken for the same" if why.together else "Kept apart"
    else:
        outcome = "Joined through other records" if why.together else "Kept apart because of other records"
    text = f"{outcome}; the chance that they match is {percent(why.probability)}."
    mostly_true = [term for term in (*why.terms, *why.other_terms) if term.value is not None and term.value > 0.5]
    evidence = sorted(mostly_true, key=lambda term: -abs(term.contribution))
    for heading, sign in (("For", 1), ("Against", -1)):
        reasons = list(dict.fromkeys(term.words for term in evidence if sign * term.contribution >= NOTABLE))
        if reasons:
            text += f" {heading}: {'; '.join(reasons[:MOST_REASONS])}."
    return text
