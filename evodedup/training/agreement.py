"""For each column, formulas for "the two values agree" and "they clearly differ", from the text of comparisons.toml."""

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
from evodedup.formula.nodes import Const, Leaf, Named, Node, Op, joined, leaves, weighted
from evodedup.formula.parse import parse
from evodedup.formula.simplify import simplify
from evodedup.knowledge.comparisons import Comparison, Method
from evodedup.knowledge.kinds import BUILT_IN, Knowledge
from evodedup.records.column import Column
from evodedup.records.table import Records
from evodedup.training.constants import PHRASE_WORDS, SOME
from evodedup.training.pool import Pool

NOTHING = Const(0.0)


@dataclass(frozen=True)
class ColumnConflict:
    """A `Conflict`, applied to one column."""

    both: Node
    either: Node
    expected: float
    most: float


@dataclass(frozen=True)
class Agreement:
    """A method, applied to one column."""

    stem: str
    """What the names of its formulas start with."""
    agrees: Node
    differs: Node
    equal: Node
    evidence: Node
    conflicts: Sequence[ColumnConflict]
    is_near: bool


@dataclass(frozen=True)
class Comparer:
    """Turns the declared comparisons into formulas over the columns of a pool."""

    pool: Pool
    all_records: int
    """The number of records that rarities are counted over."""
    knowledge: Knowledge

    def label(self, name: str) -> str:
        return label_of(self.pool.records, name, self.knowledge)

    def comparison(self, name: str) -> Comparison:
        """A user's meaning may name no method, and is then compared by the look of its values."""
        comparison = self.knowledge.comparison(self.label(name))
        return comparison if comparison.method else self.knowledge.comparison(_look(self.pool.records.columns[name]))

    def agreement(self, name: str, method_name: str, chance: float) -> Agreement:
        """By the method and the column's excuses. `chance` is how often strangers agree."""
        method = self.knowledge.method(method_name)
        while not self._has_needs(name, method):
            method = self.knowledge.method(method.otherwise)
        records = self.pool.records
        numbers = {
            "words": mean_words(records.columns[name]),
            "usual": min(-np.log(chance) / np.log1p(self.all_records), 1),
            "linking": float(not any(self.pool.within)),
        }
        for share, text in method.shares.items():
            numbers[share] = self.pool.share_with(
                self.pool.holds(self._formula(text, name, numbers)), records.columns[name]
            )
        ways = [method, *filter(lambda excuse: self.suits(name, excuse), self.methods(self.comparison(name).excuses))]
        agrees = highest(*(self._formula(way.agrees, name, numbers) for way in ways))
        differs = joined("min", [self._formula(way.differs, name, numbers) for way in ways])
        conflicts = []
        for conflict in method.conflicts:
            texts = conflict.both, conflict.either, conflict.expected, conflict.most
            both, either, *constants = (self._formula(text, name, numbers) for text in texts)
            conflicts.append(ColumnConflict(both, either, *(bounds(node, {})[1] for node in constants)))
        stem = self._stem(name)
        agrees = _named(f"{stem}_agrees", agrees)
        evidence = self._formula(method.evidence, name, numbers, agrees)
        evidence = evidence if evidence == agrees else _named(f"{stem}_matches", evidence)
        equal = self._formula(method.equal, name, numbers, agrees)
        return Agreement(stem, agrees, _named(f"{stem}_differs", differs), equal, evidence, conflicts, method.is_near)

    def methods(self, names: Sequence[str]) -> list[Method]:
        return [self.knowledge.method(name) for name in names]

    def suits(self, name: str, method: Method) -> bool:
        """Whether the table has the columns that the method needs, and its measures can read them."""
        if not self._has_needs(name, method):
            return False
        for leaf in leaves(self._formula(method.differs, name, dict.fromkeys(NUMBERS, 1))):
            measure, column = MEASURES[leaf.measure], self.pool.records.column(leaf.columns)
            if measure.kinds and column.kind not in measure.kinds or measure.suits and not measure.suits(column):
                return False
        return True

    def _stem(self, name: str) -> str:
        names = list(self.pool.records.columns)
        if name in (both := position(self.pool.records)):
            return "_and_".join(self._plain(other, names) for other in both)
        return self._plain(name, names)

    @staticmethod
    def _plain(name: str, names: list[str]) -> str:
        stems = [re.sub("[^a-z0-9]+", "_", other.lower()).strip("_") for other in names]
        stem = stems[names.index(name)]
        if not stem[:1].isalpha() or stems.count(stem) > 1:
            stem = f"column_{names.index(name) + 1}_{stem}".rstrip("_")
        return stem

    def _columns(self, name: str) -> dict[str, str]:
        """The column that each name in a method's formulas stands for."""
        records = self.pool.records
        columns = {column.meaning.name: other for other, column in records.columns.items() if not column.is_group}
        both = position(records)
        return columns | (dict(zip("xy", both, strict=True)) if name in both else {"x": name})

    def _has_needs(self, name: str, method: Method) -> bool:
        is_short = method.longest is None or mean_length(self.pool.records.columns[name]) <= method.longest
        return is_short and self._columns(name).keys() >= set(method.needs)

    def _formula(self, text: str, name: str, numbers: Mapping[str, float], agrees: Node = NOTHING) -> Node:
        columns = self._columns(name)
        lines = [f"{key} = {float(value)!r}" for key, value in numbers.items()]
        lines += ["agrees = missing(x)", text if re.search(r"^score *=", text, re.MULTILINE) else f"score = {text}"]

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


