"""Reading RIS and PubMed (MEDLINE). In both, a field is a tag, a hyphen and a value that may take several lines.

The usual libraries lose data: rispy drops truncated records, and nbib drops records not followed by an empty line.
"""

import re
from functools import partial
from itertools import pairwise

from evodedup.errors import InputError
from evodedup.io.decode import line_at
from evodedup.io.references.reference import Reference, as_ris

RIS_TAG = re.compile(r"^([A-Z][A-Z0-9]) {1,2}-(?: |$)", re.MULTILINE)
RIS_START = re.compile(r"^TY {1,2}- ", re.MULTILINE)
RIS_END = re.compile(r"^ER {1,2}-[ \t]*$", re.MULTILINE)
PUBMED_TAG = re.compile(r"^(?=.{4}-)([A-Z][A-Z0-9]+) *-(?: |$)", re.MULTILINE)
PUBMED_START = re.compile(r"^PMID- ", re.MULTILINE)
NO_END = "this record has no closing `ER  -` line, so it may be cut short. Export the file again, or add the line."
NO_TYPE = "this record has no type. Start it with a line `TY  - JOUR`."

PUBMED_TO_RIS = {
    "TI": "TI",
    "BTI": "T2",
    "TT": "TT",
    "FAU": "AU",
    "CN": "AU",
    "FED": "A2",
    "JT": "T2",
    "TA": "J2",
    "DP": "DA",
    "VI": "VL",
    "IP": "IS",
    "AB": "AB",
    "AD": "AD",
    "MH": "KW",
    "OT": "KW",
    "LA": "LA",
    "IS": "SN",
    "ISBN": "SN",
    "PB": "PB",
    "PL": "CY",
    "PT": "M3",
    "PMID": "AN",
    "PG": "SP",
}


def read_ris(text: str, name: str) -> list[Reference]:
    """The records of the file `name`. Text between them, such as Ovid's numbering, is skipped."""
    references = []
    end: re.Match[str] | None = None
    while first_tag := RIS_TAG.search(text, end.end() if end else 0):
        start = first_tag.start()
        end = RIS_END.search(text, start)
        record = text[start : end.end()] if end else ""
        types = len(RIS_START.findall(record))
        if types != 1:
            raise InputError(f"{name}, {line_at(text, start)}: {NO_TYPE if end and not types else NO_END}")
        references.append(Reference("RIS", start, record, partial(_fields, record, RIS_TAG)))
    return references


def read_pubmed(text: str, name: str) -> list[Reference]:
    """The records of the file `name`. Each runs from its PMID to the next one."""
    starts = [match.start() for match in PUBMED_START.finditer(text)]
    if PUBMED_TAG.search(text, 0, starts[0]):
        raise InputError(f"{name}: the first record has no `PMID- ` line at its start. Export the file again.")
    records = {start: text[start:end].rstrip() for start, end in pairwise([*starts, len(text)])}
    return [Reference("PubMed", start, record, partial(_pubmed_as_ris, record)) for start, record in records.items()]


def _fields(record: str, tag: re.Pattern[str]) -> list[tuple[str, str]]:
    """The tags and values of a record, each value on one line."""
    _, *pieces = tag.split(record)
    fields = zip(pieces[::2], pieces[1::2], strict=True)
    return [(name, " ".join(value.split())) for name, value in fields if value.strip()]


def _pubmed_as_ris(record: str) -> list[tuple[str, str]]:
    fields = _fields(record, PUBMED_TAG)
    values = dict(fields)
    tags = dict(PUBMED_TO_RIS)
    kind = "JOUR"
    if "BTI" in values:
        kind = "CHAP" if "TI" in values else "BOOK"
    if kind == "BOOK":
        tags["BTI"] = "TI"
    if "FAU" in values:
        fields = [(name, value) for name, value in fields if name != "AU"]  # AU only abbreviates the names in FAU
    else:
        tags["AU"] = "AU"
    converted = [("TY", kind), *(as_ris(name, value, tags) for name, value in fields), ("DB", "PubMed")]
    if "DP" in values:
        converted.append(("PY", values["DP"][:4]))
    dois = [value for name, value in fields if name in ("LID", "AID") and value.endswith("[doi]")]
    if dois:
        converted.append(("DO", dois[0].removesuffix("[doi]").strip()))
    return converted
