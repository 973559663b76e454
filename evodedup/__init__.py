"""Evolve one short, readable formula that finds duplicate records."""

from importlib import import_module
from typing import TYPE_CHECKING

from evodedup.errors import EvodedupError, FormulaError, InputError, ModelError, OutputError

if TYPE_CHECKING:  # `X as X` tells type checkers that a name is public
    from evodedup.api.asking import Questions as Questions
    from evodedup.api.comparison import Comparison as Comparison
    from evodedup.api.comparison import compare as compare
    from evodedup.api.demo import demo as demo
    from evodedup.api.estimator import Deduplicator as Deduplicator
    from evodedup.api.evidence import examples as examples
    from evodedup.api.index import Index as Index
    from evodedup.api.index import Match as Match
    from evodedup.api.inspecting import Inspector as Inspector
    from evodedup.api.joining import join as join
    from evodedup.api.learning import dedupe as dedupe
    from evodedup.api.learning import label as label
    from evodedup.api.learning import run as run
    from evodedup.api.learning import train as train
    from evodedup.api.model import Model as Model
    from evodedup.api.model import load as load
    from evodedup.api.result import Result as Result
    from evodedup.api.unifying import unify as unify
    from evodedup.distributed.outcome import Outcome as Outcome
    from evodedup.evidence.custom import add_measure as add_measure
    from evodedup.learners.optimiser import from_optimiser as from_optimiser
    from evodedup.records.read import read as read
    from evodedup.results.delivery import Outputs as Outputs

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
__all__ = ["EvodedupError", "FormulaError", "InputError", "ModelError", "OutputError"]
__all__ += _MODULES


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'evodedup' has no attribute {name!r}")
    return getattr(import_module(f"evodedup.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
