"""Particle swarm optimisation on pyswarms, with every particle drawn to the best of the whole swarm."""

import logging.config
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from types import ModuleType
from unittest.mock import patch

import numpy as np
from pydantic import Field

from evodedup.learners.swarms.swarm import Cost, SwarmSettings, learn_weights
from evodedup.learners.task import Learned, Task


class Settings(SwarmSettings):
    inertia: float = Field(0.72984, ge=0, le=1)
    cognitive: float = Field(1.496172, ge=0, le=4)
    social: float = Field(1.496172, ge=0, le=4)


def learn(task: Task, settings: Settings) -> Learned:
    return learn_weights(task, settings, partial(fly, settings=settings, rng=task.rng))


def fly(
    cost: Cost, start: np.ndarray, settings: Settings, rng: np.random.Generator, reach: int | None = None
) -> Iterator[np.ndarray]:
    """A particle follows the best of the `reach` on each side of it in a ring or, without that, the best of all."""
    backend, (size, dimensions) = _backend(), start.shape
    options = {"w": settings.inertia, "c1": settings.cognitive, "c2": settings.social}
    swarm = backend.Swarm(start, (rng.uniform(-1, 1, start.shape) - start) / 2, options=options)
    swarm.pbest_pos, swarm.pbest_cost = start, np.full(size, np.inf)
    topology = backend.topology.Star() if reach is None else backend.topology.Ring(static=True)
    if reach is not None:  # left to itself, pyswarms takes the nearest particles in space
        topology.neighbor_idx = (np.arange(size)[:, None] + np.arange(-reach, reach + 1)) % size
    bounds, walls = (np.full(dimensions, -1.0), np.ones(dimensions)), backend.BoundaryHandler("nearest")
    while True:
        swarm.current_cost = cost(swarm.position)
        swarm.pbest_pos, swarm.pbest_cost = backend.compute_pbest(swarm)
        swarm.best_pos, swarm.best_cost = topology.compute_gbest(swarm, p=2, k=2 * (reach or 0) + 1)
        yield swarm.pbest_pos[swarm.pbest_cost.argmin()]
        with _seeded(rng):
            swarm.velocity = topology.compute_velocity(swarm)
        swarm.position = topology.compute_position(swarm, bounds, walls)


@cache
def _backend() -> ModuleType:
    """pyswarms, kept from writing report.log and replacing the caller's log handlers whenever it makes an object."""
    with patch.object(logging.config, "dictConfig"):
        import pyswarms.backend.topology
    pyswarms.utils.Reporter._setup_logger = lambda self, path=None: None
    return pyswarms.backend


@contextmanager
def _seeded(rng: np.random.Generator) -> Iterator[None]:
    """pyswarms draws from numpy's global generator, which belongs to the caller."""
    state = np.random.get_state()
    np.random.seed(rng.integers(2**32))
    try:
        yield
    finally:
        np.random.set_state(state)
