"""Unsupervised duplicate detection (UDD), after Su, Wang and Lochovsky (2010).

Two classifiers teach each other: a weighted component similarity sum (WCSS), and a support vector machine (SVM).
They start from potential duplicates, the paper's P, and presumed non-duplicates, its N.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import Field
from sklearn.svm import LinearSVC

from evodedup.blocking.choose import NEIGHBOURS
from evodedup.blocking.neighbours import neighbours
from evodedup.evidence.bank import tabulate
from evodedup.evidence.context import Context
from evodedup.evidence.defaults import default_leaves
from evodedup.formula.nodes import Const, Leaf, Named, Node, Op
from evodedup.io.terminal import escape
from evodedup.learners.estimators import DECIMALS, linear, without_convergence_warnings
from evodedup.learners.odds import guarded
from evodedup.learners.task import LearnedFormula, Task
from evodedup.records.pairs import Pairs, joined, pack, union
from evodedup.schema import Strict

log = logging.getLogger("evodedup")

LEAST_PRESENT = 0.01  # a floor on WCSS's divisor, so that a pair with almost nothing to compare scores low
OWN_NEIGHBOURS = 3  # this many same-source nearest neighbours per record are added to the presumed non-duplicates
SLOPE = 4  # fixed, for lack of labels: a clear match scores 1, which gives a probability of 0.98


class Settings(Strict):
    threshold: float = Field(0.85, gt=0, le=0.999)
    rounds: int = Field(10, ge=1, le=100)
    svm_cost: float = Field(1, gt=0, le=1e6)
    most_pairs: int = Field(50_000, ge=100, le=10_000_000)


@dataclass(frozen=True)
class Round:
    weights: np.ndarray
    """WCSS's weight for each column."""
    by_wcss: int
    """The number of new duplicates that WCSS found."""
    by_svm: int
    svm: np.ndarray | None
    """The bias, then a weight for each column, of the latest SVM. None until one could be trained."""


def learn(task: Task, settings: Settings) -> LearnedFormula:
    """Learns a formula that matches a pair if the last round's WCSS or SVM does. Ignores the task's examples."""
    by_column = default_leaves(task.context.statistics)
    similarities = list(by_column.values())
    absences = [Leaf("missing", (name,)) for name in by_column]
    potential, presumed = _starting_pairs(task.context, settings.most_pairs, task.rng)
    pairs = joined([potential, presumed])
    values = tabulate(similarities, task.context, pairs).T.astype(float)
    present = 1 - tabulate(absences, task.context, pairs).T.astype(float)
    is_potential = np.arange(len(pairs)) < len(potential)
    # The method sets exact duplicates aside: they say nothing about which columns matter.
    is_inexact = ((values < 1 - 1e-6) & (present == 1)).any(axis=1)
    history = list(iterate(values[is_inexact], present[is_inexact], is_potential[is_inexact], settings))
    _log_rounds(history, list(by_column), settings.threshold)
    formula = _formula(history[-1], similarities, absences, settings.threshold)
    return guarded(LearnedFormula(formula, slope=SLOPE, adapts=False))


def iterate(values: np.ndarray, present: np.ndarray, is_potential: np.ndarray, settings: Settings) -> Iterator[Round]:
    """Runs UDD and yields each round, until WCSS finds no new duplicates.

    `values` holds similarities, with shape (pairs, data columns). `present` is 1 where both records have a value in the
    column. The pairs that `is_potential` does not mark are the presumed non-duplicates N. With D the duplicates found,

        weight = a * (share of sum over D of similarity) + (1 - a) * (share of sum over N of (1 - similarity))

    where `a` is 0 in the first round, 0.5 in the second, and then grows by 0.1 a round.
    """
    undecided, duplicates, svm = np.ones(len(values), bool), np.zeros(len(values), bool), None
    for number in range(settings.rounds):
        a = min(0.4 + 0.1 * number, 1) if number else 0
        weights = a * _shares(values[duplicates]) + (1 - a) * _shares((present - values)[undecided & ~is_potential])
        reached = values @ weights / np.maximum(present @ weights, LEAST_PRESENT) >= settings.threshold
        by_wcss, by_svm = reached & undecided & is_potential, np.zeros(len(values), bool)
        duplicates |= by_wcss
        undecided &= ~reached  # presumed non-duplicates that reach the threshold leave N, but do not become duplicates
        if by_wcss.any() and (presumed := undecided & ~is_potential).any():
            # Balance the classes, since N far outnumbers the duplicates.
            model = LinearSVC(C=settings.svm_cost, class_weight="balanced", dual=False, random_state=0)
            with without_convergence_warnings():
                model.fit(values[duplicates | presumed], duplicates[duplicates | presumed])
            svm, by_svm = np.r_[model.intercept_, model.coef_[0]], model.predict(values) & undecided
            duplicates |= by_svm
            undecided &= ~by_svm
        yield Round(weights, int(by_wcss.sum()), int(by_svm.sum()), svm)
        if not by_wcss.any():
            return


def _shares(rows: np.ndarray) -> np.ndarray:
    """Returns the column sums of the array, normalised to add up to 1. They are equal if the array has no rows."""
    totals = rows.sum(axis=0) + 1e-9
    return totals / totals.sum()


def _starting_pairs(context: Context, most: int, rng: np.random.Generator) -> tuple[Pairs, Pairs]:
    """The potential duplicates and the presumed non-duplicates, each sampled down to about `most`."""
    records = context.records
    is_one_table = records.sources == 1
    # The context's own candidates are not used: labels may have chosen their blocking, and UDD must see no labels.
    potential = union(neighbours(context.statistics, [is_one_table] * records.sources, NEIGHBOURS))
    drawn = [pack(*rng.choice(records.distinct, (2, most)))]
    if not is_one_table:
        # The potential duplicates are nearest neighbours, so N needs some too, or the SVM would accept them all.
        drawn += neighbours(context.statistics, [True] * records.sources, OWN_NEIGHBOURS)
    presumed = union(drawn)
    presumed = presumed[records.source[presumed.left] == records.source[presumed.right]]
    return potential.sample(most, records), presumed.sample(most, records)


def _log_rounds(history: Sequence[Round], columns: Sequence[str], threshold: float) -> None:
    for number, done in enumerate(history, 1):
        weights = escape(", ".join(f"{name} {weight:.2f}" for name, weight in zip(columns, done.weights, strict=True)))
        log.info(
            "UDD round %d: WCSS found %d pairs, the SVM %d. Weights: %s.", number, done.by_wcss, done.by_svm, weights
        )
    if not history[0].by_wcss:
        log.warning(
            "No pair but exact duplicates reached UDD's threshold of %g, so it had nothing to learn from. "
            "Lower `threshold` under [settings], or train another learner on labels.",
            threshold,
        )


def _formula(last: Round, similarities: Sequence[Leaf], absences: Sequence[Leaf], threshold: float) -> Node:
    """A formula that is above 0 where either classifier finds a duplicate."""
    weights = last.weights.round(DECIMALS)
    weight_present = Op("max", (linear(weights.sum(), -weights, absences), Const(LEAST_PRESENT)))
    wcss = Named("wcss", Op("/", (linear(0, weights, similarities), weight_present)))
    # Rescale WCSS like an SVM margin: (wcss - threshold) / (1 - threshold) is 0 at the threshold, 1 for equal records.
    margin = linear(-threshold / (1 - threshold), np.array([1 / (1 - threshold)]), [wcss])
    if last.svm is None:
        return margin
    return Op("max", (margin, Named("svm", linear(last.svm[0], last.svm[1:], similarities))))
