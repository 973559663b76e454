"""Prints a formula in two ways: as text that parses back to the same values, and in plain English."""

import keyword
import math
from collections.abc import Callable

from evodedup.formula.conditions import NOT, Glossary, term_statement
from evodedup.formula.nodes import Const, Leaf, Named, Node, Op, walk, weight_and_term
from evodedup.formula.operators import OPERATORS, Binding
from evodedup.io.terminal import escape

SCORE = "score"
WHOLE_RECORD = "record"
INDENT = "  "
EXTREMES = {"min": ("lower", "lowest"), "max": ("higher", "highest")}
TITLES = {"not_strangers": "points from all columns", "not_relatives": "points from the decisive columns"}
"""The English titles of the two named sums in a formula that was built without labels."""

WriteAtom = Callable[[Leaf | Const | Named], str]


def to_text(node: Node) -> str:
    """Prints the formula as parsable text: named subexpressions, then the score, with one top-level term per line."""
    definitions = [*((part.name, part.node) for part in walk(node) if isinstance(part, Named)), (SCORE, node)]
    return "\n".join(_definition(name, _summands(body, _atom_text)) for name, body in definitions)


def to_line(node: Node) -> str:
    """Prints the expression on one line. A named subexpression appears as its name, without its definition."""
    return _write(node, _atom_text)


def to_words(node: Node, glossary: Glossary) -> str:
    """Prints the score in English, as lines like "+ 3 if city agrees", then any named parts that no phrase covers."""
    parts = [part for part in walk(node) if isinstance(part, Named) and not term_statement(part, glossary)]
    definitions = [(SCORE, node), *((_title(part), part.node) for part in parts)]
    return "\n".join(_definition(name, _outline(body, glossary)) for name, body in definitions)


def term_words(node: Node, glossary: Glossary) -> str:
    """Prints one term on one line: as an English phrase such as "city agrees" if one fits, else as arithmetic."""
    return escape(term_statement(node, glossary) or _arithmetic(node, glossary))


