"""The one way from sources, with many labels, a few or none, to a model."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from evodedup.blocking.choose import NEIGHBOURS
from evodedup.blocking.plan import Plan, candidates
from evodedup.cleaning.field import Field
from evodedup.config import Config, Preference
from evodedup.errors import InputError
from evodedup.evidence.context import Context, Statistics
from evodedup.io.source import Source
from evodedup.learners.registry import NEED_NO_LABELS, Learner, learner
from evodedup.learners.task import Budget
from evodedup.matching.calibrate import Calibration, summarise
from evodedup.matching.link import choose_within
from evodedup.matching.matcher import blank_log_odds, digest
from evodedup.matching.model_file import ModelFile
from evodedup.matching.quality import Quality
from evodedup.matching.scoring import score_pairs
from evodedup.training.alternatives import held_out_figures, options, stored_with_alternatives
from evodedup.training.answers import constants as c
from evodedup.training.answers.amending import with_vetoes
from evodedup.training.pool import Pool
from evodedup.training.pseudo_labels import PseudoLabeller, build_labeller, pseudo_label_weight
from evodedup.training.synthetic_negatives import look_alikes
from evodedup.training.training_set import (
    REPORTED_FOLD,
    CalibratedFormula,
    TrainingSet,
    build_training_set,
    can_hold_out,
    labelled_records,
    unlabelled_records,
    without_examples,
)

log = logging.getLogger("evodedup")

FEWEST_TO_EVOLVE = 15  # entities with duplicates
LOG_ODDS_SHRINKAGE = 0.7
"""Of the log-odds of a formula that learned from pseudo-labels, which are all yes or no and never contradict it."""
STARTING_FORMULA = "starting formula"


def train(
    sources: Sequence[Source],
    entity: str | None,
    label_file: Source | None,
    config: Config,
    custom: Learner | None = None,
) -> ModelFile:
    """With a `custom` learner, the configuration only names it."""
    learn = custom or learner(config.learner, config.settings)
    if entity is None and label_file is None and config.learner not in NEED_NO_LABELS:
        raise InputError(
            f"The learner {config.learner} needs labels: an entity column (--entity) or a table of labels (--labels). "
            f"These need none: {', '.join(NEED_NO_LABELS)}. Without labels, `dedupe` does better."
        )
    with threadpool_limits(1, "blas"):  # how a sum is split among threads changes its last bits
        return trained(prepare(sources, entity, label_file, config), learn, config.learner)


def train_by_guessing(
    sources: Sequence[Source], answers: Source | None, config: Config, custom: Learner | None = None
) -> tuple[ModelFile, PseudoLabeller | None]:
    """From any answers, or none. The teacher knows which questions are still open."""
    learn = custom or learner(config.learner, config.settings)
    with threadpool_limits(1, "blas"):
        prepared = prepare(sources, None, answers, config)
        return trained(prepared, learn, config.learner), prepared.labeller


def prepare(sources: Sequence[Source], entity: str | None, label_file: Source | None, config: Config) -> TrainingSet:
    """The examples that any learner is given: the labels, and the pseudo-labels as far as those are trusted."""
    if entity is None and label_file is None:
        fields, records, labels = unlabelled_records(sources, config)
    else:
        fields, records, labels = labelled_records(sources, entity, label_file, config)
    has_labels = entity is not None or label_file is not None
    if config.learner in NEED_NO_LABELS and not has_labels:
        return _for_own_method(sources, config, fields, Statistics(records), choose_within(labels, records, config))
    if not pseudo_label_weight(labels) or has_labels and not labels.count():
        return build_training_set(sources, config, fields, Statistics(records), labels, (label_file or sources[0]).name)
    return taught(sources, config, fields, build_labeller(records, labels, config))


def taught(sources: Sequence[Source], config: Config, fields: list[Field], labeller: PseudoLabeller) -> TrainingSet:
    """A study of the pseudo-labels. It has no examples if the duplicates are too few to learn from."""
    pool, sizes = labeller.pool, np.bincount(labeller.entities.entity)
    if (sizes > 1).sum() < FEWEST_TO_EVOLVE:
        return without_examples(sources, config, fields, pool.context, pool.plan, list(pool.within), labeller)
    return build_training_set(sources, config, fields, pool.context.statistics, labeller.entities, None, labeller)


def _for_own_method(
    sources: Sequence[Source], config: Config, fields: list[Field], statistics: Statistics, within: list[bool]
) -> TrainingSet:
    """For a learner that needs no labels. Its candidates are each record's nearest neighbours."""
    if config.blocking.sorted_neighbourhood or config.blocking.neighbours == 0:
        raise InputError("Without labels, blocking can only use nearest neighbours. Leave out [blocking].")
    plan = Plan(neighbours=config.blocking.neighbours or NEIGHBOURS)
    context = Context(statistics, candidates(plan, statistics, within))
    return without_examples(sources, config, fields, context, plan, within)


def trained(prepared: TrainingSet, learn: Learner, name: str) -> ModelFile:
    """Learns twice: without one fold, for figures that the search did not fit, and then from all the labels."""
    held_out = {}
    if not prepared.labeller and can_hold_out(prepared.labels):
        fitted = prepared.fit(learn, prepared.config.seed, REPORTED_FOLD)
        held_out = held_out_figures(prepared.widened(fitted, REPORTED_FOLD), fitted, REPORTED_FOLD)
    return final_model(prepared, learn, name, held_out)


