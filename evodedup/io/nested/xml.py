"""Reading XML record by record. Nothing outside the file is ever loaded."""

import io
import logging
import os
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from itertools import islice
from typing import Any

from lxml import etree

from evodedup.errors import InputError
from evodedup.io.header import MAX_COLUMNS
from evodedup.io.nested.document import from_records
from evodedup.io.nested.tree import MAX_DEPTH, OWN_TEXT, PADDING, TOO_DEEP, BadRecord, lineage, parent
from evodedup.io.source import Document, Pieces, Source, find_header, numbered

log = logging.getLogger("evodedup")

HEAD_ELEMENTS = 50_000  # elements read to infer the record element; room for five records of the maximum size
SCHEMA_HINT = "{http://www.w3.org/2001/XMLSchema-instance}"  # attributes such as xsi:nil hold no data
SAFE_PARSING = {"resolve_entities": "internal", "load_dtd": False, "no_network": True, "huge_tree": False}
NO_EXTERNAL_ENTITIES = "Entities from other files are never loaded: write the text out"


def read_xml(data: bytes, name: str, record: str | None) -> Source:
    """Reads an XML file. `record` is the record element's name or path suffix. `article|book` selects both."""
    if record:
        return _read(data, name, record)[0]
    path = _infer_record(data, name)
    source, containers = _read(data, name, path)
    if others := _other_kinds(containers, source):
        path = "|".join([path, *others])
        source = _read(data, name, path)[0]
    if others or path.count("/") > 2:
        log.info("%s: the records are %s. If that is wrong, name their element with --record.", name, path)
    return source


def _read(data: bytes, name: str, path: str) -> tuple[Source, set[Any]]:
    """Returns a source of the records at `path`, and the set of their parent elements."""
    lines = array("q")  # a list's int objects would fragment the heap and keep the records' memory from being freed
    containers = set()

    def records() -> Iterator[dict[str, Any]]:
        for element in _records(data, name, path):
            lines.append(element.sourceline)
            containers.add(element.getparent())
            content = _as_dict(element, 0)
            yield {_local(element.tag) if key == OWN_TEXT else key: value for key, value in content.items()}

    document = Document("XML", partial(_pieces, data, name, path))
    return from_records(name, records(), partial(numbered, "line", lines), document), containers


def _other_kinds(containers: Iterable[Any], source: Source) -> list[str]:
    """Finds other record elements: siblings of the records with mostly the same fields (`book` beside `article`)."""
    fields: dict[str, set[str]] = defaultdict(set)
    counts = Counter[str]()
    for container in containers:
        for element in container.xpath("*[*]"):  # elements with children; this skips the records, already cleared
            fields[_local(element.tag)].update(_local(child.tag) for child in element.iterchildren("*"))
            counts[_local(element.tag)] += 1
    known = list({path.partition("/")[0] for path in source.columns})
    shared = {kind: sum(find_header(field, known) is not None for field in own) for kind, own in fields.items()}
    # A single element with a single shared field, as in <info><title>, describes the file and is no record.
    return sorted(kind for kind in fields if 2 * shared[kind] > len(fields[kind]) and shared[kind] * counts[kind] > 1)


def _parse(data: bytes, name: str, event: str, tags: list[str] | None = None) -> Iterator[Any]:
    parser = etree.iterparse(io.BytesIO(data), (event,), tag=tags, strip_cdata=False, **SAFE_PARSING)
    try:
        yield from (element for _, element in parser)
    except etree.XMLSyntaxError as error:
        first = next(iter(parser.error_log.filter_from_errors()), None)
        line, problem = (first.line, first.message) if first else (error.lineno, error.msg)
        remedy = NO_EXTERNAL_ENTITIES if "entity" in problem.lower() else "Mend it"
        message = TOO_DEEP if "depth in document" in problem else f"this is not readable XML ({problem}). {remedy}"
        raise InputError(f"{name}, line {max(line, 1)}: {message}.") from None


@lru_cache(MAX_COLUMNS)
def _local(tag: str) -> str:
    """A tag without its namespace."""
    return tag.rpartition("}")[2]


