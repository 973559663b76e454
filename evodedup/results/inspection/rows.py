"""The input rows as a person looks through them: one table of text, whatever the clusters are."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from evodedup.arrays.parallel import serially
from evodedup.cleaning.fold import as_mask, fold
from evodedup.io.cells import as_written
from evodedup.io.source import Source
from evodedup.records.ids import DEFAULT_ID, Ids
from evodedup.records.private import shown_headers
from evodedup.results.account import deciding_columns, headers_of
from evodedup.results.explanation import hidden
from evodedup.results.golden.merge import describe_sources, merge, stacked
from evodedup.results.real_values import fillers_of
from evodedup.results.run import Run

EXAMPLES, SAMPLED = 3, 200  # values of a column, and the first rows among which they are sought

MOST_COPIES = 50
"""The most identical rows that a decision names. The others follow them, and naming each would take quadratic time."""


@dataclass(frozen=True)
class Column:
    """How a column of one table was read."""

    meaning: str
    """Empty if the model leaves it out."""
    decides: bool
    """Whether the formula reads it."""
    partner: str | None
    """The header in the last table that it is compared with."""
    examples: list[str]


def columns_of(run: Run, source: Source) -> dict[str, Column]:
    fields = {h: field for field in run.stored.columns for h in (*field.details_in(source), field.header_in(source))}
    deciding, shown = headers_of(run, source, deciding_columns(run)), shown_headers(source, [])

    def column(header: str) -> Column:
        values = source.text(header)[:SAMPLED].unique().to_pylist() if header in shown else []
        examples = [value for value in values if value.strip()][:EXAMPLES]
        if (field := fields.get(header)) is None:
            return Column("", False, None, examples)
        return Column(field.meaning or field.kind, header in deciding, field.header_in(run.sources[-1]), examples)

    return {header: column(header) for header in source.headers}


class Rows:
    """Rows are counted through all the sources, and paired columns have the headers of the merged records."""

    def __init__(self, run: Run) -> None:
        self._run, self._table = run, stacked(run.sources, run.stored.columns)
        self._fields, self._fillers = describe_sources(run.sources, run.stored.columns), fillers_of(run.records)
        compared = headers_of(run, self._table, [field.name for field in run.stored.columns])
        headers = sorted(shown_headers(self._table, hidden(run)), key=lambda header: header not in compared)
        self.cells = {header: as_written(self._table.table[header]) for header in headers}
        self.ids = run.ids.together()
        self.is_named = (run.records.of_row - run.records.first_like[run.records.of_row]) < MOST_COPIES
        self._searched = fold(pc.binary_join_element_wise(self.ids, *self.cells.values(), " "))

    def holding(self, search: str) -> np.ndarray:
        """Which rows hold every word of `search`, whatever its case and accents."""
        found = np.ones(len(self.ids), bool)
        for word in fold(pc.cast([search], "string"))[0].as_py().split():
            found &= as_mask(pc.match_substring(self._searched, word))
        return found

    def merged(self, groups: Sequence[np.ndarray]) -> list[dict[str, str]]:
        """The merged record of each group of rows."""
        rows, stored = np.concatenate(groups), self._run.stored
        ids = Ids([self._table.only(rows)], [self.ids.take(rows)])
        of_row = np.repeat(np.arange(len(groups)), list(map(len, groups)))
        with serially():
            table = merge(ids, of_row, stored.columns, stored.id or DEFAULT_ID, {}, self._fillers, self._fields)
        columns = {header: as_written(table[header]).to_pylist() for header in self.cells}
        return [{header: values[n] for header, values in columns.items()} for n in range(len(groups))]
