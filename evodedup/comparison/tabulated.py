"""A study for many runs, in other processes."""

from dataclasses import dataclass, fields, replace

import numpy as np

from evodedup.evidence.bank import tabulate
from evodedup.evidence.context import Memo
from evodedup.formula.evaluate import evaluate
from evodedup.formula.nodes import leaves
from evodedup.matching.calibrate import estimate_shift, sigmoid
from evodedup.matching.graph import FLOOR
from evodedup.matching.matcher import CALIBRATED_ON, calibrated
from evodedup.training.study import Fitted, Study

MOST_VALUES = 50_000_000  # 200 MB in each process


@dataclass(frozen=True, kw_only=True)
class Tabulated(Study):
    """Validates from evidence that was computed once. Else a formula with hundreds of leaves takes seconds a run."""

    evidence: np.ndarray | None
    """A row for each leaf and a column for each candidate, unless they are too many."""

    def probabilities(self, fitted: Fitted) -> np.ndarray:
        """For each candidate, without a floor."""
        evidence, row_of, context = self.evidence, self.examples.row_of, self.context
        if evidence is None or not row_of.keys() >= set(leaves(fitted.formula)):
            return calibrated(fitted.formula, fitted.calibration, context).probabilities(context.candidates)
        scores = evaluate(fitted.formula, lambda leaf: evidence[row_of[leaf]].astype(float))
        log_odds = fitted.calibration.log_odds(np.broadcast_to(scores, len(context.candidates)))
        sample = fitted.calibration.sample
        return sigmoid(log_odds + (estimate_shift(sample, log_odds, 1, len(context.records)) if sample else 0))

    def _probability(self, fitted: Fitted) -> np.ndarray:
        return super()._probability(fitted) if self.evidence is None else np.maximum(self.probabilities(fitted), FLOOR)


def tabulated(study: Study) -> Tabulated:
    context, offered = study.context, study.examples.leaves
    fits = len(context.candidates) <= min(CALIBRATED_ON, MOST_VALUES / len(offered))
    evidence = tabulate(offered, context, context.candidates) if fits else None
    return Tabulated(**{part.name: getattr(study, part.name) for part in fields(Study)}, evidence=evidence)


def without_locks(study: Study) -> Study:
    """What has been computed can go along to another process; locks cannot."""
    context = study.context
    statistics = replace(context.statistics, memo=Memo(dict(context.statistics.memo.values)))
    return replace(study, context=replace(context, statistics=statistics, maxima=Memo(dict(context.maxima.values))))
