"""DogmatiX: the soft IDF of two records' similar values, against that of their contradictory ones."""

from pydantic import Field

from evodedup.errors import InputError
from evodedup.evidence.bank import has_several
from evodedup.evidence.context import Statistics
from evodedup.evidence.soft_idf import SCALE
from evodedup.formula.nodes import Const, Leaf, Named, Node, Op, joined
from evodedup.learners.task import Learned, Task
from evodedup.learners.tfidf import SLOPE
from evodedup.learners.xmldup.network import fullest
from evodedup.schema import Strict

LEAST_DIVISOR = 0.001  # of the highest soft IDF, so that 0 / 0 is 0


class Settings(Strict):
    threshold: float = Field(0.55, ge=0.01, le=1)
    radius: int | None = Field(None, ge=1)
    closest: int | None = Field(None, ge=1)
    least_filled: float = Field(0, ge=0, le=1)
    repeated: bool = True


def description(statistics: Statistics, settings: Settings) -> list[str]:
    """The columns that describe a record."""
    chosen = [
        name
        for name, column in statistics.records.columns.items()
        if not column.is_group
        and (settings.radius is None or name.count("/") < settings.radius)
        and (column.codes > 0).mean() >= settings.least_filled
        and (settings.repeated or not has_several(name, statistics))
    ]
    if not chosen:
        raise InputError("The settings of dogmatix leave no column. Loosen radius, least_filled or repeated.")
    empty = {name: column.counts[0] for name, column in statistics.records.columns.items()}
    return fullest(
        sorted(chosen, key=lambda name: (name.count("/"), empty[name], name))[: settings.closest], statistics
    )


def learn(task: Task, settings: Settings) -> Learned:
    columns = description(task.context.statistics, settings)

    def total(measure: str) -> Node:
        return Op("*", (Const(float(SCALE)), joined("+", (Leaf(measure, (name,)) for name in columns))))

    agreed, disputed = Named("agreed", total("similar")), Named("disputed", total("contradictory"))
    divisor = Op("max", (Op("+", (agreed, disputed)), Const(LEAST_DIVISOR)))
    return Learned(Op("/", (agreed, divisor)), settings.threshold, SLOPE, adapts=False)
