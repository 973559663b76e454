"""A formula's value, for whole arrays of pairs at once."""

from collections.abc import Callable

import numpy as np

from evodedup.formula.nodes import Const, Leaf, Node, Op
from evodedup.formula.operators import OPERATORS, Value, constant, trapping_overflow


def evaluate(node: Node, value: Callable[[Leaf], np.ndarray]) -> np.ndarray | float:
    """The value for each pair, always finite and as precise as the leaves; a float if there are no leaves.

    `value` is asked once for each place where a leaf is written. Its arrays are never modified, but
    a formula that is only a leaf returns that leaf's own array.
    """
    with trapping_overflow():
        return _evaluate(node, value, {})


def _evaluate(node: Node, value: Callable[[Leaf], np.ndarray], named: dict[str, Value]) -> Value:
    if isinstance(node, Leaf):
        return value(node)
    if isinstance(node, Const):
        return constant(node.value)
    if isinstance(node, Op):
        return OPERATORS[node.name].apply(_evaluate(arg, value, named) for arg in node.args)
    if node.name not in named:
        named[node.name] = _evaluate(node.node, value, named)
    return named[node.name]
