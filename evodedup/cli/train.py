"""The commands that make and show a model."""

from typing import Annotated

import evodedup
from evodedup.cli import options as o
from evodedup.cli.groups import Given


def train(
    data: o.DataFiles, output: o.Output, options: Annotated[Given, o.LABELS | o.DATA | o.METHOD], reading: o.Reading
) -> None:
    """Evolve a formula from labelled records."""
    model = evodedup.train(o.read_all(data, reading), output=output, **options)
    o.print_beside(model.describe(), output)


def show(model: o.ModelFile) -> None:
    """Print a model's formula, settings and figures."""
    print(evodedup.load(model).show())
