"""Discounting non-match labels that are probably wrong: duplicates that the person who labelled overlooked.

If a share `rate` of the true matches is labelled as non-matches, and the evidence gives a pair the probability `p`
of being a match, then by Bayes' rule

    P(a non-match label is right) = (1 - p) / (1 - p + rate * p)

`rate` is estimated from the pairs that are clearly matches, after Elkan and Noto (2008). `p` comes from a logistic
regression, which is refitted a few times with those probabilities as weights.
"""

from dataclasses import replace

import numpy as np

from evodedup.evidence.registry import direction
from evodedup.learners.examples import Examples
from evodedup.learners.newton import fit
from evodedup.matching.calibrate import sigmoid

MOST_LEAVES = 30  # the regression uses only this many leaves: those that best separate matches from non-matches
CLEAR_SHARE = 0.3  # a pair is a clear match if it scores as high as this top share of the labelled matches
FEWEST_SUSPECTS = 4  # correct for label noise only if at least this many clear matches are labelled as non-matches
ROUNDS = 6


def with_wrong_labels_discounted(examples: Examples) -> Examples:
    """Multiplies each example's weight by the probability that its label is right. Clean labels keep their weights."""
    match, weight = examples.match, examples.weight.astype(np.float32)
    if match.all() or not match.any():
        return examples
    signs = np.array([direction(leaf) for leaf in examples.leaves], np.float32)
    contrast = np.where(match, weight / weight[match].sum(), -weight / weight[~match].sum())
    gaps = signs * (examples.values @ contrast)  # each leaf's mean among matches minus its mean among non-matches
    rows = np.argsort(-gaps, kind="stable")[:MOST_LEAVES]
    design = np.vstack([np.ones(len(examples), np.float32), signs[rows, None] * examples.values[rows]])
    fitted = fit(design, match, weight, np.zeros(len(design)))
    is_clear = fitted.scores >= np.quantile(fitted.scores[match], 1 - CLEAR_SHARE)
    suspects = np.minimum(weight, 1) @ (is_clear & ~match)  # a heavily weighted example is still only one label
    if suspects < FEWEST_SUSPECTS:
        return examples
    rate = suspects / (suspects + weight @ (is_clear & match))
    right = np.ones(len(examples))
    for _ in range(ROUNDS):
        p = sigmoid(fitted.scores)
        right = np.where(match, 1, (1 - p) / (1 - p + rate * p))
        fitted = fit(design, match, weight * right.astype(np.float32), fitted.weights)
    return replace(examples, weight=examples.weight * right)
