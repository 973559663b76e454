"""From sources, with labels or without, to a model."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

import numpy as np
from threadpoolctl import threadpool_limits

from evodedup.blocking.choose import NEIGHBOURS, choose_plan
from evodedup.blocking.plan import Plan, candidates, searched
from evodedup.blocking.sorting import choose_passes
from evodedup.config import BlockingConfig, Config
from evodedup.errors import InputError
from evodedup.evidence.bank import offer
from evodedup.evidence.context import Context, Statistics
from evodedup.evidence.registry import MEASURES
from evodedup.formula.nodes import Node
from evodedup.formula.printing import to_text
from evodedup.learners.drawing import build_examples
from evodedup.learners.examples import Examples
from evodedup.learners.registry import NEED_NO_LABELS, Learner, learner
from evodedup.learners.task import Budget, Step, Task
from evodedup.records.ids import Ids, read_ids
from evodedup.records.inputs import as_labels
from evodedup.records.labels import UNLABELLED, Labels
from evodedup.records.pairs import Pairs
from evodedup.records.profile import choose_fields, giveaways
from evodedup.records.roles import Role, looks
from evodedup.records.schema import Field
from evodedup.records.source import Source
from evodedup.records.table import Records, build_records
from evodedup.resolve.calibrate import Calibration, summarise
from evodedup.resolve.link import choose_unique, choose_within, maybe_within, stated_unique
from evodedup.resolve.matcher import calibrated, clusters_of, digest
from evodedup.resolve.quality import Quality, blocking_recall, quality
from evodedup.resolve.scoring import score_pairs
from evodedup.stored import Stored, Training
from evodedup.unlabelled.guess import SLOPE
from evodedup.unlabelled.likeness import likeness
from evodedup.unlabelled.teacher import are_few, consult

log = logging.getLogger("evodedup")

FOLDS = 4
REPORTED_FOLD = 0
FEWEST_TO_HOLD_OUT = 8  # entities with duplicates
THRESHOLD = 0.45
"""F1 gains from every pair whose probability is above half the F1 itself."""


@dataclass(frozen=True)
class Fitted:
    formula: Node
    calibration: Calibration
    threshold: float
    history: tuple[Step, ...] = ()


@dataclass(frozen=True)
class Study:
    """All that is prepared once, whichever learner is run and however often."""

    sources: Sequence[Source]
    config: Config
    fields: list[Field]
    labels: Labels
    within: list[bool]
    folds: np.ndarray
    """For each record. The blocking plan is chosen without the entities of REPORTED_FOLD."""
    plan: Plan
    context: Context
    blocking_recall: float | None
    """None without labels."""
    examples: Examples

    def fit(self, learn: Learner, seed: int, held_out: int | None = None, budget: Budget | None = None) -> Fitted:
        """A calibrated formula from all the labels, or from those outside one fold."""
        examples = self.examples if held_out is None else self.examples[self.examples.share_in(held_out) == 0]
        learned = learn(Task(examples, self.context, np.random.default_rng(seed), budget))
        calibration = Calibration(boundary=learned.boundary, slope=learned.slope)
        if not learned.adapts:
            return Fitted(learned.formula, calibration, 0.5, learned.history)
        log_odds = calibration.log_odds(examples.score(learned.formula).astype(float))
        records = self._labels_outside(held_out).count()
        sample = summarise(log_odds, examples.match, examples.count, records, digest(learned.formula))
        return Fitted(learned.formula, calibration.model_copy(update={"sample": sample}), THRESHOLD, learned.history)

    def validate(self, fitted: Fitted, held_out: int) -> Quality:
        """How the whole pipeline does on the entities of the fold that `fitted` did not see."""
        clusters = self._clusters(fitted, self._labels_outside(held_out))
        return quality(clusters, self.labels, self.context.records.source, self.within, self.folds == held_out)

    def widened(self, fitted: Fitted, held_out: int | None = None) -> "Study":
        """With each source that has some duplicates of its own searched for them, if that raises F1.

        It does for customer lists. In a catalogue, a formula learned across the sources would join siblings.
        """
        study, labels, statistics = self, self._labels_outside(held_out), self.context.statistics
        for number in maybe_within(labels, statistics.records, self.config):
            within = [*study.within[:number], True, *study.within[number + 1 :]]
            wider = replace(
                study, within=within, context=Context(statistics, candidates(self.plan, statistics, within))
            )
            before, after = (
                quality(option._clusters(fitted, labels), labels, statistics.records.source, within).f1
                for option in (study, wider)
            )
            study = wider if after > before else study
        return study

    def stored(self, fitted: Fitted, learner_name: str, held_out: Quality | None) -> Stored:
        is_linking = not all(self.within)
        unique = self._unique(self._probability(fitted), fitted.threshold, self.labels) if is_linking else None
        roles = zip(self.sources, self.within, unique or [False] * len(self.sources), strict=True)
        return Stored(
            formula=tuple(to_text(fitted.formula).split("\n")),
            threshold=fitted.threshold,
            calibration=fitted.calibration,
            id=self.config.id,
            columns=tuple(self.fields),
            sources=tuple(
                Role(name=PurePath(source.name).name, within=within, unique=unique, columns=looks(source, self.fields))
                for source, within, unique in roles
            ),
            blocking=self.plan,
            training=Training(
                learner=learner_name,
                seed=self.config.seed,
                labelled_records=self.labels.count(),
                blocking_recall=self.blocking_recall,
                held_out=held_out,
            ),
        )

    def _labels_outside(self, fold: int | None) -> Labels:
        return self.labels if fold is None else self.labels.only(self.folds != fold)

    def _clusters(self, fitted: Fitted, labels: Labels) -> np.ndarray:
        probability = self._probability(fitted)
        unique = self._unique(probability, fitted.threshold, labels)
        return clusters_of(self.context, probability, fitted.threshold, unique)

    def _probability(self, fitted: Fitted) -> np.ndarray:
        return calibrated(fitted.formula, fitted.calibration, self.context).floored()

    def _unique(self, probability: np.ndarray, threshold: float, labels: Labels) -> list[bool]:
        records = self.context.records

        def f1(unique: list[bool]) -> float:
            clusters = clusters_of(self.context, probability, threshold, unique)
            return quality(clusters, labels, records.source, self.within).f1

        return stated_unique(self.config, records.sources) or choose_unique(labels, records, self.within, f1)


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
        fields, records, labels = _labelled_records(sources, entity, label_file, config)
        leans = are_few(labels) and config.learner not in NEED_NO_LABELS
        if leans and (stored := _guessed(sources, config, fields, records, labels, learn)):
            return stored
        where = (sources[0] if label_file is None else label_file).name
        return trained(_study(sources, config, fields, Statistics(records), labels, where), learn, config.learner)


def train_by_guessing(sources: Sequence[Source], config: Config) -> Stored:
    """With no labels: the entities that the data itself suggests stand in for them."""
    if config.learner in NEED_NO_LABELS:
        return train(sources, None, None, config)
    learn = learner(config.learner, config.settings)
    with threadpool_limits(1, "blas"):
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
    statistics = teacher.guess.pool.context.statistics
    if (entities := teacher.entities()) is not None:
        if labels.count():
            log.info("The labels are few, so they correct a guess from all the data, which then teaches the formula.")
        study = prepare_guessed(sources, config, fields, statistics, entities)
        fitted = _counted_on_all(study.fit(learn, config.seed), study)
        study = study.widened(fitted)
    elif not can_hold_out(labels) and (level := teacher.level()) is not None:
        log.info("There seem to be too few duplicates to learn from, so records that are very alike are joined.")
        study, name = (
            _without_examples(sources, config, fields, statistics, list(teacher.guess.pool.within)),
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
    fields, records, labels = _labelled_records(sources, entity, label_file, config)
    where = (sources[0] if label_file is None else label_file).name
    return _study(sources, config, fields, Statistics(records), labels, where)


def prepare_guessed(
    sources: Sequence[Source], config: Config, fields: list[Field], statistics: Statistics, labels: Labels
) -> Study:
    """A study whose entities are guessed."""
    return _study(sources, config, fields, statistics, labels, None)


def _study(
    sources: Sequence[Source],
    config: Config,
    fields: list[Field],
    statistics: Statistics,
    labels: Labels,
    where: str | None,
) -> Study:
    """`where` names the file of the labels, or is None if they are guessed."""
    records = statistics.records
    within = choose_within(labels, records, config)
    matches = _searched_matches(labels, records, within, where or sources[0].name)
    folds = labels.folds(FOLDS, np.random.default_rng(config.seed))
    seen = labels.only(folds != REPORTED_FOLD) if where and can_hold_out(labels) else labels
    plan = _plan(statistics, within, matches[seen.is_match(matches)], seen.count(), config.blocking)
    context = Context(statistics, candidates(plan, statistics, within))
    recall = blocking_recall(context, matches) if where else None
    if recall is not None:
        log.info("They hold %.1f%% of the %s labelled matches.", 100 * recall, f"{len(matches):,}")
    leaves = offer(statistics, records.sources > 1 if config.rivals is None else config.rivals)
    if config.evidence == "portable":
        leaves = [leaf for leaf in leaves if MEASURES[leaf.measure].is_portable]
        if not leaves:
            raise InputError("The columns are all long text, which gives no portable evidence. Leave out `evidence`.")
    examples = build_examples(context, within, labels, folds, leaves)
    return Study(sources, config, fields, labels, within, folds, plan, context, recall, examples)


def prepare_unlabelled(sources: Sequence[Source], config: Config) -> Study:
    """A study with no labels and no examples, whose candidates are each record's nearest neighbours."""
    if config.blocking.sorted_neighbourhood or config.blocking.neighbours == 0:
        raise InputError("Without labels, blocking can only use nearest neighbours. Leave out [blocking].")
    fields, records, labels = unlabelled_records(sources, config)
    return _without_examples(sources, config, fields, Statistics(records), choose_within(labels, records, config))


