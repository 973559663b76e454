"""From the learning options of a call to the configuration of its training."""

from evodedup.api.arguments import as_list
from evodedup.api.options import DataOptions, LearningOptions, given
from evodedup.config import Config, load_config
from evodedup.learners.fitness import imported_fitness
from evodedup.learners.registry import Learner, check_usable, resolved


def settings_of(options: DataOptions) -> Config:
    stated = given(options, LearningOptions)
    stated |= {"ignore": as_list(stated.get("ignore")), "fitness": imported_fitness(stated.get("fitness"))}
    return load_config(stated.pop("config", None), **stated)


def settings_and_learner(options: LearningOptions) -> tuple[Config, Learner | None]:
    """The learner is None unless it is the user's own, which the configuration only names."""
    name, custom = resolved(given(options, LearningOptions).get("learner"))
    named: LearningOptions = {**options, "learner": name}
    settings = settings_of(named)
    check_usable(settings, custom)
    return settings, custom


def files_named(options: DataOptions) -> tuple[object, ...]:
    """The inputs among the options, which no output may replace."""
    return options.get("config"), options.get("synonyms")
