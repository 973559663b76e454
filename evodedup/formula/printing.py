"""A formula as text that parses back to the same values, and as plain words."""

import keyword
import math
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter

from evodedup.formula.conditions import Glossary, term_statement
from evodedup.formula.nodes import Const, Leaf, Named, Node, Op, walk
from evodedup.formula.operators import OPERATORS, Binding, Notation, Operator
from evodedup.io.terminal import escape

SCORE = "score"
WHOLE_RECORD = "record"
INDENT = "  "
EXTREMES = {"min": ("lower", "lowest"), "max": ("higher", "highest")}


@dataclass(frozen=True)
class _Style:
    """How the parts of a formula are written: as text that parses, or as words."""

    leaf: Callable[[Leaf], str]
    number: Callable[[float], str]
    named: Callable[[Named], str]
    notation: Callable[[Operator], Notation]


def to_text(node: Node) -> str:
    """The named subexpressions and then the score, one top-level term a line."""
    definitions = [*((part.name, part.node) for part in walk(node) if isinstance(part, Named)), (SCORE, node)]
    return "\n".join(_definition(name, _summands(body, _TEXT)) for name, body in definitions)


def to_line(node: Node) -> str:
    """The expression on one line, with named subexpressions by name only."""
    return _write(node, _TEXT)


def to_words(node: Node, glossary: Glossary) -> str:
    """The formula for people, with one statement a line. A named part that is a statement stands where it is used."""
    parts = [part for part in walk(node) if isinstance(part, Named) and not term_statement(part, glossary)]
    definitions = [*((_spaced(part.name), part.node) for part in parts), (SCORE, node)]
    return "\n".join(_definition(name, _outline(body, glossary)) for name, body in definitions)


def term_words(node: Node, glossary: Glossary) -> str:
    """One term in words on one line, with named sums by name only."""
    if words := term_statement(node, glossary):
        return escape(words)

    def named(part: Named) -> str:
        return f"({term_words(part, glossary)})" if term_statement(part, glossary) else f"“{_spaced(part.name)}”"

    return _write(node, _Style(lambda leaf: escape(glossary.describe(leaf)), _rounded, named, attrgetter("words")))


