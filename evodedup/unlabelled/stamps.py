"""Columns that tell of a row rather than of its subject, such as its number or date of entry. They part duplicates."""

import numpy as np

from evodedup.evidence.closeness import holds_coordinates
from evodedup.evidence.context import Context
from evodedup.formula.nodes import Leaf
from evodedup.matching.scoring import score_pairs
from evodedup.records.column import MISSING, Column
from evodedup.records.pairs import Pairs
from evodedup.unlabelled.likeness import contradiction
from evodedup.unlabelled.pool import Pool

LOOKED_AT = 2_000  # of the likest pairs
FEWEST_TWINS = 5
FEWEST_OTHER_COLUMNS = 3  # agreeing on fewer may well be chance
MOSTLY = 0.8  # of the twins differ in such a column


def stamps(pool: Pool) -> list[str]:
    """The dates, amounts and serial numbers that differ between twins: records that contradict in nothing else."""
    columns = {name: column for name, column in pool.context.records.columns.items() if not column.is_group}
    suspects = [name for name, column in columns.items() if _may_be_stamp(column)]
    if not suspects:
        return []
    pairs = pool.pairs[np.argsort(-pool.cosine, kind="stable")[:LOOKED_AT]]
    agreeing, is_twin = np.zeros(len(pairs)), np.ones(len(pairs), bool)
    for name, column in columns.items():
        if name not in suspects and column.kind != "category":
            is_twin &= score_pairs(contradiction(name, column), pool.context, pairs) == 0
            agreeing += _both_hold(pool.context, name, pairs)
    twins = pairs[is_twin & (agreeing >= FEWEST_OTHER_COLUMNS)]
    return [name for name in suspects if _differs(pool.context, name, twins[_both_hold(pool.context, name, twins)])]


def _may_be_stamp(column: Column) -> bool:
    if column.kind == "code":
        return column.counts[1:].max(initial=0) == 1 and column.may_be_numbering
    return column.kind == "date" or column.kind == "number" and not holds_coordinates(column)


def _differs(context: Context, name: str, twins: Pairs) -> bool:
    column = context.records.columns[name]
    if (column.codes[twins.left] != column.codes[twins.right]).sum() < max(FEWEST_TWINS, MOSTLY * len(twins)):
        return False
    if column.kind != "number":
        return True
    # Two shops' prices of one thing differ too, but by less than those of two things.
    strangers = Pairs(twins.left, np.roll(twins.right, len(twins) // 2))
    own, by_chance = (1 - score_pairs(Leaf("close", (name,)), context, some).mean() for some in (twins, strangers))
    return bool(own > MOSTLY * by_chance)


def _both_hold(context: Context, name: str, pairs: Pairs) -> np.ndarray:
    codes = context.records.columns[name].codes
    return (codes[pairs.left] != MISSING) & (codes[pairs.right] != MISSING)
