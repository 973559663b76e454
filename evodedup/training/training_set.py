"""The training set: records, labels, blocking and examples. It is prepared once, and any learner is fitted on it."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath

import numpy as np

from evodedup.blocking.choose import choose_plan
from evodedup.blocking.plan import Plan, candidates, searched
from evodedup.blocking.sorting import choose_passes
from evodedup.blocking.timing import timing
from evodedup.cleaning.field import Field
from evodedup.columns.fields import learned_sources
from evodedup.columns.ruled import with_rules
from evodedup.config import BlockingConfig, Config, Preference
from evodedup.errors import InputError
from evodedup.evidence.bank import offer, teachable
from evodedup.evidence.context import Context, Statistics
from evodedup.evidence.registry import MEASURES
from evodedup.formula.nodes import Node, columns_of
from evodedup.formula.printing import to_text
from evodedup.io.source import Source
from evodedup.learners.examples import Examples
from evodedup.learners.fitness import f1, fitness_of
from evodedup.learners.registry import Learner
from evodedup.learners.task import Budget, Step, Task
from evodedup.matching.calibrate import NEAR, NEAR_AMONG_CHOSEN, Calibration, summarise
from evodedup.matching.link import choose_unique, choose_within, maybe_within, stated_unique
from evodedup.matching.matcher import blank_log_odds, calibrated, clusters_of, digest
from evodedup.matching.model_file import ModelFile, Training
from evodedup.matching.quality import Quality, blocking_recall, quality
from evodedup.records.labels import UNLABELLED, Labels
from evodedup.records.pairs import Pairs
from evodedup.records.roles import Role, summaries
from evodedup.records.table import Records
from evodedup.training import constants as c
from evodedup.training.pseudo_labels import PseudoLabeller
from evodedup.training.sampling import build_examples

log = logging.getLogger("evodedup")

FOLDS = 4
REPORTED_FOLD = 0
FEWEST_TO_HOLD_OUT = 2 * FOLDS  # the number of entities with duplicates needed to hold out a fold


@dataclass(frozen=True)
class CalibratedFormula:
    formula: Node
    calibration: Calibration
    threshold: float
    history: tuple[Step, ...] = ()
    alternatives: Mapping[Preference, "CalibratedFormula"] = field(default_factory=dict)


@dataclass(frozen=True)
class TrainingSet:
    sources: Sequence[Source]
    config: Config
    fields: list[Field]
    labels: Labels
    within: list[bool]
    folds: np.ndarray
    """The fold of each record. The blocking plan is chosen without the entities of REPORTED_FOLD."""
    plan: Plan
    context: Context
    blocking_recall: float | None
    """None without labels."""
    examples: Examples
    labeller: PseudoLabeller | None = None
    """If set, `labels` holds this labeller's pseudo-labels, corrected by any labels from the user."""

    def fit(
        self, learn: Learner, seed: int, held_out: int | None = None, budget: Budget | None = None
    ) -> CalibratedFormula:
        """Learns and calibrates a formula, leaving out the fold `held_out` if one is given."""
        examples, rng = self.examples_outside(held_out), np.random.default_rng(seed)
        fitness = fitness_of(self.config.fitness, self.context.records)
        learned = learn(Task(examples, self.context, rng, budget, timing(self.plan, self.context), fitness))
        calibration = Calibration(boundary=learned.boundary, slope=learned.slope)
        if not learned.adapts:
            return CalibratedFormula(learned.formula, calibration, 0.5, learned.history)
        records = self._labels_outside(held_out).count()
        near = NEAR if self.labels.pairs is None else NEAR_AMONG_CHOSEN
        scores = examples.score(learned.formula).astype(float)
        threshold = learned.threshold or self._threshold(examples, calibration.log_odds(scores))

        def with_sample(formula: Node) -> CalibratedFormula:
            log_odds = calibration.log_odds(examples.score(formula).astype(float))
            blank = blank_log_odds(formula, calibration)
            sample = summarise(log_odds, examples.match, examples.count, records, digest(formula), near, blank)
            return CalibratedFormula(formula, calibration.model_copy(update={"sample": sample}), threshold)

        alternatives = {preference: with_sample(formula) for preference, formula in learned.alternatives.items()}
        return replace(with_sample(learned.formula), history=learned.history, alternatives=alternatives)

    def _threshold(self, examples: Examples, log_odds: np.ndarray) -> float:
        """The F1-optimal threshold, which is half the expected F1 (Lipton and others, 2014).

        Training F1 overestimates test F1, so it is raised to the power F1_EXPONENT. Estimating F1 needs fully labelled
        entities; with only pair labels or pseudo-labels, the highest of THRESHOLDS is used.
        """
        if self.labeller or self.labels.pairs is not None:
            return max(c.THRESHOLDS)
        expected_f1 = f1(log_odds > 0, examples) ** c.F1_EXPONENT
        return round(float(np.clip(expected_f1 / 2, min(c.THRESHOLDS), max(c.THRESHOLDS))), 2)

    def examples_outside(self, fold: int | None) -> Examples:
        return self.examples if fold is None else self.examples.outside(fold)

    def validate(self, fitted: CalibratedFormula, held_out: int) -> Quality:
        """Measures the quality of the clusters on the fold `held_out`, which `fitted` was not trained on."""
        clusters = self.clusters(fitted, self._labels_outside(held_out))
        return quality(clusters, self.labels, self.context.records.source, self.within, self.folds == held_out)

    def widened(self, fitted: CalibratedFormula, held_out: int | None = None) -> "TrainingSet":
        """Turns on deduplication within each source that has duplicates, if that raises F1.

        This helps in customer lists. In a catalogue, a formula learned across sources would merge product variants.
        """
        prepared, labels, statistics = self, self._labels_outside(held_out), self.context.statistics
        for number in () if self.labeller else maybe_within(labels, statistics.records, self.config):
            within = [*prepared.within[:number], True, *prepared.within[number + 1 :]]
            wider = replace(
                prepared, within=within, context=Context(statistics, candidates(self.plan, statistics, within))
            )
            before, after = (
                quality(option.clusters(fitted, labels), labels, statistics.records.source, within).f1
                for option in (prepared, wider)
            )
            prepared = wider if after > before else prepared
        return prepared

    def stored(self, fitted: CalibratedFormula, learner_name: str, held_out: Quality | None) -> ModelFile:
        is_linking = not all(self.within)
        unique = self._unique(self.probability(fitted), fitted.threshold, self.labels) if is_linking else None
        sources = learned_sources(self.sources, self.config)
        fields = with_rules(self.fields, sources, self.config)
        roles = zip(sources, self.within, unique or [False] * len(sources), strict=True)
        return ModelFile(
            formula=tuple(to_text(fitted.formula).split("\n")),
            threshold=fitted.threshold,
            calibration=fitted.calibration,
            id=self.config.id,
            synonyms=self.config.synonyms,
            columns=tuple(fields),
            ignored=self.config.ignore,
            sources=tuple(
                Role(name=PurePath(source.name).name, within=within, unique=unique, columns=summaries(source, fields))
                for source, within, unique in roles
            ),
            blocking=self.plan,
            training=Training(
                learner=learner_name,
                seed=self.config.seed,
                labelled_records=self.labeller.labelled if self.labeller else self.labels.count(),
                blocking_recall=self.blocking_recall,
                held_out=held_out,
                subject=self.labeller.start.kind.name if self.labeller else "",
                assumptions=self.labeller.assumptions() if self.labeller else {},
            ),
        )

    def _labels_outside(self, fold: int | None) -> Labels:
        return self.labels if fold is None else self.labels.only(self.folds != fold)

    def probability(self, fitted: CalibratedFormula) -> np.ndarray:
        """The probability of a match, for each candidate."""
        return calibrated(fitted.formula, fitted.calibration, self.context).floored()

    def clusters(self, fitted: CalibratedFormula, labels: Labels | None = None) -> np.ndarray:
        return self.clusters_at(self.probability(fitted), fitted.threshold, labels)

    def clusters_at(self, probability: np.ndarray, threshold: float, labels: Labels | None = None) -> np.ndarray:
        """Clusters at the threshold. `labels` (by default all) are used to decide which sources are duplicate-free."""
        unique = self._unique(probability, threshold, labels or self.labels)
        return clusters_of(self.context, probability, threshold, unique)

    def _unique(self, probability: np.ndarray, threshold: float, labels: Labels) -> list[bool]:
        records = self.context.records

        def f1_with(unique: list[bool]) -> float:
            clusters = clusters_of(self.context, probability, threshold, unique)
            return quality(clusters, labels, records.source, self.within).f1

        if self.labeller:
            return list(self.labeller.start.unique)
        return stated_unique(self.config, records.sources) or choose_unique(labels, records, self.within, f1_with)


