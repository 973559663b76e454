"""Writing SQL: quoting, and the few things that DuckDB and PostgreSQL spell differently."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from string import Template
from textwrap import dedent, wrap

from evodedup.errors import InputError
from evodedup.io.cells import NEEDLESS_ZEROS
from evodedup.io.terminal import escape

Step = dict[str, str]
"""Expressions by name. They may use the names of earlier steps."""

WIDTH = 116


def identifier(name: str) -> str:
    if not name or "\0" in name:
        raise InputError(f"SQL cannot name the column {name!r}. Rename it, and train again.")
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def literals(texts: Iterable[str]) -> str:
    return ", ".join(map(literal, texts))


def number(value: float) -> str:
    """With an exponent, since DuckDB would take it for a decimal otherwise."""
    text = repr(float(value))
    return text if "e" in text else f"{text}e0"


def comment(text: str) -> str:
    return "\n".join(f"-- {line}" for line in wrap(escape(text), WIDTH))


def fill(template: str, **values: str) -> str:
    return Template(template).safe_substitute(values)


def table(name: str, about: str, query: str) -> str:
    """A DuckDB statement that keeps the query's result for this connection."""
    return f"{comment(about)}\nCREATE OR REPLACE TEMP TABLE {name} AS\n{query.strip()};"


def lines(template: str, **values: object) -> str:
    """An indented block of SQL. Values go in last, so that a line break in a column's name stays as it is."""
    return dedent(template).strip().format(**values)


def selection(step: Step) -> str:
    return ",".join(f"\n    {expression} AS {name}" for name, expression in step.items())


def case(branches: Mapping[str, str], otherwise: str = "") -> str:
    """The value of the first condition that holds. If none does, `otherwise` or NULL."""
    parts = [f"WHEN {condition} THEN {value}" for condition, value in branches.items()]
    if otherwise:
        parts.append(f"ELSE {otherwise}")
    separator = "\n      " if len(parts) > 1 else " "
    return separator.join(["CASE", *parts]) + " END"


@dataclass(frozen=True)
class Dialect:
    name: str
    is_postgresql: bool

    def text(self, value: str) -> str:
        """A cell of any type as a person would type it, and '' if it is missing."""
        if self.is_postgresql:
            # JSON writes dates in ISO form under any DateStyle. The collation keeps `\d` and `\w` to ASCII.
            text = f"""coalesce(to_json({value}) #>> '{{}}', '') COLLATE "C\""""
            is_number = f"json_typeof(to_json({value})) = 'number'"
        else:
            text = f"coalesce(CAST({value} AS TEXT), '')"
            is_number = f"typeof({value}) ~ 'FLOAT|DOUBLE|DECIMAL.*'"
        number = self.rewrite(text, [(f"{NEEDLESS_ZEROS}|^nan$", r"\1")])
        return f"CASE WHEN {is_number} THEN {number} ELSE {text} END"

    def pattern(self, pattern: str) -> str:
        """One of the library's RE2 patterns, as a literal."""
        return literal(re.sub(_PIECE, _for_postgresql, pattern) if self.is_postgresql else pattern)

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} ~ {self.pattern(f'^(?:{pattern})$')}"

    def rewrite(self, text: str, rules: Iterable[tuple[str, str]]) -> str:
        for pattern, replacement in rules:
            text = f"regexp_replace({text}, {self.pattern(pattern)}, {literal(replacement)}, 'g')"
        return text

    def extract(self, text: str, pattern: str) -> str:
        """What the pattern's first group finds, or ''."""
        if self.is_postgresql:
            return f"coalesce(substring({text} FROM {self.pattern(pattern)}), '')"
        return f"regexp_extract({text}, {self.pattern(pattern)}, 1)"

    def each(self, name: str, items: str, expression: str) -> str:
        """The list of the expression's values, with `name` standing for each item in turn."""
        if self.is_postgresql:
            return f"ARRAY(SELECT {expression} FROM unnest({items}) WITH ORDINALITY AS t({name}, n) ORDER BY n)"
        return f"[{expression} FOR {name} IN {items}]"

    def characters(self, text: str) -> str:
        return f"string_to_array({text}, NULL)" if self.is_postgresql else f"string_split({text}, '')"

    def joined(self, texts: str, separator: str = "") -> str:
        """A list as one text, without its NULLs."""
        if self.is_postgresql:
            return f"array_to_string({texts}, {literal(separator)})"
        return f"list_aggregate({texts}, 'string_agg', {literal(separator)})"

    def composed(self, text: str) -> str:
        """In Unicode's normal form C."""
        return f"normalize({text}, NFC)" if self.is_postgresql else f"nfc_normalize({text})"

    def decoded(self, digits: str) -> str:
        """The text whose UTF-8 has these hexadecimal digits."""
        return f"convert_from(decode({digits}, 'hex'), 'UTF8')" if self.is_postgresql else f"decode(unhex({digits}))"

    def double(self, text: str) -> str:
        """NULL for a number that is too large."""
        if self.is_postgresql:  # it raises at either end of the range
            size = f"abs(CAST({text} AS NUMERIC))"
            too_small, fits = f"{size} < 2.5e-324", f"{size} < 1.7976931348623158e308"
            return f"CASE WHEN {too_small} THEN 0 WHEN {fits} THEN CAST({text} AS FLOAT8) END"
        return f"CASE WHEN isfinite(TRY_CAST({text} AS DOUBLE)) THEN TRY_CAST({text} AS DOUBLE) END"

    def minute(self, moment: str) -> str:
        """As YYYYMMDDhhmm."""
        if self.is_postgresql:
            return f"to_char(CAST({moment} AS TIMESTAMP), 'YYYYMMDDHH24MI')"
        return f"strftime({moment}, '%Y%m%d%H%M')"

    def failure(self, message: str) -> str:
        """Stops the query. PostgreSQL has no function for that, but shows the text that it cannot take for a number."""
        return f"CAST(CAST({message} AS INTEGER) AS TEXT)" if self.is_postgresql else f"error({message})"

    def chain(self, first: str, steps: Sequence[Step], result: str) -> str:
        """A query that adds each step's columns to those of `first`, and selects `result`."""
        # Without it, PostgreSQL computes an expression anew wherever its name stands.
        fence = " OFFSET 0" if self.is_postgresql else ""
        queries = [first, *(f"SELECT *,{selection(step)}\n  FROM step_{n}" for n, step in enumerate(steps))]
        parts = ",\n".join(f"step_{n} AS (\n  {query}{fence})" for n, query in enumerate(queries))
        return f"WITH {parts}\nSELECT {result} FROM step_{len(steps)}"


DUCKDB = Dialect("DuckDB", is_postgresql=False)
POSTGRESQL = Dialect("PostgreSQL", is_postgresql=True)

# The pieces of an RE2 pattern that PostgreSQL may spell otherwise: code points, named groups, escapes, sets and dots.
_PIECE = r"\\x\{(?P<point>\w+)\}|\(\?P<\w+>|\\.|\[(?P<set>(?:\\.|[^\]])+)\]|\."


def _for_postgresql(piece: re.Match[str]) -> str:
    if piece["point"]:
        digits = piece["point"]
        return f"\\U{digits:0>8}" if len(digits) > 4 else f"\\u{digits:0>4}"
    if piece["set"]:
        return "[" + re.sub(r"\\x\{(?P<point>\w+)\}", _for_postgresql, piece["set"]) + "]"
    if piece[0].startswith("("):  # it has no names for groups
        return "("
    return {r"\b": r"\y", ".": r"[^\n]"}.get(piece[0], piece[0])
