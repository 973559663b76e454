"""The TF-IDF cosine of whole records against a fixed threshold. Nothing is learned, so it needs no labels."""

from typing import Literal

from pydantic import Field

from evodedup.formula.nodes import Leaf
from evodedup.learners.task import Learned, Task
from evodedup.schema import Strict

SLOPE = 20  # with no labels to fit it on: 0.1 above the threshold is a probability of 0.88


class Settings(Strict):
    threshold: float = Field(0.7, ge=0.01, le=1)
    tokens: Literal["word", "gram"] = "word"


def learn(task: Task, settings: Settings) -> Learned:
    return Learned(Leaf(f"{settings.tokens}_cosine"), settings.threshold, SLOPE, adapts=False)
