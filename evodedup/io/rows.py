"""Splitting delimited text row by row. Unlike Arrow, it gives line numbers and notices unclosed quotes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.errors import InputError

LINE = re.compile(rb"([^\r\n]*)(?:\r\n?|\n|\Z)")


class Row(NamedTuple):
    line: int
    start: int  # the byte offset of the row
    cells: list[str]  # empty for an empty line


def split_rows(data: bytes, separator: str, name: str, start: int = 0, line: int = 1) -> Iterator[Row]:
    """Yields the rows of UTF-8 `data` from byte offset `start`. `line` is the line number at that offset."""
    mark = re.escape(separator).encode()
    # A quoted cell with optional spaces around it, or an unquoted cell, followed by a separator or a line end.
    cell = re.compile(rb'(?: *"((?:[^"]++|"")*+)" *|([^%b\r\n]*))(%b|\r\n?|\n|\Z)' % (mark, mark))
    while start < len(data) and (match := LINE.match(data, start)):
        if b'"' not in match[1]:
            yield Row(line, start, match[1].decode().split(separator) if match[1] else [])
            start = match.end()
            line += 1
            continue
        row = Row(line, start, [])
        for match in cell.finditer(data, start):
            quoted, bare, end = match.groups()
            if quoted is not None:
                row.cells.append(quoted.decode().replace('""', '"'))
                line += quoted.count(b"\n") + quoted.count(b"\r") - quoted.count(b"\r\n")
            elif bare.startswith(b'"') and bare.count(b'"') == 1:
                raise InputError(
                    f"{name}, line {line}: a quote is opened and not closed at the end of a cell. "
                    'Close it, and write a quote inside a quoted cell twice ("").'
                )
            else:
                row.cells.append(bare.decode())  # quotes that do not wrap the cell are part of it: "Big" Joe
            if end != separator.encode():
                break
        yield row
        start = match.end()
        line += 1


def is_quoted_plainly(data: bytes, separator: str, start: int) -> bool:
    """Whether all quoting from `start` on is standard, so that Arrow would split it as `split_rows` does."""
    mark = f"\\x{ord(separator):02x}"
    cell = rf'(?:"(?:[^"]|"")*"| *(?:[^ "{mark}\r\n][^{mark}\r\n]*)?)'
    # View the file as one Arrow value, without a copy, since Arrow's regular expressions are far faster than Python's.
    offsets = pa.py_buffer(np.array([start, len(data)], np.int64))
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, pa.py_buffer(data)])
    return pc.match_substring_regex(whole, rf"\A(?:{cell}[{mark}\r\n])*{cell}\z")[0].as_py()


def with_standard_quotes(data: bytes, separator: str, start: int) -> bytes:
    """Rewrites the escapes `\\"` and `\\\\` of MySQL and Spark as standard CSV, from the byte `start` on.

    `data` stays as it is if its quoting is standard already, or if rewriting would not make it standard.
    """
    # Test for a lone backslash first, since a one-byte search is much faster than a two-byte search.
    if b"\\" not in data or data.find(b'\\"', start) < 0 or is_quoted_plainly(data, separator, start):
        return data
    rewritten = data[:start] + re.sub(rb'\\([\\"])', lambda escape: escape[1].replace(b'"', b'""'), data[start:])
    return rewritten if is_quoted_plainly(rewritten, separator, start) else data
