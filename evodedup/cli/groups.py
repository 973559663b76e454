"""Letting a command take a whole group of options as one parameter."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from typing import Annotated, Any, NamedTuple, get_args

from typer import Option

Given = dict[str, Any]
"""The options that the user gave, as API keyword arguments. To take a group, annotate a command's parameter with
`Annotated[Given, {name: Member}]`."""


class Member(NamedTuple):
    annotation: Any
    parse: Callable[[Any], Any] | None = None
    """Converts the option's value into the API's argument."""


def member(panel: str, metavar: str | None, help: str, kind: Any = str, parse: Any = None) -> Member:
    """Declares one option of a group. `--help` lists it under the heading `panel`."""
    return Member(Annotated[kind | None, Option(metavar=metavar, help=help, rich_help_panel=panel)], parse)


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Wraps a command for Typer, replacing each group by one parameter for each of its members."""
    groups: dict[str, dict[str, Member]] = {}
    parameters = []
    for name, parameter in signature(command).parameters.items():
        kind, details = get_args(parameter.annotation)
        if kind == Given:
            groups[name] = details
            for option, (annotation, _) in details.items():
                parameters.append(Parameter(option, Parameter.KEYWORD_ONLY, default=None, annotation=annotation))
        else:
            parameters.append(parameter.replace(kind=Parameter.KEYWORD_ONLY))

    @wraps(command)
    def call(**values: Any) -> None:
        gathered: dict[str, Given] = {name: {} for name in groups}
        for name, members in groups.items():
            for option, (_, parse) in members.items():
                if (value := values.pop(option)) not in (None, []):
                    gathered[name][option] = parse(value) if parse else value
        command(**values, **gathered)

    call.__signature__ = signature(command).replace(parameters=parameters)  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return call