def validated_on(
    fold: int, prepared: TrainingSet, learn: Learner, seed: int, budget: Budget | None = None
) -> tuple[CalibratedFormula, Quality]:
    """A formula learned without one fold, and how it does on that fold."""
    fitted = _counted_on_all(prepared.fit(learn, seed, fold, budget), prepared)
    return fitted, prepared.widened(fitted, fold).validate(fitted, fold)


def final_model(
    prepared: TrainingSet,
    learn: Learner,
    name: str,
    held_out: Mapping[Preference, Quality],
    budget: Budget | None = None,
) -> ModelFile:
    """From all the labels."""
    if prepared.labeller:
        return _evolved_or_starting(prepared, prepared.labeller, learn, name, budget)
    fitted = prepared.fit(learn, prepared.config.seed, budget=budget)
    return stored_with_alternatives(options(prepared.widened(fitted), fitted), name, held_out)


def _evolved_or_starting(
    prepared: TrainingSet, labeller: PseudoLabeller, learn: Learner, name: str, budget: Budget | None
) -> ModelFile:
    """Agreement with the teacher is no accuracy, so such a model holds no held-out figures."""
    if len(prepared.examples) or name in NEED_NO_LABELS:
        # A user who asks for another learner, a fitness or portable evidence wants that formula, however it does.
        is_asked_for = name != Config().learner or prepared.config.fitness or prepared.config.evidence == "portable"
        accepted = {}
        for preference, (own, fitted) in options(
            prepared, prepared.fit(learn, prepared.config.seed, budget=budget)
        ).items():
            evolved = _counted_on_all(fitted if is_asked_for else _amended(fitted, own, labeller), own)
            if is_asked_for or labeller.accepts(own.clusters(evolved, prepared.labels)):
                accepted[preference] = own, evolved
        if "accurate" in accepted:
            return stored_with_alternatives(accepted, name, {})
    starting = replace(prepared, plan=labeller.pool.plan), CalibratedFormula(labeller.formula, Calibration(), 0.5)
    return stored_with_alternatives({"accurate": starting}, STARTING_FORMULA, {})


def _amended(fitted: CalibratedFormula, prepared: TrainingSet, labeller: PseudoLabeller) -> CalibratedFormula:
    """With exceptions where the formula has lost what the answers taught, or a guard of the starting formula.

    A guard may matter only in new data, as against namesakes. So it is tried on made-up look-alikes too.
    """
    context, formula = prepared.context, fitted.formula
    if len(labeller.asked):
        formula = labeller.with_taught_matches(formula, score_pairs(formula, context, labeller.pool.pairs))
    accepted = context.candidates[score_pairs(formula, context, context.candidates, 0) > 0]
    real = Pool(Context(context.statistics, accepted), prepared.plan, prepared.within, labeller.pool.sample)
    is_ruled_out = np.append(labeller.is_ruled_out, False)[labeller.pool.places(accepted)]
    is_ruled_out &= real.together(prepared.clusters(replace(fitted, formula=formula), prepared.labels))
    made_up = look_alikes(prepared.examples, context, labeller.start)
    is_fooled = made_up.ruled_out_by(labeller.formula) & (made_up.scores(formula)[1] > 0)
    gain = np.r_[
        c.WRONG_MERGE * is_ruled_out - prepared.labels.is_match(accepted),
        is_fooled / (c.LOOK_ALIKES_ALLOWED * len(is_fooled)),
    ]
    guarded = with_vetoes(
        formula, labeller.patterns, lambda node: np.r_[real.score(node), made_up.scores(node)[1]], gain
    )
    return replace(fitted, formula=guarded)


def _counted_on_all(fitted: CalibratedFormula, prepared: TrainingSet) -> CalibratedFormula:
    """With a teacher, calibrated on all the candidates: its doubtful ones weigh little in the examples, yet exist."""
    if not prepared.labeller or (sample := fitted.calibration.sample) is None:
        return fitted
    context, match = prepared.context, prepared.labels.is_match(prepared.context.candidates)
    calibration = fitted.calibration.model_copy(update={"slope": fitted.calibration.slope * LOG_ODDS_SHRINKAGE})
    log_odds = calibration.log_odds(score_pairs(fitted.formula, context, context.candidates))
    # In a part of larger data, only the records that were drawn have all their look-alikes with them.
    is_drawn = np.isin(np.arange(len(context.records)), prepared.labeller.pool.sample).astype(float)
    count = is_drawn[context.candidates.left] + is_drawn[context.candidates.right]
    count *= match.sum() / max(count @ match, 1)
    blank = blank_log_odds(fitted.formula, calibration)
    sample = summarise(log_odds, match, count, len(context.records), digest(fitted.formula), blank=blank)
    # The pseudo-labels of a part already allow for the size of the whole, and its counts only roughly stand for it.
    is_part = len(context.records) < sum(map(len, prepared.sources))
    sample = sample.model_copy(update={"damping": LOG_ODDS_SHRINKAGE / 2 if is_part else LOG_ODDS_SHRINKAGE})
    return replace(fitted, calibration=calibration.model_copy(update={"sample": sample}))
