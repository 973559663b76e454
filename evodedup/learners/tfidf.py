"""The TF-IDF cosine of whole records against a threshold, as in section 2.1 of Pan and Chen (2023)."""

from typing import Literal

from pydantic import Field

from evodedup.formula.nodes import Leaf
from evodedup.learners.odds import with_threshold
from evodedup.learners.task import LearnedFormula, Task
from evodedup.schema import Strict

PUBLISHED_THRESHOLD = 0.7


class Settings(Strict):
    threshold: float | None = Field(None, ge=0.01, le=1)
    tokens: Literal["word", "gram"] = "word"


def learn(task: Task, settings: Settings) -> LearnedFormula:
    return with_threshold(Leaf(f"{settings.tokens}_cosine"), task, settings.threshold, PUBLISHED_THRESHOLD)
