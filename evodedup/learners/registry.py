"""The learners by name. Each is a module with `Settings` and `learn(task, settings)`, imported on first use."""

import random
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

from evodedup.config import Config, validated
from evodedup.errors import FormulaError, InputError
from evodedup.evidence.registry import vocabulary
from evodedup.extensions import ExtensionError, imported, name_of, running
from evodedup.formula.nodes import leaves
from evodedup.formula.parse import parse
from evodedup.formula.printing import to_line
from evodedup.learners.odds import guarded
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
"""These learn from the records alone. Given labels, all but udd fit their threshold to them."""
TAKE_A_FITNESS = ("gp", "gp-classic", "pso", "pso-local", "bat")
DETERMINISTIC = ("logistic", "tfidf", "xmldup", "dogmatix")  # these ignore the random seed

LearnerFunction = Callable[[Task], str | LearnedFormula]
"""A user's learner. It returns a log-odds formula as text, or a `LearnedFormula` if built by `from_optimiser`."""


def learner(name: str, settings: Mapping[str, Any]) -> Learner:
    """Imports the named learner, and returns its `learn` function bound to the validated settings."""
    if name not in LEARNERS:
        raise InputError(
            f"There is no learner {name!r}. Choose from {', '.join(LEARNERS)}; `train` also takes best. "
            "Give one of your own as an argument, module:function, since a configuration never imports code."
        )
    state = random.getstate()
    module = import_module(LEARNERS[name])
    random.setstate(state)  # importing scikit-learn advances the global random state, so restore it
    return partial(module.learn, settings=validated(module.Settings, settings, f"The settings of {name}"))


def resolved(asked: str | LearnerFunction | None) -> tuple[str | None, Learner | None]:
    """Resolves a `learner` argument to (name, function). The function is None unless the learner is the user's own."""
    if asked is None or isinstance(asked, str) and ":" not in asked:
        return asked, None
    if not isinstance(asked, str) and not callable(asked):
        raise InputError(f"The {type(asked).__name__} {asked!r:.40} is no learner. Give a name or a function.")
    name, function = (asked, imported("learner", asked)) if isinstance(asked, str) else (name_of(asked), asked)
    if name in (*LEARNERS, "best"):
        name = f"custom-{name}"
    return name, partial(_learn_with, function, f"The learner {name}")


def _learn_with(function: LearnerFunction, what: str, task: Task) -> LearnedFormula:
    with running(what):
        learned = function(replace(task, examples=deepcopy(task.examples)))  # a copy, as user code may modify it
    if isinstance(learned, LearnedFormula):
        return learned
    if not isinstance(learned, str):
        raise ExtensionError(f"{what} returned the {type(learned).__name__} {learned!r:.40}, not a formula's text.")
    try:
        formula = parse(learned, vocabulary(task.context.records.columns))
    except FormulaError as error:
        raise ExtensionError(f"{what} returned a wrong formula: {error}") from None
    if unknown := [leaf for leaf in leaves(formula) if leaf not in task.examples.row_of]:
        raise ExtensionError(f"{what} used {to_line(unknown[0])}, which is not among the evidence of its task.")
    return guarded(LearnedFormula(formula))


def check_usable(config: Config, custom: Learner | None) -> None:
    """Refuses a fitness or settings that the learner would silently ignore."""
    if custom and config.settings:
        raise InputError(f"The learner {config.learner} takes no [settings]. Set those in its own code.")
    if config.fitness and config.learner in (*LEARNERS, "best") and config.learner not in TAKE_A_FITNESS:
        raise InputError(f"The learner {config.learner} takes no fitness. These do: {', '.join(TAKE_A_FITNESS)}.")
