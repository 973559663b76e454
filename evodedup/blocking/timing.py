"""An estimate of the time that applying a model takes, in the nanoseconds of `Measure.cost`.

The estimate serves only to compare models. Its constants are times per record, measured by applying a model to a
million customers, and by searching for neighbours among 200,000 titles.
"""

from dataclasses import dataclass

from evodedup.blocking.keys import Key
from evodedup.blocking.plan import Plan
from evodedup.evidence.context import Context
from evodedup.evidence.registry import total_cost
from evodedup.formula.nodes import Node, leaves

RECORD = 2_400  # reading, clustering and writing
COLUMN = 450  # cleaning one column
KEY = 100  # sorting by one key
NEIGHBOUR_SEARCH = 50_000
CHANCE_PAIRS = 0.15  # extra pairs per record and key: chance collisions that occur in large data but not in a sample


@dataclass(frozen=True)
class Timing:
    """A linear cost model: time per record = `fixed` + `pairs` per record * time to compare one pair."""

    fixed: float = RECORD
    pairs: float = 1

    def of(self, evidence: float) -> float:
        return self.fixed + self.pairs * evidence


def timing(plan: Plan, context: Context) -> Timing:
    """Estimates the `Timing` of a plan whose candidates are in `context`. Cleaning time counts even for unused columns.
    Otherwise the estimate would reward dropping columns, which causes false matches in large data."""
    keys = sum(not (isinstance(key, Key) and key.optional) for key in plan.keys)
    blocking = KEY * keys + (NEIGHBOUR_SEARCH if plan.neighbours else 0)
    pairs = len(context.candidates) / max(len(context.records), 1) + CHANCE_PAIRS * keys
    return Timing(RECORD + COLUMN * len(context.records.columns) + blocking, pairs)


def time_of(formula: Node, plan: Plan, context: Context) -> float:
    """The estimated time per record."""
    return timing(plan, context).of(total_cost(leaves(formula), context.statistics))
