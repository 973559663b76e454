"""Finding the header among the first rows of a file or sheet, and naming the columns by it."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from statistics import median_low

import pyarrow as pa
import pyarrow.compute as pc

from evodedup.errors import InputError
from evodedup.io.cells import as_text

log = logging.getLogger("evodedup")

HEAD_ROWS = 60  # rows searched for the header; enough that data rows outnumber a report's title rows
MAX_COLUMNS = 2_000  # a wider file is probably transposed or has lost its line ends
EMAIL = re.compile(r"[^@\s]+@[^@\s]+")


def header_key(name: str) -> str:
    """The form in which headers are compared: without letter case, spacing, `_` and `-`."""
    return re.sub(r"[\s_\-\u200b\ufeff]+", "", unicodedata.normalize("NFKC", name).casefold())


def find_header_row(rows: Sequence[Sequence[str]], name: str) -> int:
    """The position of the header in `rows`, the first rows of a file, empty ones included.

    Rows above the header are discarded, so when in doubt the first non-empty row is chosen.
    """
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    used = [at for at, count in enumerate(filled) if count]
    if not used:
        raise InputError(f"{name} has no header. Give a table whose first row names the columns.")
    # Estimate the table's width. Cap it at the median of the later rows, so that one overlong row cannot inflate it.
    width = min(max(filled), median_low(len(rows[at]) for at in used[len(used) // 2 :]))

    def is_title(at: int) -> bool:
        row = rows[at]
        if len(row) == 2 and not row[0] and width == 2:  # pandas' header for an unnamed index and one column
            return False
        set_apart = row[0].startswith("# ") or at + 1 not in used
        return filled[at] * 2 <= width or (set_apart and len(row) < width)

    header = next((at for at in used if not is_title(at)), used[0])
    below = [filled[at] for at in used if at > header]
    if _holds_values(rows[header]) or (below and max(below) < 2):
        header = used[0]
    if _is_a_record(rows[header], rows[header + 1 :]):
        raise InputError(
            f"{name} has no header: its first row, {_glimpse(rows[header])}, looks like the records below it. "
            "Add a row that names the columns."
        )
    if titles := used.index(header):
        noun = "row" if titles == 1 else "rows"
        log.info("%s: skipped %d title %s above the header %s", name, titles, noun, _glimpse(rows[header]))
    return header


def _is_a_record(first: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether the row `first` is data rather than a header, judged by the columns of numbers, dates or emails `below`.

    It is data if it has the `_shape` of the values below in at least one such column, and a word in no such column.
    """
    if list(first) == [str(number) for number in range(len(first))]:  # the header that pandas gives unnamed columns
        return False
    fits_a_column = False
    for place, cell in enumerate(first):
        values = [row[place] for row in below if place < len(row) and row[place].strip()]
        if not cell.strip() or 2 * sum(map(_is_value, values)) <= len(values):
            continue
        if not _is_value(cell):
            return False
        is_year = re.fullmatch(r"(19|20)\d\d", cell.strip())  # a year may be a header, as in a table of annual figures
        fits_a_column |= not is_year and _shape(cell) in map(_shape, values)
    return fits_a_column


def _is_value(cell: str) -> bool:
    """Whether a cell is a number, a date or an email address."""
    return bool(EMAIL.fullmatch(cell.strip())) or (any(map(str.isdigit, cell)) and not any(map(str.isalpha, cell)))


def _shape(cell: str) -> str:
    """The pattern of a value: `12/3/1985` and `1/10/2001` both have the shape `0/0/0`."""
    return "@" if "@" in cell else re.sub(r"\d+", "0", cell.strip())


def _holds_values(row: Sequence[str]) -> bool:
    """Whether a row starts with, or mostly holds, numbers, dates or email addresses."""
    values = [_is_value(cell) for cell in row if cell.strip()]
    return values[0] or sum(values) * 2 > len(values)


def _glimpse(row: Sequence[str]) -> str:
    shown = ", ".join(repr(cell[:30]) for cell in row[:3])
    return f"{shown}, ..." if len(row) > 3 else shown


def check_width(width: int, place: str) -> None:
    if width > MAX_COLUMNS:
        raise InputError(f"{place}: {width:,} columns are over the limit of {MAX_COLUMNS:,}. Keep those that you need.")


def named(headers: Sequence[str], columns: Sequence[pa.Array | pa.ChunkedArray], place: str) -> pa.Table:
    """Builds a table. A column with a blank header is named by position (`column_3`), or dropped if it is empty."""
    check_width(len(headers), place)
    for header, count in Counter(headers).items():
        if count > 1 and header.strip():
            raise InputError(f"{place}: {count} columns are named {header[:80]!r}. Give each its own name.")
    kept = {}
    for number, (header, column) in enumerate(zip(headers, columns, strict=True), 1):
        if not header.strip():
            if not pc.any(pc.match_substring_regex(as_text(column), r"\S")).as_py():
                continue
            header = f"column_{number}"
            while header in headers:
                header += "_"
        kept[header] = column
    return pa.Table.from_arrays(list(kept.values()), names=list(kept))
