"""The input rows and columns as the `Inspector` shows them. None of this changes when clusters are corrected."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from evodedup.arrays.parallel import serially
from evodedup.cleaning.fold import as_mask, fold
from evodedup.io.cells import as_written
from evodedup.io.source import Source
from evodedup.records.ids import Ids
from evodedup.records.private import shown_headers
from evodedup.results.display import headers_of, hidden, used_fields
from evodedup.results.golden.merge import merge, stacked
from evodedup.results.real_values import describe_columns
from evodedup.results.run import Run

EXAMPLES, SAMPLED = 3, 200  # show this many example values per column, taken from its first SAMPLED rows

MOST_COPIES = 50
"""Only this many of a set of identical rows get constraints, as the cost is quadratic. The rest cluster with them."""


@dataclass(frozen=True)
class Column:
    """How a column of one table was read."""

    meaning: str
    """What the column holds, such as `email`. Empty if the model does not use the column."""
    decides: bool
    """Whether the formula or a rule reads the column."""
    partner: str | None
    """The header of the column in the last input table that this column is compared with."""
    examples: list[str]


def columns_of(run: Run, source: Source) -> dict[str, Column]:
    fields = {h: field for field in run.stored.columns for h in (*field.details_in(source), field.header_in(source))}
    deciding, shown = headers_of(used_fields(run), source), shown_headers(source, [])

    def column(header: str) -> Column:
        values = source.text(header)[:SAMPLED].unique().to_pylist() if header in shown else []
        examples = [value for value in values if value.strip()][:EXAMPLES]
        if (field := fields.get(header)) is None:
            return Column("", False, None, examples)
        return Column(field.meaning or field.kind, header in deciding, field.header_in(run.sources[-1]), examples)

    return {header: column(header) for header in source.headers}


class Rows:
    """All the sources concatenated into one table of text, with the same headers as the merged records."""

    def __init__(self, run: Run) -> None:
        self._run, self._table = run, stacked(run.sources, run.stored.columns)[0]
        self._fields, self._fillers = describe_columns(self._table, run.stored.columns), run.records.fillers
        compared = headers_of(run.stored.columns, self._table)
        headers = sorted(shown_headers(self._table, hidden(run)), key=lambda header: header not in compared)
        self.cells = {header: as_written(self._table.table[header]) for header in headers}
        self.ids = run.ids.together()
        self.is_named = (run.records.of_row - run.records.first_like[run.records.of_row]) < MOST_COPIES
        self._searched = fold(pc.binary_join_element_wise(self.ids, *self.cells.values(), " "))

    def holding(self, search: str) -> np.ndarray:
        """Returns a mask of the rows that contain every word of `search`, ignoring case and accents."""
        found = np.ones(len(self.ids), bool)
        for word in fold(pc.cast([search], "string"))[0].as_py().split():
            found &= as_mask(pc.match_substring(self._searched, word))
        return found

    def merged(self, groups: Sequence[np.ndarray]) -> list[dict[str, str]]:
        """The merged record of each group of rows."""
        if not groups:
            return []
        rows, stored = np.concatenate(groups), self._run.stored
        ids = Ids([self._table.only(rows)], [self.ids.take(rows)], column=self._run.ids.column)
        of_row = np.repeat(np.arange(len(groups)), list(map(len, groups)))
        with serially():
            table = merge(ids, of_row, stored.columns, {}, self._fillers, self._fields)
        columns = {header: as_written(table[header]).to_pylist() for header in self.cells}
        return [{header: values[n] for header, values in columns.items()} for n in range(len(groups))]
