"""Evolve one short, readable formula that finds duplicate records."""

from importlib import import_module
from typing import TYPE_CHECKING

from evodedup.errors import EvodedupError, FormulaError, InputError, ModelError, OutputError

if TYPE_CHECKING:
    from evodedup.comparing import Comparison, compare
    from evodedup.model import Model, load, train
    from evodedup.no_labels import dedupe, label
    from evodedup.tour import demo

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
    "Model": "model",
    "load": "model",
    "train": "model",
    "dedupe": "no_labels",
    "label": "no_labels",
    "demo": "tour",
    "Comparison": "comparing",
    "compare": "comparing",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'evodedup' has no attribute {name!r}")
    return getattr(import_module(f"evodedup.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
