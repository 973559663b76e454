"""Every learner by name. Each is a module with `Settings` and `learn(task, settings)`, imported when asked for."""

import random
from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from typing import Any

from evodedup.config import validated
from evodedup.errors import InputError
from evodedup.learners.task import LearnedFormula, Task

Learner = Callable[[Task], LearnedFormula]

LEARNERS = {
    "gp": "evodedup.learners.gp.evolve",
    "gp-classic": "evodedup.learners.gp.classic",
    "pso": "evodedup.learners.swarms.pso",
    "pso-local": "evodedup.learners.swarms.pso_local",
    "bat": "evodedup.learners.swarms.bat",
    "logistic": "evodedup.learners.logistic",
    "neural": "evodedup.learners.neural",
    "tree": "evodedup.learners.tree",
    "udd": "evodedup.learners.udd",
    "tfidf": "evodedup.learners.tfidf",
    "xmldup": "evodedup.learners.xmldup.learn",
    "dogmatix": "evodedup.learners.dogmatix",
}
NEED_NO_LABELS = ("udd", "tfidf", "xmldup", "dogmatix")
"""These can do with the task's context alone. All but udd fit their threshold to its examples, if there are any."""


def learner(name: str, settings: Mapping[str, Any]) -> Learner:
    """The learner of that name, with its settings checked and filled in."""
    if name not in LEARNERS:
        raise InputError(f"There is no learner {name!r}. Choose from {', '.join(LEARNERS)}; `train` also takes best.")
    state = random.getstate()
    module = import_module(LEARNERS[name])
    random.setstate(state)  # merely importing scikit-learn draws from the caller's generator
    return partial(module.learn, settings=validated(module.Settings, settings, f"The settings of {name}"))
