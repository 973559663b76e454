"""What the swarm learners share. Each is a minimiser that goes on until its budget is spent."""

from collections.abc import Callable
from functools import partial
from typing import NoReturn

from pydantic import Field

from evodedup.learners.optimiser import SumSettings, from_optimiser
from evodedup.learners.task import LearnedFormula, Task


class SwarmSettings(SumSettings):
    size: int = Field(40, ge=3, le=1000)
    steps: int = Field(150, ge=1)


def learn_with(minimise: Callable[..., NoReturn], task: Task, settings: SwarmSettings) -> LearnedFormula:
    return from_optimiser(
        partial(minimise, settings=settings),
        evaluations=settings.size * settings.steps,
        most_terms=settings.most_terms,
        node_penalty=settings.node_penalty,
    )(task)
