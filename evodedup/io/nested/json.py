"""Reading JSON and JSON Lines record by record."""

import json
import logging
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from evodedup.errors import InputError
from evodedup.io.decode import as_utf8, line_at
from evodedup.io.nested.document import from_records
from evodedup.io.nested.tree import MAX_DEPTH, TOO_DEEP, BadRecord
from evodedup.io.source import Document, Pieces, Source

log = logging.getLogger("evodedup")

Span = tuple[int, int]
"""Where a value starts and ends in the text."""
# Numbers stay as they were written, so that no digit of a long id is lost.
DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=lambda _: None)
SPACE = re.compile(r"[ \t\r\n]*")
SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def read_json(data: bytes, name: str, record: str | None, encoding: str | None, *, is_lines: bool) -> Source:
    """Reads the file `name`. `record` is the key of the array of records, or the end of that array's path."""
    # `detect_encoding` assumes UTF-8, unless a byte order mark or zero bytes indicate UTF-16 or UTF-32.
    text = as_utf8(data, name, encoding or json.detect_encoding(data)).decode()
    arrays: dict[str, list[Span]] = {}
    try:
        if not is_lines:
            end_of_first = _scan(text, _skip(text, 0), "", arrays)
            is_lines = _skip(text, end_of_first) < len(text)  # a second top-level value means JSON Lines
        spans = list(_sequence(text)) if is_lines else _choose(text, arrays, name, record)
    except json.JSONDecodeError as error:
        syntax = f"this is not JSON ({error.msg}, column {error.colno}). Mend it"
        raise InputError(f"{name}, line {error.lineno}: {TOO_DEEP if error.msg == TOO_DEEP else syntax}.") from None
    document = Document("JSON Lines" if is_lines else "JSON", partial(_pieces, text, spans, is_lines))
    return from_records(name, _records(text, spans), lambda row: line_at(text, spans[row][0]), document)


def _records(text: str, spans: list[Span]) -> Iterator[dict[str, Any]]:
    for start, end in spans:
        record = _value(text, start)[0]
        if not isinstance(record, dict):
            raise BadRecord('a record is not an object. Write each as {"key": value}')
        if SURROGATE.search(text, start, end) and re.search("[\ud800-\udfff]", json.dumps(record, ensure_ascii=False)):
            raise BadRecord("a \\u escape is half a character. Mend or delete it")
        yield record


def _skip(text: str, at: int) -> int:
    """The first position from `at` on that is not white space."""
    return space.end() if (space := SPACE.match(text, at)) else at


def _value(text: str, at: int) -> tuple[Any, int]:
    """The value that starts at `at`, and where it ends."""
    try:
        return DECODER.raw_decode(text, at)
    except RecursionError:
        raise json.JSONDecodeError(TOO_DEEP, text, at) from None


def _past(mark: str, text: str, at: int) -> int:
    """The position after `mark`, which must come next. White space on both sides of it is skipped."""
    if not text.startswith(mark, at := _skip(text, at)):
        raise json.JSONDecodeError(f"Expecting {mark!r}", text, at)
    return _skip(text, at + 1)


def _sequence(text: str) -> Iterator[Span]:
    """Yields the span of each top-level value of a JSON Lines text. A value may take several lines."""
    end = 0
    while (start := _skip(text, end)) < len(text):
        end = _value(text, start)[1]
        yield start, end


def _scan(text: str, at: int, path: str, arrays: dict[str, list[Span]]) -> int:
    """Returns where the value at `at` ends. For each outermost array in it, stores the items' spans in `arrays`."""
    close = {"[": "]", "{": "}"}.get(text[at : at + 1])
    if close is None or path.count("/") > MAX_DEPTH:
        return _value(text, at)[1]
    first = at = _skip(text, at + 1)
    spans: list[Span] = []
    while not text.startswith(close, at):
        start = at if at == first else _past(",", text, at)
        if close == "}" and not text.startswith('"', start):
            raise json.JSONDecodeError("Expecting a key in double quotes", text, start)
        key, end = _value(text, start)
        if close == "}":
            end = _scan(text, _past(":", text, end), f"{path}/{key}", arrays)
        spans.append((start, end))
        at = _skip(text, end)
    if close == "]" and spans:
        arrays[path] = spans
    return at + 1


def _choose(text: str, arrays: dict[str, list[Span]], name: str, record: str | None) -> list[Span]:
    """The spans of the records: the items of the top-level array, or else of the longest array of objects."""
    if "" in arrays:
        return arrays[""]
    ending = f"/{record.strip('/')}" if record else ""
    options = [path for path, spans in arrays.items() if path.endswith(ending) and text[spans[0][0]] == "{"]
    if not options:
        lacking = f"no records under {record!r}" if record else "no records"
        raise InputError(f"{name} holds {lacking}. Give an array of objects, or one object a line in a .jsonl file.")
    path = max(options, key=lambda path: arrays[path][-1][1] - arrays[path][0][0])
    if not record:
        log.info("%s: the records are %s. If that is wrong, name their key with --record.", name, path)
    return arrays[path]


def _pieces(text: str, spans: list[Span], is_lines: bool) -> Pieces:
    records = [text[start:end].encode() for start, end in spans]
    if is_lines:
        return Pieces([record + b"\n" for record in records], [b""] * (len(spans) + 1))
    head = text[: spans[0][0]].encode()
    tail = text[spans[-1][1] :].encode()
    joiner = text[spans[0][1] : spans[1][0]].encode() if len(spans) > 1 else b",\n"
    return Pieces(records, [head, *[b""] * (len(spans) - 1), tail], joiner)
