"""Infers the kind of entity that a row describes, and from that each column's initial role."""

from dataclasses import replace

import numpy as np

from evodedup.knowledge.kinds import OTHERS, EntityKind, Knowledge, Role
from evodedup.records.column import MISSING, Column
from evodedup.records.table import Records
from evodedup.training import constants as c
from evodedup.training.start.comparisons import ColumnComparison, Comparer, chance_of_equality, meaning_of


def kind_of(records: Records, knowledge: Knowledge) -> EntityKind:
    """The kind of entity, judged by the columns filled in over 60% of rows or, if no kind fits, in over 30%.

    So a list that always names a firm, and sometimes a contact, is a list of firms.
    """
    shares = [(meaning_of(records, name, knowledge), filled(column)) for name, column in records.columns.items()]
    for least in (c.MOST, c.MANY):
        kinds = knowledge.kinds_for({meaning for meaning, share in shares if share > least})
        if len(kinds) > 1:  # a specific kind fits, besides the catch-all that is always last
            break
    return kinds[0]


def filled(column: Column) -> float:
    """The share of the records that hold a value."""
    return float((column.codes != MISSING).mean())


def role_of(name: str, kind: EntityKind, comparer: Comparer) -> Role:
    records, meaning = comparer.pool.records, comparer.meaning(name)
    column = records.columns[name]
    if column.meaning.name in kind.nothing and not comparer.knowledge.comparison(column.meaning.name).method:
        return "nothing"  # check the recognised meaning too, since `meaning` has fallen back to "unknown ..."
    if meaning in kind.proves and records.sources > 1:
        is_first = records.source == 0
        if (np.intersect1d(column.codes[is_first], column.codes[~is_first]) == MISSING).all():
            return "nothing"  # the sources share no value, so they use different key systems
    return kind.role(meaning) or "presumed"


def comparisons_of(name: str, role: Role, kind: EntityKind, comparer: Comparer) -> list[ColumnComparison]:
    """Each way in which the column may be compared, the strictest first."""
    records, meaning, declared = comparer.pool.records, comparer.meaning(name), comparer.declared(name)
    column, is_listed = records.columns[name], kind.role(meaning) is not None
    group = (column.meaning.group or meaning) if is_listed and meaning == column.meaning.name else f"column {name}"
    group = kind.groups.get(meaning if is_listed else OTHERS, group)
    usual = declared.defining if role in ("defines", "presumed") and declared.defining else declared.method
    first, *others = kind.methods.get(meaning, [usual, *declared.alternatives])
    methods = [first, *(method for method in others if comparer.suits(name, method))]
    chance = chance_of_equality(column, records.distinct, declared.chance)
    comparisons = (comparer.compare(name, method, chance) for method in methods)
    return [replace(comparison, role=role, group=group, is_listed=is_listed) for comparison in comparisons]
