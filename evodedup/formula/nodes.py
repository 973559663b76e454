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
    """The columns that are compared. Empty if the whole record is compared."""
    view: str = ""
    """A transformation of the measure, such as `unlike` in `unlike(same(city))`. Empty for the plain measure."""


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
    """Yields every node, children first. A named subexpression is visited only once."""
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
    """Builds `bias + weight * term + ...`. A weight of 1 is kept, as `1 * term`."""
    products = (Op("*", (Const(float(weight)), term)) for weight, term in parts)
    return Op("+", (Const(float(bias)), *products)) if parts else Const(float(bias))


def weight_and_term(node: Node) -> tuple[float, Node]:
    """Splits `3 * x` into (3, x). Any other node gives (1, node)."""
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
    """Builds `operator(*nodes)`, or returns the node itself if there is only one."""
    args = tuple(nodes)
    return Op(operator, args) if len(args) > 1 else args[0]
