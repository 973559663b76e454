"""The command that ranks the learners."""

from typing import Annotated

from typer import Option

from evodedup.cli import options as o


def compare(
    data: o.DataFiles,
    output: Annotated[str, Option("--output", "-o", metavar="DIR", help="The folder for tables, models and report.")],
    entity: o.Entity = None,
    labels: o.LabelFile = None,
    id: o.IdColumn = None,
    learner: Annotated[list[str] | None, Option(metavar="NAME", help="Repeat it for each; all by default.")] = None,
    config: o.ConfigFile = None,
    seed: o.Seed = None,
    seeds: Annotated[int | None, Option(metavar="N", help="Runs of each learner on each fold.")] = None,
    evaluations: Annotated[int | None, Option(metavar="N", help="The formulas that one search may try.")] = None,
    seconds: Annotated[float | None, Option(metavar="S", help="The time that one search may take.")] = None,
    workers: Annotated[int | None, Option(metavar="N", help="Processes; one for each core by default.")] = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    record: o.Record = None,
) -> None:
    """Rank the learners on the same evidence, folds and budget."""
    from evodedup.api import comparison as comparing
    from evodedup.io.atomic import check_outputs
    from evodedup.io.terminal import escape
    from evodedup.learners.registry import LEARNERS

    sources = o.read_all(data, encoding, separator, record)
    files = comparing.files_in(output, [name for name in LEARNERS if not learner or name in learner])
    check_outputs(files, [*data, labels, config])
    comparison = comparing.compare(
        sources,
        entity=entity,
        labels=labels,
        id=id,
        learners=learner,
        config=config,
        seed=seed,
        seeds=seeds,
        evaluations=evaluations,
        seconds=seconds,
        workers=workers,
    )
    comparison.save(output)
    print(f"{comparison}\n\nThe report is {escape(str(files[0]))}, beside the tables and each learner's model.")
