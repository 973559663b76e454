"""The Python API for those who have no labels yet."""

import logging
from collections.abc import Callable, Mapping
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from evodedup.api.arguments import checked
from evodedup.api.model import Model
from evodedup.config import Link, load_config
from evodedup.errors import InputError
from evodedup.io.atomic import check_outputs
from evodedup.labelling.session import Question, Reply, begin
from evodedup.records.inputs import Data, as_sources
from evodedup.results.report.summary import verdict
from evodedup.training.train import train_by_guessing

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger("evodedup")


@checked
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


@checked
def label(
    *data: Data,
    answer: Callable[[dict[str, str], dict[str, str]], Reply],
    questions: int | None = 100,
    output: str | PathLike[str] | None = None,
    id: str | None = None,
    config: str | PathLike[str] | Mapping[str, Any] | None = None,
    seed: int | None = None,
) -> "pd.DataFrame":
    """Labelled pairs for `train`, from asking `answer` about the pairs that teach most.

    It gets two records as dicts of text, and returns True, False, None for unsure, "undo" or "quit".
    With `output`, each answer is saved at once, and a later call goes on from there.
    """

    def answerer(question: Question) -> Reply:
        reply = answer(question.left.values(), question.right.values())
        if reply is None or isinstance(reply, str) and reply in ("undo", "quit"):
            return reply
        if isinstance(reply, Real | np.bool_) and reply in (0, 1):
            return bool(reply)
        raise InputError(f'The answer {reply!r} is unclear. Return True, False, None, "undo" or "quit".')

    check_outputs([output], [*data, config])
    path = None if output is None else Path(output).expanduser()
    session = begin(as_sources(data), path, load_config(config, id=id, seed=seed))
    session.converse(answerer, questions)
    return session.sheet.table.to_pandas()
