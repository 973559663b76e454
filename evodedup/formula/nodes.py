"""The four kinds of node. A formula is its root node."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar


@dataclass(frozen=True)
class Const:
    value: float


@dataclass(frozen=True)
class Leaf:
    """One piece of evidence about a pair, from 0 to 1, and 0 where a value is missing."""

    measure: str
    columns: tuple[str, ...] = ()
    """Empty for the whole record."""
    view: str = ""
    """A function of the measure, such as `unlike` or `rival`. Empty for the measure itself."""


@dataclass(frozen=True)
class Op:
    name: str
    args: tuple["Node", ...]


@dataclass(frozen=True)
class Named:
    """A subexpression that is written and computed once, however often it is used."""

    name: str
    node: "Node"


Node = Const | Leaf | Op | Named
T = TypeVar("T")


def walk(node: Node, seen: set[str] | None = None) -> Iterator[Node]:
    """Every node, children first. A named subexpression is entered once."""
    seen = set() if seen is None else seen
    if isinstance(node, Named):
        if node.name in seen:
            return
        seen.add(node.name)
        yield from walk(node.node, seen)
    elif isinstance(node, Op):
        for arg in node.args:
            yield from walk(arg, seen)
    yield node


def fold(
    node: Node,
    of_leaf: Callable[[Leaf], T],
    of_number: Callable[[float], T],
    of_operator: Callable[[str, Iterator[T]], T],
    named: dict[str, T],
) -> T:
    """Computes a result for the tree from the leaves up. `named` caches the results of named subexpressions."""
    if isinstance(node, Leaf):
        return of_leaf(node)
    if isinstance(node, Const):
        return of_number(node.value)
    if isinstance(node, Op):
        return of_operator(node.name, (fold(arg, of_leaf, of_number, of_operator, named) for arg in node.args))
    if node.name not in named:
        named[node.name] = fold(node.node, of_leaf, of_number, of_operator, named)
    return named[node.name]


def leaves(node: Node) -> list[Leaf]:
    """The distinct leaves, in reading order."""
    return list(dict.fromkeys(part for part in walk(node) if isinstance(part, Leaf)))


def columns_of(node: Node) -> frozenset[str]:
    """The columns that the node's leaves name."""
    return frozenset(name for leaf in leaves(node) for name in leaf.columns)


def size(node: Node) -> int:
    """The number of leaves and operators."""
    return sum(isinstance(part, Leaf | Op) for part in walk(node))


def weighted_sum(bias: float, parts: list[tuple[float, Node]]) -> Node:
    """`bias + weight * term + ...`, with every weight written, even one of 1."""
    products = (Op("*", (Const(float(weight)), term)) for weight, term in parts)
    return Op("+", (Const(float(bias)), *products)) if parts else Const(float(bias))


def weight_and_term(node: Node) -> tuple[float, Node]:
    """`3 * x` as 3 and `x`. Any other node has the weight 1."""
    match node:
        case Op("*", (Const(weight), term)):
            return weight, term
    return 1.0, node


def weighted(weight: float, term: Node) -> Node:
    """`weight * term`, or just the term if the weight is 1."""
    return term if weight == 1 else Op("*", (Const(weight), term))


def unnamed(node: Node) -> Node:
    return node.node if isinstance(node, Named) else node


def joined(operator: str, nodes: Iterable[Node]) -> Node:
    """The operator over all the nodes, or just the node if there is only one."""
    args = tuple(nodes)
    return Op(operator, args) if len(args) > 1 else args[0]