def build_training_set(
    sources: Sequence[Source],
    config: Config,
    fields: list[Field],
    statistics: Statistics,
    labels: Labels,
    where: str | None,
    labeller: PseudoLabeller | None = None,
) -> TrainingSet:
    """Chooses the blocking, leaves and examples. `where` names the file of labels, or is None for pseudo-labels."""
    records = statistics.records
    within = list(labeller.pool.within) if labeller else choose_within(labels, records, config)
    matches = searched_matches(labels, records, within)
    _check_labels(labels, matches, where or sources[0].name)
    folds = labels.folds(FOLDS, np.random.default_rng(config.seed))
    seen = labels.only(folds != REPORTED_FOLD) if where and can_hold_out(labels) else labels
    plan = _plan(statistics, within, matches[seen.is_match(matches)], seen.count(), config.blocking)
    context = Context(statistics, candidates(plan, statistics, within, announce=where is not None))
    recall = blocking_recall(context, matches) if where else None
    if recall is not None:
        log.info("They hold %.1f%% of the %s labelled matches.", 100 * recall, f"{len(matches):,}")
        if labels.pairs is not None:
            log.info("Only labelled pairs count in the figures. Non-matches drawn at random overstate precision.")
    leaves = offer(statistics, records.sources > 1 if config.rivals is None else config.rivals)
    leaves = teachable(leaves, statistics, matches)
    if labeller:  # drop columns that the labeller ignores: they could fit its pseudo-labels only by chance
        read = {column.name for column in labeller.start.columns} | {f.name for f in fields if f.parts}
        read |= columns_of(labeller.formula)
        leaves = [leaf for leaf in leaves if read.issuperset(leaf.columns)]
    if config.evidence == "portable":
        leaves = [leaf for leaf in leaves if MEASURES[leaf.measure].is_portable]
        if not leaves:
            raise InputError("The columns are all long text, which gives no portable evidence. Leave out `evidence`.")
    examples = build_examples(context, within, labels, folds, leaves, labeller, config.knowledge)
    return TrainingSet(sources, config, fields, labels, within, folds, plan, context, recall, examples, labeller)


