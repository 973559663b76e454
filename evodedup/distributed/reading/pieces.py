"""Cuts the input files into pieces of about one partition's size. Each piece can be read without the others."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import IO, Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from evodedup.distributed.rows import run_holding, starts_of
from evodedup.distributed.store import files_in, identity, opened
from evodedup.errors import InputError
from evodedup.io.atomic import StrPath
from evodedup.io.decode import as_utf8, detect_encoding
from evodedup.io.delimited import Layout, find_layout, read_body
from evodedup.io.formats import NESTED, PARQUET, WORKBOOKS, refuse_unread_suffix, suffix
from evodedup.io.references.read import holds_references
from evodedup.io.rows import LINE, is_quoted_plainly, split_rows
from evodedup.io.source import Source
from evodedup.records.read import MAX_CELL_BYTES, checked, parquet_source, parse, reading_parquet
from evodedup.records.roles import MOST_SOURCES

Paths: TypeAlias = StrPath | Sequence[StrPath]
"""One source: a file, a folder, or a list of either."""

HEAD_BYTES = 4 * MAX_CELL_BYTES  # read from the start of a text file to detect its layout and mean row length
ENCODING_BYTES = 1_000_000  # a large file's encoding is detected from this much of its non-ASCII lines
BATCH_ROWS = 16_384
AS_ASCII = bytes(range(128)) + b"x" * 128
"""Replaces each non-ASCII byte by x. Row ends can then be found before the encoding is known."""


@dataclass(frozen=True)
class Piece:
    """A whole file, or a range of consecutive rows in it."""

    place: str
    source: int
    """The number of its source, in the order given."""
    source_name: str
    encoding: str | None
    separator: str | None
    span: range | None = None
    """Rows of a Parquet file or bytes of a text file. None for the whole file."""
    layout: Layout | None = None
    """Set only for a piece cut from a text file. `layout.line` is the line number at which the piece starts."""


def list_files(data: Sequence[Paths], encoding: str | None, separator: str | None) -> list[Piece]:
    """Every file of every source, each as one piece."""
    if not 1 <= len(data) <= MOST_SOURCES:
        raise InputError(f"Give from 1 to {MOST_SOURCES} sources, not {len(data)}. Put the files of one in a folder.")
    files: dict[str, Piece] = {}
    for number, given in enumerate(data):
        paths = list(given) if isinstance(given, list | tuple) and given else [given]
        names = [os.fspath(path) for path in paths if isinstance(path, str | os.PathLike) and path != "-"]
        if len(names) < len(paths):
            raise InputError("A cluster reads only files and folders. Save the data where the workers can reach it.")
        for place in (place for name in names for place in files_in(name)):
            if identity(place) in files:
                raise InputError(f"{place} is given twice, so its records would match themselves. Give it once.")
            files[identity(place)] = Piece(place, number, names[0], encoding, separator)
    return list(files.values())


def cut(file: Piece, rows: int) -> list[Piece]:
    """Cuts a file into pieces of about `rows` rows. Only Parquet and delimited text can be cut."""
    refuse_unread_suffix(file.place)
    with opened(file.place) as content:
        if suffix(file.place) in PARQUET:
            with reading_parquet(file.place):
                count = pq.read_metadata(content).num_rows
            ends = np.linspace(0, count, -(-count // rows) + 1, dtype=int).tolist()
            return [replace(file, span=range(*both)) for both in pairwise(ends)] if count > rows else [file]
        head = content.read(HEAD_BYTES)
        lines = head.splitlines(keepends=True)
        is_whole = len(head) < HEAD_BYTES
        is_other_format = suffix(file.place) in (*NESTED, *WORKBOOKS) or holds_references(head, file.place)
        is_utf16 = b"\0" in head[:1000]  # UTF-16 cannot be split at newline bytes, which occur inside characters
        if is_other_format or is_utf16 or len(lines) <= (rows + 1 if is_whole else 1):
            return [file]
        size = rows * len(head) // len(lines)
        return _cut_text(file, content, head if is_whole else b"".join(lines[:-1]), size) or [file]


def read_piece(piece: Piece) -> Source:
    with opened(piece.place) as content:
        if piece.span is not None and not piece.layout:
            return checked(_read_parquet_rows(content, piece.place, piece.span))
        content.seek(piece.span.start if piece.span else 0)
        data = content.read(len(piece.span) if piece.span else -1)
    if piece.layout:
        text = as_utf8(data, piece.place, piece.encoding, piece.layout.line)
        return checked(read_body(text, piece.place, piece.layout))
    source = checked(parse(data, piece.place, piece.encoding, piece.separator))
    if source.document:
        raise InputError(f"{piece.place} holds nested records, but a cluster takes tables. Give Parquet or CSV.")
    return source


def _read_parquet_rows(content: Any, name: str, span: range) -> Source:
    """Reads batch by batch, since a row group may be many times the size of a piece."""
    with reading_parquet(name):
        file = pq.ParquetFile(content, buffer_size=2**20)
        starts = starts_of([file.metadata.row_group(n).num_rows for n in range(file.num_row_groups)])
        first, last = run_holding(starts, np.array([span[0], span[-1]])).tolist()
        at = int(starts[first])
        kept = []
        for batch in file.iter_batches(BATCH_ROWS, range(first, last + 1)):
            if at + len(batch) > span.start:
                kept.append(batch[max(span.start - at, 0) : span.stop - at])
            if (at := at + len(batch)) >= span.stop:
                break
        source = parquet_source(pa.Table.from_batches(kept), name)
    return replace(source, locate=lambda row: f"row {span.start + row + 1}")


def _cut_text(file: Piece, content: IO[bytes] | Any, head: bytes, size: int) -> list[Piece]:
    """Cuts a text file into pieces of about `size` bytes. Returns [] if it cannot be cut.

    The whole file is scanned, since a line break may be inside quotes and only the preceding text shows whether it is.
    """
    layout = find_layout(as_utf8(head, file.place, file.encoding), file.place, file.separator)
    if not layout.line:  # no row follows the header
        return []
    start = 0
    for _, above in zip(range(layout.line - 1), LINE.finditer(head), strict=False):
        start = above.end()
    content.seek(start)
    spans = []
    non_ascii = head[:start]
    for line, rows in _whole_rows(content, size, layout, file.place):
        if rows is None:
            return []
        spans.append((range(start, start + len(rows)), line))
        start += len(rows)
        if len(non_ascii) < ENCODING_BYTES and not rows.isascii():
            non_ascii += b"".join(text for text in rows.splitlines(keepends=True) if not text.isascii())
    # If the head is the whole file, the encoding is detected from all of it, as in a local run.
    sample = head if non_ascii.isascii() or start == len(head) else non_ascii
    encoding = file.encoding or detect_encoding(sample, file.place)
    layout = find_layout(as_utf8(head, file.place, encoding), file.place, layout.separator)
    return [replace(file, encoding=encoding, span=span, layout=replace(layout, start=0, line=at)) for span, at in spans]


def _whole_rows(content: IO[bytes], size: int, layout: Layout, name: str) -> Iterator[tuple[int, bytes | None]]:
    """Yields the rest of the file as (first line number, bytes), in blocks of whole rows of about `size` bytes.

    Yields None for the bytes if a backslash may escape a quote, since only the whole file can show whether it does.
    """
    ahead = b""
    line = layout.line
    # Read past `size`, so that the row that crosses that boundary is complete.
    while ahead := ahead + content.read(size + HEAD_BYTES - len(ahead)):
        end = found.end() if (found := re.compile(rb"\r\n?|\n").search(ahead, size)) else len(ahead)
        if b'"' in ahead[:end] and not is_quoted_plainly(ahead[:end], layout.separator, 0):
            if b'\\"' in ahead:
                yield line, None
            rows = split_rows(ahead.translate(AS_ASCII), layout.separator, name, 0, line)
            end = next((row.start for row in rows if row.start > size), len(ahead))
        run, ahead = ahead[:end], ahead[end:]
        yield line, run
        line += run.count(b"\n") + run.count(b"\r") - run.count(b"\r\n")
