"""Measuring the clusters of a run against labels."""

from evodedup.blocking.plan import searched
from evodedup.errors import InputError
from evodedup.io.atomic import StrPath
from evodedup.io.source import Source
from evodedup.matching.quality import bcubed, blocking_recall, quality
from evodedup.matching.threshold import lowest_threshold
from evodedup.records.inputs import as_labels
from evodedup.results.report.run import write_report
from evodedup.results.run import Run, check_threshold


def evaluate(
    run: Run, entity: str | None, label_file: Source | None, precision: float | None, report: StrPath | None
) -> dict[str, float]:
    """Scores the clusters against the labels. With `precision`, first raises the threshold until it is reached."""
    labels = as_labels(entity, label_file, run.ids, run.records)
    if not labels.count():
        raise InputError("No record has a label, so there is nothing to evaluate. Fill in some entities or pairs.")
    source, within = run.records.source, run.stored.within

    def precision_at(threshold: float) -> float:
        found = quality(run.graph.clusters(threshold, run.stored.unique), labels, source, within)
        return found.precision if found.found_pairs else 0

    if precision is not None:
        check_threshold(run.request.threshold, precision)
        run = run.at_threshold(lowest_threshold(precision_at, run.threshold, precision, "a measured"))
    matches = labels.matches()
    recall = blocking_recall(run.context, matches[searched(matches, source, within)])
    figures = quality(run.clusters, labels, source, within).model_dump()
    figures |= {"blocking_recall": recall, "labelled_records": labels.count()} | bcubed(run.clusters, labels)
    if precision is not None:
        figures["threshold"] = run.threshold
    if report:
        write_report(run, report, labels, figures)
    return figures
