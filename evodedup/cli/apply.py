"""The commands that use a saved model."""

import json
import logging
from typing import Annotated

from typer import Argument, Option

import evodedup
from evodedup.cli import options as o
from evodedup.cli.groups import Given, member

log = logging.getLogger("evodedup")

SCHEDULER_HELP = "Run on this cluster. DATA may be folders and URLs, and each output is a new folder of Parquet."
DASK = {
    "scheduler": member("On a Dask cluster", "ADDRESS", SCHEDULER_HELP),
    "partition_size": member("On a Dask cluster", "N", "The number of records in one task.", int),
}
NOT_ON_DASK = ("clean", "removed", "changes", "report", "precision", "previous", "record", "sheet")
TARGET_HELP = "sql (a DuckDB script) or python; for a portable model also duckdb-expression or postgresql-expression."
CALIBRATION_HELP = "The data to calibrate the probabilities for; the training sample by default."


def show(model: o.ModelFile) -> None:
    """Print a model's formula, settings and accuracy."""
    print(evodedup.load(model).show())


def apply(
    model: o.ModelFile,
    data: o.DataFiles,
    files: o.Files,
    options: Annotated[Given, o.MATCHING | o.PREVIOUS | o.ID],
    reading: o.Reading,
    dask: Annotated[Given, DASK],
) -> None:
    """Find duplicates with a model: every row comes back with a cluster_id and a confidence."""
    if "scheduler" in dask:
        _apply_on_dask(model, data, files | options | reading | dask)
    elif dask:
        raise evodedup.InputError("--partition-size is for a cluster. Leave it out, or add --scheduler ADDRESS.")
    else:
        log.info("%s", evodedup.load(model).run(o.read_all(data, reading), outputs=o.outputs_of(files), **options))


def _apply_on_dask(model: str, data: list[str], options: Given) -> None:
    for name in NOT_ON_DASK:
        if name in options:
            raise evodedup.InputError(f"--{name} does not work on a cluster. Leave it out, or leave out --scheduler.")
    scheduler, output, rules = options.pop("scheduler"), options.pop("output", None) or "-", options.pop("rule", None)
    log.info("%s", evodedup.load(model).apply_on(scheduler, *data, output=output, rules=rules, **options))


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
    evodedup.load(model).run(o.read_all(data, reading), **options).save_scores(candidates, output)


def evaluate(
    model: o.ModelFile,
    data: o.DataFiles,
    *,
    options: Annotated[Given, o.LABELS | o.DECISION | o.ID],
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
    precision: Annotated[float | None, Option(metavar="P", help="Find the threshold for this precision.")] = None,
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
    """Show two records, what each term of the formula adds, and why they match or not."""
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


def export(
    model: o.ModelFile,
    to: Annotated[str, Option(metavar="TARGET", help=TARGET_HELP)],
    data: Annotated[list[str] | None, Argument(metavar="DATA", help=CALIBRATION_HELP)] = None,
    output: o.Output = "-",
    *,
    options: Annotated[Given, o.ID],
    reading: o.Reading,
) -> None:
    """Write a model as SQL or Python that runs without evodedup."""
    evodedup.load(model).export(to, *o.read_all(data or [], reading), output=output, **options)
