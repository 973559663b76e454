"""A pair as its pattern: how far each column agrees or differs, also one that the starting formula passes over."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evodedup.formula.nodes import Leaf, Node
from evodedup.knowledge.kinds import BUILT_IN, Knowledge
from evodedup.training.agreement import compare_column, ramp
from evodedup.training.answers import constants as c
from evodedup.training.constants import FEWEST_ENTITIES, PROOF
from evodedup.training.pool import Pool
from evodedup.training.starting import StartingModel

WHOLE_RECORD = Leaf("gram_cosine")


@dataclass(frozen=True)
class ComparedColumn:
    name: str
    agrees: Node
    differs: Node
    conflicts: list[Node]
    """Whether each value holds a word, or a number, that the other lacks."""
    additions: list[Node]
    """Whether one of the two does."""
    chance: float
    """How often two records hold the same value."""
    weight: float
    """The log-odds that agreement adds against strangers."""


@dataclass(frozen=True)
class Patterns:
    pool: Pool
    start: StartingModel
    knowledge: Knowledge = BUILT_IN

    @cached_property
    def columns(self) -> list[ComparedColumn]:
        records, clues = self.pool.records, {clue.name: clue for clue in self.start.clues}
        compared = []
        for name, column in records.columns.items():
            if column.is_group:
                continue
            holders = np.bincount(column.codes[records.distinct], minlength=2)[1:].astype(float)
            chance = min((holders @ (holders - 1) + 0.5) / max(holders.sum() * (holders.sum() - 1), 1), 1)
            clue = clues.get(name)
            agrees, differs = (clue.agrees, clue.differs) if clue else compare_column(self.pool, name, self.knowledge)
            weight = min(max(-np.log(chance), self.start.weight(clue) if clue else 0), self.needed + PROOF)
            has_words = clue is not None and bool(clue.agreement.conflicts)
            conflicts = [ramp(Leaf("word_conflict", (name,)), 0, 0.3), Leaf("number_conflict", (name,))] * has_words
            additions: list[Node] = [Leaf("extra_word", (name,))] * has_words
            compared.append(ComparedColumn(name, agrees, differs, conflicts, additions, float(chance), float(weight)))
        return compared

    @property
    def needed(self) -> float:
        """The weight of agreement that chance cannot explain."""
        return float(np.log(max(self.start.rates.entities, FEWEST_ENTITIES)))

    def surplus(self) -> np.ndarray:
        """For each pair, the weight of all that agrees less what is `needed`. Differences do not count."""
        shared = (column.weight * self.pool.score(column.agrees) for column in self.columns)
        return sum(shared, np.full(len(self.pool), -self.needed))

    def points(self, odds: np.ndarray) -> np.ndarray:
        """A row for each pair, with near rows for pairs of like pattern. `odds` are the formula's log-odds."""
        score = self.pool.score
        axes = [2 * score(WHOLE_RECORD), c.OPINION_AXIS * np.tanh(odds / c.SURE_ODDS)]
        for column in self.columns:
            scale = 1 - column.chance  # agreement says little where strangers agree too
            differs = score(column.differs)
            axes.append(scale * (score(column.agrees) - differs))
            axes += [scale * (1 - differs) * score(node) for node in column.conflicts]
            axes += [scale * (1 - differs) * score(node) / 2 for node in column.additions]
        for side in ("left", "right") if self.start.is_linking else ():
            lead, rival = (score(Leaf(WHOLE_RECORD.measure, (), f"{view}_{side}")) for view in ("lead", "rival"))
            axes.append(np.tanh((lead - rival) / c.CLEAR_MARGIN))
        return np.stack([axis.astype(np.float32) for axis in axes], axis=1)
