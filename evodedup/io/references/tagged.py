"""RIS and PubMed (MEDLINE) files. In both, a field is a tag, a hyphen and a value that may run on over more lines.

The libraries for them lose data: rispy drops a record that is cut short, and nbib one that no empty line follows.
"""

import re
from functools import partial

from evodedup.errors import InputError
from evodedup.io.references.reference import Reference, as_ris

RIS_TAG = re.compile(r"^([A-Z][A-Z0-9]) {1,2}-(?: |$)", re.MULTILINE)
RIS_START = re.compile(r"^TY {1,2}- ", re.MULTILINE)
RIS_END = re.compile(r"^ER {1,2}-[ \t]*$", re.MULTILINE)
PUBMED_TAG = re.compile(r"^(?=.{4}-)([A-Z][A-Z0-9]+) *-(?: |$)", re.MULTILINE)
PUBMED_START = re.compile(r"^PMID- ", re.MULTILINE)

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
    """What stands between the records, such as Ovid's numbering, is skipped."""
    references = []
    position = 0
    line = 1
    while first_tag := RIS_TAG.search(text, position):
        line += text.count("\n", position, first_tag.start())
        end = RIS_END.search(text, first_tag.start())
        record = text[first_tag.start() : end.end()] if end else ""
        types = len(RIS_START.findall(record))
        if end is None or types > 1:
            raise InputError(
                f"{name}, line {line}: this record has no closing `ER  -` line, so it may be cut short. "
                "Export the file again, or add the line."
            )
        if types == 0:
            raise InputError(f"{name}, line {line}: this record has no type. Start it with a line `TY  - JOUR`.")
        references.append(Reference("RIS", line, record, partial(_fields, record, RIS_TAG)))
        line += record.count("\n")
        position = end.end()
    return references


def read_pubmed(text: str, name: str) -> list[Reference]:
    """A record runs from its PMID to the next one."""
    starts = [match.start() for match in PUBMED_START.finditer(text)]
    if PUBMED_TAG.search(text, 0, starts[0]):
        raise InputError(f"{name}: the first record has no `PMID- ` line at its start. Export the file again.")
    references = []
    line = 1 + text.count("\n", 0, starts[0])
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        record = text[start:end]
        references.append(Reference("PubMed", line, record.rstrip(), partial(_pubmed_as_ris, record)))
        line += record.count("\n")
    return references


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
        fields = [(name, value) for name, value in fields if name != "AU"]  # the same authors, abbreviated
    else:
        tags["AU"] = "AU"
    converted = [("TY", kind), *(as_ris(name, value, tags) for name, value in fields), ("DB", "PubMed")]
    if "DP" in values:
        converted.append(("PY", values["DP"][:4]))
    dois = [value for name, value in fields if name in ("LID", "AID") and value.endswith("[doi]")]
    if dois:
        converted.append(("DO", dois[0].removesuffix("[doi]").strip()))
    return converted
