"""The cleaning operations of `cleaning/backend.py`, written as SQL."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from evodedup.cleaning.fold import APOSTROPHES, JOINERS
from evodedup.errors import InputError
from evodedup.export.dialect import Dialect, Step, case, literal, literals
from evodedup.export.folding import SEPARATOR, transliterated
from evodedup.knowledge.rules import LETTERS, Rules

PLAIN_EXPONENTS = "-6 AND 9"  # Arrow writes numbers outside these powers of ten with an exponent
MOST_PHRASE_LETTERS = 50_000  # all phrases go into one regular expression, whose size the engines limit


class Expression(str):
    """An SQL expression. The operations below quote a plain `str` as a constant."""

    def __and__(self, other: "Expression") -> "Expression":
        return Expression(f"({self} AND {other})")

    def __or__(self, other: "Expression") -> "Expression":
        return Expression(f"({self} OR {other})")

    def __invert__(self) -> "Expression":
        return Expression(f"(NOT {self})")

    def __gt__(self, limit: object) -> "Expression":  # type: ignore[override]
        return Expression(f"({self} > {limit}e0)")

    def __ge__(self, limit: object) -> "Expression":  # type: ignore[override]
        return Expression(f"({self} >= {limit}e0)")


@dataclass
class SqlBackend:
    """Collects the `steps` of a query. Each operation is evaluated for every row, so it must not fail on any text."""

    sql: Dialect
    sees_column: bool
    """Whether cleaning may look at a column's other values. If so, the query must have a column named `source`."""
    prefix: str = "cleaning"
    """The start of the generated column names."""
    steps: list[Step] = field(default_factory=list)
    _step_of: dict[str, int] = field(default_factory=dict)

    def let(self, expression: str) -> Expression:
        """Adds the expression as a column of the earliest step in which its inputs exist, and returns its name."""
        step = max((self._step_of[name] + 1 for name in re.findall(rf"\b{self.prefix}\d+\b", expression)), default=0)
        name = f"{self.prefix}{len(self._step_of)}"
        self._step_of[name] = step
        if step == len(self.steps):
            self.steps.append({})
        self.steps[step][name] = expression
        return Expression(name)

    def matches(self, text: Expression, pattern: str) -> Expression:
        return Expression(f"({self.sql.matches(text, pattern)})")

    def contains_any(self, text: Expression, characters: str) -> Expression:
        return Expression(f"(translate({text}, {literal(characters)}, '') <> {text})")

    def equal(self, one: Expression, other: Expression) -> Expression:
        return Expression(f"({one} = {other})")

    def spells(self, text: Expression, table: tuple[str, ...]) -> Expression:
        return Expression(f"({self.squeeze(text)} IN ({literals(table)}))")

    def share(self, part: Expression, whole: Expression, values: Expression, by: str | None = None) -> Expression:
        if not self.sees_column:
            return self.let(f"CAST({part} AS INTEGER)")
        window = f"OVER (PARTITION BY source, {by})" if by else "OVER (PARTITION BY source)"
        parts, total = (f"count(DISTINCT {values}) FILTER ({flags}) {window}" for flags in (part, whole))
        return self.let(f"{parts} / greatest({total}, 1)")

    def choose(self, condition: Expression, then: str, otherwise: str) -> Expression:
        return self.let(case({condition: _as_sql(then)}, _as_sql(otherwise)))

    def rewrite(self, text: Expression, rules: Rules, where: Expression | None = None) -> Expression:
        rewritten = self.sql.rewrite(text, rules)
        return self.let(case({where: rewritten}, text) if where else rewritten)

    def extract(self, text: Expression, pattern: str) -> Expression:
        return self.let(self.sql.extract(text, pattern))

    def join(self, *texts: str) -> Expression:
        return Expression(f"({' || '.join(map(_as_sql, texts))})")

    def translate(self, text: Expression, old: str, new: str) -> Expression:
        return self.let(f"translate({text}, {literal(old)}, {literal(new)})")

    def words(self, text: Expression) -> Expression:
        # `translate` also deletes the apostrophes: SQL drops characters that have no replacement in the last argument.
        joined = f"translate({text}, {literal((JOINERS + APOSTROPHES).decode())}, '{'-' * len(JOINERS)}')"
        spaced = self.sql.rewrite(joined, [(f"[^A-Z{LETTERS}]{{2,}}|[^A-Z{LETTERS}-]", " ")])
        return self.let(f"trim(BOTH ' -' FROM {spaced})")

    def squeeze(self, text: Expression) -> Expression:
        return self.rewrite(text, ((f"[^A-Z{LETTERS}]+", ""),))

    def without_leading_zeros(self, text: Expression) -> Expression:
        return self.let(f"ltrim({text}, '0')")

    def replace_words(self, text: Expression, table: Mapping[str, str]) -> Expression:
        """Replaces phrases by wrapping each in SEPARATOR, splitting there and mapping the pieces. Spaces are doubled
        first, since the regex matches of two adjacent phrases cannot share the space between them."""
        if not table:
            return text
        if sum(map(len, table)) > MOST_PHRASE_LETTERS:
            raise InputError(f"An export takes synonyms of {MOST_PHRASE_LETTERS:,} letters at most. Train with fewer.")
        spaced = {phrase.replace(" ", "  "): f" {table[phrase]} " for phrase in sorted(table, key=len, reverse=True)}
        pattern = "|".join(re.sub(r"([][\\.^$*+?(){}|])", r"\\\1", phrase) for phrase in spaced)
        padded = f"' ' || replace({text}, ' ', '  ') || ' '"
        marked = self.sql.rewrite(padded, [(f" ({pattern}) ", rf"{SEPARATOR}\1{SEPARATOR}")])
        targets = " ".join(f"WHEN {literal(phrase)} THEN {literal(target)}" for phrase, target in spaced.items())
        replaced = self.sql.map_pieces(marked, f"CASE piece {targets} ELSE piece END", SEPARATOR)
        return self.let(f"trim({self.sql.rewrite(replaced, [(' +', ' ')])})")

    def transliterate(self, text: Expression, blocks: Sequence[range]) -> Expression:
        return self.let(transliterated(text, blocks, self.sql))

    def shortest_number(self, text: Expression) -> Expression:
        """Formats a number as Arrow does. The SQL engines give the same digits but use exponents in other cases, so
        their text is split into significant digits and a power of ten, and then reassembled."""
        amount = self.let(self.sql.double(f"nullif({text}, '')"))
        shown = self.let(f"CAST(abs({amount}) AS TEXT) || 'e0'")
        mantissa, tens = f"split_part({shown}, 'e', 1)", f"CAST(split_part({shown}, 'e', 2) AS INTEGER)"
        figures = f"replace({mantissa}, '.', '')"
        zeros = f"length({figures}) - length(ltrim({figures}, '0'))"
        digits = self.let(f"trim(BOTH '0' FROM {figures})")
        power = self.let(f"CAST({tens} + length(split_part({mantissa}, '.', 1)) - 1 - ({zeros}) AS INTEGER)")
        spellings = {
            f"{amount} = 0": "'0'",
            f"{power} NOT BETWEEN {PLAIN_EXPONENTS}": f"rtrim(left({digits}, 1) || '.' || substr({digits}, 2), '.')"
            f" || CASE WHEN {power} > 0 THEN 'e+' ELSE 'e' END || CAST({power} AS TEXT)",
            f"{power} < 0": f"'0.' || repeat('0', -1 - {power}) || {digits}",
            f"{power} >= 0": f"rtrim(rpad({digits}, {power} + 1, '0') || '.' || substr({digits}, {power} + 2), '.')",
        }
        return self.let(f"coalesce(CASE WHEN {amount} < 0 THEN '-' ELSE '' END || {case(spellings)}, '')")

    def add_days(self, first_day: str, days: Expression) -> Expression:
        day = f"DATE {literal(first_day)} + CAST(nullif({days}, '') AS INTEGER)"
        return Expression(f"coalesce(left({self.sql.minute(day)}, 8), '')")

    def in_utc(self, minute: Expression, offset: Expression) -> Expression:
        def part(text: str, start: int, length: int = 2) -> str:
            return f"CAST(substr({text}, {start}, {length}) AS INTEGER)"

        local = f"(({part(minute, 7)} - 1) * 24 + {part(minute, 9)}) * 60 + {part(minute, 11)}"
        ahead = f"CAST(left({offset}, 1) || '1' AS INTEGER) * ({part(offset, 2)} * 60 + {part(offset, 4)})"
        moment = f"make_date({part(minute, 1, 4)}, {part(minute, 5)}, 1) + ({local} - {ahead}) * INTERVAL '1 minute'"
        return self.let(case({f"{minute} <> ''": self.sql.minute(moment)}, "''"))


def _as_sql(text: str) -> str:
    return text if isinstance(text, Expression) else literal(text)
