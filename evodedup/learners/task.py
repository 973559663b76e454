"""What a learner is given, and what it returns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import count, takewhile
from time import thread_time
from typing import NamedTuple

import numpy as np

from evodedup.blocking.timing import Timing
from evodedup.config import Preference
from evodedup.evidence.context import Context
from evodedup.formula.nodes import Node
from evodedup.learners.examples import Examples
from evodedup.learners.fitness import Fitness


@dataclass(frozen=True)
class Budget:
    """Limits that replace a search's own stopping rule. The search ends after the round that reaches either limit."""

    evaluations: int | None = None
    """The number of formulas scored."""
    seconds: float | None = None
    """Processor time, so that runs which share a core still get equal budgets."""


class Step(NamedTuple):
    """A search's progress after one round: total evaluations, total seconds, and the best training fitness so far."""

    evaluations: int
    seconds: float
    fitness: float


@dataclass(frozen=True)
class Task:
    examples: Examples
    context: Context
    rng: np.random.Generator
    budget: Budget | None = None
    timing: Timing = Timing()
    """Estimates how long applying a formula takes under the chosen blocking."""
    fitness: Fitness | None = None
    """What a searching learner maximises. None selects the learner's default."""


@dataclass(frozen=True)
class LearnedFormula:
    formula: Node
    boundary: float = 0
    """The score at which a match is as likely as not."""
    slope: float = 1
    """Log-odds for each unit of score."""
    adapts: bool = True
    """Whether the log-odds are shifted to suit each data set. False for a method with a fixed boundary."""
    history: tuple[Step, ...] = ()
    """The search's progress after each round. Empty for a learner that does not search."""
    alternatives: Mapping[Preference, Node] = field(default_factory=dict)
    """The formulas for the preferences "short" and "fast", if the learner offers them."""
    threshold: float | None = None
    """The lowest probability that counts as a match, if the fitness fixes one. None lets training choose it."""


@dataclass(frozen=True)
class Meter:
    """Enforces a search's budget and keeps its history. Loop over `rounds`, and call `record` in each."""

    budget: Budget | None
    started: float = field(default_factory=thread_time)
    steps: list[Step] = field(default_factory=lambda: [Step(0, 0, -np.inf)])

    @property
    def is_spent(self) -> bool:
        if self.budget is None or len(self.steps) == 1:  # the first round always runs
            return False
        evaluations, seconds = (np.inf if n is None else n for n in (self.budget.evaluations, self.budget.seconds))
        return self.steps[-1].evaluations >= evaluations or thread_time() - self.started >= seconds

    def rounds(self, default: int) -> Iterable[int]:
        """Counts from 0 until the budget is spent or, without a budget, up to `default`."""
        return range(default) if self.budget is None else takewhile(lambda _: not self.is_spent, count())

    def record(self, evaluations: int, fitness: float) -> None:
        """Records a round that scored `evaluations` formulas, of which the best reached `fitness`."""
        last, seconds = self.steps[-1], thread_time() - self.started
        self.steps.append(Step(last.evaluations + evaluations, seconds, max(last.fitness, float(fitness))))

    @property
    def history(self) -> tuple[Step, ...]:
        return tuple(self.steps[1:])
