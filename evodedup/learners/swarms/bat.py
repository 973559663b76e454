"""The bat algorithm, after Yang (2010): each bat flies towards the best position so far, or searches around it.

    flying:     velocity += (best - position) * a random frequency;  try position + velocity
    searching:  try best + a random step of up to the mean loudness

A bat that moves to a better position grows quieter and pulses more, so it flies more and searches ever closer.
"""

from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from evodedup.learners.swarms.swarm import Cost, SwarmSettings, learn_weights
from evodedup.learners.task import LearnedFormula, Task


class Settings(SwarmSettings):
    lowest_frequency: float = Field(0, ge=0, le=100)
    highest_frequency: float = Field(2, ge=0, le=100)
    loudness: float = Field(1, gt=0, le=1)
    """At the start: a bat's chance of taking a better position, and the width of the search around the best."""
    quietening: float = Field(0.9, gt=0, le=1)
    """The share of its loudness that a bat keeps when it moves."""
    pulse_rate: float = Field(0.5, ge=0, le=1)
    """What each bat's pulse rate rises to: the chance of flying on rather than searching around the best."""
    pulse_growth: float = Field(0.9, gt=0)

    @model_validator(mode="after")
    def _frequencies_in_order(self) -> Self:
        if self.lowest_frequency > self.highest_frequency:
            raise ValueError("lowest_frequency is above highest_frequency")
        return self


def learn(task: Task, settings: Settings) -> LearnedFormula:
    return learn_weights(task, settings, partial(fly, settings=settings, rng=task.rng))


def fly(cost: Cost, start: np.ndarray, settings: Settings, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yields the best position so far, once for each scoring of the swarm."""
    size = len(start)
    positions = start.copy()
    velocities = np.zeros_like(start)
    costs = cost(start)
    loudness = np.full(size, settings.loudness, float)
    pulse_rate = np.zeros(size)
    best, lowest = start[costs.argmin()], costs.min()
    for step in count(1):
        yield best
        frequency = rng.uniform(settings.lowest_frequency, settings.highest_frequency, (size, 1))
        velocities += (best - positions) * frequency
        around_best = best + rng.uniform(-1, 1, start.shape) * loudness.mean()
        searches = rng.random(size) > pulse_rate
        tried = np.where(searches[:, None], around_best, positions + velocities).clip(-1, 1)
        tried_costs = cost(tried)
        moves = (tried_costs < costs) & (rng.random(size) < loudness)
        positions[moves], costs[moves] = tried[moves], tried_costs[moves]
        loudness[moves] *= settings.quietening
        pulse_rate[moves] = settings.pulse_rate * (1 - np.exp(-settings.pulse_growth * step))
        if tried_costs.min() < lowest:
            best, lowest = tried[tried_costs.argmin()], tried_costs.min()
