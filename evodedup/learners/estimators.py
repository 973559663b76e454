"""Fitting scikit-learn's classifiers to examples, and writing their weights as formulas."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from evodedup.formula.nodes import Node, weighted_sum
from evodedup.formula.parse import MAX_TERMS
from evodedup.learners.examples import Examples
from evodedup.learners.odds import blank_value

DECIMALS = 3  # decimal places of the weights in a formula
# scikit-learn warns when a solver reaches `max_iter`. Here that limit is a deliberate setting, so ignore the warning.
without_convergence_warnings = partial(warnings.catch_warnings, action="ignore", category=ConvergenceWarning)


def fitted(estimator: Any, examples: Examples) -> Any:
    """Fits the estimator to the examples, and to one further non-match: a pair with nothing to compare."""
    rows = np.vstack([examples.values.T, [blank_value(leaf) for leaf in examples.leaves]])
    with without_convergence_warnings():
        return estimator.fit(rows, np.r_[examples.match, False], sample_weight=np.r_[examples.weight, 1])


def linear(bias: float, weights: np.ndarray, nodes: Sequence[Node]) -> Node:
    """Builds `bias + weight * node + ...`, largest weight first. Drops the nodes whose weight rounds to 0."""
    weights = weights.astype(float).round(DECIMALS)
    heaviest = np.argsort(-abs(weights), kind="stable")[: min(np.count_nonzero(weights), MAX_TERMS - 1)]
    return weighted_sum(round(float(bias), DECIMALS), [(weights[place], nodes[place]) for place in heaviest])