def column_text(name: str) -> str:
    """A column's name as it is written in a formula."""
    if name.isascii() and name.isidentifier() and not keyword.iskeyword(name) and name != WHOLE_RECORD:
        return name
    return '"' + escape(name.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def _leaf_text(leaf: Leaf) -> str:
    call = f"{leaf.measure}({', '.join(map(column_text, leaf.columns)) or WHOLE_RECORD})"
    return f"{leaf.view}({call})" if leaf.view else call


_TEXT = _Style(_leaf_text, lambda value: repr(float(value)).removesuffix(".0"), attrgetter("name"), attrgetter("text"))


def _definition(name: str, lines: list[str]) -> str:
    return f"{name} = " + f"\n{INDENT}".join(lines)


def _spaced(name: str) -> str:
    return name.replace("_", " ")


def _rounded(number: float) -> str:
    return f"{number:.4g}"


def _outline(node: Node, glossary: Glossary) -> list[str]:
    """The lines of a definition in words. What one line could not hold is indented below a heading."""
    if term_statement(node, glossary):
        return [term_words(node, glossary)]
    match node:
        case Op("if", (tested, threshold, above, otherwise)):
            heading = f"if {term_words(tested, glossary)} is above {term_words(threshold, glossary)}:"
            if_above, if_not = _outline(above, glossary), _outline(otherwise, glossary)
            return [heading, *_indented(if_above), "otherwise:", *_indented(if_not)]
        case Op("min" | "max" as name, args):
            options = _options(node, glossary)
            of_two, of_several = EXTREMES[name]
            heading = f"the {of_two if len(options) == 2 else of_several} of"
            if all(isinstance(arg, Named | Const) for arg in args):
                return [f"{heading} {' and '.join(term_words(arg, glossary) for arg in args)}"]
            sums = [_sum(option, glossary) for option in options]
            if all(len(lines) == 1 for lines in sums):
                return [f"{heading}: {'; '.join(line for [line] in sums)}"]
            lines = [f"{heading}:"]
            for first, *rest in sums:
                lines += _indented([f"• {first}", *_indented(rest)])
            return lines
        case Op("+" | "*"):
            return _sum(node, glossary)
    return [term_words(node, glossary)]


def _indented(lines: list[str]) -> list[str]:
    return [INDENT + line for line in lines]


def _options(node: Op, glossary: Glossary) -> list[Node]:
    """The arguments of a `min` or `max`, in one list with those of any others of its kind inside it."""
    options: list[Node] = []
    for arg in node.args:
        if isinstance(arg, Op) and arg.name == node.name and not term_statement(arg, glossary):
            options += _options(arg, glossary)
        else:
            options.append(arg)
    return options


def _sum(node: Node, glossary: Glossary) -> list[str]:
    """The lines of `_points`, with no plus sign before the first."""
    first, *rest = _points(node, 1, glossary)
    sign, unsigned = first.split(" ", 1)
    return [f"-{unsigned}" if sign == "-" else unsigned, *rest]


def _points(node: Node, weight: float, glossary: Glossary) -> list[str]:
    """`weight` times the node, as terms with their signs, such as "- 4 if city clearly differs"."""
    sign = "-" if weight < 0 else "+"
    points = f"{sign} {_rounded(abs(weight))}"
    if term_statement(node, glossary):
        return [f"{points} if {term_words(node, glossary)}"]
    match node:
        case Const(value):
            return [f"{'-' if weight * value < 0 else '+'} {_rounded(abs(weight * value))}"]
        case Op("*", (Const(factor), term)):
            return _points(term, weight * factor, glossary)
        case Op("+", summands):
            return [line for summand in summands for line in _points(summand, weight, glossary)]
        case Op("min" | "max" | "if"):
            first, *rest = _outline(node, glossary)
            return [f"{sign} {first}" if abs(weight) == 1 else f"{points} × {first}", *rest]
    return [f"{points} × {term_words(node, glossary)}"]


def _summands(node: Node, style: _Style) -> list[str]:
    """The terms of a sum, each but the first with its sign. Anything else is a single term."""
    match node:
        case Op("+", (first, *rest)):
            return [_write(first, style, Binding.PRODUCT), *(_signed(term, style) for term in rest)]
    return [_write(node, style)]


def _signed(term: Node, style: _Style) -> str:
    """A summand after its sign, so that `+ -3 * a` is written `- 3 * a`."""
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
    """The node on one line, in brackets if it binds more loosely than its `slot` allows."""
    if isinstance(node, Leaf):
        return style.leaf(node)
    if isinstance(node, Const):
        return style.number(node.value)
    if isinstance(node, Named):
        return style.named(node)
    operator = OPERATORS[node.name]
    if operator.arity is None and len(node.args) == 1:
        return _write(node.args[0], style, slot)
    notation = style.notation(operator)
    text = " ".join(_summands(node, style)) if node.name == "+" else _fill(notation, node, style)
    return text if notation.binding >= slot else f"({text})"


def _fill(notation: Notation, node: Op, style: _Style) -> str:
    """The operator's template with its arguments written in."""
    args, slots = node.args, notation.slots
    if _is_weighted(node):
        # `3 * a * b` is read as 3 * (a * b), so it is the other grouping that needs brackets.
        if len(args) > 2:
            args = (Op("*", args[:2]), *args[2:])
        elif isinstance(args[1], Op) and args[1].name == "*" and not _is_weighted(args[1]):
            slots = (Binding.PRODUCT,)
    parts = [_write(arg, style, slots[min(place, len(slots) - 1)]) for place, arg in enumerate(args)]
    return notation.template.format(*([notation.joiner.join(parts)] if notation.joiner else parts))
