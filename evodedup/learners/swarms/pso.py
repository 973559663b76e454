"""Particle swarm optimisation on pyswarms, with every particle drawn to the best of the whole swarm.

    velocity = inertia * velocity + cognitive * r1 * (own best - position) + social * r2 * (swarm's best - position)
    position += velocity

r1 and r2 are random, from 0 to 1. The default coefficients are those of Clerc and Kennedy (2002).
"""

import logging.config
from functools import cache, partial
from types import ModuleType
from typing import NoReturn

import numpy as np
from pydantic import Field

from evodedup.learners.optimiser import Loss, SwarmSettings, search
from evodedup.learners.task import LearnedFormula, Task


class Settings(SwarmSettings):
    inertia: float = Field(0.72984, ge=0, le=1)
    cognitive: float = Field(1.496172, ge=0, le=4)
    social: float = Field(1.496172, ge=0, le=4)


def learn(task: Task, settings: Settings) -> LearnedFormula:
    return search(partial(minimise, settings=settings), task, settings)


def minimise(
    loss: Loss, bounds: np.ndarray, rng: np.random.Generator, settings: Settings, reach: int | None = None
) -> NoReturn:
    """Runs the swarm. With `reach`, each particle follows the best of that many ring neighbours on each side."""
    backend, size, (low, high) = _backend(), settings.size, bounds.T
    start = rng.uniform(low, high, (size, len(bounds)))
    options = {"w": settings.inertia, "c1": settings.cognitive, "c2": settings.social}
    velocities = (rng.uniform(low, high, start.shape) - start) / 2  # halfway to a random point
    swarm = backend.Swarm(start, velocities, options=options)
    swarm.pbest_pos, swarm.pbest_cost = start, np.full(size, np.inf)
    topology = backend.topology.Star() if reach is None else backend.topology.Ring(static=True)
    if reach is not None:  # use neighbours by index; pyswarms' default is the nearest particles in space
        topology.neighbor_idx = (np.arange(size)[:, None] + np.arange(-reach, reach + 1)) % size
    walls = backend.BoundaryHandler("nearest")  # a particle that would leave the bounds stops at them
    while True:  # `loss` raises BudgetSpent to end the loop
        swarm.current_cost = loss(swarm.position)
        swarm.pbest_pos, swarm.pbest_cost = backend.compute_pbest(swarm)
        # Ring requires k, the neighbourhood size, and p, a Minkowski norm that is unused with fixed neighbours.
        swarm.best_pos, swarm.best_cost = topology.compute_gbest(swarm, p=2, k=2 * (reach or 0) + 1)
        # pyswarms draws from numpy's global generator, so that is seeded for this call and then restored.
        state = np.random.get_state()
        np.random.seed(rng.integers(2**32))
        swarm.velocity = topology.compute_velocity(swarm)
        np.random.set_state(state)
        swarm.position = topology.compute_position(swarm, (low, high), walls)


@cache
def _backend() -> ModuleType:
    """Imports pyswarms with its logging disabled: it would write report.log and replace the caller's log handlers."""
    configure = logging.config.dictConfig
    logging.config.dictConfig = lambda config: None  # the import itself configures logging
    try:
        import pyswarms.backend.topology
    finally:
        logging.config.dictConfig = configure
    pyswarms.utils.Reporter._setup_logger = lambda self, path=None: None
    return pyswarms.backend
