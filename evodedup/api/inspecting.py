"""`Inspector`: looking through a result's clusters, and correcting them one decision at a time."""

from dataclasses import replace
from typing import Annotated

import numpy as np

from evodedup.api.arguments import checked
from evodedup.api.result import Result
from evodedup.errors import InputError
from evodedup.io.atomic import StrPath, check_outputs
from evodedup.io.paths import local_path
from evodedup.knowledge.meanings import MEANINGS
from evodedup.records.pairs import Pairs
from evodedup.results.golden.chosen import read_chosen, write_chosen
from evodedup.results.inspection.corrections import Corrections
from evodedup.results.inspection.listing import Cluster, Listing, NearMiss
from evodedup.results.inspection.rows import MOST_COPIES, Column, Rows, columns_of
from evodedup.results.rules import conflicts, rule_behind

Row = Annotated[int, "A row's number, counted from 0 through all the tables."]
Search = Annotated[str, "Words that must all occur in one row. A search also finds rows without duplicates."]
Start = Annotated[int, "How many to skip."]
Count = Annotated[int, "The most to return."]
RowsShown = Annotated[int, "The most rows to return of each cluster."]


class Inspector:
    """Lists a result's clusters and corrects them. Each decision is saved at once, and no pair is scored again.

    Args:
        result: A run that was given no constraints.
        constraints: The file for decisions about clusters, which later runs take as `constraints`. It may exist.
        chosen: The file for the values to keep, which later runs take as the rule `chosen:FILE`. It may exist.
    """

    meanings = tuple(MEANINGS)
    """The meanings that a column can be given."""

    def __init__(self, result: Result, constraints: StrPath, chosen: StrPath) -> None:
        check_outputs([constraints, chosen], result._inputs)
        run = result._run
        if run.request.constraints is not None:
            raise InputError("The result already obeys constraints. Run without them, and give their file here.")
        self.result = replace(result, _inputs=[*result._inputs, str(constraints), str(chosen)])
        """The result, with the decisions so far applied."""
        rows, self._chosen_path = Rows(run), local_path(chosen)
        self._corrections = Corrections(local_path(constraints), run.ids, rows.is_named)
        self._listing = Listing(run, rows, read_chosen(chosen, run.ids) if self._chosen_path.exists() else [])
        self.columns: list[dict[str, Column]] = [columns_of(run, source) for source in run.sources]
        """For each table, how each of its columns was read and paired."""
        self._apply_decisions()

    @property
    def decisions(self) -> int:
        """The number of `merge` and `separate` decisions that `undo` can take back."""
        return self._corrections.steps

    @property
    def conflicts(self) -> list[str]:
        """A message for each rule that could not join all the rows it matches, due to another rule or constraint."""
        return conflicts(self.result._run)

    @checked
    def clusters(
        self, search: Search = "", start: Start = 0, count: Count = 10, rows: RowsShown = 10
    ) -> tuple[int, list[Cluster]]:
        """Returns the number of clusters and one page of them. The least sure come first, and confirmed ones last."""
        return self._listing.clusters(search, slice(start, start + count), rows)

    @checked
    def near_misses(
        self, search: Search = "", start: Start = 0, count: Count = 10, rows: RowsShown = 10
    ) -> tuple[int, list[NearMiss]]:
        """Returns the number of pairs of clusters that were nearly merged, and one page of them, likeliest first."""
        return self._listing.near_misses(search, slice(start, start + count), rows)

    def charts(self) -> list[str]:
        """Returns the report's charts of probabilities and cluster sizes, as HTML."""
        from evodedup.results.report.run import overview

        return overview(self.result._run)

    @checked
    def merge(self, row: Row, other: Row) -> None:
        """Merges the clusters of two rows. If the rows already share a cluster, this confirms it."""
        rows, run = np.union1d(self._members(row), self._members(other)), self.result._run
        pair = Pairs(run.records.of_row[[row]], run.records.of_row[[other]])
        if row not in self._members(other) and (rule := rule_behind(run, pair)):
            raise InputError(f"They cannot be merged. {rule}")
        self._corrections.join(rows, (row, other))
        self._apply_decisions()

    @checked
    def separate(self, row: Row, other: Row) -> None:
        """Keeps `row` out of the cluster of `other`, and takes it out if it is there now."""
        self._members(row)  # called only to raise an error if the row does not exist
        others, records = np.setdiff1d(self._members(other), [row]), self.result._run.records
        originals = records.first_like[records.of_row]
        if (copies := (originals[others] == originals[row]).sum()) >= MOST_COPIES:
            raise InputError(f"That row is the same as {copies:,} others in the compared columns, and stays with them.")
        self._corrections.part(row, others)
        self._apply_decisions()

    def undo(self) -> None:
        """Takes back the last `merge` or `separate`."""
        self._corrections.undo()
        self._apply_decisions()

    @checked
    def keep(self, row: Row, column: Annotated[str, "The header, as in a cluster's `values`."]) -> None:
        """Chooses a row's value for the merged record of its cluster."""
        if column not in self._listing.rows.cells:
            raise InputError(f"There is no column {column!r} to keep a value of.")
        members = self._members(row)
        chosen = [(h, n) for h, n in self._listing.chosen if h != column or n not in members] + [(column, row)]
        write_chosen(self._chosen_path, self.result._run.ids, chosen)
        self._listing.chosen[:] = chosen

    def _members(self, row: int) -> np.ndarray:
        if not 0 <= row < len(self._listing.of_row):
            raise InputError(f"There is no row {row}. They are numbered from 0 to {len(self._listing.of_row) - 1}.")
        return self._listing.members(row)

    def _apply_decisions(self) -> None:
        run = self.result._run.with_constraints(self._corrections.source)
        self.result, self._listing = replace(self.result, _run=run), replace(self._listing, run=run)
