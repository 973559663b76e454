"""Evolve one short, readable formula that finds duplicate records."""

from importlib import import_module
from typing import TYPE_CHECKING

from evodedup.errors import EvodedupError, FormulaError, InputError, ModelError, OutputError

if TYPE_CHECKING:
    from evodedup.api.comparison import Comparison, compare
    from evodedup.api.demo import demo
    from evodedup.api.learning import dedupe, label
    from evodedup.api.model import Model, load, train

__all__ = [
    "Comparison",
    "EvodedupError",
    "FormulaError",
    "InputError",
    "Model",
    "ModelError",
    "OutputError",
    "compare",
    "dedupe",
    "demo",
    "label",
    "load",
    "train",
]

# Imported on first use, so that `evodedup --help` does not wait for numpy.
_HOMES = {
    "Model": "api.model",
    "load": "api.model",
    "train": "api.model",
    "dedupe": "api.learning",
    "label": "api.learning",
    "demo": "api.demo",
    "Comparison": "api.comparison",
    "compare": "api.comparison",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'evodedup' has no attribute {name!r}")
    return getattr(import_module(f"evodedup.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
