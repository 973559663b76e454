"""Reading delimited text. Arrow parses it, unless its rows are ragged or its quoting is not standard."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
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
from evodedup.io.source import Source

log = logging.getLogger("evodedup")

SEPARATORS = ",;\t|"
# The sniffer takes about a millisecond for each thousand bytes.
SNIFF_BYTES = 16_000
# Rows held as Python lists at one time.
BATCH_ROWS = 20_000
QUOTED = re.compile(r'(?<![^,;\t|\r\n])"(?:[^"]|"")*+"')
# A first line such as `sep=;`.
EXCEL_HINT = re.compile(rb'"?sep=([,;\t|])"?[,;\t|]*(?:\r\n?|\n)', re.IGNORECASE)
# A cell with this many separators, placed just as whole rows would have them, is not text that fits by chance.
SEPARATORS_BEYOND_CHANCE = 12
# Rows in which decimal commas are looked for.
SAMPLE_ROWS = 1_000


@dataclass(frozen=True)
class Body:
    """The text below the header."""

    data: bytes
    separator: str
    name: str
    start: int
    line: int
    width: int

    def rows(self) -> Iterator[Row]:
        for row in split_rows(self.data, self.separator, self.name, self.start, self.line):
            only_spaces = len(row.cells) == 1 < self.width and not row.cells[0].strip()
            if row.cells and not only_spaces:
                yield row

    def locate(self, row: int) -> str:
        return f"line {next(islice(self.rows(), row, None)).line}"


@dataclass(frozen=True)
class LineByLine:
    """Finds the line of a row without keeping the text, in a file where each row is one line."""

    first: int

    def __call__(self, row: int) -> str:
        return f"line {self.first + row}"


@dataclass(frozen=True)
class Layout:
    """A file's separator and header, and where its rows start."""

    separator: str
    header: list[str]
    header_line: int
    start: int
    line: int
    """The byte and the line at which the rows start."""
    quotes_all_text: bool
    """Whether even the header is quoted."""


def read_delimited(content: bytes, name: str, encoding: str | None, separator: str | None) -> Source:
    """The table in `content`, the bytes of the file `name`. `encoding` and `separator` are detected if None."""
    refuse_unread_content(content, name)  # binary formats, before they are taken for text
    data = as_utf8(content, name, encoding)
    needs_mark = data != content  # it had a byte order mark, or another encoding
    refuse_unread_content(data, name)
    try:
        return read_body(data, name, find_layout(data, name, separator), needs_mark)
    except InputError as error:
        if separator or name == "-" or suffix(name) in TABLE_SUFFIXES:
            raise
        raise InputError(
            f"{name} is in no format that evodedup reads. If it is meant as a table: {error.with_flags}"
        ) from None


def find_layout(data: bytes, name: str, separator: str | None) -> Layout:
    """From a file in UTF-8, or from its first rows."""
    refuse_unread_content(data, name)
    if b"\0" in data[:SNIFF_BYTES].partition(b"\n")[0]:
        raise InputError(f"{name}, line 1: this is not a table of delimited text. Save it as CSV.")
    hint = EXCEL_HINT.match(data)
    start = hint.end() if hint else 0
    if separator:
        separator = _checked(separator)
    elif hint:
        separator = hint[1].decode()
    else:
        separator = _sniff(data)
    rows = split_rows(data, separator, name, start, 2 if hint else 1)
    head = list(islice(rows, HEAD_ROWS))
    at = find_header_row([row.cells for row in head], name)
    check_width(len(head[at].cells), f"{name}, line {head[at].line}")
    first = next(iter(head[at + 1 :] or rows), Row(0, len(data), []))
    return Layout(
        separator, head[at].cells, head[at].line, first.start, first.line, data.startswith(b'"', head[at].start)
    )


def read_body(data: bytes, name: str, layout: Layout, byte_order_mark: bool = False) -> Source:
    """The rows of UTF-8 `data`, which is a file or a run of its rows."""
    data = with_standard_quotes(data, layout.separator, layout.start)
    body = Body(data, layout.separator, name, layout.start, layout.line, len(layout.header))
    columns = _parse_regular(body) or _parse_irregular(body)
    lines = data.count(b"\n", body.start) + (not data.endswith(b"\n"))
    table = named(layout.header, columns, f"{name}, line {layout.header_line}")
    dialect = Dialect(layout.separator, _decimal_mark(table, layout.separator), byte_order_mark)
    if lines == len(columns[0]):
        return Source(name, table, LineByLine(body.line), dialect=dialect)
    if b'"' in data and len(columns[0]):  # Arrow crashes when it searches a column that has no chunks
        _check_for_swallowed_rows(columns, body, layout)
    return Source(name, table, body.locate, dialect=dialect)


def _decimal_mark(table: pa.Table, separator: str) -> str:
    """A comma if more of the first cells are written like `12,50` than like `12.50`."""
    if separator == ",":
        return "."
    cells = pa.chunked_array([as_text(column) for column in table.slice(0, SAMPLE_ROWS).columns], pa.string())
    commas = pc.match_substring_regex(cells, r"^[^\pL\d,]*\d[\d. ]*,\d+[^\pL\d,.]*$")
    points = pc.match_substring_regex(cells, r"^[^\pL\d.]*\d[\d, ]*\.\d+[^\pL\d,.]*$")
    return "," if len(cells.filter(commas)) > len(cells.filter(points)) else "."


