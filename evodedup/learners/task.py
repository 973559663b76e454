"""What a learner is given, and what it returns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import count, takewhile
from time import thread_time

import numpy as np

from evodedup.blocking.timing import Timing
from evodedup.config import Preference
from evodedup.evidence.context import Context
from evodedup.formula.nodes import Node
from evodedup.learners.examples import Examples
from evodedup.learners.fitness import Fitness


@dataclass(frozen=True)
class Budget:
    """Replaces a searching learner's own stopping rule. It stops after the round in which either limit is reached."""

    evaluations: int | None = None
    """Candidate formulas scored."""
    seconds: float | None = None
    """Of processor time, so that runs which share a core still get the same."""


@dataclass(frozen=True)
class Step:
    evaluations: int
    seconds: float
    fitness: float
    """The best so far, on the training examples."""


@dataclass(frozen=True)
class Task:
    examples: Examples
    context: Context
    rng: np.random.Generator
    budget: Budget | None = None
    timing: Timing = Timing()
    """What applying a formula takes with the blocking at hand."""
    fitness: Fitness | None = None
    """None leaves a searching learner its own."""


@dataclass(frozen=True)
class LearnedFormula:
    formula: Node
    boundary: float = 0
    """The score at which a match is as likely as not."""
    slope: float = 1
    """Log-odds for each unit of score."""
    adapts: bool = True
    """Whether the odds follow the data at hand. A method with a fixed boundary keeps it."""
    history: tuple[Step, ...] = ()
    """Empty unless the learner searches."""
    alternatives: Mapping[Preference, Node] = field(default_factory=dict)
    """The formulas for those who prefer something else to accuracy, if the learner offers any."""
    threshold: float | None = None
    """The probability from which a pair matches, if the fitness has settled that."""


@dataclass(frozen=True)
class Meter:
    """Keeps a search to its budget, and its history. Loop over `rounds`, and `record` in each."""

    budget: Budget | None
    started: float = field(default_factory=thread_time)
    steps: list[Step] = field(default_factory=lambda: [Step(0, 0, -np.inf)])

    @property
    def is_spent(self) -> bool:
        """Never before the first round."""
        if self.budget is None or len(self.steps) == 1:
            return False
        evaluations, seconds = (np.inf if n is None else n for n in (self.budget.evaluations, self.budget.seconds))
        return self.steps[-1].evaluations >= evaluations or thread_time() - self.started >= seconds

    def rounds(self, own: int) -> Iterable[int]:
        """0, 1, 2 and so on: `own` of them without a budget, else until it is spent."""
        return range(own) if self.budget is None else takewhile(lambda _: not self.is_spent, count())

    def record(self, evaluations: int, fitness: float) -> None:
        """Notes that so many more formulas were scored, of which the best reached `fitness`."""
        last, seconds = self.steps[-1], thread_time() - self.started
        self.steps.append(Step(last.evaluations + evaluations, seconds, max(last.fitness, float(fitness))))

    @property
    def history(self) -> tuple[Step, ...]:
        return tuple(self.steps[1:])
