"""The commands that make and show a model."""

import sys
from typing import Annotated

from typer import Option

from evodedup.cli import options as o
from evodedup.errors import InputError


def train(
    data: o.DataFiles,
    output: o.Output,
    entity: o.Entity = None,
    labels: o.LabelFile = None,
    id: o.IdColumn = None,
    learner: Annotated[
        str | None,
        Option(metavar="NAME", help="The method, or best; gp by default. A few, such as udd, need no labels."),
    ] = None,
    config: o.ConfigFile = None,
    seed: o.Seed = None,
    link: Annotated[
        str | None, Option(metavar="KIND", help="one-to-one, many-to-one, one-to-many or free; else from the labels.")
    ] = None,
    within: Annotated[
        str | None,
        Option(metavar="N,N", help="The sources, from 1, with duplicates of their own, or none; else from the labels."),
    ] = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    record: o.Record = None,
) -> None:
    """Evolve a formula from labelled records."""
    from evodedup.comparison.winner import train_best
    from evodedup.config import load_config
    from evodedup.io.atomic import check_outputs
    from evodedup.matching import model_file as stored
    from evodedup.records.inputs import label_source
    from evodedup.results.report.summary import verdict
    from evodedup.training import train as training

    check_outputs([output], [*data, labels, config])
    settings = load_config(config, id=id, learner=learner, seed=seed, link=link, within=_numbers(within))
    label_file = label_source(entity, labels, required=False)
    learn = train_best if settings.learner == "best" else training.train
    model = learn(o.read_all(data, encoding, separator, record), entity, label_file, settings)
    stored.save(model, output)
    print(verdict(model), file=sys.stderr if output == "-" else sys.stdout)


def _numbers(text: str | None) -> list[int] | None:
    try:
        return None if text is None else [int(part) for part in text.split(",") if text.lower() != "none"]
    except ValueError:
        raise InputError(f"--within takes numbers such as 1,2 or the word none, not {text!r}.") from None


def show(model: o.ModelFile) -> None:
    """Print a model's formula, settings and figures."""
    from evodedup.matching.model_file import load
    from evodedup.results.report.summary import summary

    print(summary(load(model)))
