"""Dates that say when a row was entered, rather than what it is about. They contradict every duplicate."""

import numpy as np

from evodedup.evidence.context import Context
from evodedup.records.pairs import Pairs
from evodedup.records.table import MISSING
from evodedup.resolve.scoring import score_pairs
from evodedup.unlabelled.likeness import contradiction
from evodedup.unlabelled.pool import Pool

LOOKED_AT = 2_000  # of the likest pairs
FEWEST_TWINS = 5
FEWEST_OTHER_COLUMNS = 3  # agreeing on fewer may well be chance
MOSTLY = 0.8  # of the twins differ in such a date


def stamps(pool: Pool) -> list[str]:
    """The date columns that differ between twins: records that contradict each other in nothing but dates."""
    columns = {name: column for name, column in pool.context.records.columns.items() if not column.is_group}
    dates = [name for name, column in columns.items() if column.kind == "date"]
    if not dates:
        return []
    pairs = pool.pairs[np.argsort(-pool.cosine, kind="stable")[:LOOKED_AT]]
    agreeing, is_twin = np.zeros(len(pairs)), np.ones(len(pairs), bool)
    for name, column in columns.items():
        if column.kind not in ("date", "category"):
            is_twin &= score_pairs(contradiction(name, column.kind), pool.context, pairs) == 0
            agreeing += _both_hold(pool.context, name, pairs)
    twins, found = pairs[is_twin & (agreeing >= FEWEST_OTHER_COLUMNS)], []
    for name in dates:
        held, codes = twins[_both_hold(pool.context, name, twins)], columns[name].codes
        if (codes[held.left] != codes[held.right]).sum() >= max(FEWEST_TWINS, MOSTLY * len(held)):
            found.append(name)
    return found


def _both_hold(context: Context, name: str, pairs: Pairs) -> np.ndarray:
    codes = context.records.columns[name].codes
    return (codes[pairs.left] != MISSING) & (codes[pairs.right] != MISSING)
