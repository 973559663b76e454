"""`Result`: what a model found in some data."""

import logging
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated

import pyarrow as pa

import evodedup
from evodedup.api import options as o
from evodedup.api.arguments import checked
from evodedup.errors import InputError
from evodedup.io.atomic import check_outputs
from evodedup.io.frames import frame_like
from evodedup.io.source import dialect_of
from evodedup.io.write import write_table
from evodedup.records.frames import DataFrame
from evodedup.records.inputs import as_source, label_source
from evodedup.results import evaluation
from evodedup.results import join as joining
from evodedup.results.account import account
from evodedup.results.delivery import Outputs, clusters_frame, deliver, input_paths
from evodedup.results.explanation import Explanation, explain
from evodedup.results.filtering import counts_by_source, filter_frames, kept_rows
from evodedup.results.golden.merge import golden_records
from evodedup.results.report.summary import tally
from evodedup.results.run import Run

if TYPE_CHECKING:
    from evodedup.training.answers.patterns import Patterns

log = logging.getLogger("evodedup")

REVIEWED_PAIRS = 100
MOST_REVIEWED_PAIRS = 10_000

ReviewedPairs = Annotated[int, "The most pairs to ask about."]
TargetPrecision = Annotated[float | None, "Measure at, and return, the lowest `threshold` that reaches this precision."]
JoinKind = Annotated[
    joining.How,
    "`left` keeps every left row, `inner` only those with a partner, and `outer` adds the right rows without one.",
]


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """A model's run on some data, as `Model.run` and `evodedup.run` return it.

    The pairs are scored once, when a method first needs them. Later calls reuse the scores.
    """

    model: "evodedup.Model"
    _run: Run
    _inputs: list[str] = field(default_factory=list)
    """The files that were read, which no output may replace."""
    _patterns: "Patterns | None" = None
    """The column agreement patterns from training, which `account` reuses. None unless trained on this same data."""

    def clusters(self) -> DataFrame:
        """Returns every row in order, with `cluster_id`, `confidence` and, for several tables, `source`."""
        return clusters_frame(self._run)

    def account(self) -> str:
        """Describes the run: the columns that decided, the largest cluster, the least sure pairs and open questions."""
        return str(account(self._run, self._patterns))

    def pairs(self) -> DataFrame:
        """Returns the pairs that blocking finds and the formula does not rule out, likeliest first."""
        return self._frame(self._run.likely_pairs())

    @checked
    def golden(self, rules: o.GoldenRules = None) -> DataFrame:
        """Returns one merged record for each cluster. Related columns, such as address parts, come from one row."""
        return self._frame(golden_records(self._run, rules or {}))

    def filter(self) -> tuple[DataFrame, DataFrame]:
        """Returns two tables: the fullest row of each cluster, and the other rows."""
        return filter_frames(self._run)

    def counts(self) -> DataFrame:
        """Returns, for each `source`, its number of `records` and how many `filter` has `removed` and `kept`."""
        return self._frame(counts_by_source(self._run.sources, kept_rows(self._run)))

    @checked
    def explain(self, pair: o.Pair) -> Explanation:
        """Explains why two records ended in one cluster or in different ones."""
        return explain(self._run, pair)

    @checked
    def score(self, candidates: o.Candidates) -> DataFrame:
        """Returns `probability` and `match` for pairs of your own choice."""
        return self._frame(self._run.scored(as_source(candidates, "candidates")))

    @checked
    def save_scores(self, candidates: o.Candidates, output: o.OutputPath) -> None:
        """Writes what `score` returns."""
        check_outputs([output], [*self._inputs, *input_paths(candidates)])
        write_table(self._run.scored(as_source(candidates, "candidates")), output, dialect_of(self._run.sources))

    @checked
    def join(self, how: JoinKind = "left", *, output: o.Output = None) -> DataFrame:
        """Returns two tables side by side: each left row, its best partner, `probability` and any close runner-up."""
        check_outputs([output], self._inputs)
        joined = joining.join(self._run, how)
        if output is not None:
            write_table(joined.table(), output, dialect_of(self._run.sources))
        # Log it as the format string: the log filter rewrites `--flags` as Python arguments only there.
        log.info(joining.tally(joined))
        return joined.frame()

    @checked
    def review(self, output: o.Output = None, *, pairs: ReviewedPairs = REVIEWED_PAIRS) -> DataFrame:
        """Returns the pairs most worth checking, side by side, with an empty `label` for a person to fill in.

        An .xlsx `output` marks the differences, and has a drop-down for the answer. Once it is filled in, the file
        serves as `constraints` and as `labels`.
        """
        from evodedup.results.review.questions import questions
        from evodedup.results.review.workbook import check_unanswered, write_review

        if not 1 <= pairs <= MOST_REVIEWED_PAIRS:
            raise InputError(f"A review takes from 1 to {MOST_REVIEWED_PAIRS:,} pairs, not {pairs:,}.")
        if output is not None:
            check_outputs([output], self._inputs)
            check_unanswered(output)
        table = questions(self._run, pairs)
        if output is not None:
            write_review(table, output)
        return self._frame(table)

    @checked
    def evaluate(
        self,
        *,
        entity: o.Entity = None,
        labels: o.Labels = None,
        precision: TargetPrecision = None,
        report: o.Report = None,
    ) -> dict[str, float]:
        """Measures pairwise and B-cubed precision, recall and F1 of the clusters, and the recall of blocking.

        The report shows the worst mistakes.
        """
        check_outputs([report], [*self._inputs, *input_paths(labels)])
        return evaluation.evaluate(self._run, entity, label_source(entity, labels), precision, report)

    @checked
    def report(self, path: o.OutputPath) -> None:
        """Writes a report as one HTML page."""
        self.save(Outputs(report=path))

    @checked
    def save(self, outputs: Annotated[Outputs, "The files to write."]) -> None:
        """Writes several files together: all of them or none."""
        outputs.check(self._run.sources, self._inputs, self._run.request.previous)
        deliver(self._run, self.model.stored, outputs)

    def _frame(self, table: pa.Table) -> DataFrame:
        return frame_like(table, self._run.sources)

    def _repr_html_(self) -> str:
        from evodedup.results.report.page import render

        return str(render("account.html", account=account(self._run, self._patterns)))

    def __repr__(self) -> str:
        return tally(self._run.clusters)