def _check_for_swallowed_rows(columns: list[pa.ChunkedArray], body: Body, layout: Layout) -> None:
    """Two stray quotes make valid CSV, in which the rows between them are one cell.

    An address may have as many commas as those rows. But a space or a line end follows each, unless the file's own
    separators are padded too, and other addresses have other numbers of commas. A program that quotes all text
    leaves no stray quote, so there only a long run of rows is refused.
    """
    is_padded = any(header.startswith(" ") for header in layout.header[1:])
    unspaced = f"\\x{ord(body.separator):02x}" + ("" if is_padded else r"([^ \r\n]|$)")
    multiline_cells = 0
    suspects = []
    for at, column in enumerate(columns):
        rows = pc.indices_nonzero(pc.match_substring_regex(column, r"[\r\n]"))
        multiline_cells += len(rows)
        rows = rows.filter(pc.match_substring_regex(column.take(rows), unspaced))
        cells = zip(rows.to_pylist(), column.take(rows).to_pylist(), columns[-1].take(rows).to_pylist(), strict=True)
        suspects += [(row, cell) for row, cell, last in cells if _splits_into_rows(cell, at, body, is_short=not last)]
    is_likely = len(suspects) == multiline_cells and not layout.quotes_all_text
    for row, cell in sorted(suspects):
        if is_likely or cell.count(body.separator) >= SEPARATORS_BEYOND_CHANCE:
            raise InputError(
                f"{body.name}, {body.locate(row)}: a quoted cell holds whole rows. Delete the stray quotes at its "
                "ends, or give the data as Parquet or .xlsx if the cell is right."
            )


def _splits_into_rows(cell: str, column: int, body: Body, is_short: bool) -> bool:
    """Whether each line of `cell` would be a whole row without the quotes. One closed in a later column `is_short`."""
    first, *middle, last = (line.count(body.separator) for line in re.split(r"[\r\n]+", cell))
    ends_row = column <= last < body.width if is_short else last == column
    return ends_row and all(count == body.width - 1 for count in [column + first, *middle])


def _checked(separator: str) -> str:
    separator = "\t" if separator in ("tab", r"\t") else separator
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0 ':
        raise InputError(f"{separator!r} cannot be the separator. Give one ASCII character, such as ';', or 'tab'.")
    return separator


def _sniff(data: bytes) -> str:
    """The separator. The sniffer is asked only if several are possible, since it is slow to import."""
    head = data[:SNIFF_BYTES].decode(errors="ignore").replace("\0", "")
    likely = _header_separators(head, whole=len(data) <= SNIFF_BYTES)
    if len(likely) == 1:
        return likely[0]
    import clevercsv

    dialect = clevercsv.Sniffer().sniff(head, delimiters=likely)
    return dialect.delimiter if dialect and dialect.delimiter else likely[0]


def _header_separators(head: str, whole: bool) -> list[str]:
    """The separators that are in every line of `head` from some line on, which may then be the header.

    The sniffer does not check that. It splits rows like `1,a|b|c` at the pipes, and their header `id,tags` then
    passes for a title.
    """
    lines = QUOTED.sub('""', head).splitlines()
    if not whole:
        lines = lines[:-1]  # the last one is cut off
    lines = [line for line in lines if line.strip()]
    for first in range(min(len(lines) - 1, HEAD_ROWS)):
        if marks := [mark for mark in SEPARATORS if all(mark in line for line in lines[first:])]:
            return [mark for mark in marks if mark != ","] or marks  # only commas are common within a header
    return list(SEPARATORS)


def _parse_regular(body: Body) -> list[pa.ChunkedArray] | None:
    """The columns, if every row is as wide as the header and quoted in the standard way."""
    quoted = body.data.find(b'"', body.start) >= 0
    if quoted and not is_quoted_plainly(body.data, body.separator, body.start):
        return None
    names = [str(number) for number in range(body.width)]
    try:
        return pyarrow.csv.read_csv(
            arrow_copy(memoryview(body.data)[body.start :]),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(delimiter=body.separator, newlines_in_values=quoted),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        ).columns
    except pa.ArrowInvalid:
        return None


def _parse_irregular(body: Body) -> list[pa.ChunkedArray]:
    chunks: list[list[pa.Array]] = [[] for _ in range(body.width)]
    rows = _padded_rows(body)
    while batch := list(islice(rows, BATCH_ROWS)):
        for column, cells in zip(chunks, zip(*batch, strict=True), strict=True):
            column.append(pa.array(cells, pa.string()))
    return [pa.chunked_array(column, pa.string()) for column in chunks]


def _padded_rows(body: Body) -> Iterator[list[str]]:
    """Each row at the header's width, as long as no value is lost or may have slipped into the wrong column."""
    width = body.width
    short: list[int] = []
    trailing: Row | None = None  # the first full row that has a surplus separator at its end
    exact = False  # whether any full row has none
    for row in body.rows():
        cells = row.cells
        if len(cells) < width:
            short.append(row.line)
        elif len(cells) == width:
            exact = exact or bool(cells[-1])
        elif any(cell.strip() for cell in cells[width:]):
            raise _too_long(row, body)
        elif cells[width - 1]:
            trailing = trailing or row
        # Where other rows end without one, a last separator may come from an unquoted one earlier in the row.
        if trailing and exact:
            raise _too_long(trailing, body)
        yield cells[:width] + [""] * (width - len(cells))
    if short:
        message = "%s, line %d: fewer cells than the header has (%d such in all). The last columns are left blank."
        log.info(message, body.name, short[0], len(short))


def _too_long(row: Row, body: Body) -> InputError:
    return InputError(
        f"{body.name}, line {row.line}: {len(row.cells)} cells, but the header has {body.width}. "
        f"Put quotes around a value that holds {body.separator!r}, mend the header, or name another --separator."
    )
