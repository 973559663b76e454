"""Learns a short formula from pseudo-labels. If it strays too far from them, the starting formula is kept instead."""

from dataclasses import replace

import numpy as np

from evodedup.config import Config, Preference
from evodedup.evidence.context import Context
from evodedup.formula.nodes import leaves
from evodedup.learners.registry import NEED_NO_LABELS, Learner
from evodedup.learners.task import Budget
from evodedup.matching.calibrate import Calibration, summarise
from evodedup.matching.matcher import blank_log_odds, digest
from evodedup.matching.model_file import ModelFile
from evodedup.matching.scoring import score_pairs
from evodedup.training import constants as c
from evodedup.training.alternatives import Option, options, stored_with_alternatives
from evodedup.training.answers.exceptions import with_vetoes
from evodedup.training.pool import Pool
from evodedup.training.pseudo_labels import PseudoLabeller
from evodedup.training.synthetic_negatives import look_alikes
from evodedup.training.training_set import CalibratedFormula, TrainingSet

STARTING_FORMULA = "starting formula"


def distilled(
    prepared: TrainingSet, labeller: PseudoLabeller, learn: Learner, name: str, budget: Budget | None
) -> ModelFile:
    """Learns a model from pseudo-labels. It has no held-out figures, since agreement with them is not accuracy."""
    config = prepared.config
    accepted: dict[Preference, Option] = {}
    if len(prepared.examples) or name in NEED_NO_LABELS:
        # If the user chose a learner, a fitness or portable evidence, keep the formula without checking or patching it.
        is_asked_for = name != Config().learner or config.fitness or config.evidence == "portable"
        for preference, (own, fitted) in options(prepared, prepared.fit(learn, config.seed, budget=budget)).items():
            if not is_asked_for:
                fitted = _with_exceptions(_with_best_threshold(fitted, own, labeller), own, labeller)
            fitted = recalibrated(fitted, own)
            if is_asked_for or labeller.accepts(own.clusters(fitted)):
                accepted[preference] = own, fitted
    if "accurate" in accepted:
        lengths = {preference: len(leaves(fitted.formula)) for preference, (_, fitted) in accepted.items()}
        if lengths.get("short", 0) > lengths["accurate"]:  # exceptions made "short" the longer formula
            accepted["short"] = accepted["accurate"]
        return stored_with_alternatives(accepted, name, {})
    starting = replace(prepared, plan=labeller.pool.plan), CalibratedFormula(labeller.formula, Calibration(), 1 / 2)
    return stored_with_alternatives({"accurate": starting}, STARTING_FORMULA, {})


def _with_best_threshold(
    fitted: CalibratedFormula, prepared: TrainingSet, labeller: PseudoLabeller
) -> CalibratedFormula:
    """Sets the threshold at which the clusters agree best with the pseudo-labels, taking the highest in a tie.

    A short formula is unsure of many true pairs in noisy data, and average linkage then breaks large entities up.
    """
    probability = prepared.probability(recalibrated(fitted, prepared))
    clusterings = (prepared.clusters_at(probability, threshold) for threshold in c.THRESHOLDS)
    agreements = [round(labeller.agreement(clusters), 3) for clusters in clusterings]
    return replace(fitted, threshold=c.THRESHOLDS[np.argmax(agreements)])


def _with_exceptions(fitted: CalibratedFormula, prepared: TrainingSet, labeller: PseudoLabeller) -> CalibratedFormula:
    """Adds exceptions where the learned formula contradicts the user's answers or a veto of the starting formula.

    Some vetoes, such as those against namesakes, matter only on new data, so synthetic look-alikes are checked too.
    """
    context, formula = prepared.context, fitted.formula
    if len(labeller.asked):
        formula = labeller.with_taught_matches(formula, score_pairs(formula, context, labeller.pool.pairs))
    cut = fitted.calibration.score_at(np.log(fitted.threshold / (1 - fitted.threshold)) / c.LOG_ODDS_SHRINKAGE)
    accepted = context.candidates[score_pairs(formula, context, context.candidates, cut) > cut]
    real = Pool(Context(context.statistics, accepted), prepared.plan, prepared.within, labeller.pool.sample)
    is_wrong = np.append(labeller.is_ruled_out, False)[labeller.pool.find(accepted)]
    is_wrong &= real.together(prepared.clusters(replace(fitted, formula=formula)))
    synthetic = look_alikes(prepared.examples, context, labeller.start)
    is_fooled = synthetic.ruled_out_by(labeller.formula) & (synthetic.scores(formula)[1] > cut)
    # Synthetic pairs are only approximate, so down-weight them: 2% of them (FEW) together count as one real match.
    gain = np.r_[c.WRONG_MERGE * is_wrong - prepared.labels.is_match(accepted), is_fooled / (c.FEW * len(is_fooled))]
    guarded = with_vetoes(formula, labeller.patterns, lambda x: np.r_[real.score(x), synthetic.scores(x)[1]], gain)
    return replace(fitted, formula=guarded)


def recalibrated(fitted: CalibratedFormula, prepared: TrainingSet) -> CalibratedFormula:
    """Shrinks the log-odds of a formula learned from pseudo-labels, and rebuilds its calibration sample.

    The sample is taken from all candidates, since the training examples give borderline pairs too little weight.
    """
    if not prepared.labeller or fitted.calibration.sample is None:
        return fitted
    context, match = prepared.context, prepared.labels.is_match(prepared.context.candidates)
    calibration = fitted.calibration.model_copy(update={"slope": fitted.calibration.slope * c.LOG_ODDS_SHRINKAGE})
    log_odds = calibration.log_odds(score_pairs(fitted.formula, context, context.candidates))
    # In a sample, only the randomly drawn records have all their candidates, so count pairs by those records.
    is_drawn = np.isin(np.arange(len(context.records)), prepared.labeller.pool.sample).astype(float)
    count = is_drawn[context.candidates.left] + is_drawn[context.candidates.right]
    count *= match.sum() / max(count @ match, 1)
    blank = blank_log_odds(fitted.formula, calibration)
    sample = summarise(log_odds, match, count, len(context.records), digest(fitted.formula), blank=blank)
    # Halve the damping for a sample, since its pseudo-labels already account for the size of the whole data.
    is_sample = len(context.records) < sum(map(len, prepared.sources))
    sample = sample.model_copy(update={"damping": c.LOG_ODDS_SHRINKAGE / (2 if is_sample else 1)})
    return replace(fitted, calibration=calibration.model_copy(update={"sample": sample}))
