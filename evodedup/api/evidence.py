"""`examples`: the evidence as a table."""

from typing import Unpack

import pandas as pd
from threadpoolctl import threadpool_limits

from evodedup.api.arguments import ColumnName, checked
from evodedup.api.options import DataOptions
from evodedup.api.settings import settings_of
from evodedup.evidence.context import Statistics
from evodedup.io.source import sources_of
from evodedup.learners.examples import SYNTHETIC
from evodedup.records.ids import read_ids
from evodedup.records.inputs import Data, Table, as_sources, label_source
from evodedup.training.training_set import build_training_set, labelled_records


@checked
def examples(
    *data: Data, entity: ColumnName | None = None, labels: Table | None = None, **options: Unpack[DataOptions]
) -> pd.DataFrame:
    """The labelled pairs that learners see: `left_id`, `right_id`, `match`, and a column for each piece of evidence.

    A column's name is the text by which a formula names that evidence. Pseudo-labels and synthetic pairs are left out.

    Args:
        data, entity, labels: As in `train`.
    """
    settings = settings_of(options)
    label_file, sources = label_source(entity, labels), as_sources(data)
    with threadpool_limits(1, "blas"):
        fields, records, known = labelled_records(sources, entity, label_file, settings)
        prepared = build_training_set(
            sources, settings, fields, Statistics(records), known, (label_file or sources[0]).name
        )
    real = prepared.examples[prepared.examples.records[0] != SYNTHETIC]
    left, right = read_ids(sources, settings.id).together().to_numpy(zero_copy_only=False)[records.rows[real.records]]
    pairs = pd.DataFrame({"left_id": left, "right_id": right, "match": real.match})
    if len(sources) > 2:  # as in a file of labels, since the sources may share ids
        pairs["left_source"], pairs["right_source"] = sources_of(sources, records.rows[real.records]) + 1
    return pairs.join(real.evidence_table())
