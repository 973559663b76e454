"""A pair's pattern is its comparison vector over all columns, even those that the starting formula ignores."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evodedup.formula.nodes import Leaf, Node
from evodedup.knowledge.kinds import BUILT_IN, Knowledge
from evodedup.training import constants as c
from evodedup.training.building import ramp
from evodedup.training.pool import Pool
from evodedup.training.start.comparisons import Comparer
from evodedup.training.start.model import StartingModel

WHOLE_RECORD = Leaf("gram_cosine")


@dataclass(frozen=True)
class PatternColumn:
    name: str
    agrees: Node
    differs: Node
    conflicts: list[Node]
    """For text: whether both values have a word, or a number, that the other lacks."""
    additions: list[Node]
    """For text: whether one value has a word that the other lacks."""
    chance: float
    """How often two records hold the same value."""
    weight: float
    """The log-odds that agreement adds to a match."""


@dataclass(frozen=True)
class Patterns:
    pool: Pool
    start: StartingModel
    knowledge: Knowledge = BUILT_IN

    @cached_property
    def columns(self) -> list[PatternColumn]:
        return [self._column(name) for name, column in self.pool.records.columns.items() if not column.is_group]

    def _column(self, name: str) -> PatternColumn:
        records = self.pool.records
        holders = np.bincount(records.columns[name].codes[records.distinct], minlength=2)[1:].astype(float)
        chance = min((holders @ (holders - 1) + 0.5) / max(holders.sum() * (holders.sum() - 1), 1), 1)
        used = next((column for column in self.start.columns if column.name == name), None)
        compared = used or Comparer(self.pool, len(records), self.knowledge).compare(name)
        weight = min(
            max(-np.log(chance), self.start.weight(used) if used else 0), self.start.log_entities + c.SURE_MATCH
        )
        conflicts: list[Node] = []
        additions: list[Node] = []
        if used and used.conflicts:
            conflicts = [ramp(used.leaf("word_conflict"), 0, c.MANY), used.leaf("number_conflict")]
            additions = [used.leaf("extra_word")]
        return PatternColumn(name, compared.agrees, compared.differs, conflicts, additions, float(chance), weight)

    def surplus(self) -> np.ndarray:
        """Each pair's total match weight of agreeing columns, minus the weight needed to rule out chance."""
        shared = (column.weight * self.pool.score(column.agrees) for column in self.columns)
        return sum(shared, np.full(len(self.pool), -self.start.log_entities))

    def points(self, odds: np.ndarray) -> np.ndarray:
        """Embeds each pair as a vector, so that similar patterns lie close together. `odds` are a formula's scores."""
        score = self.pool.score
        axes = [2 * score(WHOLE_RECORD), c.OPINION_AXIS * np.tanh(odds / c.SURE_ODDS)]
        for column in self.columns:
            scale = 1 - column.chance  # down-weight columns in which unrelated records often agree
            differs = score(column.differs)
            axes.append(scale * (score(column.agrees) - differs))
            axes += [scale * (1 - differs) * score(node) for node in column.conflicts]
            axes += [scale * (1 - differs) * score(node) / 2 for node in column.additions]
        for side in ("left", "right") if self.start.is_linking else ():
            lead, rival = (score(Leaf(WHOLE_RECORD.measure, (), f"{view}_{side}")) for view in ("lead", "rival"))
            axes.append(np.tanh((lead - rival) / c.CLEAR_MARGIN))
        return np.stack([axis.astype(np.float32) for axis in axes], axis=1)
