"""The trials as tables."""

from bisect import bisect_right
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict
from itertools import combinations
from statistics import fmean

import numpy as np
import pandas as pd

from evodedup.comparison.bootstrap import Estimate, clear_differences
from evodedup.comparison.tabulated import Tabulated
from evodedup.comparison.trials import Trial, Trials
from evodedup.evidence.registry import cost, work_of
from evodedup.formula.nodes import Node, leaves, size
from evodedup.learners.task import Step
from evodedup.matching.quality import CURVE_POINTS, precision_recall_curve
from evodedup.training.training_set import TrainingSet

Estimates = Mapping[str, Mapping[str, Estimate]]
"""By learner, then by measure: precision, recall or f1."""


def runs(trials: Trials, prepared: TrainingSet) -> pd.DataFrame:
    """A row for each learner, fold and seed."""
    return pd.DataFrame(
        {"learner": name, "fold": trial.fold, "seed": trial.seed}
        | trial.quality.model_dump()
        | ({} if trial.fitness is None else {"fitness": trial.fitness})
        | {
            "seconds": trial.seconds,
            "evaluations": max((step.evaluations for step in trial.fitted.history), default=np.nan),
            "size": size(trial.fitted.formula),
            "cost": _microseconds(trial.fitted.formula, prepared),
        }
        for name, folds in trials.items()
        for fold in folds
        for trial in fold
    )


def _microseconds(formula: Node, prepared: TrainingSet) -> float:
    """The estimated time to compute the formula's evidence for one pair. Leaves of one comparison count once."""
    costs: dict[Hashable, float] = {}
    for leaf in leaves(formula):
        work = work_of(leaf)
        costs[work] = max(costs.get(work, 0), cost(leaf, prepared.context.statistics))
    return sum(costs.values()) / 1000


def ranking(estimates: Estimates, each_run: pd.DataFrame) -> pd.DataFrame:
    """A row for each learner, by falling F1. Times are medians, since a first run also pays for imports."""
    f1 = {name: own["f1"] for name, own in estimates.items()}
    order = sorted(f1, key=lambda name: -f1[name].value)
    clear = clear_differences(f1)
    table = pd.DataFrame(
        {"learner": name}
        | {measure: estimate.value for measure, estimate in estimates[name].items()}
        | dict(zip(("f1_low", "f1_high"), f1[name].interval, strict=True))
        | {"within_noise": frozenset((name, order[0])) not in clear}
        for name in order
    )
    medians = each_run.groupby("learner")[["seconds", "evaluations", "size", "cost"]].median()
    means = each_run.filter(["learner", "fitness"]).groupby("learner").mean()
    return table.set_index("learner").join([means, medians])


def differences(estimates: Estimates, order: Sequence[str]) -> pd.DataFrame:
    """For each measure, the difference between each learner and each one that is ranked below it."""
    rows = []
    for measure in ("f1", "recall", "precision"):
        figures = {name: estimates[name][measure] for name in order}
        clear = clear_differences(figures)
        for two in combinations(order, 2):
            gap = figures[two[0]] - figures[two[1]]
            rows.append((measure, *two, gap.value, *gap.interval, frozenset(two) not in clear))
    return pd.DataFrame(rows, columns=["measure", "learner", "other", "difference", "low", "high", "within_noise"])


def convergence(trials: Trials, measure: str) -> pd.DataFrame:
    """Each searching learner's training fitness, called `measure`, and seconds by evaluations, as its runs' mean."""
    rows = []
    for name, folds in trials.items():
        histories = [trial.fitted.history for fold in folds for trial in fold]
        if min(map(len, histories)) < 2:
            continue
        # The curve starts once every run has finished its first round.
        first = max(history[0].evaluations for history in histories)
        last = max(history[-1].evaluations for history in histories)
        for count in np.unique(np.linspace(first, last, CURVE_POINTS).round()):
            steps = [_step_at(history, count) for history in histories]
            seconds, fitness = fmean(step.seconds for step in steps), fmean(step.fitness for step in steps)
            rows.append((name, int(count), seconds, fitness))
    return pd.DataFrame(rows, columns=["learner", "evaluations", "seconds", measure])


def _step_at(history: Sequence[Step], evaluations: float) -> Step:
    """The last round that was finished within so many evaluations."""
    return history[bisect_right(history, evaluations, key=lambda step: step.evaluations) - 1]


def precision_recall(prepared: Tabulated, name: str, folds: Sequence[Sequence[Trial]]) -> pd.DataFrame:
    """Before clustering. Each labelled candidate is scored by the first run that did not see its left record."""
    pairs = prepared.context.candidates
    probabilities, matches = [], []
    known = np.isin(pairs.packed(), prepared.labels.known(pairs).packed())
    for trial, *_ in folds:
        unseen = known & (prepared.folds[pairs.left] == trial.fold)
        probabilities.append(prepared.probabilities(trial.fitted)[unseen])
        matches.append(prepared.labels.is_match(pairs[unseen]))
    curve = precision_recall_curve(np.concatenate(probabilities), np.concatenate(matches))
    return pd.DataFrame({"learner": name} | asdict(curve))
