"""What holds for every public function."""

import inspect
import pickle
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


DATA = {"id", "ignore", "meaning", "on", "must_agree", "same_if", "synonyms", "link", "within", "config", "seed"}
METHOD = {"learner", "fitness", "prefer"}
APPLYING = {"id", "constraints", "threshold", "precision"}


def arguments_of(function):
    return set(inspect.signature(function).parameters)


def flags_of(name):
    return {option.name for option in typer.main.get_command(app).commands[name].params}


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        *((name, DATA | METHOD) for name in ("train", "run", "dedupe", "join", "Deduplicator")),
        *((name, DATA) for name in ("label", "examples", "Questions")),
        ("compare", DATA | {"fitness"}),
        ("unify", METHOD | {"must_agree", "same_if", "synonyms", "seed"}),
    ],
)
def test_whatever_learns_takes_the_same_options(name, wanted):
    assert wanted <= arguments_of(getattr(evodedup, name))
    if name in typer.main.get_command(app).commands:
        assert wanted <= flags_of(name)


@pytest.mark.parametrize("name", ["apply", "filter", "explain", "review", "score", "evaluate"])
def test_whatever_applies_takes_the_same_options(name):
    assert arguments_of(getattr(evodedup.Model, name)) & flags_of(name) >= APPLYING


def test_an_unknown_option_is_refused(new):
    with pytest.raises(TypeError, match="treshold"):
        evodedup.dedupe(new, treshold=0.9)


def test_without_labels_a_learner_of_ones_own_is_used(new):
    def best_column(task):
        evidence = task.examples.evidence_table()
        chosen.append(evidence[task.examples.match].mean().sub(evidence.mean()).idxmax())
        return f"10 * {chosen[-1]} - 7"

    chosen = []
    formula = evodedup.run(new, learner=best_column).model.formula
    assert chosen[-1] in formula


def test_without_labels_a_fitness_of_ones_own_is_used(new, brief):
    def closeness(label, probability, weight):
        calls.append(len(label))
        return -float(weight @ (label - probability) ** 2)

    calls = []
    evodedup.dedupe(new, fitness=closeness, config=brief)
    assert calls


def test_dedupe_saves_the_preferred_model(cli, files):
    assert cli("dedupe new.csv --prefer short --model short.json -o out.csv").code == 0
    assert "short" in evodedup.load("short.json").stored.training.prefer


def test_label_passes_the_link_on(new):
    with pytest.raises(evodedup.InputError, match="needs two sources"):
        evodedup.label(new, answer=lambda *_: None, link="one-to-one")


def test_python_is_told_of_arguments_and_the_command_line_of_flags(cli, files, model):
    with pytest.raises(evodedup.InputError, match=r"Name it with `previous=\.\.\.`\.$"):
        model.apply("new.csv", changes="changes.csv")
    assert "Name it with --previous." in cli("apply model.json new.csv --changes changes.csv").err


def test_a_notice_names_arguments_in_python_and_flags_on_the_command_line(cli, files, new, caplog):
    new.to_csv("old --id file.csv", index=False, encoding="cp1252")
    with caplog.at_level("INFO", "evodedup"):
        evodedup.read("old --id file.csv")
    assert caplog.messages[0].startswith("old --id file.csv")
    assert "`evodedup.read(encoding=...)`" in caplog.messages[0]
    new.to_csv("old.csv", index=False, encoding="cp1252")
    assert "--encoding" in cli("apply model.json old.csv -o out.csv").err


def test_help_lists_shared_and_own_arguments_in_the_order_of_the_signature():
    listed = re.findall(r"^    (\w+): ", evodedup.label.__doc__, re.MULTILINE)
    assert listed == list(inspect.signature(evodedup.label).parameters)
    assert "One table or path" not in str(inspect.signature(evodedup.label))


@pytest.mark.parametrize(
    ("written", "told"),
    [
        ("Check --must-agree.", "Check `must_agree=...`."),
        ("a column (--entity)", "a column (`entity=...`)"),
        ("Pair them with --on LEFT=RIGHT.", "Pair them with `on={LEFT: RIGHT}`."),
        ("Choose one with --sheet.", "Choose one with `evodedup.read(sheet=...)`."),
        ("a --copy.csv has no 'b --id c'. Use --id.", "a --copy.csv has no 'b --id c'. Use `id=...`."),
    ],
)
def test_an_error_has_both_wordings_even_from_another_process(written, told):
    error = pickle.loads(pickle.dumps(evodedup.InputError(written)))
    assert (error.with_flags, str(error)) == (written, told)
