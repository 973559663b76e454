"""The types of the Python API's arguments. The command line's are settled by its parser."""

from collections.abc import Callable, Iterable, Mapping, Sized
from functools import wraps
from inspect import signature
from numbers import Integral, Real
from os import PathLike
from types import NoneType
from typing import Any, ParamSpec, TypeVar

from evodedup.errors import InputError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

EXPECTED: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(("threshold", "precision"), (Real, "a number, such as 0.9")),
    **dict.fromkeys(("output", "changes", "report", "model", "path", "folder"), (str | PathLike, "a path")),
    **dict.fromkeys(("text", "to"), (str, "text")),
    "id": (str, "the name of a column"),
    "partition_size": (Integral, "a whole number"),
    "questions": (Real | NoneType, "a number, or None for no limit"),
    "config": (str | PathLike | Mapping, "a path or a dict"),
    "rules": (Mapping, "a dict from columns to rules"),
    "learners": (Iterable, "a list of names"),
    "pair": (Sized, "two ids"),
    "answer": (Callable, "a function of two records"),
}
"""By name, since a name means the same in every call. Tables and settings are checked where they are read."""


def checked(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Refuses an argument of the wrong type before any work is done."""
    declared = signature(function)

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        for name, value in declared.bind_partial(*args, **kwargs).arguments.items():
            kind, words = EXPECTED.get(name, (object, ""))
            if not isinstance(value, kind) and value is not declared.parameters[name].default:
                raise InputError(f"{name} takes {words}, not the {type(value).__name__} {value!r:.40}.")
        return function(*args, **kwargs)

    return call
