"""Checking the public functions' arguments against their annotations, so that a wrong one gets a plain message."""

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

ConfigArgument: TypeAlias = str | PathLike[str] | Mapping[str, Any]
ColumnName: TypeAlias = Annotated[str, "the name of a column"]
TwoIds: TypeAlias = Annotated[tuple[object, object], "two ids"]

KINDS: dict[Any, tuple[Any, str]] = {
    str: (str, "text"),
    Literal: (str, "a name"),
    PathLike: (PathLike, "a path"),
    bool: (object, "True or False"),
    int: (Integral, "a whole number"),
    float: (Real, "a number, such as 0.9"),
    Sequence: (Iterable, "a list"),
    tuple: (Collection, "a tuple"),
    Mapping: (Mapping, "a dict"),
    Callable: (Callable, "a function"),
    Any: (object, "anything"),
    Frame: (object, "a table"),
}
"""For a type in an annotation, the values that pass for it, such as numpy's numbers, and the words for it. Tables,
names and the contents of lists and dicts are checked where they are read, which can say more about them."""


def checked(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Makes a function refuse an argument of the wrong type before any work is done.

    A group of options, as in `**options: Unpack[Group]`, is spelled out in its signature and at its docstring's end.
    """
    declared, documentation = signature(function), cleandoc(function.__doc__ or "")
    parameters = dict(declared.parameters)
    if options := parameters.pop("options", None):
        (group,) = get_args(options.annotation)
        for name, annotated in group.__annotations__.items():
            annotation, description = get_args(annotated)
            parameters[name] = Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            documentation += "\n" + fill(
                f"{name}: {description}", 112, initial_indent=" " * 4, subsequent_indent=" " * 8
            )
    declared = declared.replace(parameters=list(parameters.values()))
    annotations = {name: p.annotation for name, p in parameters.items() if p.annotation is not p.empty}

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
        for name, value in declared.bind(*args, **kwargs).arguments.items():
            if name in annotations and parameters[name].kind is not Parameter.VAR_POSITIONAL:
                _check(name, value, annotations[name])
        return function(*args, **kwargs)

    call.__signature__ = declared  # type: ignore[attr-defined]
    call.__annotations__ = annotations | {"return": declared.return_annotation}
    call.__doc__ = documentation
    return call


def _check(name: str, value: object, annotation: Any) -> None:
    kinds = _kinds(annotation)
    is_truth_value = isinstance(value, bool)  # which Python counts as a number
    if object not in kinds and (is_truth_value or not isinstance(value, tuple(kinds))):
        unsaid = (NoneType, str) if PathLike in kinds else (NoneType,)  # "a path" covers text
        words = " or ".join(words for kind, words in kinds.items() if kind not in unsaid)
        raise InputError(f"{name} takes {words}, not the {type(value).__name__} {value!r:.40}.")


def _kinds(annotation: Any) -> dict[Any, str]:
    """The classes whose instances pass for an annotation, each with its words."""
    origin, inner = get_origin(annotation) or annotation, get_args(annotation)
    if origin in (Union, UnionType):
        return {kind: words for member in inner for kind, words in _kinds(member).items()}
    if origin is Annotated:
        return dict.fromkeys(_kinds(inner[0]), inner[1])
    kind, words = KINDS.get(origin) or (origin, f"an evodedup.{origin.__name__}")
    return {kind: words}


def as_list(names: str | Iterable[str] | None) -> list[str] | None:
    """Lets a single name stand for a list of one."""
    if names is None:
        return None
    return [names] if isinstance(names, str) else [str(name) for name in names]