def _plan(statistics: Statistics, within: list[bool], matches: Pairs, labelled: int, config: BlockingConfig) -> Plan:
    if (sorting := config.sorted_neighbourhood) is None:
        return choose_plan(statistics, within, matches, labelled, config.neighbours)
    passes = choose_passes(statistics, matches, sorting.window, sorting.recall, sorting.most_passes)
    return Plan(keys=tuple(passes), neighbours=config.neighbours or 0)


def searched_matches(labels: Labels, records: Records, within: list[bool]) -> Pairs:
    matches = labels.matches()
    return matches[searched(matches, records.source, within)]


def _check_labels(labels: Labels, matches: Pairs, where: str) -> None:
    entities = len(np.unique(labels.entity[labels.entity != UNLABELLED]))
    has_non_matches = entities > 1 if labels.pairs is None else not labels.is_match(labels.pairs).all()
    if len(matches) and has_non_matches:
        return
    counts = f"{labels.count():,} labelled records of {entities:,} entities"
    if labels.pairs is not None:
        counts = f"{len(matches):,} matches among {len(labels.pairs):,} labelled pairs"
    lacking = "non-matches" if len(matches) else "matches"
    raise InputError(f"{where}: the labels hold no {lacking} ({counts}). Learning needs some of both.")


def can_hold_out(labels: Labels) -> bool:
    return (np.bincount(labels.entity + 1)[1:] > 1).sum() >= FEWEST_TO_HOLD_OUT
