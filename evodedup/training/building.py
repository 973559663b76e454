"""Helpers that build formula nodes. They round weights and drop terms that are always 0."""

from evodedup.formula.nodes import Const, Node, Op, joined, weighted

ZERO = Const(0.0)


def total(*terms: tuple[float, Node], bias: float | None = None) -> Node:
    """The sum of the nodes, each times its weight."""
    constant = [] if bias is None else [Const(round(bias, 2))]
    rounded = ((round(float(weight), 2), node) for weight, node in terms)
    nodes = [*constant, *(weighted(weight, node) for weight, node in rounded if weight and node != ZERO)]
    return joined("+", [node for node in nodes if node != ZERO] or [ZERO])


def highest(*nodes: Node) -> Node:
    """The maximum of nodes that are never negative."""
    return joined("max", [node for node in nodes if node != ZERO] or [ZERO])


def negated(node: Node) -> Node:
    return total((-1, node), bias=1.0)


def ramp(node: Node, low: float, high: float) -> Node:
    return Op("ramp", (node, Const(float(low)), Const(float(high))))
