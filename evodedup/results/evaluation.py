"""A run's clusters, measured against labels."""

from evodedup.blocking.plan import searched
from evodedup.errors import InputError
from evodedup.io.atomic import StrPath
from evodedup.io.source import Source
from evodedup.matching.quality import bcubed, blocking_recall, quality
from evodedup.matching.threshold import lowest_threshold
from evodedup.records.inputs import as_labels
from evodedup.records.labels import Labels
from evodedup.results.run import Run, check_threshold


def evaluate(
    run: Run, entity: str | None, label_file: Source | None, precision: float | None, report: StrPath | None
) -> dict[str, float]:
    """With `precision`, the figures are for the lowest threshold that reaches it on the labels."""
    labels = as_labels(entity, label_file, run.ids, run.records)
    if not labels.count():
        raise InputError("No record has a label, so there is nothing to evaluate. Fill in some entities or pairs.")
    chosen = {}
    if precision is not None:
        check_threshold(run.request.threshold, precision)
        run = _run_with_precision(run, labels, precision)
        chosen = {"threshold": run.threshold}
    source = run.records.source
    matches = labels.matches()
    matches = matches[searched(matches, source, run.stored.within)]
    figures = quality(run.clusters, labels, source, run.stored.within).model_dump()
    figures |= {"blocking_recall": blocking_recall(run.context, matches), "labelled_records": labels.count()}
    figures |= bcubed(run.clusters, labels) | chosen
    if report:
        from evodedup.results.report.run import write_report

        write_report(run, report, labels, figures)
    return figures


def _run_with_precision(run: Run, labels: Labels, precision: float) -> Run:
    def measured(threshold: float) -> float:
        clusters = run.graph.clusters(threshold, run.stored.unique)
        found = quality(clusters, labels, run.records.source, run.stored.within)
        return found.precision if found.found_pairs else 0

    return run.at_threshold(lowest_threshold(measured, run.threshold, precision, "a measured"))
