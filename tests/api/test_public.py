"""What holds for every public function."""

import inspect
import re
import typing

import pytest
import typer

import evodedup
from evodedup.cli import app


def public_functions():
    for name in evodedup.__all__:
        item = getattr(evodedup, name)
        if inspect.isfunction(item):
            yield item
        else:
            members = inspect.getmembers(item, inspect.isfunction)
            own = (method for _, method in members if method.__module__.startswith("evodedup."))
            yield from (method for method in own if not method.__name__.startswith("_"))


@pytest.mark.parametrize("function", [*public_functions(), evodedup.Outputs], ids=lambda item: item.__qualname__)
def test_every_argument_is_documented_and_typed(function):
    arguments = set(inspect.signature(function).parameters) - {"self"}
    listed = re.findall(r"^    ([\w, ]+):", inspect.getdoc(function).partition("Args:")[2], re.MULTILINE)
    assert {name for line in listed for name in line.split(", ")} == arguments
    assert arguments <= set(typing.get_type_hints(function))


def test_dedupe_takes_every_option_of_apply():
    arguments = [set(inspect.signature(call).parameters) for call in (evodedup.Model.apply, evodedup.dedupe)]
    assert arguments[0] - arguments[1] == {"self"}
    commands = typer.main.get_command(app).commands
    options = [{option.name for option in commands[name].params} for name in ("apply", "dedupe")]
    assert options[0] - options[1] == {"scheduler", "partition_size"}


@pytest.mark.parametrize("name", ["train", "dedupe", "label", "join"])
def test_whatever_learns_takes_the_options_on_columns(name):
    wanted = {"ignore", "meaning", "on", "must_agree", "same_if", "synonyms"}
    assert wanted <= set(inspect.signature(getattr(evodedup, name)).parameters)
    assert wanted <= {option.name for option in typer.main.get_command(app).commands[name].params}
