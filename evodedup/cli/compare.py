"""The command that ranks the learners."""

from pathlib import Path
from typing import Annotated

from typer import Option

import evodedup
from evodedup.cli import options as o
from evodedup.cli.groups import Given
from evodedup.io.terminal import escape

LEARNER_HELP = "A method or module:function. Repeat it for each; all methods by default."


def compare(
    data: o.DataFiles,
    output: Annotated[str, Option("--output", "-o", metavar="DIR", help="The folder for tables, models and report.")],
    *,
    options: Annotated[Given, o.LABELS | o.DATA | o.FITNESS],
    learner: Annotated[list[str] | None, Option(metavar="NAME", help=LEARNER_HELP)] = None,
    seeds: Annotated[int | None, Option(metavar="N", help="Runs of each learner on each fold.")] = None,
    evaluations: Annotated[int | None, Option(metavar="N", help="The formulas that one search may try.")] = None,
    seconds: Annotated[float | None, Option(metavar="S", help="The time that one search may take.")] = None,
    workers: Annotated[int | None, Option(metavar="N", help="Processes; one for each core by default.")] = None,
    reading: o.Reading,
) -> None:
    """Rank the learners on the same evidence and folds."""
    comparison = evodedup.compare(
        o.read_all(data, reading),
        learners=[o.importable(name) for name in learner or ()],
        seeds=seeds,
        evaluations=evaluations,
        seconds=seconds,
        workers=workers,
        output=output,
        **options,
    )
    report = escape(str(Path(output).expanduser() / "report.html"))
    print(f"{comparison}\n\nThe report is {report}, beside the tables and each learner's model.")
