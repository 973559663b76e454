"""The Python API for those who have no labels yet."""

import logging
from collections.abc import Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any

from evodedup.config import Link, load_config
from evodedup.model import Model
from evodedup.records.inputs import Data, as_sources
from evodedup.records.write import check_outputs
from evodedup.report.summary import verdict
from evodedup.training import train_by_guessing

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger("evodedup")


def dedupe(
    *data: Data,
    id: str | None = None,
    learner: str | None = None,
    config: str | PathLike[str] | Mapping[str, Any] | None = None,
    seed: int | None = None,
    link: Link | None = None,
    within: list[int] | None = None,
    model: str | PathLike[str] | None = None,
) -> "pd.DataFrame":
    """Every row with `cluster_id` and `confidence`, found without labels.

    The formula is in the result's `attrs["formula"]`. `model` is a path to save the model to.
    """
    check_outputs([model], [*data, config])
    sources = as_sources(data)
    settings = load_config(config, id=id, learner=learner, seed=seed, link=link, within=within)
    found = Model(train_by_guessing(sources, settings))
    log.info("%s", verdict(found.stored))
    clusters = found.apply(sources)
    clusters.attrs["formula"] = found.formula
    if model is not None:
        found.save(model)
    return clusters
