"""Particle swarm optimisation in which a particle hears only its neighbours in a ring."""

from functools import partial

from pydantic import Field

from evodedup.learners.swarms import pso
from evodedup.learners.swarms.swarm import learn_with
from evodedup.learners.task import LearnedFormula, Task


class Settings(pso.Settings):
    reach: int = Field(1, ge=1, le=500)
    """Neighbours on each side."""


def learn(task: Task, settings: Settings) -> LearnedFormula:
    return learn_with(partial(pso.minimise, reach=settings.reach), task, settings)
