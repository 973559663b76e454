"""From sources, with labels or without, to a model."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from evodedup.cleaning.field import Field
from evodedup.config import Config
from evodedup.errors import InputError
from evodedup.evidence.context import Statistics
from evodedup.io.source import Source
from evodedup.learners.registry import NEED_NO_LABELS, Learner, learner
from evodedup.matching.calibrate import Calibration, summarise
from evodedup.matching.link import choose_within
from evodedup.matching.model_file import Stored
from evodedup.matching.scoring import score_pairs
from evodedup.records.labels import Labels
from evodedup.records.table import Records
from evodedup.training.study import (
    REPORTED_FOLD,
    Fitted,
    Study,
    build_study,
    can_hold_out,
    labelled_records,
    unlabelled_records,
    without_examples,
)
from evodedup.unlabelled.guess import SLOPE
from evodedup.unlabelled.likeness import likeness
from evodedup.unlabelled.teacher import are_few, consult

log = logging.getLogger("evodedup")


def train(sources: Sequence[Source], entity: str | None, label_file: Source | None, config: Config) -> Stored:
    learn = learner(config.learner, config.settings)
    is_unlabelled = entity is None and label_file is None
    if is_unlabelled and config.learner not in NEED_NO_LABELS:
        raise InputError(
            f"The learner {config.learner} needs labels: an entity column (--entity) or a table of labels (--labels). "
            f"These need none: {', '.join(NEED_NO_LABELS)}. Without labels, `dedupe` does better."
        )
    with threadpool_limits(1, "blas"):  # how a sum is split among threads changes its last bits
        if is_unlabelled:
            return trained(prepare_unlabelled(sources, config), learn, config.learner)
        fields, records, labels = labelled_records(sources, entity, label_file, config)
        leans = are_few(labels) and config.learner not in NEED_NO_LABELS
        if leans and (stored := _guessed(sources, config, fields, records, labels, learn)):
            return stored
        where = _origin(sources, label_file)
        return trained(build_study(sources, config, fields, Statistics(records), labels, where), learn, config.learner)


def train_by_guessing(sources: Sequence[Source], config: Config) -> Stored:
    """With no labels: the entities that the data itself suggests stand in for them."""
    learn = learner(config.learner, config.settings)
    with threadpool_limits(1, "blas"):
        if config.learner in NEED_NO_LABELS:
            return trained(prepare_unlabelled(sources, config), learn, config.learner)
        stored = _guessed(sources, config, *unlabelled_records(sources, config), learn)
    assert stored is not None  # only labels can reject a guess
    return stored


def _guessed(
    sources: Sequence[Source], config: Config, fields: list[Field], records: Records, labels: Labels, learn: Learner
) -> Stored | None:
    """A model taught by a guess that the labels correct. None if the labels do better alone.

    Agreement with a guess is no accuracy, so the model holds no figures.
    """
    teacher, name = consult(records, labels, config), config.learner
    if teacher.is_needless():
        return None
    statistics = teacher.guess.pool.context.statistics
    fields = [field for field in fields if field.name in statistics.records.columns]
    if (entities := teacher.entities()) is not None:
        if labels.count():
            log.info("The labels are few, so they correct a guess from all the data, which then teaches the formula.")
        study = build_study(sources, config, fields, statistics, entities, None)
        fitted = _counted_on_all(study.fit(learn, config.seed), study)
        study = study.widened(fitted)
    elif not can_hold_out(labels) and (level := teacher.level()) is not None:
        log.info("There seem to be too few duplicates to learn from, so records that are very alike are joined.")
        study, name = (
            without_examples(sources, config, fields, statistics, list(teacher.guess.pool.within)),
            "likeness",
        )
        fitted = Fitted(likeness(statistics), Calibration(boundary=level, slope=SLOPE), 0.5)
    else:
        return None
    stored = study.stored(fitted, name, None)
    training = stored.training.model_copy(update={"labelled_records": labels.count()})
    return stored.model_copy(update={"training": training})


def _counted_on_all(fitted: Fitted, study: Study) -> Fitted:
    """Calibrated on all the candidates. The examples lack the doubtful records, which the data does hold."""
    if (sample := fitted.calibration.sample) is None:
        return fitted
    context, match = study.context, study.labels.is_match(study.context.candidates)
    log_odds = fitted.calibration.log_odds(score_pairs(fitted.formula, context, context.candidates))
    sample = summarise(log_odds, match, np.ones(len(match)), len(context.records), sample.formula)
    return replace(fitted, calibration=fitted.calibration.model_copy(update={"sample": sample}))


def trained(study: Study, learn: Learner, name: str) -> Stored:
    """Learns twice: without one fold, for figures that the search did not fit, and then from all the labels."""
    seed, held_out = study.config.seed, None
    if can_hold_out(study.labels):
        fitted = study.fit(learn, seed, REPORTED_FOLD)
        held_out = study.widened(fitted, REPORTED_FOLD).validate(fitted, REPORTED_FOLD)
    fitted = study.fit(learn, seed)
    return study.widened(fitted).stored(fitted, name, held_out)


def prepare(sources: Sequence[Source], entity: str | None, label_file: Source | None, config: Config) -> Study:
    fields, records, labels = labelled_records(sources, entity, label_file, config)
    return build_study(sources, config, fields, Statistics(records), labels, _origin(sources, label_file))


def _origin(sources: Sequence[Source], label_file: Source | None) -> str:
    """The file that a message about the labels names."""
    return (sources[0] if label_file is None else label_file).name


def prepare_unlabelled(sources: Sequence[Source], config: Config) -> Study:
    """A study with no labels and no examples, whose candidates are each record's nearest neighbours."""
    if config.blocking.sorted_neighbourhood or config.blocking.neighbours == 0:
        raise InputError("Without labels, blocking can only use nearest neighbours. Leave out [blocking].")
    fields, records, labels = unlabelled_records(sources, config)
    return without_examples(sources, config, fields, Statistics(records), choose_within(labels, records, config))
