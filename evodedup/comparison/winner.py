"""Choosing a learner for `train`."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from threadpoolctl import threadpool_limits

from evodedup.comparison.tabulated import tabulated
from evodedup.comparison.trials import entrants, pooled, run_trials
from evodedup.config import Config
from evodedup.io.source import Source
from evodedup.learners.registry import LEARNERS
from evodedup.matching.model_file import ModelFile
from evodedup.records.inputs import label_source
from evodedup.training.train import prepare, trained
from evodedup.training.training_set import FOLDS, REPORTED_FOLD, TrainingSet, can_hold_out

log = logging.getLogger("evodedup")


def train_best(sources: Sequence[Source], entity: str | None, label_file: Source | None, config: Config) -> ModelFile:
    """Chooses a learner with `best`, and trains a model with it as `train` would."""
    learners = entrants(list(LEARNERS), config)
    with threadpool_limits(1, "blas"):
        prepared = prepare(sources, entity, label_source(entity, label_file), config)
        name = best(prepared, config)
        return trained(prepared, learners[name], name)


def best(prepared: TrainingSet, config: Config) -> str:
    """Names the learner with the highest cross-validated F1, leaving out the fold that `train` reports accuracy on."""
    learners, folds = entrants(list(LEARNERS), config), list(range(FOLDS))
    if not prepared.labeller:  # keep the reported fold out of the choice; with pseudo-labels none is reported
        folds.remove(REPORTED_FOLD)
        labels = prepared.labels.only(prepared.folds != REPORTED_FOLD)
        prepared = replace(prepared, labels=labels, examples=prepared.examples.outside(REPORTED_FOLD))
    if not can_hold_out(prepared.labels):
        log.warning("There are too few labelled duplicates to choose a learner by, so %s is used.", Config().learner)
        return Config().learner
    trials = run_trials(tabulated(prepared), learners, folds, seeds=1, budget=None, workers=None)
    f1 = {name: pooled(runs).f1 for name, runs in trials.items()}
    ranked = sorted(f1, key=lambda name: -f1[name])  # a tie goes to the first in the registry, which is the default
    by = "F1 against the starting formula's pseudo-labels" if prepared.labeller else "validation F1"
    log.info("Chose %s by %s: %s.", ranked[0], by, ", ".join(f"{name} {f1[name]:.3f}" for name in ranked))
    return ranked[0]
