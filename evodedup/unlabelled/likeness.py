"""A formula that needs no learning: what two records share, less the columns in which they contradict each other."""

import numpy as np

from evodedup.cleaning.meanings import Kind
from evodedup.evidence.closeness import holds_coordinates
from evodedup.evidence.context import Statistics
from evodedup.evidence.tokens import rarity
from evodedup.formula.nodes import Const, Leaf, Node, Op, joined, weighted
from evodedup.records.column import MISSING, Column

SPELLINGS: dict[Kind, tuple[str, ...]] = {
    "name": ("edits", "starts"),
    "text": ("gram_within",),
    "code": ("edits", "starts"),
    "date": ("edits",),
    "number": ("close",),
    "category": ("same",),
}
"""Two values contradict each other if they are unlike in all these ways."""
UNLIKE = (0.3, 0.6)  # from more than a typo to another value
CONTRADICTION = 0.1  # of likeness, in a column whose values are all rare
ELSEWHERE = 0.5  # the same for a coordinate; the branches of a chain differ in little else
RELATIVES = 0.3  # the same for another name with another date; a household shares all the rest
ANOTHER_DAY = (0.4, 1.0)  # from more than one slip
SPARSE = (0.6, 0.9)  # of what a usual record holds, the share that a pair lacks
SPARSENESS = 0.6  # of likeness; two rows that hold only the same first name are as alike as can be


def likeness(statistics: Statistics) -> Node:
    """At most 1, which is for equal records."""
    columns = {name: column for name, column in statistics.records.columns.items() if not column.is_group}
    telling = {name: _mean_rarity(column) for name, column in columns.items()}
    held = {name: telling[name] * float((column.codes != MISSING).mean()) for name, column in columns.items()}
    total = max(sum(held.values()), np.finfo(float).tiny)
    lacking = _sum([(held[name] / total, Leaf("missing", (name,))) for name in columns])
    against = [(-_cost(column) * telling[name], contradiction(name, column)) for name, column in columns.items()]
    dates = [_ramp(Leaf("typos", (name,), "unlike"), ANOTHER_DAY) for name in columns if columns[name].kind == "date"]
    names = [contradiction(name, column) for name, column in columns.items() if column.kind == "name"]
    if dates and names:
        against.append((-RELATIVES, Op("min", (joined("max", dates), joined("max", names)))))
    return _sum([(1, _shared(statistics)), *against, (-SPARSENESS, _ramp(lacking, SPARSE))])


def _shared(statistics: Statistics) -> Node:
    columns = statistics.records.columns
    if any(column.kind != "number" for column in columns.values()):
        return Leaf("gram_cosine")
    return _sum([(1 / len(columns), Leaf("same", (name,))) for name in columns])  # the whole record omits numbers


def _mean_rarity(column: Column) -> float:
    counts = column.counts[1:]
    return float(rarity(counts, len(column.codes)) @ counts / max(counts.sum(), 1))


def _cost(column: Column) -> float:
    return ELSEWHERE if holds_coordinates(column) else CONTRADICTION


def contradiction(name: str, column: Column) -> Node:
    measures = ("decimals",) if holds_coordinates(column) else SPELLINGS[column.kind]
    return _ramp(joined("min", (Leaf(measure, (name,), "unlike") for measure in measures)), UNLIKE)


def _ramp(node: Node, ends: tuple[float, float]) -> Node:
    return Op("ramp", (node, *map(Const, ends)))


def _sum(terms: list[tuple[float, Node]]) -> Node:
    return joined("+", [weighted(round(weight, 3), node) for weight, node in terms if round(weight, 3)] or [Const(0.0)])