def column_text(name: str) -> str:
    """A column's name as it is written in a formula."""
    if name.isascii() and name.isidentifier() and not keyword.iskeyword(name) and name != WHOLE_RECORD:
        return name
    return '"' + escape(name.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def _atom_text(atom: Leaf | Const | Named) -> str:
    if isinstance(atom, Const):
        return repr(float(atom.value)).removesuffix(".0")
    if isinstance(atom, Named):
        return atom.name
    call = f"{atom.measure}({', '.join(map(column_text, atom.columns)) or WHOLE_RECORD})"
    return f"{atom.view}({call})" if atom.view else call


def _definition(name: str, lines: list[str]) -> str:
    return f"{name} = " + f"\n{INDENT}".join(map(escape, lines))


def _title(part: Named) -> str:
    return TITLES.get(part.name, part.name.replace("_", " "))


def _arithmetic(node: Node, glossary: Glossary, slot: Binding = Binding.CONDITION) -> str:
    """Prints the node as arithmetic whose operands are quoted English phrases or titles: 2 * “city agrees”."""

    def atom_words(atom: Node) -> str:
        words = term_statement(atom, glossary) or (_title(atom) if isinstance(atom, Named) else "")
        return f"{atom.value:.4g}" if isinstance(atom, Const) else f"“{words}”"

    return atom_words(node) if term_statement(node, glossary) else _write(node, atom_words, slot)


def _outline(node: Node, glossary: Glossary) -> list[str]:
    """Prints a definition as lines of English. The branches of `if`, `min` and `max` are indented below a heading."""
    if words := term_statement(node, glossary):
        return [words]
    match node:
        case Op("if", (tested, threshold, above, otherwise)):
            heading = f"if {_arithmetic(tested, glossary)} is above {_arithmetic(threshold, glossary)}:"
            if_above, if_not = _outline(above, glossary), _outline(otherwise, glossary)
            return [heading, *_indented(if_above), "otherwise:", *_indented(if_not)]
        case Op("min" | "max" as name):
            options = _options(node, glossary)
            heading = f"the {EXTREMES[name][len(options) > 2]} of"
            if all(isinstance(option, Named | Const) for option in options):
                return [f"{heading} {' and '.join(_arithmetic(option, glossary) for option in options)}"]
            sums = [_sum(option, glossary) for option in options]
            if all(len(lines) == 1 for lines in sums):
                return [f"{heading}: {'; '.join(line for [line] in sums)}"]
            bullets = (line for first, *rest in sums for line in [f"• {first}", *_indented(rest)])
            return [f"{heading} these sums:", *_indented(list(bullets))]
        case Op("+" | "*"):
            return _sum(node, glossary)
    return [_arithmetic(node, glossary)]


def _indented(lines: list[str]) -> list[str]:
    return [INDENT + line for line in lines]


def _options(node: Op, glossary: Glossary) -> list[Node]:
    """The arguments of a `min` or `max`, flattened: max(a, max(b, c)) has the options a, b and c."""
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
    """Prints `weight * node` in English, with one line per term, such as "- 4 if city clearly differs"."""
    sign = "-" if weight < 0 else "+"
    points = f"{sign} {abs(weight):.4g}"
    if words := term_statement(node, glossary):
        return [f"{points} unless {words.removeprefix(NOT)}" if words.startswith(NOT) else f"{points} if {words}"]
    match node:
        case Const(value):
            return [f"{'-' if weight * value < 0 else '+'} {abs(weight * value):.4g}"]
        case Op("*", (Const(factor), term)):
            return _points(term, weight * factor, glossary)
        case Op("+", summands):
            return [line for summand in summands for line in _points(summand, weight, glossary)]
        case Op("max", args):
            (factor, *others), terms = zip(*map(weight_and_term, args), strict=True)
            if factor > 1 and set(others) == {factor}:  # max(3 * a, 3 * b) reads better as "3 if a or b"
                return _points(Op("max", terms), weight * factor, glossary)
    if isinstance(node, Op) and node.name in ("min", "max", "if"):
        first, *rest = _outline(node, glossary)
    else:
        first, rest = _arithmetic(node, glossary, Binding.PRODUCT), []
    return [f"{sign} {first}" if abs(weight) == 1 else f"{points} * {first}", *rest]


def _summands(node: Node, atom: WriteAtom) -> list[str]:
    """Prints each term of a sum: `a - 3 * b` gives ["a", "- 3 * b"]. Any other node gives a list of one."""
    match node:
        case Op("+", (first, *rest)):
            return [_write(first, atom, Binding.PRODUCT), *(_signed(term, atom) for term in rest)]
    return [_write(node, atom)]


def _signed(term: Node, atom: WriteAtom) -> str:
    """Prints a term of a sum with its leading sign, so that `+ -3 * a` becomes `- 3 * a`."""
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
    return f"{sign} {_write(term, atom, Binding.PRODUCT)}"


def _is_weighted(node: Node) -> bool:
    return isinstance(node, Op) and node.name == "*" and isinstance(node.args[0], Const)


def _write(node: Node, atom: WriteAtom, slot: Binding = Binding.CONDITION) -> str:
    """Prints the node on one line, in brackets if its precedence is lower than `slot`."""
    if not isinstance(node, Op):
        return atom(node)
    operator = OPERATORS[node.name]
    if operator.arity is None and len(node.args) == 1:
        return _write(node.args[0], atom, slot)
    text = " ".join(_summands(node, atom)) if node.name == "+" else _fill(node, atom)
    return text if operator.text.binding >= slot else f"({text})"


def _fill(node: Op, atom: WriteAtom) -> str:
    notation = OPERATORS[node.name].text
    args, slots = node.args, notation.slots
    if _is_weighted(node):
        # The parser reads `3 * a * b` as 3 * (a * b), so it is (3 * a) * b that needs brackets.
        if len(args) > 2:
            args = (Op("*", args[:2]), *args[2:])
        elif isinstance(args[1], Op) and args[1].name == "*" and not _is_weighted(args[1]):
            slots = (Binding.PRODUCT,)
    parts = [_write(arg, atom, slots[min(place, len(slots) - 1)]) for place, arg in enumerate(args)]
    return notation.template.format(*([notation.joiner.join(parts)] if notation.joiner else parts))
