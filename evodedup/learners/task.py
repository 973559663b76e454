"""What a learner is given, and what it returns."""

from dataclasses import dataclass

import numpy as np

from evodedup.evidence.context import Context
from evodedup.formula.nodes import Node
from evodedup.learners.examples import Examples


@dataclass(frozen=True)
class Task:
    examples: Examples
    context: Context
    rng: np.random.Generator


@dataclass(frozen=True)
class Learned:
    formula: Node
    boundary: float = 0
    """The score at which a match is as likely as not."""
    slope: float = 1
    """Log-odds for each unit of score."""
    adapts: bool = True
    """Whether the odds follow the data at hand. A method with a fixed boundary keeps it."""
