"""`Result`: what a model found in some data."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pyarrow as pa

import evodedup
from evodedup.api.arguments import ColumnName, TwoIds, checked
from evodedup.errors import InputError
from evodedup.io.atomic import StrPath, check_outputs
from evodedup.io.frames import frame_like
from evodedup.io.source import dialect_of
from evodedup.io.write import write_table
from evodedup.records.frames import DataFrame
from evodedup.records.inputs import Table, as_source, label_source
from evodedup.results import evaluation
from evodedup.results import join as joining
from evodedup.results.account import account
from evodedup.results.delivery import Outputs, clusters_frame, deliver, input_paths
from evodedup.results.explanation import Explanation, explain
from evodedup.results.filtering import counts_by_source, filter_frames, kept_rows
from evodedup.results.golden.merge import golden_records
from evodedup.results.join import How
from evodedup.results.report.summary import tally
from evodedup.results.run import Run

if TYPE_CHECKING:
    from evodedup.training.answers.patterns import Patterns

log = logging.getLogger("evodedup")

REVIEWED_PAIRS = 100
MOST_REVIEWED_PAIRS = 10_000


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """A model's run on some data, as `Model.run` and `evodedup.run` return it.

    The pairs are scored once, when the first question needs them. Every later question reuses those scores.
    """

    model: "evodedup.Model"
    _run: Run
    _inputs: list[str] = field(default_factory=list)
    """The files that were read, which no output may replace."""
    _patterns: "Patterns | None" = None
    """If the model was learned on this data. They spare the account from comparing its pairs again."""

    def clusters(self) -> DataFrame:
        """Every input row in order, with `cluster_id`, `confidence` and, for several tables, `source`."""
        return clusters_frame(self._run)

    def account(self) -> str:
        """The run in plain words: what it took a row to be, which columns decided, the largest cluster, the pairs
        nearest the line, and the questions that are still open."""
        return str(account(self._run, self._patterns))

    def pairs(self) -> DataFrame:
        """The pairs that blocking finds and the formula does not rule out, likeliest first."""
        return self._frame(self._run.likely_pairs())

    @checked
    def golden(self, rules: Mapping[str, str] | None = None) -> DataFrame:
        """One merged record for each cluster.

        Args:
            rules: How to choose the value of each column, or of `*` for all the others: `commonest` (the default),
                `longest`, `newest:COLUMN`, `oldest:COLUMN`, `source:NAME,NAME` or `chosen:FILE`. Columns that belong
                together, such as those of an address, come from one row.
        """
        return self._frame(golden_records(self._run, rules or {}))

    def filter(self) -> tuple[DataFrame, DataFrame]:
        """The fullest row of each cluster, and the other rows."""
        return filter_frames(self._run)

    def counts(self) -> DataFrame:
        """For each `source`, its `records` and how many of them `filter` has `removed` and `kept`."""
        return self._frame(counts_by_source(self._run.sources, kept_rows(self._run)))

    @checked
    def explain(self, pair: TwoIds) -> Explanation:
        """Why two records ended together or apart.

        Args:
            pair: The two ids. Write `SOURCE:ID` where the ids of several tables overlap.
        """
        return explain(self._run, pair)

    def score(self, candidates: Table) -> DataFrame:
        """`probability` and `match` for pairs of your own choice.

        Args:
            candidates: A table or file with the columns `left_id` and `right_id`.
        """
        return self._frame(self._run.scored(as_source(candidates, "candidates")))

    @checked
    def save_scores(self, candidates: Table, output: StrPath) -> None:
        """Writes what `score` returns.

        Args:
            candidates: As in `score`.
            output: The file to write.
        """
        check_outputs([output], [*self._inputs, *input_paths(candidates)])
        write_table(self._run.scored(as_source(candidates, "candidates")), output, dialect_of(self._run.sources))

    @checked
    def join(self, how: How = "left", *, output: StrPath | None = None) -> DataFrame:
        """The run's two tables side by side: each left row, its best partner, `probability` and any close runner-up.

        Args:
            how: `left` keeps every left row, `inner` only those with a partner, and `outer` adds the right rows
                that are nobody's partner.
            output: Where to write the table too.
        """
        check_outputs([output], self._inputs)
        joined = joining.join(self._run, how)
        if output is not None:
            write_table(joined.table(), output, dialect_of(self._run.sources))
        log.info("%s", joining.tally(joined))
        return joined.frame()

    @checked
    def review(self, output: StrPath | None = None, *, pairs: int = REVIEWED_PAIRS) -> DataFrame:
        """The pairs whose answers matter most, side by side, with an empty `label` for a person to fill in.

        Once it is filled in, the file serves as `constraints` and as `labels`.

        Args:
            output: Where to write them too. An .xlsx file marks the differences, and has a drop-down for the answer.
            pairs: The most pairs to ask about.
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
        entity: ColumnName | None = None,
        labels: Table | None = None,
        precision: float | None = None,
        report: StrPath | None = None,
    ) -> dict[str, float]:
        """Pairwise and B-cubed precision, recall and F1 of the clusters, and the recall of blocking.

        Args:
            entity: The column in which duplicates hold the same value.
            labels: Instead of `entity`, a table or file with `id,entity` or `left_id,right_id,label`.
            precision: Measure at the lowest threshold that reaches this precision on these labels. The figures
                then include that `threshold`.
            report: Where to write an HTML report that shows the worst mistakes.
        """
        check_outputs([report], [*self._inputs, *input_paths(labels)])
        return evaluation.evaluate(self._run, entity, label_source(entity, labels), precision, report)

    @checked
    def report(self, path: StrPath) -> None:
        """Writes a report as one HTML page.

        Args:
            path: The file to write.
        """
        self.save(Outputs(report=path))

    @checked
    def save(self, outputs: Outputs) -> None:
        """Writes several files together: all of them or none.

        Args:
            outputs: The files to write.
        """
        outputs.check(self._run.sources, self._inputs, self._run.request.previous)
        deliver(self._run, self.model.stored, outputs)

    def _frame(self, table: pa.Table) -> DataFrame:
        return frame_like(table, self._run.sources)

    def _repr_html_(self) -> str:
        """What a notebook displays."""
        from evodedup.results.report.page import render

        return str(render("account.html", account=account(self._run, self._patterns)))

    def __repr__(self) -> str:
        return tally(self._run.clusters)
