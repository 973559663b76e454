"""Evolve one short, readable formula that finds duplicate records."""

from importlib import import_module
from typing import TYPE_CHECKING

from evodedup.errors import EvodedupError, FormulaError, InputError, ModelError, OutputError

if TYPE_CHECKING:
    from evodedup.api.asking import Questions
    from evodedup.api.comparison import Comparison, compare
    from evodedup.api.demo import demo
    from evodedup.api.estimator import Deduplicator
    from evodedup.api.evidence import examples
    from evodedup.api.index import Index, Match
    from evodedup.api.inspecting import Inspector
    from evodedup.api.joining import join
    from evodedup.api.learning import dedupe, label, run, train
    from evodedup.api.model import Model, load
    from evodedup.api.result import Result
    from evodedup.api.unifying import unify
    from evodedup.distributed.outcome import Outcome
    from evodedup.evidence.custom import add_measure
    from evodedup.learners.optimiser import from_optimiser
    from evodedup.records.read import read
    from evodedup.results.delivery import Outputs

__all__ = [
    "Comparison",
    "Deduplicator",
    "EvodedupError",
    "FormulaError",
    "Index",
    "InputError",
    "Inspector",
    "Match",
    "Model",
    "ModelError",
    "Outcome",
    "OutputError",
    "Outputs",
    "Questions",
    "Result",
    "add_measure",
    "compare",
    "dedupe",
    "demo",
    "examples",
    "from_optimiser",
    "join",
    "label",
    "load",
    "read",
    "run",
    "train",
    "unify",
]

# Each name's module is imported on first use, so that `evodedup --help` does not wait for numpy.
_MODULES = {
    "Comparison": "api.comparison",
    "Deduplicator": "api.estimator",
    "Index": "api.index",
    "Inspector": "api.inspecting",
    "Match": "api.index",
    "Model": "api.model",
    "Outcome": "distributed.outcome",
    "Outputs": "results.delivery",
    "Questions": "api.asking",
    "Result": "api.result",
    "add_measure": "evidence.custom",
    "compare": "api.comparison",
    "dedupe": "api.learning",
    "demo": "api.demo",
    "examples": "api.evidence",
    "from_optimiser": "learners.optimiser",
    "join": "api.joining",
    "label": "api.learning",
    "load": "api.model",
    "read": "records.read",
    "run": "api.learning",
    "train": "api.learning",
    "unify": "api.unifying",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'evodedup' has no attribute {name!r}")
    return getattr(import_module(f"evodedup.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
