"""Writing a table, in the format that its suffix names."""

import codecs
import gzip
import logging
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from evodedup.arrays.hashing import utf8
from evodedup.arrays.parallel import streamed
from evodedup.errors import OutputError
from evodedup.io.atomic import StrPath, created, is_stream, outputs, typed_name
from evodedup.io.cells import as_written, without_sheet_cells
from evodedup.io.dialect import PLAIN, Dialect
from evodedup.io.formats import PARQUET, REFERENCES, suffix
from evodedup.io.workbook.cell_type import detail, is_sheet_cells

log = logging.getLogger("evodedup")

TAB_SEPARATED = (".tsv", ".tab")
# Output suffixes that are refused: CSV would be written, which a program expecting that format could not open.
UNWRITTEN = (".xls", ".xlsm", ".xlsb", ".ods", ".json", ".jsonl", ".xml", ".zip", ".bz2", ".xz", ".zst", *REFERENCES)
BATCH_ROWS = 16_384  # rows turned into text at one time: few enough to stay in the processor's cache
GZIP_LEVEL = 1  # several times faster than the usual 6, for files a little larger
CONTROL = re.compile(rb"[\x00-\x08\x0b-\x1f\x7f]|\xc2[\x80-\x9f]")  # terminal control characters, in UTF-8


def check_suffix(path: StrPath) -> None:
    if (kind := suffix(name := typed_name(path))) in UNWRITTEN:
        raise OutputError(f"{name}: {kind} files cannot be written. Name it .csv, .tsv, .parquet or .xlsx.")


def write_table(table: pa.Table, path: StrPath, dialect: Dialect = PLAIN) -> None:
    """Writes `table` atomically to `path`, or to standard output for `-`. The default format is CSV in `dialect`."""
    name = typed_name(path)
    kind = suffix(name)
    check_suffix(path)
    with opened(path) as file:
        if kind == ".xlsx":
            from evodedup.io.workbook.write import write_workbook

            write_workbook(table, file, name)
            return
        for header, column in zip(table.column_names, table.columns, strict=True):
            if is_sheet_cells(column) and detail(column, "link").null_count < len(column):
                log.warning("%s has the text of %r without its links. Write .xlsx to keep them.", name, header)
        if kind in PARQUET:
            write_parquet(table, file, name)
            return
        if dialect.byte_order_mark and not is_stream(name):
            file.write(codecs.BOM_UTF8)
        _write_delimited(table, file, replace(dialect, separator="\t") if kind in TAB_SEPARATED else dialect)


@contextmanager
def opened(path: StrPath) -> Iterator[IO[bytes]]:
    """Opens `path` to be written whole or not at all, and gzipped if its name ends in `.gz`."""
    name = typed_name(path)
    with outputs(path) as (temporary,), ExitStack() as stack:
        if name == "-":
            sys.stdout.flush()
        file: Any = sys.stdout.buffer if name == "-" else stack.enter_context(created(temporary))
        if name.lower().endswith(".gz"):
            # The gzip header gets no name and no time, so that equal tables give equal files.
            file = stack.enter_context(gzip.GzipFile("", "wb", GZIP_LEVEL, file, mtime=0))
        yield file
        file.flush()


def _write_delimited(table: pa.Table, file: IO[bytes], dialect: Dialect) -> None:
    separator = dialect.separator
    table = without_sheet_cells(table)
    for at, column in enumerate(table.columns):
        # Convert timestamps and decimals to text before batching, since their format depends on the whole column.
        if pa.types.is_timestamp(column.type) or pa.types.is_decimal(column.type):
            table = table.set_column(at, table.column_names[at], as_written(column))

    def cells(column: pa.Array) -> pa.StringArray:
        if dialect.decimal_mark != "." and pa.types.is_floating(column.type):
            return pc.replace_substring(as_written(column), ".", dialect.decimal_mark)
        return as_written(column)

    def lines(batch: pa.RecordBatch) -> pa.Buffer:
        return _lines([cells(column) for column in batch.columns], separator)

    # Quote the header if any cell has several lines. Otherwise our reader may reject it as rows between stray quotes.
    headers = [pa.array([header], pa.string()) for header in table.column_names]
    write_text(file, _lines(headers, separator, quotes_all=any(map(_has_line_ends, table.columns))))
    filled = [batch for batch in table.to_batches(BATCH_ROWS) if batch.num_rows]
    for text in streamed(lines, filled):
        write_text(file, text)


def _has_line_ends(column: pa.ChunkedArray) -> bool:
    if pa.types.is_primitive(column.type):
        return False
    texts = (utf8(chunk)[0] for chunk in (column.chunks if column.type == pa.string() else [as_written(column)]))
    return any(text.min(initial=255) <= ord("\r") and np.isin(text, list(b"\r\n")).any() for text in texts)


def write_text(file: IO[bytes], text: bytes | pa.Buffer) -> None:
    """Writes UTF-8 `text`. If `file` is a terminal, control characters are replaced."""
    file.write(CONTROL.sub("\ufffd".encode(), bytes(text)) if file.isatty() else text)


def _lines(columns: Sequence[pa.StringArray], separator: str, quotes_all: bool = False) -> pa.Buffer:
    """Rows as text, with quotes only where they are needed. Arrow's own writer quotes all text or none."""
    if len(columns) > 1:
        sink, style = pa.BufferOutputStream(), "all_valid" if quotes_all else "none"
        options = pyarrow.csv.WriteOptions(include_header=False, delimiter=separator, quoting_style=style)
        try:
            pyarrow.csv.write_csv(pa.table(list(columns), names=[""] * len(columns)), sink, options)
            return sink.getvalue()
        except pa.ArrowInvalid:
            pass  # some cell needs quotes, so use the slower path below
    cells = [_quoted(column, separator) for column in columns]
    if len(cells) == 1:  # quote a lone empty cell, since readers skip empty lines
        cells = [pc.if_else(pc.equal(cells[0], ""), '""', cells[0])]
    lines = pc.binary_join_element_wise(pc.binary_join_element_wise(*cells, separator), "", "\n")
    return pa.py_buffer(utf8(lines)[0])


def _quoted(column: pa.StringArray, separator: str) -> pa.StringArray:
    """The column with quotes around the cells that hold a quote, a line end or the separator."""
    text = utf8(column)[0].tobytes()  # one search of the whole buffer is far faster than one per cell
    special = "".join(mark for mark in f'"\r\n{separator}' if mark.encode() in text)
    if not special:
        return column
    needed = pc.match_substring_regex(column, f"[{special}]")
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(column.filter(needed), '"', '""'), '"', "")
    return pc.replace_with_mask(column, needed, quoted)


def write_parquet(table: pa.Table, file: IO[bytes], name: str) -> None:
    import pyarrow.parquet as pq

    try:
        pq.write_table(without_sheet_cells(table), file)
    except pa.ArrowNotImplementedError as error:
        raise OutputError(f"{name}: Parquet cannot hold a column ({error}). Write .csv instead.") from None
