"""A training set for many runs, with the evidence of all its candidates computed once."""

from dataclasses import dataclass, fields

import numpy as np

from evodedup.evidence.bank import tabulate
from evodedup.formula.evaluate import evaluate
from evodedup.formula.nodes import leaves
from evodedup.matching.calibrate import estimate_shift
from evodedup.matching.graph import FLOOR
from evodedup.matching.matcher import CALIBRATED_ON, calibrated
from evodedup.records.pairs import Pairs
from evodedup.training.training_set import CalibratedFormula, TrainingSet

MOST_VALUES = 50_000_000  # the largest evidence table that is precomputed: 200 MB in each process


@dataclass(frozen=True, kw_only=True)
class Tabulated(TrainingSet):
    """Scores formulas from precomputed evidence. Otherwise a formula with hundreds of leaves takes seconds per run."""

    evidence: np.ndarray | None
    """The evidence, with shape (leaves, candidate pairs). None if that would take too much memory."""
    evidence_of: Pairs
    """The pairs that `evidence` was computed for. After `widened`, the context may have different candidates."""

    def exact_probability(self, fitted: CalibratedFormula) -> np.ndarray:
        """Returns each candidate's match probability. Unlike `probability`, it does not clip low values to FLOOR."""
        evidence, row_of, context = self._evidence_for(fitted), self.examples.row_of, self.context
        if evidence is None:
            return calibrated(fitted.formula, fitted.calibration, context).probabilities(context.candidates)
        scores = evaluate(fitted.formula, lambda leaf: evidence[row_of[leaf]].astype(float))
        scores, calibration = np.broadcast_to(scores, len(context.candidates)), fitted.calibration
        sample = calibration.sample
        shift = estimate_shift(sample, calibration.log_odds(scores), 1, len(context.records)) if sample else 0
        return calibration.probability(scores, shift)

    def probability(self, fitted: CalibratedFormula) -> np.ndarray:
        if self._evidence_for(fitted) is None:
            return super().probability(fitted)
        return np.maximum(self.exact_probability(fitted), FLOOR)

    def _evidence_for(self, fitted: CalibratedFormula) -> np.ndarray | None:
        """Returns the precomputed evidence if it covers the formula's leaves and the current candidates, else None."""
        has_leaves = self.examples.row_of.keys() >= set(leaves(fitted.formula))
        return self.evidence if has_leaves and self.evidence_of is self.context.candidates else None


def tabulated(prepared: TrainingSet) -> Tabulated:
    context, offered = prepared.context, prepared.examples.leaves
    # Above CALIBRATED_ON candidates, calibration uses a sample. The table-based path cannot do that, so build no table.
    fits = len(context.candidates) <= min(CALIBRATED_ON, MOST_VALUES / len(offered))
    evidence = tabulate(offered, context, context.candidates) if fits else None
    parts = {part.name: getattr(prepared, part.name) for part in fields(TrainingSet)}
    return Tabulated(**parts, evidence=evidence, evidence_of=context.candidates)
