"""The commands that put a model to work."""

import json
import logging
from typing import Annotated

from typer import Option

import evodedup
from evodedup.cli import options as o
from evodedup.cli.groups import Given

log = logging.getLogger("evodedup")

DASK = "On a Dask cluster"
SCHEDULER_HELP = "Run on this cluster. DATA may be folders and URLs, and each output is a new folder of Parquet."
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help=SCHEDULER_HELP, rich_help_panel=DASK)]
PartitionSize = Annotated[int | None, Option(metavar="N", help="The records of a task.", rich_help_panel=DASK)]
NOT_ON_A_CLUSTER = ("clean", "removed", "changes", "report", "precision", "previous", "record", "sheet")


def apply(
    model: o.ModelFile,
    data: o.DataFiles,
    files: o.Files,
    options: Annotated[Given, o.MATCHING | o.PREVIOUS | o.ID],
    reading: o.Reading,
    scheduler: Scheduler = None,
    partition_size: PartitionSize = None,
) -> None:
    """Cluster new records with a model: every row comes back with a cluster_id and a confidence."""
    if scheduler is not None:
        _apply_on(scheduler, model, data, files | options | reading, partition_size)
        return
    if partition_size is not None:
        raise evodedup.InputError("--partition-size is for a cluster. Leave it out, or add --scheduler ADDRESS.")
    outputs = o.outputs_of(files)
    log.info("%s", evodedup.load(model).run(o.read_all(data, reading), outputs=outputs, **options))


def _apply_on(scheduler: str, model: str, data: list[str], options: Given, partition_size: int | None) -> None:
    for name in NOT_ON_A_CLUSTER:
        if name in options:
            raise evodedup.InputError(f"--{name} does not work on a cluster. Leave it out, or leave out --scheduler.")
    output, rules = options.pop("output", None) or "-", options.pop("rule", None)
    loaded = evodedup.load(model)
    log.info(
        "%s", loaded.apply_on(scheduler, *data, output=output, rules=rules, partition_size=partition_size, **options)
    )


def filter(
    model: o.ModelFile,
    data: o.DataFiles,
    clean: o.Clean,
    removed: o.Removed = None,
    *,
    options: o.Applying,
    reading: o.Reading,
) -> None:
    """Split records into a clean file and a file of duplicates, both in the input's format."""
    outputs = evodedup.Outputs(clean=clean, removed=removed)
    evodedup.load(model).run(o.read_all(data, reading), outputs=outputs, **options)


def score(
    model: o.ModelFile,
    data: o.DataFiles,
    candidates: Annotated[str, Option(metavar="FILE", help="The pairs to score: left_id,right_id.")],
    output: o.Output = "-",
    *,
    options: o.Applying,
    reading: o.Reading,
) -> None:
    """Give each of your own pairs a probability."""
    result = evodedup.load(model).run(o.read_all(data, reading), **options)
    result.save_scores(candidates, output)


def evaluate(
    model: o.ModelFile,
    data: o.DataFiles,
    *,
    options: Annotated[Given, o.LABELS | o.DECISION | o.ID],
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
    precision: Annotated[float | None, Option(metavar="P", help="Find the threshold that reaches P here.")] = None,
    report: o.Report = None,
    reading: o.Reading,
) -> None:
    """Measure a model's clusters against labels."""
    if report == "-":
        raise evodedup.InputError("The figures go to standard output. Name a file for --report.")
    figures = evodedup.load(model).evaluate(o.read_all(data, reading), precision=precision, report=report, **options)
    if as_json:
        print(json.dumps(figures))
        return
    for name, value in figures.items():
        shown = f"{value:,}" if isinstance(value, int) else f"{value:.4f}"
        print(f"{name.replace('_', ' '):18}{shown:>12}")


def explain(
    model: o.ModelFile,
    data: o.DataFiles,
    pair: Annotated[tuple[str, str], Option(metavar="ID ID", help="Two records; SOURCE:ID where ids overlap.")],
    options: o.Applying,
    reading: o.Reading,
) -> None:
    """Show two records, what each term of the formula adds, and what joined or parted them."""
    print(evodedup.load(model).explain(o.read_all(data, reading), pair=pair, **options))


def review(
    model: o.ModelFile,
    data: o.DataFiles,
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="The workbook to write: review.xlsx.")],
    pairs: Annotated[int, Option(metavar="N", help="The most pairs to ask about.")] = 100,
    *,
    options: o.Applying,
    reading: o.Reading,
) -> None:
    """Write a workbook in which a colleague answers yes or no for the most doubtful pairs."""
    asked = evodedup.load(model).review(o.read_all(data, reading), output=output, pairs=pairs, **options)
    log.info("Pairs to check in %s: %d. Once filled in, it serves as --constraints and --labels.", output, len(asked))
