"""The command that finds duplicates without labels."""

import logging
import sys
from typing import Annotated

from typer import Option

from evodedup.cli import options as o

log = logging.getLogger("evodedup")


def dedupe(
    data: o.DataFiles,
    output: o.Output = "-",
    model: Annotated[str | None, Option(metavar="FILE", help="Also save the model, for `apply`.")] = None,
    id: o.IdColumn = None,
    learner: Annotated[str | None, Option(metavar="NAME", help="The method; gp by default.")] = None,
    config: o.ConfigFile = None,
    seed: o.Seed = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    record: o.Record = None,
) -> None:
    """Cluster records with no labels: every row comes back with a cluster_id and a confidence."""
    from evodedup.config import load_config
    from evodedup.io.atomic import check_outputs, outputs
    from evodedup.matching.model_file import save
    from evodedup.results.delivery import Files, deliver
    from evodedup.results.report.summary import tally, verdict
    from evodedup.results.run import start
    from evodedup.training.train import train_by_guessing

    files = Files(output)
    check_outputs([output, files.state, model], [*data, config])
    settings = load_config(config, id=id, learner=learner, seed=seed)
    sources = o.read_all(data, encoding, separator, record)
    run = start(train_by_guessing(sources, settings), sources)
    with outputs(*filter(None, [model])) as places:  # the model is put in place only once the clusters are
        for place in places:
            save(run.stored, place)
        deliver(run, files)
    print(verdict(run.stored), file=sys.stderr if "-" in (output, model) else sys.stdout)
    log.info("%s", tally(run.clusters))
