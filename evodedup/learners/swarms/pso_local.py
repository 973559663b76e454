"""Particle swarm optimisation in which each particle follows the best of its neighbours in a ring (local best)."""

from functools import partial

from pydantic import Field

from evodedup.learners.optimiser import search
from evodedup.learners.swarms import pso
from evodedup.learners.task import LearnedFormula, Task


class Settings(pso.Settings):
    reach: int = Field(1, ge=1, le=500)


def learn(task: Task, settings: Settings) -> LearnedFormula:
    return search(partial(pso.minimise, settings=settings, reach=settings.reach), task, settings)
