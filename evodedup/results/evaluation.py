"""A run's clusters, measured against labels."""

from dataclasses import replace

from evodedup.blocking.plan import searched
from evodedup.errors import InputError
from evodedup.io.atomic import StrPath
from evodedup.io.source import Source
from evodedup.matching.quality import bcubed, blocking_recall, quality
from evodedup.matching.threshold import lowest_threshold
from evodedup.records.inputs import as_labels
from evodedup.results.run import Run


def evaluate(run: Run, entity: str | None, label_file: Source | None, report: StrPath | None) -> dict[str, float]:
    """A precision that was asked for is measured on the labels, rather than expected from the probabilities."""
    labels, source = as_labels(entity, label_file, run.ids, run.records), run.records.source
    if not labels.count():
        raise InputError("No record has a label, so there is nothing to evaluate. Fill in some entities or pairs.")
    chosen = {}
    if (precision := run.request.precision) is not None:
        run = replace(run, request=replace(run.request, precision=None))

        def measured(threshold: float) -> float:
            found = quality(run.at_threshold(threshold).clusters, labels, source, run.stored.within)
            return found.precision if found.found_pairs else 0

        chosen = {"threshold": lowest_threshold(measured, run.threshold, precision, "a measured")}
        run = run.at_threshold(chosen["threshold"])
    matches = labels.matches()
    matches = matches[searched(matches, source, run.stored.within)]
    figures = quality(run.clusters, labels, source, run.stored.within).model_dump()
    figures |= {"blocking_recall": blocking_recall(run.context, matches), "labelled_records": labels.count()}
    figures |= bcubed(run.clusters, labels) | chosen
    if report:
        from evodedup.results.report.run import write_report

        write_report(run, report, labels, figures)
    return figures
