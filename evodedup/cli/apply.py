"""The commands that put a model to work."""

import json
import logging
from typing import Annotated

from typer import Option

from evodedup.cli import options as o

log = logging.getLogger("evodedup")


def apply(
    model: o.ModelFile,
    data: o.DataFiles,
    output: o.Output = "-",
    pairs: Annotated[str | None, Option(metavar="FILE", help="Also write the pairs that are not ruled out.")] = None,
    id: o.IdColumn = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
) -> None:
    """Cluster new records: every row comes back with a cluster_id and a confidence."""
    from evodedup.records.write import annotated, check_outputs, outputs, write_table
    from evodedup.report.summary import tally
    from evodedup.run import start
    from evodedup.stored import load

    check_outputs([output, pairs], [model, *data])
    run = start(load(model), o.read_all(data, encoding, separator), id)
    tables = {output: annotated(run.sources, run.cluster_columns())} | ({pairs: run.likely_pairs()} if pairs else {})
    with outputs(*tables) as places:
        for table, place in zip(tables.values(), places, strict=True):
            write_table(table, place)
    log.info("%s", tally(run.clusters))


def score(
    model: o.ModelFile,
    data: o.DataFiles,
    candidates: Annotated[str, Option(metavar="FILE", help="The pairs to score: left_id,right_id.")],
    output: o.Output = "-",
    id: o.IdColumn = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
) -> None:
    """Give each of your own pairs a probability."""
    from evodedup.records.read import read
    from evodedup.records.write import check_outputs, write_table
    from evodedup.run import start
    from evodedup.stored import load

    check_outputs([output], [model, candidates, *data])
    write_table(start(load(model), o.read_all(data, encoding, separator), id).scored(read(candidates)), output)


def evaluate(
    model: o.ModelFile,
    data: o.DataFiles,
    entity: o.Entity = None,
    labels: o.LabelFile = None,
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
    id: o.IdColumn = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
) -> None:
    """Measure a model's clusters against labels."""
    from evodedup.records.inputs import label_source
    from evodedup.report.summary import listing
    from evodedup.run import start
    from evodedup.stored import load

    label_file = label_source(entity, labels)
    figures = start(load(model), o.read_all(data, encoding, separator), id).evaluation(entity, label_file)
    print(json.dumps(figures) if as_json else listing(figures))
