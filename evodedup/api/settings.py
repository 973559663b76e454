"""Turning the learning options of a call into a `Config`."""

from evodedup.api.options import DataOptions, LearningOptions, given
from evodedup.config import Config, load_config
from evodedup.learners.fitness import imported_fitness
from evodedup.learners.registry import Learner, check_usable, resolved


def config_of(options: DataOptions, learner: str | None = None) -> Config:
    stated = given(options, LearningOptions)
    stated |= {"learner": learner, "fitness": imported_fitness(stated.get("fitness"))}
    return load_config(stated.pop("config", None), **stated)


def config_and_learner(options: LearningOptions) -> tuple[Config, Learner | None]:
    """Returns the `Config` for the options, and the custom learner or None. A `Config` holds only a learner's name."""
    name, custom = resolved(given(options, LearningOptions).get("learner"))
    config = config_of(options, name)
    check_usable(config, custom)
    return config, custom
