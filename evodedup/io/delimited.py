"""Reading delimited text. Arrow parses it, unless its rows are ragged or its quoting is not standard."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from evodedup.errors import InputError
from evodedup.io.cells import as_text
from evodedup.io.decode import arrow_copy, as_utf8
from evodedup.io.dialect import Dialect
from evodedup.io.formats import TABLE_SUFFIXES, refuse_unread_content, suffix
from evodedup.io.header import HEAD_ROWS, check_width, find_header_row, named
from evodedup.io.rows import Row, is_quoted_plainly, split_rows, with_standard_quotes
from evodedup.io.source import Source, numbered

log = logging.getLogger("evodedup")

SEPARATORS = ",;\t|"
SNIFF_BYTES = 16_000  # the sniffer takes about a millisecond for each thousand bytes
BATCH_ROWS = 20_000  # rows held as Python lists at one time
SAMPLE_ROWS = 1_000  # rows that are searched for decimal commas
QUOTED = re.compile(r'(?<![^,;\t|\r\n])"(?:[^"]|"")*+"')
EXCEL_HINT = re.compile(rb'"?sep=([,;\t|])"?[,;\t|]*(?:\r\n?|\n)', re.IGNORECASE)  # a first line such as `sep=;`
# A quoted multi-line cell that looks like whole rows always raises an error if it has at least this many separators.
SEPARATORS_BEYOND_CHANCE = 12


@dataclass(frozen=True)
class Layout:
    """A file's separator and header, and the byte (`start`) and `line` at which its rows begin."""

    separator: str
    header: list[str]
    header_line: int
    is_header_quoted: bool
    start: int
    line: int

    @property
    def width(self) -> int:
        return len(self.header)


def read_delimited(content: bytes, name: str, encoding: str | None, separator: str | None) -> Source:
    """The table in `content`, the bytes of the file `name`. `encoding` and `separator` are detected if None."""
    refuse_unread_content(content, name)  # check for binary formats before decoding, and for text formats after
    data = as_utf8(content, name, encoding)
    refuse_unread_content(data, name)
    try:
        return read_body(data, name, find_layout(data, name, separator), byte_order_mark=data != content)
    except InputError as error:
        if separator or name == "-" or suffix(name) in TABLE_SUFFIXES:
            raise
        raise InputError(
            f"{name} is in no format that evodedup reads. If it is meant as a table: {error.with_flags}"
        ) from None


def find_layout(data: bytes, name: str, separator: str | None) -> Layout:
    """The layout of a file, of which `data` holds at least the first rows in UTF-8."""
    refuse_unread_content(data, name)
    if b"\0" in data[:SNIFF_BYTES].partition(b"\n")[0]:
        raise InputError(f"{name}, line 1: this is not a table of delimited text. Save it as CSV.")
    hint = EXCEL_HINT.match(data)
    separator = _checked(separator or (hint[1].decode() if hint else _sniff(data)))
    rows = split_rows(data, separator, name, hint.end(), line=2) if hint else split_rows(data, separator, name)
    head = list(islice(rows, HEAD_ROWS))
    header, *below = head[find_header_row([row.cells for row in head], name) :]
    check_width(len(header.cells), f"{name}, line {header.line}")
    first = next(iter(below or rows), Row(0, len(data), []))
    return Layout(separator, header.cells, header.line, data.startswith(b'"', header.start), first.start, first.line)


def _checked(separator: str) -> str:
    separator = "\t" if separator in ("tab", r"\t") else separator
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0 ':
        raise InputError(f"{separator!r} cannot be the separator. Give one ASCII character, such as ';', or 'tab'.")
    return separator


def _sniff(data: bytes) -> str:
    """Detects the separator. clevercsv is slow to import, so it is used only if there are several candidates."""
    head = data[:SNIFF_BYTES].decode(errors="ignore").replace("\0", "")
    lines = QUOTED.sub('""', head).splitlines()
    possible = _possible_separators(lines if len(data) <= SNIFF_BYTES else lines[:-1])  # drop a truncated last line
    if len(possible) == 1:
        return possible[0]
    import clevercsv

    dialect = clevercsv.Sniffer().sniff(head, delimiters=possible)
    return dialect.delimiter if dialect and dialect.delimiter else possible[0]


