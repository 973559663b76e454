"""Decorators that derive a public function's argument documentation and type checks from its annotations."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import wraps
from inspect import Parameter, cleandoc, signature
from numbers import Integral, Real
from os import PathLike
from textwrap import fill
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, ParamSpec, TypeAlias, TypeVar, Union, get_args, get_origin

from evodedup.errors import InputError
from evodedup.records.frames import Frame

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

ColumnName: TypeAlias = Annotated[str, "column"]
TwoIds: TypeAlias = tuple[object, object]

ACCEPTED: dict[Any, tuple[Any, str]] = {
    str: (str, "text"),
    ColumnName: (str, "the name of a column"),
    TwoIds: (Collection, "two ids"),
    Literal: (str, "a name"),
    PathLike: (PathLike, "a path"),
    bool: (object, "True or False"),
    int: (Integral, "a whole number"),
    float: (Real, "a number, such as 0.9"),
    Sequence: (Iterable, "a list"),
    Mapping: (Mapping, "a dict"),
    Callable: (Callable, "a function"),
    Any: (object, "anything"),
    Frame: (object, "a table"),
}
"""Maps an annotated type to (the class accepted for it, its name in error messages). The number classes also accept
numpy's numbers. Tables and the contents of lists and dicts are checked later, by the code that reads them."""


def documented(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Decorator that fills in the signature and the `Args:` section that `help()` shows for a function.

    `**options: Unpack[Group]` becomes one keyword parameter for each option in the group. The description in an
    annotation of the form `Annotated[type, description]` moves to the docstring's `Args:` section.
    """
    declared = signature(function)
    parameters = dict(declared.parameters)
    if options := parameters.pop("options", None):
        for name, annotation in get_args(options.annotation)[0].__annotations__.items():
            parameters[name] = Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
    summary, _, written = cleandoc(function.__doc__ or "").partition("\n\nArgs:\n")
    entries = {name: entry for entry, name in re.findall(r"^( {4}(\w+).*(?:\n {8}.*)*)", written, re.MULTILINE)}
    for name, parameter in parameters.items():
        if get_origin(parameter.annotation) is Annotated and parameter.annotation not in ACCEPTED:
            annotation, description = get_args(parameter.annotation)
            parameters[name] = parameter.replace(annotation=annotation)
            entries[name] = fill(f"{name}: {description}", 112, initial_indent=" " * 4, subsequent_indent=" " * 8)
    function.__doc__ = "\n".join([summary, "", "Args:", *(entries[name] for name in parameters if name in entries)])
    function.__signature__ = declared.replace(parameters=list(parameters.values()))  # type: ignore[attr-defined]
    function.__annotations__ = {name: p.annotation for name, p in parameters.items() if p.annotation is not p.empty}
    function.__annotations__["return"] = declared.return_annotation
    return function


def checked(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Decorator that applies `documented`, and raises InputError on a call with an argument of the wrong type."""
    declared = signature(documented(function))

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
        for name, value in declared.bind(*args, **kwargs).arguments.items():
            _check(name, value, function.__annotations__.get(name, Any))
        return function(*args, **kwargs)

    return call


def _check(name: str, value: object, annotation: Any) -> None:
    accepted = _accepted(annotation)
    is_bool = isinstance(value, bool)  # bool is a subclass of int, so it would otherwise pass as a number
    if object not in accepted and (is_bool or not isinstance(value, tuple(accepted))):
        # The error omits None, and omits "text" if it already says "a path".
        unmentioned = (NoneType, str) if PathLike in accepted else (NoneType,)
        expected = " or ".join(words for kind, words in accepted.items() if kind not in unmentioned)
        raise InputError(f"{name} takes {expected}, not the {type(value).__name__} {value!r:.40}.")


def _accepted(annotation: Any) -> dict[Any, str]:
    """Returns a dict that maps each class the annotation accepts to its name in error messages."""
    origin = get_origin(annotation) or annotation
    if origin in (Union, UnionType):
        return {kind: words for member in get_args(annotation) for kind, words in _accepted(member).items()}
    kind, words = ACCEPTED.get(annotation) or ACCEPTED.get(origin) or (origin, f"an evodedup.{origin.__name__}")
    return {kind: words}
