"""Checking the types of the public functions' arguments, so that a wrong one gets a plain message."""

from collections.abc import Callable, Iterable, Mapping, Sized
from functools import wraps
from inspect import signature
from numbers import Integral, Real
from os import PathLike
from types import NoneType
from typing import Any, ParamSpec, TypeAlias, TypeVar

from evodedup.errors import InputError
from evodedup.results.delivery import Outputs

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

ConfigArgument: TypeAlias = str | PathLike[str] | Mapping[str, Any]

PATHS: tuple[str, ...] = (
    "output",
    "pairs",
    "golden",
    "changes",
    "report",
    "clean",
    "removed",
    "model",
    "path",
    "folder",
)
PATHS += ("mapping", "save_model")
EXPECTED: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(PATHS, (str | PathLike, "a path")),
    **dict.fromkeys(("threshold", "precision"), (Real, "a number, such as 0.9")),
    **dict.fromkeys(("text", "to", "how"), (str, "text")),
    **dict.fromkeys(("id", "column"), (str, "the name of a column")),
    "ignore": (Iterable, "a list of columns"),
    "meaning": (Mapping, "a dict from columns to meanings"),
    "on": (Mapping, "a dict from the first table's columns to the second's"),
    "partition_size": (Integral, "a whole number"),
    "index.source": (Integral, "a whole number"),
    "lookup.record": (Mapping, "a dict from columns to values"),
    "questions": (Real | NoneType, "a number, or None for no limit"),
    "config": (str | PathLike | Mapping, "a path or a dict"),
    "rules": (Mapping, "a dict from columns to rules"),
    "learners": (Iterable | Callable, "a list of names or functions"),
    **dict.fromkeys(("learner", "fitness"), (str | Callable, "a name or a function")),
    "pair": (Sized, "two ids"),
    "answer": (Callable, "a function of two records"),
    "review.pairs": (Integral, "a whole number"),
    "join.model": (object, "a model or a path"),  # `load` checks whatever is no model
    "outputs": (Outputs, "an evodedup.Outputs"),
}
"""For each argument's name, the types that it takes and the words for them. A key `function.name` overrides `name`
in that function. Tables and settings are checked where they are read."""


def checked(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Makes a function refuse an argument of the wrong type before any work is done."""
    declared = signature(function)

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
        for name, value in declared.bind_partial(*args, **kwargs).arguments.items():
            types, words = EXPECTED.get(f"{function.__name__}.{name}") or EXPECTED.get(name, (object, ""))
            if not isinstance(value, types) and value is not declared.parameters[name].default:
                raise InputError(f"{name} takes {words}, not the {type(value).__name__} {value!r:.40}.")
        return function(*args, **kwargs)

    return call


def as_list(names: str | Iterable[str] | None) -> list[str] | None:
    """Lets a single name stand for a list of one."""
    if names is None:
        return None
    return [names] if isinstance(names, str) else [str(name) for name in names]
