"""A formula as text that parses back to the same values, and as plain words."""

import keyword
import math
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter

from evodedup.formula.nodes import Const, Leaf, Named, Node, Op, walk
from evodedup.formula.operators import OPERATORS, Binding, Notation, Operator
from evodedup.io.terminal import escape

SCORE = "score"
WHOLE_RECORD = "record"
INDENT = "  "


@dataclass(frozen=True)
class _Style:
    leaf: Callable[[Leaf], str]
    number: Callable[[float], str]
    notation: Callable[[Operator], Notation]


def to_text(node: Node) -> str:
    """The named subexpressions and then the score, one top-level term a line."""
    return "\n".join(f"{name} = " + f"\n{INDENT}".join(_summands(body, _TEXT)) for name, body in _definitions(node))


def to_line(node: Node) -> str:
    """The expression on one line, with named subexpressions by name only."""
    return _write(node, _TEXT)


def to_words(node: Node, describe: Callable[[Leaf], str]) -> str:
    """The formula for people: leaves as `describe` puts them, and numbers to four digits."""
    style = _Style(lambda leaf: escape(describe(leaf)), "{:.4g}".format, attrgetter("words"))
    return "\n".join(f"{name} = " + f"\n{INDENT}".join(_outline(body, style)) for name, body in _definitions(node))


def column_text(name: str) -> str:
    """A column's name as it is written in a formula."""
    if name.isascii() and name.isidentifier() and not keyword.iskeyword(name) and name != WHOLE_RECORD:
        return name
    return '"' + escape(name.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def _leaf_text(leaf: Leaf) -> str:
    call = f"{leaf.measure}({', '.join(map(column_text, leaf.columns)) or WHOLE_RECORD})"
    return f"{leaf.view}({call})" if leaf.view else call


_TEXT = _Style(_leaf_text, lambda value: repr(float(value)).removesuffix(".0"), attrgetter("text"))


def _definitions(node: Node) -> list[tuple[str, Node]]:
    return [*((part.name, part.node) for part in walk(node) if isinstance(part, Named)), (SCORE, node)]


def _outline(node: Node, style: _Style) -> list[str]:
    """The lines of a definition in words. A decision tree is indented, since one line could not be read."""
    match node:
        case Op("if", (x, threshold, above, otherwise)):
            return [
                f"if {_write(x, style, Binding.SUM)} is above {_write(threshold, style, Binding.SUM)}:",
                *(INDENT + line for line in _outline(above, style)),
                "otherwise:",
                *(INDENT + line for line in _outline(otherwise, style)),
            ]
    return _summands(node, style)


def _summands(node: Node, style: _Style) -> list[str]:
    """The terms of a sum, each but the first with its sign. Anything else is a single term."""
    match node:
        case Op("+", (first, *rest)):
            return [_write(first, style, Binding.PRODUCT), *(_signed(term, style) for term in rest)]
    return [_write(node, style)]


def _signed(term: Node, style: _Style) -> str:
    sign = "-"
    match term:
        case Const(value) if math.copysign(1, value) < 0:
            term = Const(-value)
        case Op("*", (Const(-1), rest)) if not isinstance(rest, Const) and not _is_weighted(rest):
            term = rest
        case Op("*", (Const(weight), rest)) if weight < 0:
            term = Op("*", (Const(-weight), rest))
        case _:
            sign = "+"
    return f"{sign} {_write(term, style, Binding.PRODUCT)}"


def _is_weighted(node: Node) -> bool:
    return isinstance(node, Op) and node.name == "*" and isinstance(node.args[0], Const)


def _write(node: Node, style: _Style, slot: Binding = Binding.CONDITION) -> str:
    if isinstance(node, Leaf):
        return style.leaf(node)
    if isinstance(node, Const):
        return style.number(node.value)
    if isinstance(node, Named):
        return node.name
    operator = OPERATORS[node.name]
    if operator.arity is None and len(node.args) == 1:
        return _write(node.args[0], style, slot)
    notation = style.notation(operator)
    text = " ".join(_summands(node, style)) if node.name == "+" else _fill(notation, node, style)
    return text if notation.binding >= slot else f"({text})"


def _fill(notation: Notation, node: Op, style: _Style) -> str:
    args, slots = node.args, notation.slots
    if _is_weighted(node):
        # `3 * a * b` is read as 3 * (a * b), so it is the other grouping that needs brackets.
        if len(args) > 2:
            args = (Op("*", args[:2]), *args[2:])
        elif isinstance(args[1], Op) and args[1].name == "*" and not _is_weighted(args[1]):
            slots = (Binding.PRODUCT,)
    parts = [_write(arg, style, slots[min(place, len(slots) - 1)]) for place, arg in enumerate(args)]
    return notation.template.format(*([notation.joiner.join(parts)] if notation.joiner else parts))
