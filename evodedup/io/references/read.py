"""Reading a file of references, in any of their formats, as a `Source`."""

import re

import pyarrow as pa

from evodedup.errors import InputError
from evodedup.io.decode import as_utf8, line_at
from evodedup.io.formats import REFERENCES, suffix
from evodedup.io.references.columns import TAGS, column_values
from evodedup.io.references.reference import Reference
from evodedup.io.references.tagged import PUBMED_START, RIS_END, RIS_START, read_pubmed, read_ris
from evodedup.io.source import Source

# How a record starts in each format. The suffix is not enough, since databases export every format as .txt.
STARTS = {
    "RIS": RIS_START,
    "PubMed": PUBMED_START,
    "BibTeX": re.compile(r"^[ \t]*@ *\w+\s*[{(][^=\n]*+(?:[\s,]|%.*)*+[\w-]*\s*=", re.MULTILINE),
    "Web of Science plain text": re.compile(r"^FN .*\nVR 1\.0$", re.MULTILINE),
    "EndNote tagged text": re.compile(r"^%0 .*\n%[A-Z0-9] ", re.MULTILINE),
}
# Matches a tag even if pasting from a web page or word processor gave it no-break spaces, or a dash for its hyphen.
RETYPED_TAG = re.compile(r"^(?=.{4}[-–—]\s)([A-Z][A-Z0-9]+)[ \xa0]*[-–—]([ \xa0]?)", re.MULTILINE)
# Matches where two files were concatenated without a line break between them.
JOINT = re.compile(r"^(ER  - ?)(?=TY  - )|(?<=.)(?=PMID- \d+\nOWN - )", re.MULTILINE)
# Lines that occur at most once per record, used to count records. They also match damaged tags that the parsers miss.
ONCE_A_RECORD = {"RIS": [r"(?im)^[ \t]*TY\s*- *[A-Z]+ *$"], "PubMed": [r"(?im)PMID *- \d+ *$", r"(?m)^DP  - "]}
HEAD_BYTES = 4_096


def holds_references(data: bytes, path: str) -> bool:
    """Whether a file holds references, judged by its suffix or, for .txt and standard input, by its first lines."""
    if suffix(path) not in ("", ".txt", ".ciw", ".enw"):
        return suffix(path) in REFERENCES
    # Tags are ASCII, so dropping zero and non-ASCII bytes reveals them even in UTF-16 or after a byte order mark.
    head = data[:HEAD_BYTES].decode("ascii", "ignore").replace("\0", "")
    return bool(_formats_in(_plain_lines(head)))


def read_references(data: bytes, name: str, encoding: str | None) -> Source:
    """A source with a row for each reference. The columns are the same for every format."""
    text = _plain_lines(as_utf8(data, name, encoding).decode()) if data else ""
    references = _references(text, name)
    if not references:
        raise InputError(f"{name} holds no RIS, BibTeX or PubMed record. Export it in one of those formats.")
    _check_count(text, references, name)
    rows = [column_values(reference) for reference in references]
    table = pa.table({column: pa.array([row[column] for row in rows], pa.string()) for column in TAGS})
    return Source(name, table, lambda row: line_at(text, references[row].start), references=references)


def _references(text: str, name: str) -> list[Reference]:
    match _formats_in(text):
        case ["RIS"]:
            return read_ris(text, name)
        case ["PubMed"]:
            return read_pubmed(text, name)
        case ["BibTeX"]:
            from evodedup.io.references.bibtex import read_bibtex

            return read_bibtex(text, name)
        case []:
            return []
        case [other]:
            raise InputError(f"{name} is {other}, which cannot be read. Export it as RIS or BibTeX.")
        case several:
            raise InputError(f"{name} mixes {' and '.join(several)} records. Give each format as a file of its own.")


def _check_count(text: str, references: list[Reference], name: str) -> None:
    """Raises if the file has more records than were parsed. A damaged tag can hide a record or merge two."""
    for pattern in ONCE_A_RECORD.get(references[0].format, ()):
        if (held := len(re.findall(pattern, text))) > len(references):
            raise InputError(
                f"{name} holds {held:,} records, but only {len(references):,} can be read. Look for tags that are "
                "missing, indented or in lower case, or export the file again."
            )


def _plain_lines(text: str) -> str:
    """Normalises line ends (Web of Science mixes them), repairs pasted tags, and separates concatenated files."""
    text = JOINT.sub(r"\1\n", text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", ""))
    return RETYPED_TAG.sub(lambda tag: f"{tag[1]:4}-{' ' if tag[2] else ''}", text)


def _formats_in(text: str) -> list[str]:
    """The formats that occur in `text`. The inside of a RIS record is ignored, as its notes may quote any format."""
    outside_ris = re.sub(rf"({RIS_START.pattern})(?s:.*?)(?:{RIS_END.pattern}|\Z)", r"\1", text, flags=re.MULTILINE)
    return [name for name, start in STARTS.items() if start.search(outside_ris)]
