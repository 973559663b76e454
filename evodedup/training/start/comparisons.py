"""For each column, the formulas for "the two values agree" and "they clearly differ", built from comparisons.toml."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from evodedup.evidence.bank import SEVERAL
from evodedup.evidence.children import mean_children
from evodedup.evidence.closeness import position
from evodedup.evidence.registry import MEASURES, mean_length, vocabulary
from evodedup.formula.bounds import bounds
from evodedup.formula.nodes import Const, Leaf, Named, Node, Op, joined, leaves
from evodedup.formula.parse import parse
from evodedup.formula.simplify import simplify
from evodedup.knowledge.comparisons import Comparison, Method
from evodedup.knowledge.kinds import Knowledge, Role
from evodedup.records.column import Column
from evodedup.records.table import Records
from evodedup.training import constants as c
from evodedup.training.building import ZERO, highest
from evodedup.training.pool import Pool

VARIABLES = ("words", "usual", "linking")
"""The numbers that a method's formulas may use. `Method` describes them."""


@dataclass(frozen=True)
class ColumnConflict:
    """A `Conflict` of comparisons.toml, applied to one column."""

    both: Node
    either: Node
    expected: float
    most: float


@dataclass(frozen=True)
class ColumnComparison:
    """One column as the starting formula compares it. `Method` describes the formulas."""

    name: str
    meaning: str
    """The column's key in comparisons.toml and kinds.toml, such as "birth date"."""
    declared: Comparison
    identifier: str
    """The column's name as written in formulas, such as the `birth_date` in `birth_date_agrees`."""
    agrees: Node
    differs: Node
    equal: Node
    evidence: Node
    conflicts: Sequence[ColumnConflict]
    is_near: bool
    role: Role = "nothing"
    group: str = ""
    """Columns of one group repeat each other's evidence, as a town and its postcode do."""
    is_listed: bool = False
    """Whether kinds.toml gives this meaning a role. If not, the column may be unrelated to the entity."""
    is_shared: bool = False
    """Whether different entities share its values, so that an equal value proves nothing."""

    @property
    def is_defining(self) -> bool:
        return self.role in ("defines", "presumed")

    def leaf(self, measure: str, view: str = "") -> Leaf:
        return Leaf(measure, (self.name,), view)


@dataclass(frozen=True)
class Comparer:
    """Turns the declared methods into formulas over the columns of a pool."""

    pool: Pool
    all_records: int
    """The number of records in the data, of which the pool may hold a sample."""
    knowledge: Knowledge

    def meaning(self, name: str) -> str:
        return meaning_of(self.pool.records, name, self.knowledge)

    def declared(self, name: str) -> Comparison:
        """The column's comparison from comparisons.toml. If that names no method, one is chosen by the value type."""
        declared = self.knowledge.comparison(self.meaning(name))
        return declared if declared.method else self.knowledge.comparison(_unknown(self.pool.records.columns[name]))

    def compare(self, name: str, method_name: str = "", chance: float = 0) -> ColumnComparison:
        """Builds the column's formulas. The method and `chance` (u) default to those of the column's meaning."""
        declared, column = self.declared(name), self.pool.records.columns[name]
        method = self.knowledge.method(method_name or declared.method)
        while not self._has_needs(name, method):
            method = self.knowledge.method(method.otherwise)
        variables = {
            "words": _mean_words(column),
            "usual": min(-np.log(chance or declared.chance) / np.log1p(self.all_records), 1),
            "linking": float(not any(self.pool.within)),
        }

        def formula(text: str, agrees: Node = ZERO) -> Node:
            return self._formula(text, name, variables, agrees)

        for share, text in method.shares.items():
            variables[share] = self.pool.share_with(self.pool.holds(formula(text)), column)
        ways = [method, *(self.knowledge.method(excuse) for excuse in declared.excuses if self.suits(name, excuse))]
        identifier = self._identifier(name)
        agrees = _named(f"{identifier}_agrees", highest(*(formula(way.agrees) for way in ways)))
        differs = _named(f"{identifier}_differs", joined("min", [formula(way.differs) for way in ways]))
        if (evidence := formula(method.evidence, agrees)) != agrees:
            evidence = _named(f"{identifier}_matches", evidence)
        conflicts = []
        for conflict in method.conflicts:
            expected, most = (bounds(formula(text), {})[1] for text in (conflict.expected, conflict.most))
            conflicts.append(ColumnConflict(formula(conflict.both), formula(conflict.either), expected, most))
        equal, meaning = formula(method.equal, agrees), self.meaning(name)
        return ColumnComparison(
            name, meaning, declared, identifier, agrees, differs, equal, evidence, conflicts, method.is_near
        )

    def suits(self, name: str, method_name: str) -> bool:
        """Whether the table has the columns that the method needs, and its measures can read them."""
        method = self.knowledge.method(method_name)
        if not self._has_needs(name, method):
            return False
        for leaf in leaves(self._formula(method.differs, name, dict.fromkeys(VARIABLES, 1), ZERO)):
            measure, column = MEASURES[leaf.measure], self.pool.records.column(leaf.columns)
            if measure.kinds and column.kind not in measure.kinds or measure.suits and not measure.suits(column):
                return False
        return True

    def _identifier(self, name: str) -> str:
        """The column's name in formulas, numbered if invalid or repeated. Latitude and longitude share one name."""
        names = list(self.pool.records.columns)
        plain = [re.sub("[^a-z0-9]+", "_", other.lower()).strip("_") for other in names]
        identifiers = {
            other: word if word[:1].isalpha() and plain.count(word) == 1 else f"column_{number}_{word}".rstrip("_")
            for number, (other, word) in enumerate(zip(names, plain, strict=True), 1)
        }
        both = position(self.pool.records)
        return "_and_".join(identifiers[other] for other in (both if name in both else [name]))

    def _columns(self, name: str) -> dict[str, str]:
        """Maps the placeholders in a method's formulas (`x`, `y` and meanings) to column names."""
        records = self.pool.records
        columns = {column.meaning.name: other for other, column in records.columns.items() if not column.is_group}
        both = position(records)
        return columns | (dict(zip("xy", both, strict=True)) if name in both else {"x": name})

    def _has_needs(self, name: str, method: Method) -> bool:
        is_short = method.longest is None or mean_length(self.pool.records.columns[name]) <= method.longest
        return is_short and self._columns(name).keys() >= set(method.needs)

    def _formula(self, text: str, name: str, variables: Mapping[str, float], agrees: Node) -> Node:
        """Parses a method's formula, and puts in the column, the variables and the formula for `agrees`."""
        columns = self._columns(name)
        lines = [f"{key} = {float(value)!r}" for key, value in variables.items()]
        lines.append("agrees = missing(x)")  # a placeholder, so that `agrees` parses; `bound` replaces it
        lines.append(text if re.search(r"^score *=", text, re.MULTILINE) else f"score = {text}")

        def bound(node: Node) -> Node:
            match node:
                case Named("agrees", _):
                    return agrees
                case Named(_, body):
                    return bound(body)
                case Leaf():
                    return replace(node, columns=tuple(columns[column] for column in node.columns))
                case Op(operator, args):
                    return Op(operator, tuple(map(bound, args)))
            return node

        return _rounded(simplify(bound(parse("\n".join(lines), vocabulary(columns)))))