def _possible_separators(lines: list[str]) -> list[str]:
    """Returns the separators that occur in every line from some line (the presumed header) on, trying the top first.

    clevercsv alone would split rows like `1,a|b|c` at the pipes, and their header `id,tags` would look like a title.
    """
    lines = [line for line in lines if line.strip()]
    for first in range(min(len(lines) - 1, HEAD_ROWS)):
        if marks := [mark for mark in SEPARATORS if all(mark in line for line in lines[first:])]:
            return [mark for mark in marks if mark != ","] or marks  # prefer others, as headers may contain commas
    return list(SEPARATORS)


def read_body(data: bytes, name: str, layout: Layout, byte_order_mark: bool = False) -> Source:
    """Parses UTF-8 `data` into a `Source`. `data` is a whole file or a consecutive block of its rows."""
    data = with_standard_quotes(data, layout.separator, layout.start)
    columns = _parse_with_arrow(data, layout) or _parse_row_by_row(data, name, layout)
    table = named(layout.header, columns, f"{name}, line {layout.header_line}")
    dialect = Dialect(layout.separator, _decimal_mark(table, layout.separator), byte_order_mark)
    lines = data.count(b"\n", layout.start) + (not data.endswith(b"\n"))
    if lines == len(columns[0]):  # each row is one line, so the text need not be kept to locate a row
        return Source(name, table, partial(numbered, "line", range(layout.line, layout.line + lines)), dialect=dialect)
    source = Source(name, table, partial(_line_of, data, name, layout), dialect=dialect)
    if b'"' in data and len(columns[0]):  # Arrow crashes when it searches a column that has no chunks
        _check_for_swallowed_rows(source, columns, layout)
    return source


def _rows(data: bytes, name: str, layout: Layout) -> Iterator[Row]:
    """The rows below the header, without empty lines."""
    for row in split_rows(data, layout.separator, name, layout.start, layout.line):
        only_spaces = len(row.cells) == 1 < layout.width and not row.cells[0].strip()
        if row.cells and not only_spaces:
            yield row


def _line_of(data: bytes, name: str, layout: Layout, row: int) -> str:
    return f"line {next(islice(_rows(data, name, layout), row, None)).line}"


def _parse_with_arrow(data: bytes, layout: Layout) -> list[pa.ChunkedArray] | None:
    """The columns, or None unless every row is as wide as the header and quoted in the standard way."""
    has_quotes = data.find(b'"', layout.start) >= 0
    if has_quotes and not is_quoted_plainly(data, layout.separator, layout.start):
        return None
    names = [str(number) for number in range(layout.width)]
    try:
        return pyarrow.csv.read_csv(
            arrow_copy(memoryview(data)[layout.start :]),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(delimiter=layout.separator, newlines_in_values=has_quotes),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        ).columns
    except pa.ArrowInvalid:
        return None


def _parse_row_by_row(data: bytes, name: str, layout: Layout) -> list[pa.ChunkedArray]:
    rows = _padded_rows(data, name, layout)
    batches = []
    while batch := list(islice(rows, BATCH_ROWS)):
        batches.append([pa.array(cells, pa.string()) for cells in zip(*batch, strict=True)])
    return [pa.chunked_array([arrays[at] for arrays in batches], pa.string()) for at in range(layout.width)]


