"""The commands that put a model to work."""

import json
import logging
from typing import TYPE_CHECKING, Annotated

from typer import Option

from evodedup.cli import options as o
from evodedup.errors import InputError

if TYPE_CHECKING:
    from evodedup.io.source import Source

log = logging.getLogger("evodedup")

Constraints = Annotated[str | None, Option(metavar="FILE", help="Pairs to obey: left_id,right_id,label (1 or 0).")]
Threshold = Annotated[float | None, Option(metavar="P", help="Match from this probability, not the model's.")]
Report = Annotated[str | None, Option(metavar="FILE", help="Also write a report, as one HTML page.")]
RULE_HELP = "For --golden: commonest, longest, newest:COLUMN or source:NAME,NAME. The column * is all the others."
SCHEDULER_HELP = "Run on this Dask cluster. DATA may then be folders, and the output is a new folder of Parquet."


def read_given(path: str | None) -> "Source | None":
    from evodedup.records.read import read

    return None if path is None else read(path)


def apply(
    model: o.ModelFile,
    data: o.DataFiles,
    output: o.Output = "-",
    pairs: Annotated[str | None, Option(metavar="FILE", help="Also write the pairs that are not ruled out.")] = None,
    golden: Annotated[str | None, Option(metavar="FILE", help="Also write one merged record for each cluster.")] = None,
    rule: Annotated[list[str] | None, Option(metavar="COLUMN=RULE", help=RULE_HELP)] = None,
    previous: Annotated[str | None, Option(metavar="FILE", help="The last clusters, whose ids are kept.")] = None,
    changes: Annotated[str | None, Option(metavar="FILE", help="Also list the clusters that changed.")] = None,
    full: Annotated[bool, Option("--full", help="With --previous, compare the unchanged rows again too.")] = False,
    constraints: Constraints = None,
    threshold: Threshold = None,
    precision: Annotated[float | None, Option(metavar="P", help="Raise the threshold until P is expected.")] = None,
    report: Report = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help=SCHEDULER_HELP)] = None,
    partition_size: Annotated[int | None, Option(metavar="N", help="With --scheduler, the records of a task.")] = None,
    id: o.IdColumn = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    record: o.Record = None,
) -> None:
    """Cluster new records: every row comes back with a cluster_id and a confidence."""
    from evodedup.matching.model_file import load
    from evodedup.results.delivery import Files, deliver
    from evodedup.results.report.summary import tally
    from evodedup.results.run import Request, start

    if scheduler is not None:
        from evodedup.distributed.apply import apply_on

        local = {"pairs": pairs, "golden": golden, "rule": rule, "previous": previous, "changes": changes, "full": full}
        local |= {"constraints": constraints, "precision": precision is not None, "report": report, "record": record}
        if refused := [name for name, value in local.items() if value]:
            raise InputError(f"--{refused[0]} does not work on a cluster. Leave it out, or leave out --scheduler.")
        outcome = apply_on(scheduler, load(model), data, output, id, threshold, partition_size, encoding, separator)
        log.info("%s", outcome)
        return
    if partition_size is not None:
        raise InputError("--partition-size is for a cluster. Leave it out, or add --scheduler ADDRESS.")
    if wrong := [given for given in rule or [] if "=" not in given or not golden]:
        raise InputError(f"--rule {wrong[0]} cannot be used. Write --golden FILE --rule COLUMN=RULE.")
    files = Files(output, pairs, golden, dict(given.split("=", 1) for given in rule or []), changes, report)
    files.check([model, *data, constraints], previous)
    stored, request = load(model), Request(read_given(constraints), read_given(previous), full, threshold, precision)
    run = start(stored, o.read_all(data, encoding, separator, record), id, request)
    deliver(run, files)
    log.info("%s", tally(run.clusters))


def score(
    model: o.ModelFile,
    data: o.DataFiles,
    candidates: Annotated[str, Option(metavar="FILE", help="The pairs to score: left_id,right_id.")],
    output: o.Output = "-",
    id: o.IdColumn = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    record: o.Record = None,
) -> None:
    """Give each of your own pairs a probability."""
    from evodedup.io.atomic import check_outputs
    from evodedup.io.write import write_table
    from evodedup.matching.model_file import load
    from evodedup.records.read import read
    from evodedup.results.run import start

    check_outputs([output], [model, candidates, *data])
    write_table(start(load(model), o.read_all(data, encoding, separator, record), id).scored(read(candidates)), output)


def evaluate(
    model: o.ModelFile,
    data: o.DataFiles,
    entity: o.Entity = None,
    labels: o.LabelFile = None,
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
    constraints: Constraints = None,
    threshold: Threshold = None,
    precision: Annotated[float | None, Option(metavar="P", help="Find the threshold that reaches P here.")] = None,
    report: Report = None,
    id: o.IdColumn = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    record: o.Record = None,
) -> None:
    """Measure a model's clusters against labels."""
    from evodedup.matching.model_file import load
    from evodedup.records.inputs import label_source
    from evodedup.results import evaluation
    from evodedup.results.delivery import Files
    from evodedup.results.report.summary import listing
    from evodedup.results.run import Request, start

    Files("-", report=report).check([model, *data, labels, constraints])
    label_file = label_source(entity, labels)
    request = Request(read_given(constraints), threshold=threshold, precision=precision)
    run = start(load(model), o.read_all(data, encoding, separator, record), id, request)
    figures = evaluation.evaluate(run, entity, label_file, report)
    print(json.dumps(figures) if as_json else listing(figures))
