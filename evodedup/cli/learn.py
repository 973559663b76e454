"""The commands that make labels and learn from them."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option

import evodedup
from evodedup.cli import options as o
from evodedup.cli.groups import Given, member
from evodedup.io.terminal import escape

log = logging.getLogger("evodedup")

LEARNER_HELP = "A learning method or module:function. Repeat it for each; all methods by default."
EFFORT = {
    "seeds": member("Effort", "N", "How often each learner runs on each fold; twice by default.", int),
    "evaluations": member("Effort", "N", "The most formulas that one search may try.", int),
    "seconds": member("Effort", "S", "The most time that one search may take.", float),
    "workers": member("Effort", "N", "The number of processes; one for each core by default.", int),
}


def label(
    data: o.DataFiles,
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="The answers. A rerun resumes from them.")],
    options: Annotated[Given, o.DATA],
    reading: o.Reading,
) -> None:
    """Answer a few yes-or-no questions, to make labels for `train`."""
    answers = evodedup.label(o.read_all(data, reading), questions=None, output=output, **options)
    if len(answers):
        log.info("%s holds %d answers. Learn from them with `train --labels`.", output, len(answers))
    else:
        log.info("No pair was answered.")


def train(
    data: o.DataFiles, output: o.Output, options: Annotated[Given, o.LABELS | o.DATA | o.METHOD], reading: o.Reading
) -> None:
    """Learn a model from labelled records."""
    model = evodedup.train(o.read_all(data, reading), output=output, **options)
    o.print_beside(model.describe(), output)


def compare(
    data: o.DataFiles,
    output: Annotated[str, Option("--output", "-o", metavar="DIR", help="The folder for tables, models and report.")],
    *,
    learner: Annotated[list[str] | None, Option(metavar="NAME", help=LEARNER_HELP)] = None,
    options: Annotated[Given, o.LABELS | EFFORT | o.DATA | o.FITNESS],
    reading: o.Reading,
) -> None:
    """Rank the learning methods by cross-validation."""
    learners = [o.importable(name) for name in learner or ()]
    comparison = evodedup.compare(o.read_all(data, reading), learners=learners, output=output, **options)
    report = escape(str(Path(output).expanduser() / "report.html"))
    print(f"{comparison}\n\nThe report is {report}, beside the tables and each learner's model.")
