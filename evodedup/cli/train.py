"""The commands that make and show a model."""

import os
import sys
from typing import Annotated, Literal

from typer import Option

import evodedup
from evodedup.cli import options as o

LEARNER_HELP = "The method, best or module:function; gp by default. A few, such as udd, need no labels."
FITNESS_HELP = "What a search maximises: f1, f0.5, f2, log-loss, cluster-f1 or module:function."
PREFER_HELP = "The model to save: the most accurate (by default), a shorter one or a faster one."

Fitness = Annotated[str | None, Option(metavar="NAME", help=FITNESS_HELP, rich_help_panel=o.LEARNING)]


def find_modules_here(*names: str | None) -> None:
    """Lets `module:function` name a file in the working directory, which a command's import path lacks."""
    if any(":" in name for name in names if name):
        sys.path.append(os.getcwd())


def train(
    data: o.DataFiles,
    output: o.Output,
    entity: o.Entity = None,
    labels: o.LabelFile = None,
    ignore: o.Ignore = None,
    meaning: o.Meaning = None,
    on: o.On = None,
    must_agree: o.MustAgree = None,
    same_if: o.SameIf = None,
    synonyms: o.Synonyms = None,
    link: o.Link = None,
    within: o.Within = None,
    learner: Annotated[str | None, Option(metavar="NAME", help=LEARNER_HELP, rich_help_panel=o.LEARNING)] = None,
    fitness: Fitness = None,
    prefer: Annotated[
        Literal["accurate", "short", "fast"] | None, Option(help=PREFER_HELP, rich_help_panel=o.LEARNING)
    ] = None,
    config: o.ConfigFile = None,
    seed: o.Seed = None,
    id: o.IdColumn = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    record: o.Record = None,
    sheet: o.Sheet = None,
) -> None:
    """Evolve a formula from labelled records."""
    find_modules_here(learner, fitness)
    model = evodedup.train(
        o.read_all(data, encoding, separator, record, sheet),
        entity=entity,
        labels=labels,
        id=id,
        **o.column_options(ignore, meaning, on),
        must_agree=must_agree,
        same_if=same_if,
        synonyms=synonyms,
        **o.link_options(link, within),
        learner=learner,
        fitness=fitness,
        prefer=prefer,
        config=config,
        seed=seed,
        output=output,
    )
    o.print_beside(model.describe(), output)


def show(model: o.ModelFile) -> None:
    """Print a model's formula, settings and figures."""
    print(evodedup.load(model).show())
