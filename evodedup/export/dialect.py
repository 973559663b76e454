"""Writing SQL: quoting, and the few things that DuckDB and PostgreSQL spell differently."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from string import Template
from textwrap import wrap

from evodedup.errors import InputError
from evodedup.io.cells import NEEDLESS_ZEROS
from evodedup.io.terminal import escape

Step = dict[str, str]
"""The columns that one step of a query adds: SQL expressions by name. They may use the columns of earlier steps."""

COMMENT_WIDTH = 116
# The parts of an RE2 pattern that PostgreSQL may spell differently: named groups, escapes, sets and dots.
_RE2_SYNTAX = r"\(\?P<found>|\\.|\[(?:\\.|[^\]])+\]|\."
_IN_POSTGRESQL = {"(?P<found>": "(", r"\b": r"\y", ".": r"[^\n]"}


def identifier(name: str) -> str:
    if not name or "\0" in name:
        raise InputError(f"SQL cannot name the column {name!r}. Rename it, and train again.")
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def literals(texts: Iterable[str]) -> str:
    return ", ".join(map(literal, texts))


def number(value: float) -> str:
    """A float literal. It always has an exponent, without which DuckDB would read it as a DECIMAL."""
    text = repr(float(value))
    return text if "e" in text else f"{text}e0"


def comment(text: str) -> str:
    """An SQL comment that is safe for any text, including a user's."""
    return "\n".join(f"-- {line}" for line in wrap(escape(text), COMMENT_WIDTH))


def fill(template: str, **values: str) -> str:
    return Template(template).safe_substitute(values)


def selection(step: Step) -> str:
    return ",".join(f"\n    {expression} AS {name}" for name, expression in step.items())


def case(branches: Mapping[str, str], otherwise: str = "NULL") -> str:
    """A CASE expression, from a mapping of conditions to values."""
    separator = "\n      " if len(branches) > 1 else " "
    parts = (f"WHEN {condition} THEN {value}" for condition, value in branches.items())
    return separator.join(["CASE", *parts, f"ELSE {otherwise} END"])


@dataclass(frozen=True)
class Dialect:
    name: str
    is_postgresql: bool

    def text(self, value: str) -> str:
        """Converts a cell of any type to the text that the library would read, or '' for NULL."""
        if self.is_postgresql:
            # JSON writes dates in ISO form under any DateStyle. The collation limits `\d` and `\w` to ASCII.
            text = f"""coalesce(to_json({value}) #>> '{{}}', '') COLLATE "C\""""
            is_number = f"json_typeof(to_json({value})) = 'number'"
        else:
            text = f"coalesce(CAST({value} AS TEXT), '')"
            is_number = f"typeof({value}) ~ 'FLOAT|DOUBLE|DECIMAL.*'"
        return case({is_number: self.rewrite(text, [(f"{NEEDLESS_ZEROS}|^nan$", r"\1")])}, text)

    def pattern(self, pattern: str) -> str:
        """One of the library's RE2 patterns, as a literal in this engine's syntax."""
        if self.is_postgresql:
            pattern = re.sub(_RE2_SYNTAX, lambda found: _IN_POSTGRESQL.get(found[0], found[0]), pattern)
            pattern = re.sub(r"\\x\{(\w+)\}", lambda found: rf"\U{found[1]:0>8}", pattern)
        return literal(pattern)

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} ~ {self.pattern(f'^(?:{pattern})$')}"

    def rewrite(self, text: str, rules: Iterable[tuple[str, str]]) -> str:
        for pattern, replacement in rules:
            text = f"regexp_replace({text}, {self.pattern(pattern)}, {literal(replacement)}, 'g')"
        return text

    def extract(self, text: str, pattern: str) -> str:
        """The text that the pattern's first group matches, or ''."""
        if self.is_postgresql:
            return f"coalesce(substring({text} FROM {self.pattern(pattern)}), '')"
        return f"regexp_extract({text}, {self.pattern(pattern)}, 1)"

    def each(self, name: str, items: str, expression: str) -> str:
        """A list comprehension: `expression` for each `name` in `items`."""
        if self.is_postgresql:
            return f"ARRAY(SELECT {expression} FROM unnest({items}) WITH ORDINALITY AS t({name}, n) ORDER BY n)"
        return f"[{expression} FOR {name} IN {items}]"

    def map_pieces(self, text: str, expression: str, separator: str = "") -> str:
        """SQL that splits text at `separator` (or into characters), maps each `piece` by `expression`, and joins."""
        split_at = "NULL" if self.is_postgresql and not separator else literal(separator)
        pieces = self.each("piece", f"string_to_array({text}, {split_at})", expression)
        return f"array_to_string({pieces}, '')" if self.is_postgresql else f"list_aggregate({pieces}, 'string_agg', '')"

    def nfc(self, text: str) -> str:
        return f"normalize({text}, NFC)" if self.is_postgresql else f"nfc_normalize({text})"

    def from_hex(self, digits: str) -> str:
        """Decodes UTF-8 that is given as hexadecimal digits."""
        return f"convert_from(decode({digits}, 'hex'), 'UTF8')" if self.is_postgresql else f"decode(unhex({digits}))"

    def double(self, text: str) -> str:
        """Parses a float, and gives NULL if it is too large."""
        if self.is_postgresql:  # PostgreSQL raises an error on both overflow and underflow, so test the range first
            size = f"abs(CAST({text} AS NUMERIC))"
            return case({f"{size} < 2.5e-324": "0", f"{size} < 1.7976931348623158e308": f"CAST({text} AS FLOAT8)"})
        return case({f"isfinite(TRY_CAST({text} AS DOUBLE))": f"TRY_CAST({text} AS DOUBLE)"})

    def minute(self, timestamp: str) -> str:
        """Formats a date or timestamp as YYYYMMDDhhmm."""
        if self.is_postgresql:
            return f"to_char(CAST({timestamp} AS TIMESTAMP), 'YYYYMMDDHH24MI')"
        return f"strftime({timestamp}, '%Y%m%d%H%M')"

    def failure(self, message: str) -> str:
        """SQL that raises an error. PostgreSQL has no function for that, but a failed cast quotes the message."""
        return f"CAST(CAST({message} AS INTEGER) AS TEXT)" if self.is_postgresql else f"error({message})"

    def chain(self, first: str, steps: Sequence[Step], result: str) -> str:
        """A query that adds each step's columns to those of the query `first`, and selects `result`."""
        # Without OFFSET 0, PostgreSQL inlines the steps, and evaluates an expression again wherever it is used.
        fence = " OFFSET 0" if self.is_postgresql else ""
        queries = [first, *(f"SELECT *,{selection(step)}\n  FROM step_{n}" for n, step in enumerate(steps))]
        parts = ",\n".join(f"step_{n} AS (\n  {query}{fence})" for n, query in enumerate(queries))
        return f"WITH {parts}\nSELECT {result} FROM step_{len(steps)}"


DUCKDB = Dialect("DuckDB", is_postgresql=False)
POSTGRESQL = Dialect("PostgreSQL", is_postgresql=True)
