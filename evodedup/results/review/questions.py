"""The pairs whose answers matter most, as a table that `--constraints` and `--labels` can read."""

import numpy as np
import pyarrow as pa

from evodedup.labelling.sheet import identifying_columns
from evodedup.matching.cluster import NO_PAIRS
from evodedup.records.ids import SIDES
from evodedup.records.pairs import Pairs, joined
from evodedup.results.display import headers_of
from evodedup.results.explanation import explain_all, in_short
from evodedup.results.open_questions import for_review
from evodedup.results.run import Run


def questions(run: Run, count: int) -> pa.Table:
    """Returns a table of up to `count` pairs to review: ids, an empty label, the reason, and both records' values."""
    chosen = for_review(run, count)
    pairs = joined([NO_PAIRS, *(question.pair for question in chosen)])
    # Put the record from the earlier file on the left, even if the model reordered the sources.
    left, right = np.sort(run.records.rows[np.array([pairs.left, pairs.right])], axis=0)
    explanations = explain_all(run, Pairs(run.records.of_row[left], run.records.of_row[right]))
    named = identifying_columns(run.ids, left, right)
    columns = {
        "left_id": named["left_id"],
        "right_id": named["right_id"],
        "label": pa.repeat("", len(pairs)),
        "why": pa.array((f"{in_short(e)} {q.stands_for}" for e, q in zip(explanations, chosen, strict=True)), "string"),
    }
    compared = headers_of(run.stored.columns, *run.sources)
    for header in sorted(explanations[0].records if explanations else (), key=lambda header: header not in compared):
        values = [why.records[header] for why in explanations]
        if any(map(any, values)):
            # Write "city (left)", not "left_city", so that a data column `source` cannot collide with `left_source`.
            columns |= {f"{header} ({side})": [two[n] for two in values] for n, side in enumerate(SIDES)}
    return pa.table(columns | named)
