"""The lowest and highest value that a formula can take when only some leaves are known, by interval arithmetic."""

from collections.abc import Mapping

import numpy as np

from evodedup.formula.nodes import Leaf, Node, fold
from evodedup.formula.operators import Interval, constant, enclose, trapping_overflow


def bounds(node: Node, known: Mapping[Leaf, np.ndarray]) -> Interval:
    """Returns arrays `low` and `high` that enclose each pair's value, given that the unknown leaves lie in [0, 1].

    If `known` is empty, both are floats. Do not modify the arrays: they may be one object, or come from `known`.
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
