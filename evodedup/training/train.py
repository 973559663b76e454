"""The entry point of training: builds a model from sources with many labels, a few or none."""

from collections.abc import Mapping, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from evodedup.blocking.choose import NEIGHBOURS
from evodedup.blocking.plan import Plan, candidates
from evodedup.cleaning.field import Field
from evodedup.config import Config, Preference
from evodedup.errors import InputError
from evodedup.evidence.context import Context, Statistics
from evodedup.io.source import Source
from evodedup.learners.examples import Examples
from evodedup.learners.registry import NEED_NO_LABELS, Learner, learner
from evodedup.learners.task import Budget
from evodedup.matching.link import choose_within
from evodedup.matching.model_file import ModelFile
from evodedup.matching.quality import Quality
from evodedup.records.labels import no_labels
from evodedup.training import constants as c
from evodedup.training.alternatives import held_out_figures, options, stored_with_alternatives
from evodedup.training.distilling import distilled, recalibrated
from evodedup.training.inputs import read_records
from evodedup.training.pseudo_labels import PseudoLabeller, build_labeller, pseudo_label_weight
from evodedup.training.training_set import (
    REPORTED_FOLD,
    CalibratedFormula,
    TrainingSet,
    build_training_set,
    can_hold_out,
)


def train(
    sources: Sequence[Source],
    entity: str | None,
    label_file: Source | None,
    config: Config,
    custom: Learner | None = None,
) -> ModelFile:
    """Trains a model. A `custom` learner replaces the one that the configuration names."""
    learn = custom or learner(config.learner, config.settings)
    if entity is None and label_file is None and config.learner not in NEED_NO_LABELS:
        raise InputError(
            f"The learner {config.learner} needs labels: an entity column (--entity) or a table of labels (--labels). "
            f"These need none: {', '.join(NEED_NO_LABELS)}. Without labels, `dedupe` does better."
        )
    with threadpool_limits(1, "blas"):  # one BLAS thread, since rounding varies with the number of threads
        return trained(prepare(sources, entity, label_file, config), learn, config.learner)


def train_by_guessing(
    sources: Sequence[Source], answers: Source | None, config: Config, custom: Learner | None = None
) -> tuple[ModelFile, PseudoLabeller | None]:
    """Trains on a few answers or none. Returns the model, and the pseudo-labeller for choosing further questions."""
    learn = custom or learner(config.learner, config.settings)
    with threadpool_limits(1, "blas"):
        prepared = prepare(sources, None, answers, config)
        return trained(prepared, learn, config.learner), prepared.labeller


def prepare(sources: Sequence[Source], entity: str | None, label_file: Source | None, config: Config) -> TrainingSet:
    """Builds the training set from the labels and, if those are few, from pseudo-labels for the other records."""
    fields, records, labels = read_records(sources, entity, label_file, config)
    has_labels = entity is not None or label_file is not None
    if config.learner in NEED_NO_LABELS and not has_labels:
        if config.blocking.sorted_neighbourhood or config.blocking.neighbours == 0:
            raise InputError("Without labels, blocking can only use nearest neighbours. Leave out [blocking].")
        statistics, within = Statistics(records), choose_within(labels, records, config)
        plan = Plan(neighbours=config.blocking.neighbours or NEIGHBOURS)
        context = Context(statistics, candidates(plan, statistics, within))
        return _without_examples(sources, config, fields, context, plan, within)
    if not pseudo_label_weight(labels) or has_labels and not labels.count():
        statistics = Statistics(records, caches_pairs=len(records) <= c.MOST_RECORDS)
        return build_training_set(sources, config, fields, statistics, labels, (label_file or sources[0]).name)
    labeller = build_labeller(records, labels, config)
    pool, entities = labeller.pool, labeller.entities
    if (np.bincount(entities.entity) > 1).sum() < c.FEWEST_TO_EVOLVE:
        return _without_examples(sources, config, fields, pool.context, pool.plan, list(pool.within), labeller)
    return build_training_set(sources, config, fields, pool.context.statistics, entities, None, labeller)


def _without_examples(
    sources: Sequence[Source],
    config: Config,
    fields: list[Field],
    context: Context,
    plan: Plan,
    within: list[bool],
    labeller: PseudoLabeller | None = None,
) -> TrainingSet:
    labels, none = no_labels(context.records), np.zeros(0)
    examples = Examples((), none, np.zeros((0, 0)), none.astype(bool), none, none, np.zeros((2, 0)), np.zeros((2, 0)))
    return TrainingSet(sources, config, fields, labels, within, labels.entity, plan, context, None, examples, labeller)


def trained(prepared: TrainingSet, learn: Learner, name: str) -> ModelFile:
    """Learns twice: without one fold, to measure accuracy on that fold, and then from all the labels."""
    held_out = {}
    if not prepared.labeller and can_hold_out(prepared.labels):
        fitted = prepared.fit(learn, prepared.config.seed, REPORTED_FOLD)
        held_out = held_out_figures(prepared.widened(fitted, REPORTED_FOLD), fitted, REPORTED_FOLD)
    return final_model(prepared, learn, name, held_out)


def validated_on(
    fold: int, prepared: TrainingSet, learn: Learner, seed: int, budget: Budget | None = None
) -> tuple[CalibratedFormula, Quality]:
    """Learns a formula with `fold` held out. Returns the formula and its quality on that fold."""
    fitted = recalibrated(prepared.fit(learn, seed, fold, budget), prepared)
    return fitted, prepared.widened(fitted, fold).validate(fitted, fold)


def final_model(
    prepared: TrainingSet,
    learn: Learner,
    name: str,
    held_out: Mapping[Preference, Quality],
    budget: Budget | None = None,
) -> ModelFile:
    """Learns the final model from all the labels, with no fold held out."""
    if prepared.labeller:
        return distilled(prepared, prepared.labeller, learn, name, budget)
    fitted = prepared.fit(learn, prepared.config.seed, budget=budget)
    return stored_with_alternatives(options(prepared.widened(fitted), fitted), name, held_out)
