"""Showing records to a person: which columns to show, under which headers, and as what text."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.cleaning.field import Field
from evodedup.evidence.registry import MEASURES
from evodedup.formula.nodes import leaves
from evodedup.io.annotate import annotated
from evodedup.io.cells import as_written
from evodedup.io.source import Source, first_rows
from evodedup.io.terminal import escape
from evodedup.records.ids import Ids
from evodedup.records.private import shared_headers, shown_headers
from evodedup.results.run import Run

LINE = 100  # the width of a line, in characters
MOST_COLUMNS = 20  # the most columns shown in a table or named in a list

Table = list[list[str]]
"""A header row, and then the other rows."""


def hidden(run: Run) -> list[str]:
    """The columns whose values are not shown: the id, and those that the user ignored."""
    return [run.ids.column, *run.stored.ignored]


def shown(run: Run, members: np.ndarray) -> tuple[list[str], dict[str, list[str]]]:
    """Returns the ids of the records `members` (see `full_ids`), and their values by header, without hidden columns."""
    rows, order = np.unique(run.records.rows[members], return_inverse=True)
    parts, names = [], []
    for source, ids, start in zip(run.sources, run.ids.values, first_rows(run.sources), strict=False):
        own = rows[(start <= rows) & (rows < start + len(source))] - start
        parts.append(Source(source.name, source.table.take(own)).renamed(shared_headers(run.stored.columns, source)))
        names.append(ids.take(own))
    table = Source("", annotated(parts, {}).take(order))
    cells = {header: as_written(table.table[header]).to_pylist() for header in shown_headers(table, hidden(run))}
    return full_ids(Ids(parts, names)).take(order).to_pylist(), cells


def full_ids(ids: Ids) -> pa.Array:
    """The id of each row, or SOURCE:ID if there are several sources."""
    if len(ids.sources) == 1:
        return ids.together()
    named = zip(ids.sources, ids.values, strict=True)
    return pa.concat_arrays([pc.binary_join_element_wise(source.name, values, ":") for source, values in named])


def used_fields(run: Run) -> list[Field]:
    """Returns the fields that a rule or the formula reads, either by name or through a whole-record comparison."""
    found = leaves(run.stored.tree)
    named = {name for leaf in found for name in leaf.columns}
    named |= {field.name for field in run.stored.columns if field.must_agree or field.same_if}
    reads_whole = any(not leaf.columns or MEASURES[leaf.measure].reads_whole for leaf in found)
    groups = tuple(name.removesuffix("*") for name in named if name.endswith("/*"))
    return [
        field
        for field in run.stored.columns
        if not field.parts and (field.name in named or field.name.startswith(groups) or reads_whole and field.in_whole)
    ]


def headers_of(fields: Iterable[Field], *sources: Source) -> set[str]:
    """The headers from which the fields take their values in any of the sources."""
    return {h for field in fields for s in sources for h in (field.header_in(s), *field.details_in(s)) if h}


def paired_headers(run: Run) -> list[tuple[str, str]]:
    """For each column that the model compares, its headers in the first source and in the last."""
    first, last = run.sources[0], run.sources[-1]
    headers = ((field.header_in(first), field.header_in(last)) for field in run.stored.columns if not field.parts)
    return [(one, other) for one, other in headers if one and other]


def percent(probability: float) -> str:
    """Formats a probability as a whole percentage. The extremes become "under 1%" and "over 99%"."""
    rounded = f"{probability:.0%}"
    return {"0%": "under 1%", "100%": "over 99%"}.get(rounded, rounded)


def clipped(text: str, most: int) -> str:
    """Truncates the text to `most` characters, ending in "…", and escapes its control characters."""
    return escape(text if len(text) <= most else text[: most - 1] + "…")


def as_table(names: Sequence[str], cells: Mapping[str, Sequence[str]], width: int) -> Table:
    """Turns the ids and values from `shown` into a table with a row per record. Values are cut to `width`."""
    columns = [[clipped(text, width) for text in (header, *cells[header])] for header in list(cells)[:MOST_COLUMNS]]
    return [list(row) for row in zip(["id", *(clipped(name, 2 * LINE) for name in names)], *columns, strict=True)]


def aligned(rows: Sequence[Sequence[str]], widest: int = 2 * LINE) -> list[str]:
    """Formats a table as indented, aligned lines. A cell of more than `widest` characters wraps to the next line."""
    widths = [min(max(map(len, column)), widest) for column in zip(*rows, strict=True)]
    return [
        "".join("  " + cell[at : at + widest].ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in rows
        for at in range(0, max(map(len, row)), widest)
    ]