NUMBERS = ("words", "usual", "linking")


def compare_column(pool: Pool, name: str, knowledge: Knowledge = BUILT_IN) -> tuple[Node, Node]:
    """The formulas for agreeing and for differing in any column that is no group, whatever its role."""
    comparer = Comparer(pool, len(pool.records), knowledge)
    comparison = comparer.comparison(name)
    agreement = comparer.agreement(name, comparison.method, comparison.chance)
    return agreement.agrees, agreement.differs


def label_of(records: Records, name: str, knowledge: Knowledge) -> str:
    """The entry of comparisons.toml for the column: its meaning's if the values bear it out, else by their look."""
    column = records.columns[name]
    comparison = knowledge.comparison(column.meaning.name)
    if column.children is not None and not comparison.may_be_several and mean_children(column) >= SEVERAL:
        return "list"
    is_paired = not comparison.is_position or position(records)
    if (
        (comparison.method or column.meaning.name in knowledge.meanings)
        and is_paired
        and chance_of_equality(column, records.distinct, comparison.chance) <= comparison.most_chance
    ):
        return column.meaning.name
    return _look(column)


def _look(column: Column) -> str:
    is_phrase = column.kind == "text" or column.kind == "name" and mean_words(column) > PHRASE_WORDS
    return f"unknown {'words' if is_phrase else column.kind}"


def chance_of_equality(column: Column, strangers: np.ndarray, expected: float) -> float:
    """How often two of the records `strangers` hold the same value. `expected` weighs as much as one agreeing pair."""
    holders = np.bincount(column.codes[strangers], minlength=2)[1:].astype(float)
    held = holders.sum()
    agreeing = holders @ (holders - 1) / 2
    pairs = max(held * (held - 1) / 2, 1)
    # Duplicates that are not found yet could explain one agreeing pair for every two records. The rest is chance.
    chance = max((agreeing + 1) / (pairs + 1 / expected), (agreeing - held / 2) / pairs)
    return float(min(chance, 1 - SOME))  # below 1, since the weights take the logarithm of 1 - chance


def mean_words(column: Column) -> float:
    words = (pc.count_substring(column.values, " ").to_numpy() + 1)[1:] @ column.counts[1:]
    return max(float(words / max(column.counts[1:].sum(), 1)), 1)


def _named(name: str, node: Node) -> Node:
    """A name such as `city_agrees` is what the formula prints, and lets it define the node once."""
    return node if isinstance(node, Leaf | Const) else Named(name, node)


def _rounded(node: Node) -> Node:
    if isinstance(node, Op):
        return Op(node.name, tuple(map(_rounded, node.args)))
    return Const(round(node.value, 2)) if isinstance(node, Const) else node


def ramp(node: Node, low: float, high: float) -> Node:
    return Op("ramp", (node, Const(round(float(low), 2)), Const(float(high))))


def total(*parts: tuple[float, Node]) -> Node:
    """A weighted sum, without the parts that round to nothing."""
    rounded = ((round(float(weight), 2), node) for weight, node in parts if node != NOTHING)
    return joined("+", [weighted(weight, node) for weight, node in rounded if weight] or [NOTHING])


def highest(*nodes: Node) -> Node:
    """The maximum of nodes that are never negative, so that constant zeros can be left out."""
    return joined("max", [node for node in nodes if node != NOTHING] or [NOTHING])
