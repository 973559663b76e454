"""Summarises the runs of a learner comparison as DataFrames."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import combinations

import numpy as np
import pandas as pd

from evodedup.comparison.bootstrap import Estimate, clear_differences
from evodedup.comparison.tabulated import Tabulated
from evodedup.comparison.trials import Trial, Trials
from evodedup.evidence.registry import total_cost
from evodedup.formula.nodes import leaves, size
from evodedup.matching.quality import CURVE_POINTS, precision_recall_curve
from evodedup.training.training_set import TrainingSet

Estimates = Mapping[str, Mapping[str, Estimate]]
"""Indexed as `estimates[learner][measure]`, where the measure is precision, recall or f1."""


def runs(trials: Trials, prepared: TrainingSet) -> pd.DataFrame:
    """Returns a table of accuracy, time, formula size and cost, with a row for each learner, fold and seed."""
    return pd.DataFrame(
        {"learner": name, "fold": trial.fold, "seed": trial.seed}
        | trial.quality.model_dump()
        | ({} if trial.fitness is None else {"fitness": trial.fitness})
        | {
            "seconds": trial.seconds,
            "evaluations": max((step.evaluations for step in trial.fitted.history), default=np.nan),
            "size": size(trial.fitted.formula),
            "cost": total_cost(leaves(trial.fitted.formula), prepared.context.statistics) / 1000,  # microseconds
        }
        for name, folds in trials.items()
        for fold in folds
        for trial in fold
    )


def ranking(estimates: Estimates, each_run: pd.DataFrame) -> pd.DataFrame:
    """Returns a row per learner, highest F1 first. Times are medians, since a first run also pays for imports."""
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
    """Tabulates each searching learner's mean seconds and training fitness (column `measure`) against evaluations."""
    rows = []
    for name, folds in trials.items():
        histories = [np.array(trial.fitted.history) for fold in folds for trial in fold]
        if min(map(len, histories)) < 2:
            continue
        # The curve starts once every run has finished its first round, and takes each run's last finished round.
        first, last = (max(history[end, 0] for history in histories) for end in (0, -1))
        for count in np.unique(np.linspace(first, last, CURVE_POINTS).round()):
            _, seconds, fitness = np.mean([history[history[:, 0] <= count][-1] for history in histories], axis=0)
            rows.append((name, int(count), seconds, fitness))
    return pd.DataFrame(rows, columns=["learner", "evaluations", "seconds", measure])


def precision_recall(prepared: Tabulated, name: str, folds: Sequence[Sequence[Trial]]) -> pd.DataFrame:
    """Returns one learner's precision-recall curve over the labelled candidate pairs, before clustering."""
    pairs = prepared.context.candidates
    probabilities, matches = [], []
    known = np.isin(pairs.packed(), prepared.labels.known(pairs).packed())
    for trial, *_ in folds:  # a pair is scored by the first run that held out its left record
        unseen = known & (prepared.folds[pairs.left] == trial.fold)
        probabilities.append(prepared.exact_probability(trial.fitted)[unseen])
        matches.append(prepared.labels.is_match(pairs[unseen]))
    curve = precision_recall_curve(np.concatenate(probabilities), np.concatenate(matches))
    return pd.DataFrame({"learner": name} | asdict(curve))