def _padded_rows(data: bytes, name: str, layout: Layout) -> Iterator[list[str]]:
    """Yields each row, padded or cut to the header's width. Raises if an extra separator may have shifted values."""
    width = layout.width
    short_lines = []
    trailing = None  # the first row with an extra separator after its last value
    has_exact = False  # whether any row ends with its last value, without an extra separator
    for row in _rows(data, name, layout):
        cells = row.cells
        loses_values = len(cells) > width and any(cell.strip() for cell in cells[width:])
        if len(cells) < width:
            short_lines.append(row.line)
        elif cells[width - 1] and len(cells) == width:
            has_exact = True
        elif cells[width - 1]:
            trailing = trailing or row
        # If only some rows have an extra separator, the cause may be an unquoted separator inside a value.
        if wrong := row if loses_values else has_exact and trailing:
            raise InputError(
                f"{name}, line {wrong.line}: {len(wrong.cells)} cells, but the header has {width}. Put quotes around "
                f"a value that holds {layout.separator!r}, mend the header, or name another --separator."
            )
        yield cells[:width] + [""] * (width - len(cells))
    if short_lines:
        message = "%s, line %d: fewer cells than the header has (%d such in all). The last columns are left blank."
        log.info(message, name, short_lines[0], len(short_lines))


def _decimal_mark(table: pa.Table, separator: str) -> str:
    """A comma if more of the first cells are written like `12,50` than like `12.50`, and otherwise a point."""
    if separator == ",":
        return "."
    cells = pa.chunked_array([as_text(column) for column in table.slice(0, SAMPLE_ROWS).columns], pa.string())
    commas = pc.match_substring_regex(cells, r"^[^\pL\d,]*\d[\d. ]*,\d+[^\pL\d,.]*$")
    points = pc.match_substring_regex(cells, r"^[^\pL\d.]*\d[\d, ]*\.\d+[^\pL\d,.]*$")
    return "," if len(cells.filter(commas)) > len(cells.filter(points)) else "."


def _check_for_swallowed_rows(source: Source, columns: list[pa.ChunkedArray], layout: Layout) -> None:
    """Raises if two stray quotes enclose whole rows, which a CSV parser reads as one valid multi-line cell.

    A multi-line postal address can look the same. It is accepted if a space or line end follows each of its commas, or
    if other multi-line cells do not look like rows. A quoted header suggests a program that leaves no stray quotes, so
    then only a cell with at least `SEPARATORS_BEYOND_CHANCE` separators raises.
    """
    is_padded = any(header.startswith(" ") for header in layout.header[1:])
    unspaced = f"\\x{ord(layout.separator):02x}" + ("" if is_padded else r"([^ \r\n]|$)")
    multiline_cells = 0
    suspects = []
    for at, column in enumerate(columns):
        rows = pc.indices_nonzero(pc.match_substring_regex(column, r"[\r\n]"))
        multiline_cells += len(rows)
        if layout.width == 1 and len(rows):  # with one column, a multi-line cell cannot be told from rows: only warn
            message = "%s: a quoted cell of several lines is read as one row. If they are rows, delete the quotes."
            log.warning(message, source.place(rows[0].as_py()))
        rows = rows.filter(pc.match_substring_regex(column.take(rows), unspaced))
        cells = zip(rows.to_pylist(), column.take(rows).to_pylist(), columns[-1].take(rows).to_pylist(), strict=True)
        suspects += [(row, cell) for row, cell, last in cells if _splits_into_rows(cell, at, layout, is_short=not last)]
    is_likely = len(suspects) == multiline_cells and not layout.is_header_quoted
    for row, cell in sorted(suspects):
        if is_likely or cell.count(layout.separator) >= SEPARATORS_BEYOND_CHANCE:
            raise InputError(
                f"{source.place(row)}: a quoted cell holds whole rows. Delete the stray quotes at its ends, "
                "or give the data as Parquet or .xlsx if the cell is right."
            )


def _splits_into_rows(cell: str, column: int, layout: Layout, is_short: bool) -> bool:
    """Whether each line of `cell` would be a whole row without the quotes.

    `is_short` means that the row's last cell is empty, so the closing quote may belong to a later column.
    """
    first, *middle, last = (line.count(layout.separator) for line in re.split(r"[\r\n]+", cell))
    ends_row = column <= last < layout.width if is_short else last == column
    return ends_row and all(count == layout.width - 1 for count in [column + first, *middle])
