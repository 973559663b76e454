"""The commands that put a model to work."""

import json
import logging
from typing import Annotated

from typer import Option

import evodedup
from evodedup.cli import options as o

log = logging.getLogger("evodedup")

DASK = "On a Dask cluster"
SCHEDULER_HELP = "Run on this cluster. DATA may be folders and URLs, and each output is a new folder of Parquet."
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help=SCHEDULER_HELP, rich_help_panel=DASK)]
PartitionSize = Annotated[int | None, Option(metavar="N", help="The records of a task.", rich_help_panel=DASK)]


def apply(
    model: o.ModelFile,
    data: o.DataFiles,
    output: o.Clusters = None,
    clean: o.Clean = None,
    removed: o.Removed = None,
    pairs: o.Pairs = None,
    golden: o.Golden = None,
    rule: o.Rule = None,
    changes: o.Changes = None,
    report: o.Report = None,
    constraints: o.Constraints = None,
    threshold: o.Threshold = None,
    precision: o.Precision = None,
    previous: o.Previous = None,
    id: o.IdColumn = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    record: o.Record = None,
    sheet: o.Sheet = None,
    scheduler: Scheduler = None,
    partition_size: PartitionSize = None,
) -> None:
    """Cluster new records with a model: every row comes back with a cluster_id and a confidence."""
    if scheduler is not None:
        _refuse_on_a_cluster(
            clean=clean,
            removed=removed,
            changes=changes,
            report=report,
            precision=precision,
            previous=previous,
            record=record,
            sheet=sheet,
        )
        outcome = evodedup.load(model).apply_on(
            scheduler,
            *data,
            output=output or "-",
            pairs=pairs,
            golden=golden,
            rules=o.rules(rule),
            constraints=constraints,
            id=id,
            threshold=threshold,
            partition_size=partition_size,
            encoding=encoding,
            separator=separator,
        )
        log.info("%s", outcome)
        return
    if partition_size is not None:
        raise evodedup.InputError("--partition-size is for a cluster. Leave it out, or add --scheduler ADDRESS.")
    clusters = o.clusters_path(output, clean, removed)
    result = evodedup.load(model).run(
        o.read_all(data, encoding, separator, record, sheet),
        id=id,
        previous=previous,
        constraints=constraints,
        threshold=threshold,
        precision=precision,
        outputs=evodedup.Outputs(clusters, pairs, golden, o.rules(rule), changes, report, clean, removed),
    )
    log.info("%s", result)


def _refuse_on_a_cluster(**options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise evodedup.InputError(f"--{name} does not work on a cluster. Leave it out, or leave out --scheduler.")


def filter(
    model: o.ModelFile,
    data: o.DataFiles,
    clean: o.Clean,
    removed: o.Removed = None,
    constraints: o.Constraints = None,
    threshold: o.Threshold = None,
    precision: o.Precision = None,
    id: o.IdColumn = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    record: o.Record = None,
    sheet: o.Sheet = None,
) -> None:
    """Split records into a clean file and a file of duplicates, both in the input's format."""
    evodedup.load(model).run(
        o.read_all(data, encoding, separator, record, sheet),
        id=id,
        constraints=constraints,
        threshold=threshold,
        precision=precision,
        outputs=evodedup.Outputs(clean=clean, removed=removed),
    )


def score(
    model: o.ModelFile,
    data: o.DataFiles,
    candidates: Annotated[str, Option(metavar="FILE", help="The pairs to score: left_id,right_id.")],
    output: o.Output = "-",
    id: o.IdColumn = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    record: o.Record = None,
    sheet: o.Sheet = None,
) -> None:
    """Give each of your own pairs a probability."""
    result = evodedup.load(model).run(o.read_all(data, encoding, separator, record, sheet), id=id)
    result.save_scores(candidates, output)


def evaluate(
    model: o.ModelFile,
    data: o.DataFiles,
    entity: o.Entity = None,
    labels: o.LabelFile = None,
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
    precision: Annotated[float | None, Option(metavar="P", help="Find the threshold that reaches P here.")] = None,
    report: o.Report = None,
    constraints: o.Constraints = None,
    threshold: o.Threshold = None,
    id: o.IdColumn = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    record: o.Record = None,
    sheet: o.Sheet = None,
) -> None:
    """Measure a model's clusters against labels."""
    if report == "-":
        raise evodedup.InputError("The figures go to standard output. Name a file for --report.")
    figures = evodedup.load(model).evaluate(
        o.read_all(data, encoding, separator, record, sheet),
        entity=entity,
        labels=labels,
        id=id,
        constraints=constraints,
        threshold=threshold,
        precision=precision,
        report=report,
    )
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
    constraints: o.Constraints = None,
    threshold: o.Threshold = None,
    id: o.IdColumn = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    record: o.Record = None,
    sheet: o.Sheet = None,
) -> None:
    """Show two records, what each term of the formula adds, and what joined or parted them."""
    loaded = evodedup.load(model)
    sources = o.read_all(data, encoding, separator, record, sheet)
    print(loaded.explain(sources, pair=pair, id=id, constraints=constraints, threshold=threshold))


def review(
    model: o.ModelFile,
    data: o.DataFiles,
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="The workbook to write: review.xlsx.")],
    pairs: Annotated[int, Option(metavar="N", help="The most pairs to ask about.")] = 100,
    constraints: o.Constraints = None,
    threshold: o.Threshold = None,
    id: o.IdColumn = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    record: o.Record = None,
    sheet: o.Sheet = None,
) -> None:
    """Write a workbook in which a colleague answers yes or no for the most doubtful pairs."""
    loaded = evodedup.load(model)
    sources = o.read_all(data, encoding, separator, record, sheet)
    asked = loaded.review(sources, output=output, pairs=pairs, id=id, constraints=constraints, threshold=threshold)
    log.info("Pairs to check in %s: %d. Once filled in, it serves as --constraints and --labels.", output, len(asked))
