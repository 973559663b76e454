"""Reading any input: data, label and candidate files, and DataFrames. `parse` chooses the reader for a file."""

import gzip
import os
import re
import sys
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evodedup.errors import InputError
from evodedup.io.cells import cell_text, from_cells
from evodedup.io.decode import arrow_copy
from evodedup.io.delimited import read_delimited
from evodedup.io.formats import NESTED, PARQUET, WORKBOOKS, refuse_unread_suffix, suffix
from evodedup.io.frames import NOT_UNICODE, read_frame
from evodedup.io.header import named
from evodedup.io.nested.document import with_tree
from evodedup.io.nested.json import read_json
from evodedup.io.paths import local_path
from evodedup.io.references.read import holds_references, read_references
from evodedup.io.source import Source
from evodedup.records.frames import Frame

MAX_CELL_BYTES = 1_000_000  # edit distance is quadratic in length, and a larger cell is a document, not a field
MAX_COLUMN_BYTES = 2**31 - 2  # Arrow's strings have 32-bit offsets
TEXT_TYPES = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
# Matches the start of a cell that a spreadsheet may run as a formula, even if apostrophes already escape it.
LIKE_FORMULA = r"'*(?:\s*[-+=@]|[\t\r])"
GZIP_START = b"\x1f\x8b"
NESTED_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:(<[?!]|<[^<>]+>\s*<)|(?:\[\s*)?\{\s*")')  # sniffs XML/JSON on stdin


def read(
    data: str | os.PathLike[str] | Frame,
    name: str = "data",
    *,
    encoding: str | None = None,
    separator: str | None = None,
    record: str | None = None,
    sheet: str | None = None,
) -> Source:
    """Reads a table once, for use as data in any other call. Options that a format does not need are ignored.

    Args:
        data: A path, `-` for standard input, a pandas or polars DataFrame, an Arrow table or a DuckDB relation.
        name: The name to use in messages for a table that is not a file.
        encoding: The encoding of a text file, if it is misjudged.
        separator: The separator of delimited text, if it is misjudged.
        record: The XML element or JSON key that holds the records, if it is misjudged.
        sheet: The name of a workbook's sheet, or its number from 1, if it is not the first.
    """
    if isinstance(data, str | os.PathLike):
        return checked(parse(_load(os.fspath(data)), os.fspath(data), encoding, separator, record, sheet))
    return checked(read_frame(data, name))


def checked(source: Source) -> Source:
    """Returns `source` after validation. Raises if a cell or column is too large, or if a row repeats the header."""
    _check_sizes(source)
    _check_header_is_single(source)
    return source


def parse(
    data: bytes,
    path: str,
    encoding: str | None,
    separator: str | None,
    record: str | None = None,
    sheet: str | None = None,
) -> Source:
    """Reads `data`, the bytes of the file `path`, in the format that its suffix or its content shows."""
    refuse_unread_suffix(path)
    if holds_references(data, path):
        return read_references(data, path, encoding)
    if not data:
        raise InputError(f"{path} is empty. Give a table whose first row names the columns.")
    nested = NESTED.get(suffix(path))
    if path == "-" and (start := NESTED_START.match(data)):
        nested = "XML" if start[1] else "JSON"
    if nested == "XML":
        from evodedup.io.nested.xml import read_xml

        return read_xml(data, path, record)
    if nested:
        return read_json(data, path, record, encoding, is_lines=nested == "JSON Lines")
    if suffix(path) in WORKBOOKS:
        from evodedup.io.workbook.read import read_workbook

        return read_workbook(data, path, sheet)
    if suffix(path) in PARQUET:
        import pyarrow.parquet as pq

        with reading_parquet(path):
            return parquet_source(pq.ParquetFile(pa.BufferReader(arrow_copy(data))).read(), path)
    return _without_formula_guards(read_delimited(data, path, encoding, separator))


def _without_formula_guards(source: Source) -> Source:
    """In a review file, removes the leading apostrophes that stop spreadsheets from running cells as formulas."""
    if not {"left_id", "why"} <= set(source.columns):
        return source
    cells = [pa.array(source.columns), *source.table.columns]
    headers, *columns = (pc.replace_substring_regex(texts, f"(?s)^'({LIKE_FORMULA}.*)", r"\1") for texts in cells)
    return replace(source, table=pa.table(columns, names=headers.to_pylist()))


def _load(path: str) -> bytes:
    try:
        data = sys.stdin.buffer.read() if path == "-" else local_path(path).read_bytes()
        return gzip.decompress(data) if data.startswith(GZIP_START) else data
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path} is a damaged or incomplete gzip file. Copy or compress it again.") from None
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the name and the folder.") from None
    except OSError as error:
        if local_path(path).is_dir():
            raise InputError(f"{path} is a folder. Name the files in it.") from None
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the name and its permissions.") from None


@contextmanager
def reading_parquet(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError):
        raise InputError(
            f"{name} is not a Parquet file, or is damaged. Export it again, or name it .csv if it is text."
        ) from None


def parquet_source(table: pa.Table, name: str) -> Source:
    """The `table` of a Parquet file as a source. An unnamed pandas index is left out if it only numbers the rows."""
    table.validate(full=True)
    headers, columns = [], []
    for header, column in zip(table.column_names, table.columns, strict=True):
        is_index = re.fullmatch(r"__index_level_\d+__", header)
        if not (is_index and pa.types.is_integer(column.type)):
            headers.append("" if is_index else header)  # `named` replaces "" with column_N
            columns.append(column)
    return with_tree(Source(name, named(headers, columns, name)))


def read_dicts(records: Sequence[Mapping[Any, Any]], name: str) -> Source:
    """A source with a row for each dict. A key that a dict lacks is a blank cell."""
    keys = dict.fromkeys(key for record in records for key in record) or ["id"]  # a table needs a column to have rows
    cells = {cell_text(key): [record.get(key) for record in records] for key in keys}
    try:
        table = pa.table({header: from_cells(column) for header, column in cells.items()})
    except UnicodeError:
        raise InputError(f"{name} {NOT_UNICODE}") from None
    return checked(with_tree(Source(name, table), cells))


def _check_sizes(source: Source) -> None:
    """Refuses a cell or a column with more text than can be compared."""
    paths = {path: source.cells(path) for path in (source.tree.paths if source.tree else ())}
    for header, column in (dict(zip(source.columns, source.table.columns, strict=True)) | paths).items():
        if pa.types.is_dictionary(column.type) and column.type.value_type in TEXT_TYPES:
            lengths = [pc.binary_length(chunk.dictionary).take(chunk.indices) for chunk in column.chunks]
            sizes = pa.chunked_array([part.cast(pa.int64()) for part in lengths], pa.int64())
        elif column.type in TEXT_TYPES and column.nbytes > MAX_CELL_BYTES:
            sizes = pc.binary_length(column)
        else:
            continue
        if (pc.sum(sizes).as_py() or 0) > MAX_COLUMN_BYTES:
            raise InputError(
                f"{source.name}: {header[:80]!r} is over the limit of 2 GB of text for a column. "
                "Leave the column out, or split the rows into files and use --scheduler."
            )
        if ((largest := pc.max(sizes)).as_py() or 0) > MAX_CELL_BYTES:
            at = pc.index(sizes, largest).as_py()
            row = source.tree.owners(header)[at] if source.tree and header in paths else at
            raise InputError(
                f"{source.place(row)}: {header[:80]!r} is over the limit of "
                f"{MAX_CELL_BYTES:,} bytes for a cell. Shorten it, or look for a stray quote."
            )


def _check_header_is_single(source: Source) -> None:
    """Raises if a row repeats the header, as in concatenated exports. Input rows are never dropped silently."""
    if len(source.columns) < 2 or source.locate is None or source.document or not len(source):
        return
    repeats = None  # for each row, whether every cell checked so far ends with its column's header
    for header in source.columns:
        same = pc.ends_with(source.text(header), header)  # not equality: a byte order mark may precede the header
        repeats = same if repeats is None else pc.and_(repeats, same)
        if not pc.any(repeats).as_py():
            return
    for row in pc.indices_nonzero(repeats).to_pylist():
        if [cell_text(cell[row].as_py()).lstrip("\ufeff") for cell in source.table.columns] == source.columns:
            raise InputError(f"{source.place(row)}: the header is repeated. Delete this row, or give the files apart.")