def unlabelled_records(sources: Sequence[Source], config: Config) -> tuple[list[Field], Records, Labels]:
    _, fields = _ids_and_fields(sources, config, None)
    _log_columns(fields)
    records = build_records(sources, fields, range(len(sources)))
    return fields, records, Labels(np.full(len(records), UNLABELLED, np.int32))


def _without_examples(
    sources: Sequence[Source], config: Config, fields: list[Field], statistics: Statistics, within: list[bool]
) -> Study:
    labels = Labels(np.full(len(statistics.records), UNLABELLED, np.int32))
    plan = Plan(neighbours=config.blocking.neighbours or NEIGHBOURS)
    context, none = Context(statistics, candidates(plan, statistics, within)), np.zeros(0)
    examples = Examples((), none, np.zeros((0, 0)), none.astype(bool), none, none, np.zeros((2, 0)))
    return Study(sources, config, fields, labels, within, labels.entity, plan, context, None, examples)


def _plan(statistics: Statistics, within: list[bool], matches: Pairs, labelled: int, config: BlockingConfig) -> Plan:
    if (sorting := config.sorted_neighbourhood) is None:
        return choose_plan(statistics, within, matches, labelled, config.neighbours)
    passes = choose_passes(statistics, matches, sorting.window, sorting.recall, sorting.most_passes)
    return Plan(keys=tuple(passes), neighbours=config.neighbours or 0)


