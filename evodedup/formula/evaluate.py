"""A formula's value, for whole arrays of pairs at once."""

from collections.abc import Callable

import numpy as np

from evodedup.formula.nodes import Leaf, Node, fold
from evodedup.formula.operators import apply, constant, trapping_overflow


def evaluate(node: Node, value: Callable[[Leaf], np.ndarray]) -> np.ndarray | float:
    """Returns the formula's value for each pair, always finite and in the leaves' dtype. A float if it has no leaves.

    `value` is called each time a leaf occurs. Its arrays are never modified, but a formula that is only a leaf returns
    that leaf's own array.
    """
    with trapping_overflow():
        return fold(node, value, constant, apply, {})
