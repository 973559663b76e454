"""Discounting labels that are probably wrong."""

from dataclasses import replace

import numpy as np

from evodedup.evidence.registry import direction
from evodedup.learners.examples import Examples
from evodedup.learners.newton import fit
from evodedup.matching.calibrate import sigmoid

TELLING_LEAVES = 30
CLEAREST = 0.3  # of the matches; a non-match that outscores most of these is a slip rather than a hard case
FEWEST_SLIPS = 4
ROUNDS = 6


def trusted(examples: Examples) -> Examples:
    """The examples, each weighted by the chance that its label is right. Clean labels come back as they are."""
    match, weight = examples.match, examples.weight.astype(np.float32)
    if match.all() or not match.any():
        return examples
    signs = np.array([direction(leaf) for leaf in examples.leaves], np.float32)
    gaps = signs * (examples.values @ np.where(match, weight / weight[match].sum(), -weight / weight[~match].sum()))
    rows = np.argsort(-gaps, kind="stable")[:TELLING_LEAVES]
    design = np.vstack([np.ones(len(examples), np.float32), signs[rows, None] * examples.values[rows]])
    fitted = fit(design, match, weight, np.zeros(len(design)))
    clearest = fitted.scores >= np.quantile(fitted.scores[match], 1 - CLEAREST)
    slips = np.minimum(weight, 1) @ (clearest & ~match)
    if slips < FEWEST_SLIPS:
        return examples
    rate, right = slips / (slips + weight @ (clearest & match)), np.ones(len(examples))
    for _ in range(ROUNDS):
        p = sigmoid(fitted.scores)
        right = np.where(match, 1, (1 - p) / (1 - p + rate * p))
        fitted = fit(design, match, weight * right.astype(np.float32), fitted.weights)
    return replace(examples, weight=examples.weight * right)