def _log_columns(fields: list[Field]) -> None:
    log.info("Columns: %s.", ", ".join(f"{field.name} ({field.kind})" for field in fields))


def _ids_and_fields(sources: Sequence[Source], config: Config, entity: str | None) -> tuple[Ids, list[Field]]:
    for source in sources:
        if not len(source):
            raise InputError(f"{source.name} has no rows to learn from.")
    return read_ids(sources, config.id), choose_fields(sources, config, entity)


def _labelled_records(
    sources: Sequence[Source], entity: str | None, label_file: Source | None, config: Config
) -> tuple[list[Field], Records, Labels]:
    ids, fields = _ids_and_fields(sources, config, entity)
    while True:
        records = build_records(sources, fields, range(len(sources)))
        labels = as_labels(entity, label_file, ids, records)
        reasons = {name: reason for name, reason in giveaways(records, labels).items() if name not in config.columns}
        if not reasons:
            _log_columns(fields)
            return fields, records, labels
        for name, reason in reasons.items():
            log.warning("Left out %s, which %s. To keep it, name it under [columns] in a configuration.", name, reason)
        fields = [field for field in fields if field.name not in reasons]


def _searched_matches(labels: Labels, records: Records, within: list[bool], where: str) -> Pairs:
    matches = labels.matches()
    matches = matches[searched(matches, records.source, within)]
    entities = len(np.unique(labels.entity[labels.entity != UNLABELLED]))
    has_others = entities > 1 if labels.pairs is None else not labels.is_match(labels.pairs).all()
    if len(matches) and has_others:
        return matches
    counts = f"{labels.count():,} labelled records of {entities:,} entities"
    if labels.pairs is not None:
        counts = f"{len(matches):,} matches among {len(labels.pairs):,} labelled pairs"
    lacking = "non-matches" if len(matches) else "matches"
    raise InputError(f"{where}: the labels hold no {lacking} ({counts}). Learning needs some of both.")


def can_hold_out(labels: Labels) -> bool:
    return (np.bincount(labels.entity + 1)[1:] > 1).sum() >= FEWEST_TO_HOLD_OUT
