"""`Inspector`: looking through a result's clusters, and correcting them one decision at a time."""

from dataclasses import replace

import numpy as np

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


class Inspector:
    """Each decision is saved at once, and nothing is scored again. Rows are numbered from 0 through all the tables.

    Args:
        result: A run that was given no constraints of its own.
        constraints: The file for decisions about clusters, as `constraints` reads it elsewhere. It may exist.
        chosen: The file for the values to keep, as the rule `chosen:FILE` reads it. It may exist.
    """

    meanings = tuple(MEANINGS)
    """What a column can be read as."""

    def __init__(self, result: Result, constraints: StrPath, chosen: StrPath) -> None:
        check_outputs([constraints, chosen], result._inputs)
        run = result._run
        if run.request.constraints is not None:
            raise InputError("The result already obeys constraints. Run without them, and give their file here.")
        self.result = replace(result, _inputs=[*result._inputs, str(constraints), str(chosen)])
        """The result under the decisions so far."""
        rows, self._chosen_path = Rows(run), local_path(chosen)
        self._corrections = Corrections(local_path(constraints), run.ids, rows.is_named)
        self._listing = Listing(run, rows, read_chosen(chosen, run.ids) if self._chosen_path.exists() else [])
        self.columns: list[dict[str, Column]] = [columns_of(run, source) for source in run.sources]
        """For each table, how each of its columns was read and paired."""
        self._obey()

    @property
    def decisions(self) -> int:
        """How many decisions about clusters `undo` can take back."""
        return self._corrections.steps

    @property
    def conflicts(self) -> list[str]:
        """A sentence on each rule that could not join all its rows."""
        return conflicts(self.result._run)

    def clusters(self, search: str = "", start: int = 0, count: int = 10, rows: int = 10) -> tuple[int, list[Cluster]]:
        """How many clusters there are, and some of them. The least sure come first, and the confirmed last.

        Args:
            search: Words that one row must all hold. A search finds single rows too.
            start, count: How many to skip, and the most to return.
            rows: The most rows to give of each cluster.
        """
        return self._listing.clusters(search, slice(start, start + count), rows)

    def near_misses(
        self, search: str = "", start: int = 0, count: int = 10, rows: int = 10
    ) -> tuple[int, list[NearMiss]]:
        """How many pairs of clusters were nearly merged, and some of them, likeliest first.

        Args:
            search, start, count, rows: As in `clusters`.
        """
        return self._listing.near_misses(search, slice(start, start + count), rows)

    def charts(self) -> list[str]:
        """The report's charts of probabilities and cluster sizes, as HTML."""
        from evodedup.results.report.run import overview

        return overview(self.result._run)

    def merge(self, row: int, other: int) -> None:
        """Makes one cluster of the clusters of two rows. If they share one already, that is confirmed.

        Args:
            row, other: The rows' numbers.
        """
        rows, run = np.union1d(self._members(row), self._members(other)), self.result._run
        pair = Pairs(run.records.of_row[[row]], run.records.of_row[[other]])
        if row not in self._members(other) and (rule := rule_behind(run, pair)):
            raise InputError(f"They cannot be merged. {rule}")
        self._corrections.join(rows, (row, other))
        self._obey()

    def separate(self, row: int, other: int) -> None:
        """Keeps a row out of the cluster of another. If that is its own cluster, the row is taken out.

        Args:
            row, other: The rows' numbers.
        """
        self._members(row)
        others, records = np.setdiff1d(self._members(other), [row]), self.result._run.records
        originals = records.first_like[records.of_row]
        if (copies := (originals[others] == originals[row]).sum()) >= MOST_COPIES:
            raise InputError(
                f"That row is the same as {copies:,} others in all that is compared, so it stays with them."
            )
        self._corrections.part(row, others)
        self._obey()

    def undo(self) -> None:
        """Takes back the last `merge` or `separate`."""
        self._corrections.undo()
        self._obey()

    def keep(self, row: int, column: str) -> None:
        """Chooses a row's value for the merged record of its cluster.

        Args:
            row: The row's number.
            column: The header, as in a cluster's `values`.
        """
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

    def _obey(self) -> None:
        run = self.result._run.with_constraints(self._corrections.source)
        self.result, self._listing = replace(self.result, _run=run), replace(self._listing, run=run)
