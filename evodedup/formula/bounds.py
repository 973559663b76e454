"""The lowest and highest value that a formula can still take when only some leaves are known."""

from collections.abc import Mapping

import numpy as np

from evodedup.formula.nodes import Const, Leaf, Named, Node
from evodedup.formula.operators import OPERATORS, Interval, constant, trapping_overflow


def bounds(node: Node, known: Mapping[Leaf, np.ndarray]) -> Interval:
    """Arrays `low` and `high` that hold each pair's value, given that the other leaves lie in [0, 1].

    With nothing known they are floats. They may be one array, or one of `known`: do not modify them.
    """
    # The ends go through the same operations as the value, in the same order and precision. Rounding is
    # monotone, so it cannot carry the value outside them.
    rounded = np.result_type(*known.values()).type if known else np.float64
    with trapping_overflow():
        low, high = _enclose(node, known, (rounded(0), rounded(1)), {})
    if not known:
        return float(low), float(high)
    shape = next(iter(known.values())).shape
    low, high = (end if isinstance(end, np.ndarray) else np.full(shape, end, rounded) for end in (low, high))
    return low, high


def _enclose(node: Node, known: Mapping[Leaf, np.ndarray], unknown: Interval, named: dict[str, Interval]) -> Interval:
    if isinstance(node, Leaf):
        values = known.get(node)
        return unknown if values is None else (values, values)
    if isinstance(node, Const):
        number = constant(node.value)
        return number, number
    if isinstance(node, Named):
        if node.name not in named:
            named[node.name] = _enclose(node.node, known, unknown, named)
        return named[node.name]
    return OPERATORS[node.name].enclose(_enclose(arg, known, unknown, named) for arg in node.args)
