"""The command that ranks the learners."""

from pathlib import Path
from typing import Annotated

from typer import Option

import evodedup
from evodedup.cli import options as o
from evodedup.cli.train import Fitness, find_modules_here
from evodedup.io.terminal import escape

LEARNER_HELP = "A method or module:function. Repeat it for each; all methods by default."


def compare(
    data: o.DataFiles,
    output: Annotated[str, Option("--output", "-o", metavar="DIR", help="The folder for tables, models and report.")],
    entity: o.Entity = None,
    labels: o.LabelFile = None,
    id: o.IdColumn = None,
    learner: Annotated[list[str] | None, Option(metavar="NAME", help=LEARNER_HELP)] = None,
    fitness: Fitness = None,
    ignore: o.Ignore = None,
    meaning: o.Meaning = None,
    on: o.On = None,
    config: o.ConfigFile = None,
    seed: o.Seed = None,
    seeds: Annotated[int | None, Option(metavar="N", help="Runs of each learner on each fold.")] = None,
    evaluations: Annotated[int | None, Option(metavar="N", help="The formulas that one search may try.")] = None,
    seconds: Annotated[float | None, Option(metavar="S", help="The time that one search may take.")] = None,
    workers: Annotated[int | None, Option(metavar="N", help="Processes; one for each core by default.")] = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    record: o.Record = None,
    sheet: o.Sheet = None,
) -> None:
    """Rank the learners on the same evidence and folds."""
    find_modules_here(*learner or (), fitness)
    comparison = evodedup.compare(
        o.read_all(data, encoding, separator, record, sheet),
        entity=entity,
        labels=labels,
        id=id,
        **o.column_options(ignore, meaning, on),
        learners=learner,
        fitness=fitness,
        config=config,
        seed=seed,
        seeds=seeds,
        evaluations=evaluations,
        seconds=seconds,
        workers=workers,
        output=output,
    )
    report = escape(str(Path(output).expanduser() / "report.html"))
    print(f"{comparison}\n\nThe report is {report}, beside the tables and each learner's model.")
