"""Unsupervised duplicate detection: a weighted sum of similarities (WCSS) and an SVM teach each other."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import Field
from sklearn.svm import LinearSVC

from evodedup.blocking.choose import NEIGHBOURS
from evodedup.blocking.neighbours import neighbours
from evodedup.cleaning.meanings import Kind
from evodedup.evidence.bank import tabulate
from evodedup.evidence.context import Context
from evodedup.formula.nodes import Const, Leaf, Named, Node, Op
from evodedup.io.terminal import escape
from evodedup.learners.estimators import DECIMALS, linear, quietly
from evodedup.learners.odds import guarded
from evodedup.learners.task import Learned, Task
from evodedup.records.pairs import Pairs, pack, union
from evodedup.schema import Strict

log = logging.getLogger("evodedup")

SIMILARITY: dict[Kind, str] = {
    "name": "edits",
    "text": "gram_cosine",
    "code": "edits",
    "date": "edits",
    "number": "close",
    "category": "same",
}
LEAST_PRESENT = 0.01  # of the weight; a pair with less to compare is not scaled up to a whole
LOOK_ALIKES = 3  # for each record, from its own source
SLOPE = 4  # with no labels to fit it on: a score of 1, which either classifier gives a clear match, is 0.98


class Settings(Strict):
    threshold: float = Field(0.85, gt=0, le=0.999)
    rounds: int = Field(10, ge=1, le=100)
    svm_cost: float = Field(1, gt=0, le=1e6)
    most_pairs: int = Field(50_000, ge=100, le=10_000_000)
    """Of potential duplicates, and of presumed non-duplicates."""


@dataclass(frozen=True)
class Round:
    weights: np.ndarray
    by_wcss: int
    by_svm: int
    svm: np.ndarray | None
    """The bias, then a weight for each column, of the latest SVM. None until one could be trained."""


def learn(task: Task, settings: Settings) -> Learned:
    context, columns = task.context, task.context.records.columns
    leaves = [Leaf(SIMILARITY[column.kind], (name,)) for name, column in columns.items()]
    absences = [Leaf("missing", (name,)) for name in columns]
    potential, presumed = _pairs(context, settings.most_pairs, task.rng)
    both = Pairs(np.r_[potential.left, presumed.left], np.r_[potential.right, presumed.right])
    values, absent = np.split(tabulate([*leaves, *absences], context, both).T.astype(float), 2, axis=1)
    is_inexact = ((values < 1 - 1e-6) & (absent == 0)).any(axis=1)  # exact duplicates say nothing about weights
    is_potential = (np.arange(len(both)) < len(potential))[is_inexact]
    history = list(iterate(values[is_inexact], 1 - absent[is_inexact], is_potential, settings))
    for number, done in enumerate(history, 1):
        weights = escape(", ".join(f"{name} {w:.2f}" for name, w in zip(columns, done.weights, strict=True)))
        log.info(
            "UDD round %d: WCSS found %d pairs, the SVM %d. Weights: %s.", number, done.by_wcss, done.by_svm, weights
        )
    if not history[0].by_wcss:
        log.warning(
            "No pair but exact duplicates reached UDD's threshold of %g, so it had nothing to learn from. "
            "Lower `threshold` under [settings], or train another learner on labels.",
            settings.threshold,
        )
    return guarded(Learned(_formula(history[-1], leaves, absences, settings.threshold), slope=SLOPE, adapts=False))


def iterate(values: np.ndarray, present: np.ndarray, is_potential: np.ndarray, settings: Settings) -> Iterator[Round]:
    """`values` and `present` have a row for each pair. The pairs that are not potential are presumed to differ."""
    potential, presumed, found = is_potential.copy(), ~is_potential, np.zeros(len(values), bool)
    svm = None
    for number in range(settings.rounds):
        trust = min(0.4 + 0.1 * number, 1) if number else 0
        weights = trust * _shares(values[found]) + (1 - trust) * _shares((present - values)[presumed])
        hits = values @ weights / np.maximum(present @ weights, LEAST_PRESENT) >= settings.threshold
        by_wcss, by_svm = hits & potential, np.zeros_like(hits)
        found, potential, presumed = found | by_wcss, potential & ~hits, presumed & ~hits
        if by_wcss.any() and presumed.any():
            seen = found | presumed
            with quietly():
                model = LinearSVC(C=settings.svm_cost, dual=False, random_state=0).fit(values[seen], found[seen])
            svm, by_svm = np.r_[model.intercept_, model.coef_[0]], model.predict(values) & (potential | presumed)
            found, potential, presumed = found | by_svm, potential & ~by_svm, presumed & ~by_svm
        yield Round(weights, int(by_wcss.sum()), int(by_svm.sum()), svm)
        if not by_wcss.any():
            return


def _shares(rows: np.ndarray) -> np.ndarray:
    totals = rows.sum(axis=0) + 1e-9  # no rows make equal shares
    return totals / totals.sum()


def _pairs(context: Context, most: int, rng: np.random.Generator) -> tuple[Pairs, Pairs]:
    """The potential duplicates, and the presumed non-duplicates."""
    records = context.records
    # The context's own candidates will not do, since labels may have chosen their blocking.
    potential = union(neighbours(context.statistics, [records.sources == 1] * records.sources, NEIGHBOURS))
    drawn = [pack(*rng.choice(records.distinct, (2, most)))]
    if records.sources > 1:
        # The potential duplicates are look-alikes, so a fair contrast needs look-alikes too.
        drawn += neighbours(context.statistics, [True] * records.sources, LOOK_ALIKES)
    presumed = union(drawn)
    presumed = presumed[records.source[presumed.left] == records.source[presumed.right]]
    potential, presumed = (pairs[pairs.draws(records) * len(pairs) <= most] for pairs in (potential, presumed))
    return potential, presumed


def _formula(last: Round, leaves: Sequence[Leaf], absences: Sequence[Leaf], threshold: float) -> Node:
    """Above 0 where either classifier finds a duplicate."""
    weights = last.weights.round(DECIMALS)
    present = Op("max", (linear(weights.sum(), -weights, absences), Const(LEAST_PRESENT)))
    wcss = Named("wcss", Op("/", (linear(0, weights, leaves), present)))
    margin = linear(-threshold / (1 - threshold), np.array([1 / (1 - threshold)]), [wcss])
    return margin if last.svm is None else Op("max", (margin, Named("svm", linear(last.svm[0], last.svm[1:], leaves))))
