"""The lowest and highest value that a formula can take when only some leaves are known, by interval arithmetic."""

from collections.abc import Mapping

import numpy as np

from evodedup.formula.nodes import Leaf, Node, fold
from evodedup.formula.operators import Interval, constant, enclose, trapping_overflow


def bounds(node: Node, known: Mapping[Leaf, np.ndarray]) -> Interval:
    """Arrays `low` and `high` that enclose each pair's value, given that the unknown leaves lie in [0, 1].

    With no leaf known they are floats. They may be the same array, or one of `known`: do not modify them.
    """
    # The bounds go through the same operations as the value, in the same order and precision. Rounding is monotone, so
    # it cannot carry the value outside them.
    dtype = np.result_type(*known.values()).type if known else np.float64

    def of_leaf(leaf: Leaf) -> Interval:
        return (known[leaf],) * 2 if leaf in known else (dtype(0), dtype(1))

    with trapping_overflow():
        low, high = fold(node, of_leaf, lambda number: (constant(number),) * 2, enclose, {})
    if not known:
        return float(low), float(high)
    shape = next(iter(known.values())).shape
    low, high = (end if isinstance(end, np.ndarray) else np.full(shape, end, dtype) for end in (low, high))
    return low, high
