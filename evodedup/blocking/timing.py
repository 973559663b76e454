"""An estimate of the time that applying a model takes, in the nanoseconds of `Measure.cost`.

It serves only to compare models. The constants are the stages of applying one to a million customers, and of the
search for neighbours among 200,000 titles.
"""

from dataclasses import dataclass

from evodedup.blocking.keys import Key
from evodedup.blocking.plan import Plan
from evodedup.evidence.context import Context
from evodedup.evidence.registry import by_work, cost
from evodedup.formula.nodes import Node, leaves

RECORD = 2_400  # reading, clustering and writing
COLUMN = 450  # cleaning
KEY = 100  # sorting
NEIGHBOUR_SEARCH = 50_000
CHANCE_PAIRS = 0.15  # for each record and key, which large data makes and a sample does not


@dataclass(frozen=True)
class Timing:
    """For each record: the time of all but the evidence, and the pairs whose evidence is computed."""

    fixed: float = RECORD
    pairs: float = 1

    def of(self, evidence: float) -> float:
        return self.fixed + self.pairs * evidence


def timing(plan: Plan, context: Context) -> Timing:
    """`context` holds the candidates that the plan gives. Every column counts as cleaned: a formula that drops
    columns to save that time mistakes strangers for matches in large data."""
    keys = sum(not (isinstance(key, Key) and key.optional) for key in plan.keys)
    blocking = KEY * keys + (NEIGHBOUR_SEARCH if plan.neighbours else 0)
    pairs = len(context.candidates) / max(len(context.records), 1) + CHANCE_PAIRS * keys
    return Timing(RECORD + COLUMN * len(context.records.columns) + blocking, pairs)


def time_of(formula: Node, plan: Plan, context: Context) -> float:
    """For each record."""
    return timing(plan, context).of(sum(cost(group[0], context.statistics) for group in by_work(leaves(formula))))
