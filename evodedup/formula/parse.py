"""Parses a formula's text into a tree. Python's parser reads the syntax; nothing is ever executed."""

import ast
import keyword
import math
import re
import warnings
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from rapidfuzz import fuzz

from evodedup.errors import FormulaError
from evodedup.formula.nodes import Const, Leaf, Named, Node, Op, fold
from evodedup.formula.operators import OPERATORS
from evodedup.formula.printing import SCORE, WHOLE_RECORD, column_text
from evodedup.formula.simplify import simplify
from evodedup.io.terminal import escape

MAX_LENGTH = 1_000_000  # characters; about three times the text of a full decision tree of depth 12
MAX_DEPTH = 100  # keeps every recursive walk well inside Python's stack
MAX_TERMS = 1_000  # operands of one operator; Python's parser nests a sum's terms, and gives up at a few thousand
MAX_SIZE = 200_000  # nodes once all names are expanded; a network of 300 leaves and 8 hidden units has 7,000
EXCERPT = 60  # characters shown on each side of a mistake, since a line may be very long

_FUNCTIONS = [name for name in OPERATORS if name.isidentifier() and not keyword.iskeyword(name)]
_HEAD = re.compile(r"[ \t]*([A-Za-z_][A-Za-z0-9_]*)[ \t]*=(?!=)")
_UNREADABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
# Strings and comments are matched only to be skipped. Group 1 is a bracket, or a character that formulas do not use.
_MARK = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|#.*|([^\w \t+\-*/,.<>])""")
_TOO_DEEP = f"the formula is nested more than {MAX_DEPTH} deep; flatten it"
_TOO_WIDE = f"a sum, product, min or max has more than {MAX_TERMS:,} parts; split it into named parts"


@dataclass(frozen=True)
class Vocabulary:
    """The names that a formula may use."""

    measures: Mapping[str, int]
    """Each measure, with the number of columns that it compares."""
    views: Collection[str]
    columns: Collection[str]


def parse(text: str, vocabulary: Vocabulary) -> Node:
    """Parses the text and returns the tree of `score`. Any mistake raises a FormulaError with its line and column."""
    lines = re.split(r"\r\n?|\n", text[: MAX_LENGTH + 1])
    if len(text) > MAX_LENGTH:
        raise _mistake(
            lines, len(lines) - 1, len(lines[-1]) - 1, f"the text is over {MAX_LENGTH:,} characters; shorten it"
        )
    _check_characters(lines)
    heads = {row: head for row, line in enumerate(lines) if (head := _HEAD.match(line))}
    reader = _Reader(lines, vocabulary)
    if not heads:
        return reader.define(SCORE, 0, 0, len(lines))
    rows = list(heads)  # where each definition starts
    for row, line in enumerate(lines[: rows[0]]):
        if line.partition("#")[0].strip():
            raise _mistake(
                lines, row, len(line) - len(line.lstrip()), "this belongs to no definition; start it with `name =`"
            )
    for row, stop in zip(rows, [*rows[1:], len(lines)], strict=True):
        name, column = heads[row][1], heads[row].start(1)
        if name in reader.named:
            raise _mistake(lines, row, column, f"{name} is defined twice; rename one")
        if keyword.iskeyword(name):
            raise _mistake(lines, row, column, f"{name} is a reserved word; choose another name")
        if (name == SCORE) != (row == rows[-1]):
            raise _mistake(lines, row, column, f"the last definition, and only the last, must be `{SCORE} = ...`")
        node = reader.define(name, row, heads[row].end(), stop)
    return node


def _mistake(lines: list[str], row: int, column: int, problem: str) -> FormulaError:
    """An error that quotes the line, with a caret under the mistake. `row` and `column` count from 0."""
    line = lines[row].replace("\t", " ")
    column = max(0, min(column, len(line)))
    before = ("..." if column > EXCERPT else "") + escape(line[max(0, column - EXCERPT) : column])
    after = escape(line[column : column + EXCERPT]) + ("..." if len(line) > column + EXCERPT else "")
    place = f"line {row + 1}, column {column + 1}"
    return FormulaError(f"{place}: {escape(problem)}\n  {before}{after}\n  {' ' * len(before)}^")


def _check_characters(lines: list[str]) -> None:
    """Refuses stray characters and unpaired brackets, which Python would report badly or not at all."""
    opened: list[tuple[int, int]] = []
    for row, line in enumerate(lines):
        if unreadable := _UNREADABLE.search(line):
            raise _mistake(lines, row, unreadable.start(), "this character cannot be read; remove or escape it")
        head = _HEAD.match(line)
        if head and opened:
            break
        for mark in _MARK.finditer(line, head.end() if head else 0):
            if mark[1] == "(":
                opened.append((row, mark.start()))
                if len(opened) > MAX_DEPTH:
                    raise _mistake(lines, row, mark.start(), _TOO_DEEP)
            elif mark[1] == ")" and opened:
                opened.pop()
            elif mark[1]:
                raise _mistake(lines, row, mark.start(), _misplaced(mark[1]))
    if opened:
        raise _mistake(lines, *opened[-1], "this bracket is never closed")