def _path(element: Any) -> str:
    return "".join(f"/{_local(step.tag)}" for step in [element, *element.iterancestors()][::-1])


def _infer_record(data: bytes, name: str) -> str:
    """Infers the records' path: of the repeating elements with children or attributes, the one with most content."""
    paths: dict[Any, str] = {}
    sizes = Counter[str]()  # the number of elements and attributes at each path
    listed = set()  # paths that look like list items: they repeat, or their parent has the plural name
    seen = set()
    for element in islice(_parse(data, name, "start"), HEAD_ELEMENTS):
        above = element.getparent()
        tag = _local(element.tag)
        path = paths[element] = f"{paths.get(above, '')}/{tag}"
        sizes[path] += 1 + len(element.attrib)
        if (above, tag) in seen or (above is not None and _local(above.tag) == f"{tag}s"):
            listed.add(path)
        seen.add((above, tag))
    held = Counter[str]()  # as `sizes`, but including all descendants
    for path, size in sizes.items():
        held.update(dict.fromkeys(lineage(path), size))
    structured = {parent(path) for path in sizes} | {path for element, path in paths.items() if element.attrib}
    # If no structured element repeats, fall back to the root's children: a single record, or plain-value records.
    options = listed & structured or [path for path in sizes if path.count("/") == 2]
    if not options:
        raise InputError(f"{name} holds no records. Give a file whose root element holds an element for each.")
    return min(options, key=lambda path: (-held[path], path))


def _records(data: bytes, name: str, path: str) -> Iterator[Any]:
    """The elements at `path`. Each is emptied once the next is asked for, so the whole tree is never in memory."""
    start, _, last = re.sub(r"[^/|]*:", "", f"/{path.strip('/')}").rpartition("/")  # without namespace prefixes
    kinds = last.split("|")
    endings = tuple(f"{start}/{kind}" for kind in kinds)

    def is_record(own: str) -> bool:
        if path.startswith("/"):
            return own in endings
        return own.endswith(endings) and not any(f"{ending}/" in own for ending in endings)  # not within a record

    found = False
    for element in _parse(data, name, "end", [f"{{*}}{kind}" for kind in kinds]):
        if is_record(_path(element)):
            found = True
            yield element
            element.clear(keep_tail=True)
    if not found:
        raise InputError(f"{name} has no element {path!r}. Give --record the name of the element that is one record.")


def _as_dict(element: Any, depth: int) -> dict[str, Any]:
    """An element as JSON would hold it: a list of values for each child's name, and `@name` for an attribute."""
    if depth > MAX_DEPTH:
        raise BadRecord(TOO_DEEP)
    content: dict[str, Any] = {}
    for key, value in element.items():
        if not key.startswith(SCHEMA_HINT):
            content.setdefault(f"@{_local(key)}", []).append(value)
    own_text = element.text or ""
    for child in element:
        own_text += child.tail or ""
        if type(tag := child.tag) is str:  # comments and processing instructions have no string tag
            value = _as_dict(child, depth + 1) if len(child) or child.keys() else (child.text or "").strip(PADDING)
            content.setdefault(_local(tag), []).append(value or "")
    if own_text.strip():  # mixed content, as in <t>a <i>b</i></t>: include the text of inline children
        content[OWN_TEXT] = "".join(element.itertext()) if depth else own_text.strip()
    return content


def _pieces(data: bytes, name: str, path: str) -> Pieces:
    """Splits the file into records and the text around them, by replacing each record with a random marker tag."""
    records = []
    emptied = []
    for element in _records(data, name, path):
        records.append(etree.tostring(element, encoding="utf-8", with_tail=False))
        emptied.append(element)
    marker = f"record-{os.urandom(8).hex()}"
    for element in emptied:
        element.tag = marker
    around = etree.tostring(emptied[0].getroottree(), encoding="utf-8", xml_declaration=True) + b"\n"
    return Pieces(records, re.split(f"<{marker}[^>]*/>".encode(), around))
