"""The bat algorithm, after Yang (2010): each bat flies towards the best position so far, or searches around it.

    flying:     velocity += (best - position) * a random frequency;  try position + velocity
    searching:  try best + a random step of up to the mean loudness

When a bat improves, its loudness falls (smaller search steps) and its pulse rate rises (it flies more, searches less).
"""

from functools import partial
from itertools import count
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from evodedup.learners.optimiser import Loss, SwarmSettings, search
from evodedup.learners.task import LearnedFormula, Task


class Settings(SwarmSettings):
    lowest_frequency: float = Field(0, ge=0, le=100)
    highest_frequency: float = Field(2, ge=0, le=100)
    loudness: float = Field(1, gt=0, le=1)
    quietening: float = Field(0.9, gt=0, le=1)
    pulse_rate: float = Field(0.5, ge=0, le=1)
    pulse_growth: float = Field(0.9, gt=0)

    @model_validator(mode="after")
    def _frequencies_in_order(self) -> Self:
        if self.lowest_frequency > self.highest_frequency:
            raise ValueError("lowest_frequency is above highest_frequency")
        return self


def learn(task: Task, settings: Settings) -> LearnedFormula:
    return search(partial(minimise, settings=settings), task, settings)


def minimise(loss: Loss, bounds: np.ndarray, rng: np.random.Generator, settings: Settings) -> np.ndarray:
    size, (low, high) = settings.size, bounds.T
    positions = rng.uniform(low, high, (size, len(bounds)))
    velocities = np.zeros_like(positions)
    losses = loss(positions)
    loudness, pulse_rate = np.full(size, settings.loudness, float), np.zeros(size)
    best, lowest = positions[losses.argmin()].copy(), losses.min()
    for step in count(1):  # `loss` raises BudgetSpent to end the loop
        frequency = rng.uniform(settings.lowest_frequency, settings.highest_frequency, (size, 1))
        velocities += (best - positions) * frequency
        around_best = best + rng.uniform(-1, 1, positions.shape) * loudness.mean()
        searches = rng.random(size) > pulse_rate
        tried = np.where(searches[:, None], around_best, positions + velocities).clip(low, high)
        tried_losses = loss(tried)
        moves = (tried_losses < losses) & (rng.random(size) < loudness)
        positions[moves], losses[moves] = tried[moves], tried_losses[moves]
        loudness[moves] *= settings.quietening
        pulse_rate[moves] = settings.pulse_rate * (1 - np.exp(-settings.pulse_growth * step))
        if tried_losses.min() < lowest:
            best, lowest = tried[tried_losses.argmin()], tried_losses.min()
    return best
