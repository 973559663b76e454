"""The command that finds duplicates with a few answers or none."""

import logging

import evodedup
from evodedup.cli import options as o

log = logging.getLogger("evodedup")


def dedupe(
    data: o.DataFiles,
    output: o.Clusters = None,
    clean: o.Clean = None,
    removed: o.Removed = None,
    pairs: o.Pairs = None,
    golden: o.Golden = None,
    rule: o.Rule = None,
    changes: o.Changes = None,
    report: o.Report = None,
    model: o.SavedModel = None,
    ask: o.Ask = None,
    labels: o.Answers = None,
    ignore: o.Ignore = None,
    meaning: o.Meaning = None,
    on: o.On = None,
    must_agree: o.MustAgree = None,
    same_if: o.SameIf = None,
    synonyms: o.Synonyms = None,
    link: o.Link = None,
    within: o.Within = None,
    learner: o.Learner = None,
    config: o.ConfigFile = None,
    seed: o.Seed = None,
    constraints: o.Constraints = None,
    threshold: o.Threshold = None,
    precision: o.Precision = None,
    previous: o.Previous = None,
    id: o.IdColumn = None,
    encoding: o.Encoding = None,
    separator: o.Separator = None,
    record: o.Record = None,
    sheet: o.Sheet = None,
) -> None:
    """Cluster records with a few answers or none: every row comes back with a cluster_id and a confidence."""
    clusters = o.clusters_path(output, clean, removed)
    outputs = evodedup.Outputs(clusters, pairs, golden, o.rules(rule), changes, report, clean, removed, model)
    result = evodedup.run(
        o.read_all(data, encoding, separator, record, sheet),
        ask=ask,
        labels=labels,
        id=id,
        **o.column_options(ignore, meaning, on),
        must_agree=must_agree,
        same_if=same_if,
        synonyms=synonyms,
        **o.link_options(link, within),
        learner=learner,
        config=config,
        seed=seed,
        previous=previous,
        constraints=constraints,
        threshold=threshold,
        precision=precision,
        outputs=outputs,
    )
    o.print_beside(result.model.describe(), *outputs.paths)
    log.info("\n%s", result.account())
