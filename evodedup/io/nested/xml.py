"""Reading XML record by record. Nothing outside the file is ever loaded."""

import io
import logging
import os
import re
from array import array
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import islice
from typing import Any

from evodedup.errors import InputError
from evodedup.io.header import MAX_COLUMNS
from evodedup.io.nested.document import from_records
from evodedup.io.nested.tree import MAX_DEPTH, OWN_TEXT, TOO_DEEP, Unfit, lineage, parent
from evodedup.io.source import Cut, Document, Source

log = logging.getLogger("evodedup")

HEAD_ELEMENTS = 50_000  # the record element is inferred from these; five of the largest records fit
SCHEMA_HINT = "{http://www.w3.org/2001/XMLSchema-instance}"  # attributes such as xsi:nil hold no data


def read_xml(data: bytes, name: str, record: str | None) -> Source:
    """`record` is the name of the record element, or the end of its path."""
    path = record or _infer_record(data, name)
    if not record and path.count("/") > 2:
        log.info("%s: the records are %s. If that is wrong, name their element with --record.", name, path)
    lines = array("q")

    def records() -> Iterator[dict[str, Any]]:
        for element in _records(data, name, path):
            lines.append(element.sourceline)
            plain = _plain(element, 0)
            yield {_local(element.tag) if key == OWN_TEXT else key: value for key, value in plain.items()}

    return from_records(name, records(), lines, Document("XML", partial(_cut, data, name, path)))


def _parse(data: bytes, name: str, event: str, tag: str | None = None) -> Iterator[Any]:
    from lxml import etree

    safe = {"resolve_entities": "internal", "load_dtd": False, "no_network": True, "huge_tree": False}
    parser = etree.iterparse(io.BytesIO(data), (event,), tag=tag, strip_cdata=False, **safe)
    try:
        yield from (element for _, element in parser)
    except etree.XMLSyntaxError as error:
        first = next(iter(parser.error_log.filter_from_errors()), None)
        line, problem = (first.line, first.message) if first else (error.lineno, error.msg)
        remedy = "Entities from other files are never loaded: write the text out" if "ntity" in problem else "Mend it"
        problem = TOO_DEEP if "depth in document" in problem else f"this is not readable XML ({problem}). {remedy}"
        raise InputError(f"{name}, line {max(line, 1)}: {problem}.") from None


@lru_cache(MAX_COLUMNS)
def _local(tag: str) -> str:
    return tag.rpartition("}")[2]


def _path(element: Any) -> str:
    return "".join(f"/{_local(step.tag)}" for step in [element, *element.iterancestors()][::-1])


def _infer_record(data: bytes, name: str) -> str:
    """The outermost element that repeats or looks like a record, and of several the one that holds most."""
    paths: dict[Any, str] = {}
    sizes, likely, siblings = Counter[str](), set(), set()
    for element in islice(_parse(data, name, "start"), HEAD_ELEMENTS):
        above, tag = element.getparent(), _local(element.tag)
        path = paths[element] = f"{paths.get(above, '')}/{tag}"
        sizes[path] += 1 + len(element.attrib)
        if (above, tag) in siblings or above is not None and _local(above.tag) == f"{tag}s":
            likely.add(path)
        siblings.add((above, tag))
    held = Counter[str]()
    for path, size in sizes.items():
        held.update(dict.fromkeys(lineage(path), size))
    structured = {parent(path) for path in sizes} | {path for element, path in paths.items() if element.attrib}
    # Where only plain values repeat, the file holds one record, or records that are plain values.
    options = likely & structured or [path for path in sizes if path.count("/") == 2]
    if not options:
        raise InputError(f"{name} holds no records. Give a file whose root element holds an element for each.")
    return min(options, key=lambda path: (-held[path], path))


def _records(data: bytes, name: str, path: str) -> Iterator[Any]:
    """Each is emptied once the next is asked for, so the file's tree is never in memory."""
    ending, found = "/" + "/".join(step.rpartition(":")[2] for step in path.strip("/").split("/")), False
    for element in _parse(data, name, "end", "{*}" + ending.rpartition("/")[2]):
        own = _path(element)
        if own == path if path.startswith("/") else own.endswith(ending) and f"{ending}/" not in own:
            found = True
            yield element
            element.clear(keep_tail=True)
    if not found:
        raise InputError(f"{name} has no element {path!r}. Give --record the name of the element that is one record.")


def _plain(element: Any, depth: int) -> dict[str, Any]:
    if depth > MAX_DEPTH:
        raise Unfit(TOO_DEEP)
    plain: dict[str, Any] = {}
    for key, value in element.items():
        if not key.startswith(SCHEMA_HINT):
            plain.setdefault(f"@{_local(key)}", []).append(value)
    loose = element.text or ""
    for child in element:
        loose += child.tail or ""
        if type(tag := child.tag) is str:  # else a comment or an instruction
            value = _plain(child, depth + 1) if len(child) or child.keys() else (child.text or "").strip()
            plain.setdefault(_local(tag), []).append(value or "")
    if loose.strip():  # in mixed content, the words inside the markup belong to the sentence
        plain[OWN_TEXT] = "".join(element.itertext()) if depth else loose.strip()
    return plain


def _cut(data: bytes, name: str, path: str) -> Cut:
    from lxml import etree

    records, emptied, marker = [], [], f"record-{os.urandom(8).hex()}"
    for element in _records(data, name, path):
        records.append(etree.tostring(element, encoding="utf-8", with_tail=False))
        emptied.append(element)
    for element in emptied:
        element.tag = marker
    around = etree.tostring(emptied[0].getroottree(), encoding="utf-8", xml_declaration=True) + b"\n"
    return Cut(records, re.split(f"<{marker}[^>]*/>".encode(), around))
