"""DogmatiX, after Weis and Naumann (2005): weighs the values on which two records agree against those that conflict.

    similarity = agreed / (agreed + disputed)

`agreed` sums the soft IDF, log(records / records that hold either value), of the pairs of similar values, and
`disputed` that of the contradictory ones. A value that the other record lacks counts in neither.
"""

from pydantic import Field

from evodedup.errors import InputError
from evodedup.evidence.bank import has_several
from evodedup.evidence.context import Statistics
from evodedup.evidence.soft_idf import SCALE
from evodedup.formula.nodes import Const, Leaf, Named, Node, Op, joined
from evodedup.learners.odds import with_threshold
from evodedup.learners.task import LearnedFormula, Task
from evodedup.learners.xmldup.network import fullest
from evodedup.records.column import MISSING
from evodedup.schema import Strict

PUBLISHED_THRESHOLD = 0.55
LEAST_DIVISOR = 0.001  # avoids dividing by 0, so that a pair with nothing to compare scores 0


class Settings(Strict):
    threshold: float | None = Field(None, ge=0.01, le=1)
    radius: int | None = Field(None, ge=1)
    closest: int | None = Field(None, ge=1)
    least_filled: float = Field(0, ge=0, le=1)
    repeated: bool = True


def description(statistics: Statistics, settings: Settings) -> list[str]:
    """Selects the columns to compare, by the paper's heuristics. The paper calls them a record's "description"."""
    columns = statistics.records.columns
    chosen = [
        name
        for name, column in columns.items()
        if not column.is_group
        and (settings.radius is None or name.count("/") < settings.radius)
        and (column.codes > 0).mean() >= settings.least_filled
        and (settings.repeated or not has_several(name, statistics))
    ]
    if not chosen:
        raise InputError("The settings of dogmatix leave no column. Loosen radius, least_filled or repeated.")
    # `closest` takes the shallowest columns, and among those the ones with the fewest missing values.
    chosen.sort(key=lambda name: (name.count("/"), columns[name].counts[MISSING], name))
    return fullest(chosen[: settings.closest], statistics)


def learn(task: Task, settings: Settings) -> LearnedFormula:
    columns = description(task.context.statistics, settings)

    def total(measure: str) -> Node:
        return Op("*", (Const(float(SCALE)), joined("+", (Leaf(measure, (name,)) for name in columns))))

    agreed = Named("agreed", total("similar"))
    disputed = Named("disputed", total("contradictory"))
    divisor = Op("max", (Op("+", (agreed, disputed)), Const(LEAST_DIVISOR)))
    return with_threshold(Op("/", (agreed, divisor)), task, settings.threshold, PUBLISHED_THRESHOLD)