def _misplaced(char: str) -> str:
    if char == ")":
        return "this bracket was never opened"
    if char in "\"'":
        return "this quotation mark is never closed"
    if char == "=":
        return "unexpected =; a definition starts its own line with `name =`, and a condition uses > or <"
    return f"unexpected {char}; use + - * / and round brackets, and put unusual column names in quotes"


def _unknown(kind: str, name: str, valid: Collection[str]) -> str:
    name = name[:EXCERPT]
    nearest = sorted(valid, key=lambda other: (-fuzz.ratio(name.lower(), other.lower()), other))
    return f"unknown {kind} {name}" + (f"; the nearest are {', '.join(nearest[:3])}" if nearest else "")


def _negated(node: Node) -> Node:
    match node:
        case Const(value):
            return Const(-value)
        case Op("*", (Const(weight), term)):
            return Op("*", (Const(-weight), term))
    return Op("*", (Const(-1.0), node))


def _extent(operator: str, args: Iterable[tuple[int, int]]) -> tuple[int, int]:
    """The size and depth of an operator's tree, given those of its arguments."""
    sizes, depths = zip(*args, strict=True)
    return 1 + sum(sizes), 1 + max(depths)


class _Reader:
    """Turns definitions into nodes one by one, so that each can use the names of those before it."""

    def __init__(self, lines: list[str], vocabulary: Vocabulary) -> None:
        self.lines = lines
        self.vocabulary = vocabulary
        self.named: dict[str, Named] = {}
        self.extents: dict[str, tuple[int, int]] = {}  # each name's size and depth when fully expanded
        self.rows = range(0)  # the lines of the definition being read

    def define(self, name: str, row: int, column: int, stop: int) -> Node:
        """Parses the definition of `name`, from line `row` at character `column` up to, not including, line `stop`."""
        self.rows = range(row, stop)
        body = [" " * column + self.lines[row][column:], *self.lines[row + 1 : stop]]
        if not any(line.partition("#")[0].strip() for line in body):
            raise _mistake(self.lines, row, column, "an expression is missing here")
        node = self._node(self._syntax(body), 0)
        size, depth = fold(node, lambda _: (1, 1), lambda _: (1, 1), _extent, self.extents)
        self.extents[name] = size, depth + 1
        if depth > MAX_DEPTH:
            raise _mistake(self.lines, row, column, _TOO_DEEP)
        if size > MAX_SIZE:
            raise _mistake(
                self.lines, row, column, f"with its names written out this has over {MAX_SIZE:,} parts; shorten it"
            )
        self.named[name] = Named(name, node)
        return node

    def _syntax(self, body: list[str]) -> ast.expr:
        try:
            with warnings.catch_warnings(action="error"):
                # The added brackets let the expression span lines. They also shift Python's line numbers by one.
                return ast.parse("\n".join(["(", *body, ")"]), mode="eval").body
        except SyntaxError as error:
            index, column = max(0, (error.lineno or 0) - 2), (error.offset or 1) - 1
            problem = error.msg.replace("Perhaps you forgot a comma?", "Is an operator or a comma missing?")
            if index >= len(body):
                index = max(place for place, line in enumerate(body) if line.partition("#")[0].strip())
                column, problem = len(body[index].rstrip()), "the expression ends too early"
            raise _mistake(self.lines, self.rows[index], column, problem) from None
        except (RecursionError, MemoryError):
            raise _mistake(self.lines, self.rows[0], 0, f"{_TOO_DEEP}, or {_TOO_WIDE}") from None

    def _mistake(self, where: ast.expr, problem: str) -> FormulaError:
        row = self.rows[max(0, min(where.lineno - 2, len(self.rows) - 1))]
        # `col_offset` counts UTF-8 bytes, so convert it to characters.
        column = len(self.lines[row].encode()[: where.col_offset].decode(errors="ignore"))
        return _mistake(self.lines, row, column, problem)

    def _node(self, source: ast.expr, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise self._mistake(source, _TOO_DEEP)
        depth += 1
        match source:
            case ast.Constant(int() | float() as number) if not isinstance(number, bool):
                if number >= 2**1023 and (isinstance(number, int) or math.isinf(number)):
                    raise self._mistake(source, "this number is too large")
                return Const(float(number))
            case ast.Name(name):
                if name not in self.named:
                    raise self._mistake(source, self._undefined(name))
                return self.named[name]
            case ast.UnaryOp(ast.USub(), operand):
                return _negated(self._node(operand, depth))
            case ast.UnaryOp(ast.UAdd(), operand):
                return self._node(operand, depth)
            case ast.BinOp(_, ast.Add() | ast.Sub()):
                chain = self._chain(source, (ast.Add, ast.Sub), depth)
                return Op("+", tuple(_negated(term) if minus else term for minus, term in chain))
            case ast.BinOp(_, ast.Mult()):
                first, *rest = (factor for _, factor in self._chain(source, (ast.Mult,), depth))
                if isinstance(first, Const) and len(rest) > 1:  # `3 * a * b` is the weight 3 on the term `a * b`
                    return Op("*", (first, Op("*", tuple(rest))))
                return Op("*", (first, *rest))
            case ast.BinOp(left, ast.Div(), right):
                return Op("/", (self._node(left, depth), self._node(right, depth)))
            case ast.IfExp(ast.Compare(left, [ast.Gt() | ast.Lt() as sign], [right]), above, otherwise):
                sides = (left, right) if isinstance(sign, ast.Gt) else (right, left)
                return Op("if", tuple(self._node(part, depth) for part in (*sides, above, otherwise)))
            case ast.IfExp(test) | (ast.Compare() as test):
                raise self._mistake(test, "write a condition as `a if x > t else b`, with one > or <")
            case ast.Call(ast.Name(name), _, []):
                return self._operator(name, source, depth) if name in _FUNCTIONS else self._leaf(name, source)
        raise self._mistake(source, "expected a number, a measure such as same(column), or these joined by + - * /")

    def _chain(self, source: ast.expr, kinds: tuple[type, ...], depth: int) -> list[tuple[bool, Node]]:
        """Flattens `a + b - c` or `a * b * c` into a list of (is subtracted, operand)."""
        start = source.lineno, source.col_offset
        links = []
        # Do not flatten the bracketed part of `(a + b) + c`. It is detected by starting after the whole expression.
        while isinstance(source, ast.BinOp) and isinstance(source.op, kinds):
            if (source.lineno, source.col_offset) != start:
                break
            links.append((isinstance(source.op, ast.Sub), source.right))
            source = source.left
        links.append((False, source))
        if len(links) > MAX_TERMS:
            raise self._mistake(links[-MAX_TERMS - 1][1], _TOO_WIDE)
        return [(minus, self._node(operand, depth)) for minus, operand in reversed(links)]

    def _undefined(self, name: str) -> str:
        if name in self.vocabulary.columns or name == WHOLE_RECORD:
            return f"{name} needs a measure around it, as in same({name})"
        if name in (*_FUNCTIONS, *self.vocabulary.measures, *self.vocabulary.views):
            return f"{name} needs arguments in brackets"
        return _unknown("name", name, self.named) + "; define a name on a line above its use"

    def _operator(self, name: str, call: ast.Call, depth: int) -> Op:
        arity, count = OPERATORS[name].arity, len(call.args)
        if count != arity and (arity or count < 2):
            wanted = "1 argument" if arity == 1 else f"{arity or '2 or more'} arguments"
            raise self._mistake(call, f"{name} takes {wanted}, not {count}")
        if count > MAX_TERMS:
            raise self._mistake(call.args[MAX_TERMS], _TOO_WIDE)
        args = tuple(self._node(arg, depth) for arg in call.args)
        if name == "ramp":
            low, high = map(simplify, args[1:])
            args = args[0], low, high
            if not (isinstance(low, Const) and isinstance(high, Const) and low.value < high.value):
                culprit = call.args[2 if isinstance(low, Const) else 1]
                raise self._mistake(culprit, "ramp(x, low, high) needs two plain numbers, with low below high")
        return Op(name, args)

    def _leaf(self, name: str, call: ast.Call, view: str = "") -> Leaf:
        measures, views = self.vocabulary.measures, self.vocabulary.views
        if name in views and not view:
            match call.args:
                case [ast.Call(ast.Name(inner), _, []) as measure] if inner not in views and inner not in _FUNCTIONS:
                    return self._leaf(inner, measure, name)
            raise self._mistake(call, f"{name} takes one plain measure, as in {name}(same(column))")
        if name not in measures:
            valid = [*measures] if view else [*measures, *views, *_FUNCTIONS]
            raise self._mistake(call, _unknown("measure" if view else "measure or operator", name, valid))
        wanted = measures[name]
        if len(call.args) != wanted:
            noun = "column" if wanted == 1 else "columns"
            raise self._mistake(call, f"{name} takes {wanted} {noun}, not {len(call.args)}")
        match call.args:
            case [ast.Name(word)] if word == WHOLE_RECORD:
                return Leaf(name, (), view)
        return Leaf(name, tuple(map(self._column, call.args)), view)

    def _column(self, source: ast.expr) -> str:
        match source:
            case ast.Name(word) if word == WHOLE_RECORD:
                raise self._mistake(source, f'this measure needs columns; a column of that name is written "{word}"')
            case ast.Name(name) | ast.Constant(str(name)):
                if name not in self.vocabulary.columns:
                    valid = [column_text(column) for column in self.vocabulary.columns]
                    raise self._mistake(source, _unknown("column", column_text(name), valid))
                return name
        raise self._mistake(source, "expected a column; put its name in quotes unless it is one plain word")
