"""Algebraic simplification. Given leaves in [0, 1], it changes a formula's values only by rounding."""

from collections import Counter
from collections.abc import Callable

from evodedup.formula.bounds import bounds
from evodedup.formula.nodes import Const, Leaf, Named, Node, Op, joined, weight_and_term, weighted
from evodedup.formula.operators import apply, constant, trapping_overflow
from evodedup.formula.printing import to_line

Args = tuple[Node, ...]


def simplify(node: Node) -> Node:
    """Returns an equivalent formula in canonical form. A sum keeps its order, with the constant first."""
    return _simplify(node, {})


def _simplify(node: Node, named: dict[str, Node]) -> Node:
    if isinstance(node, Const | Leaf):
        return node
    if isinstance(node, Named):
        if node.name not in named:
            body = _simplify(node.node, named)
            named[node.name] = body if isinstance(body, Const) else Named(node.name, body)
        return named[node.name]
    args = tuple([_simplify(arg, named) for arg in node.args])
    numbers = [constant(arg.value) for arg in args if isinstance(arg, Const)]
    if len(numbers) == len(args):
        with trapping_overflow():
            return Const(apply(node.name, numbers))
    return _RULES[node.name](args) if node.name in _RULES else Op(node.name, args)


def _operands(name: str, node: Node) -> Args:
    """Returns the node's arguments if it is the operator `name`, else `(node,)`."""
    return node.args if isinstance(node, Op) and node.name == name else (node,)


def _range(node: Node) -> tuple[float, float]:
    return (0.0, 1.0) if isinstance(node, Leaf) else bounds(node, {})


def _within_unit(node: Node) -> bool:
    low, high = _range(node)
    return low >= 0 and high <= 1


def _sum(args: Args) -> Node:
    """Adds up the constants, and the weights of equal terms."""
    bias = 0.0
    weights: dict[Node, float] = {}
    for summand in (part for arg in args for part in _operands("+", arg)):
        if isinstance(summand, Const):
            bias = constant(bias + summand.value)
        else:
            weight, term = weight_and_term(summand)
            weights[term] = constant(weights.get(term, 0.0) + weight)
    summands = [weighted(weight, term) for term, weight in weights.items() if weight]
    if bias or not summands:
        summands.insert(0, Const(bias))
    # Merging can expose a nested sum, as `0.5 * (a + b) + 0.5 * (a + b)` becomes `a + b`. If so, simplify again.
    nested = any(isinstance(summand, Op) and summand.name == "+" for summand in summands)
    return _sum(tuple(summands)) if nested else joined("+", summands)


def _product(args: Args) -> Node:
    """Multiplies the constants into one leading weight, and sorts the other factors by their text."""
    weight = 1.0
    factors: list[Node] = []
    for arg in args:
        if isinstance(arg, Const):
            weight = constant(weight * arg.value)
        else:
            own_weight, term = weight_and_term(arg)
            weight = constant(weight * own_weight)
            factors += _operands("*", term)
    return weighted(weight, joined("*", sorted(factors, key=to_line))) if weight else Const(0.0)


def _factors(node: Node) -> Counter[Node]:
    weight, term = weight_and_term(node)
    return Counter(_operands("*", term) if weight == 1 else (Const(weight), *_operands("*", term)))


def _never_above(small: Node, large: Node) -> bool:
    """Whether the structure of two different nodes proves `small <= large`, as in min(a, b) <= a."""
    if not isinstance(small, Op) and not isinstance(large, Op):
        return False
    lower, upper = set(_operands("min", small)), set(_operands("max", large))
    if lower & upper or lower >= set(_operands("min", large)) or upper >= set(_operands("max", small)):
        return True
    if not (isinstance(small, Op) and small.name == "*"):
        return False
    # If `small` is `large` times factors in [0, 1], and `large` is not negative, then small <= large.
    more, fewer = _factors(small), _factors(large)
    return more >= fewer and all(map(_within_unit, more - fewer)) and _range(large)[0] >= 0


def _extreme(name: str, args: Args) -> Node:
    """Builds a `min` or `max`, dropping the arguments that can never change its result."""
    ranges = {part: _range(part) for arg in args for part in _operands(name, arg)}

    def makes_redundant(other: Node, arg: Node) -> bool:
        small, large = (other, arg) if name == "min" else (arg, other)
        return ranges[small][1] <= ranges[large][0] or _never_above(small, large)

    kept = sorted(ranges, key=to_line)
    for arg in tuple(kept):
        if any(other is not arg and makes_redundant(other, arg) for other in kept):
            kept.remove(arg)
    return joined(name, kept)


def _ramp(args: Args) -> Node:
    """Merges a ramp of a ramp into one, and drops a ramp that is constant or changes nothing."""
    match args:
        case (Op("ramp", (x, Const(start), Const(end))), Const(low), Const(high)) if low >= 0 and high <= 1:
            low, high = ((1 - share) * start + share * end for share in (low, high))
            if low < high:
                return _ramp((x, Const(low), Const(high)))
        case (x, Const(low), Const(high)):
            least, most = _range(x)
            if most <= low or least >= high:
                return Const(float(most > low))
            if (low, high) == (0, 1) and least >= 0 and most <= 1:
                return x
    return Op("ramp", args)


def _condition(args: Args) -> Node:
    """Builds an `if`, or returns just one branch if the result is always that branch."""
    x, threshold, above, otherwise = args
    (least, most), (lowest, highest) = _range(x), _range(threshold)
    if most <= lowest or x == threshold or above == otherwise:
        return otherwise
    return above if least > highest else Op("if", args)


_RULES: dict[str, Callable[[Args], Node]] = {
    "+": _sum,
    "*": _product,
    "min": lambda args: _extreme("min", args),
    "max": lambda args: _extreme("max", args),
    "ramp": _ramp,
    "if": _condition,
}
