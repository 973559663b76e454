"""What a row is about, and the role that this gives each column before the rows have been compared."""

from dataclasses import dataclass

import numpy as np

from evodedup.formula.nodes import Leaf, Node
from evodedup.knowledge.comparisons import Comparison
from evodedup.knowledge.kinds import EntityKind, Knowledge, Role
from evodedup.records.column import MISSING, Column
from evodedup.records.table import Records
from evodedup.training.agreement import Agreement, Comparer, label_of
from evodedup.training.constants import MANY, MOST


@dataclass(frozen=True)
class Clue:
    """One column as the starting formula reads it."""

    name: str
    label: str
    """Its entry in comparisons.toml and kinds.toml."""
    group: str
    """Columns of one group repeat each other's evidence."""
    comparison: Comparison
    agreement: Agreement
    role: Role
    is_listed: bool
    """Whether the kind of entity lists the label. Otherwise the column may be unrelated to the entity."""
    is_shared: bool = False
    """Whether distinct things share its values, so that an equal one proves nothing."""

    @property
    def agrees(self) -> Node:
        return self.agreement.agrees

    @property
    def differs(self) -> Node:
        return self.agreement.differs

    @property
    def equal(self) -> Node:
        return self.agreement.equal

    @property
    def is_defining(self) -> bool:
        return self.role in ("defines", "presumed")

    @property
    def is_telling(self) -> bool:
        return self.role == "tells"

    def leaf(self, measure: str, view: str = "") -> Leaf:
        return Leaf(measure, (self.name,), view)


def kind_of(records: Records, knowledge: Knowledge) -> EntityKind:
    """By the columns that most rows fill. If those say nothing, by the columns that many rows fill.

    So a list that always names a firm, and sometimes a contact, is one of firms.
    """
    shares = [(label_of(records, name, knowledge), filled(column)) for name, column in records.columns.items()]
    for least in (MOST, MANY):
        kinds = knowledge.kinds_for({label for label, share in shares if share > least})
        if len(kinds) > 1:
            break
    return kinds[0]


def filled(column: Column) -> float:
    """The share of the records that hold a value."""
    return float((column.codes != MISSING).mean())


def role_of(name: str, kind: EntityKind, comparer: Comparer) -> Role:
    records, label = comparer.pool.records, comparer.label(name)
    column = records.columns[name]
    if column.meaning.name in kind.nothing and not comparer.knowledge.comparison(column.meaning.name).method:
        return "nothing"  # its label tells only how its values look
    if label in kind.proves and records.sources > 1:
        is_first = records.source == 0
        if (np.intersect1d(column.codes[is_first], column.codes[~is_first]) == MISSING).all():
            return "nothing"  # each source numbers things in its own way
    return kind.role(label) or "presumed"


def methods_of(name: str, role: Role, kind: EntityKind, comparer: Comparer) -> list[str]:
    """The column's method, and then its alternatives."""
    comparison = comparer.comparison(name)
    usual = comparison.defining if role in ("defines", "presumed") and comparison.defining else comparison.method
    first, *others = kind.methods.get(comparer.label(name), [usual, *comparison.alternatives])
    return [first, *(other for other in others if comparer.suits(name, comparer.knowledge.method(other)))]
