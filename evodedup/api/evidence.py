"""`examples`: the labelled training pairs and their features (the evidence), as a table."""

from typing import Unpack

import pandas as pd
from threadpoolctl import threadpool_limits

from evodedup.api import options as o
from evodedup.api.arguments import checked
from evodedup.api.settings import config_of
from evodedup.evidence.context import Statistics
from evodedup.io.source import sources_of
from evodedup.learners.examples import SYNTHETIC
from evodedup.records.ids import read_ids
from evodedup.records.inputs import as_sources, label_source
from evodedup.training.inputs import read_records
from evodedup.training.training_set import build_training_set


@checked
def examples(
    *data: o.Tables, entity: o.Entity = None, labels: o.Labels = None, **options: Unpack[o.DataOptions]
) -> pd.DataFrame:
    """Returns the labelled pairs that learners see: `left_id`, `right_id`, `match`, and each piece of evidence.

    A column of evidence is named as a formula writes it. Pseudo-labels and synthetic pairs are left out.
    """
    config, label_file, sources = config_of(options), label_source(entity, labels), as_sources(data)
    with threadpool_limits(1, "blas"):
        fields, records, known = read_records(sources, entity, label_file, config)
        prepared = build_training_set(
            sources, config, fields, Statistics(records), known, (label_file or sources[0]).name
        )
    real = prepared.examples[prepared.examples.records[0] != SYNTHETIC]
    left, right = read_ids(sources, config.id).together().to_numpy(zero_copy_only=False)[records.rows[real.records]]
    pairs = pd.DataFrame({"left_id": left, "right_id": right, "match": real.match})
    if len(sources) > 2:  # the sources may share ids, so each side needs its source too
        pairs["left_source"], pairs["right_source"] = sources_of(sources, records.rows[real.records]) + 1
    return pairs.join(real.evidence_table())