def meaning_of(records: Records, name: str, knowledge: Knowledge) -> str:
    """The column's key in comparisons.toml: its recognised meaning, unless its values contradict that."""
    column = records.columns[name]
    declared = knowledge.comparison(column.meaning.name)
    if column.children is not None and not declared.may_be_several and mean_children(column) >= SEVERAL:
        return "list"
    is_declared = declared.method or column.meaning.name in knowledge.meanings
    is_lone_coordinate = declared.is_position and not position(records)
    is_too_common = chance_of_equality(column, records.distinct, declared.chance) > declared.most_chance
    return column.meaning.name if is_declared and not is_lone_coordinate and not is_too_common else _unknown(column)


def _unknown(column: Column) -> str:
    is_phrase = column.kind == "text" or column.kind == "name" and _mean_words(column) > c.PHRASE_WORDS
    return f"unknown {'words' if is_phrase else column.kind}"


def chance_of_equality(column: Column, unrelated: np.ndarray, expected: float) -> float:
    """How often two of the records `unrelated` hold the same value, smoothed towards the rate `expected`."""
    holders = np.bincount(column.codes[unrelated], minlength=2)[1:].astype(float)
    held = holders.sum()
    equal, pairs = holders @ (holders - 1) / 2, max(held * (held - 1) / 2, 1)
    # Use the smoothed rate or, if higher, the raw rate without held / 2 equal pairs that may be undetected duplicates.
    chance = max((equal + 1) / (pairs + 1 / expected), (equal - held / 2) / pairs)
    return float(min(chance, 1 - c.SOME))  # below 1, since the weights take the logarithm of 1 - chance


def _mean_words(column: Column) -> float:
    words = (pc.count_substring(column.values, " ").to_numpy() + 1)[1:] @ column.counts[1:]
    return max(float(words / max(column.counts[1:].sum(), 1)), 1)


def _named(name: str, node: Node) -> Node:
    """Names a compound node, so that the printed formula defines it once and then shows only, say, `city_agrees`."""
    return node if isinstance(node, Leaf | Const) else Named(name, node)


def _rounded(node: Node) -> Node:
    if isinstance(node, Op):
        return Op(node.name, tuple(map(_rounded, node.args)))
    return Const(round(node.value, 2)) if isinstance(node, Const) else node
