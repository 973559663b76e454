"""From a file of references to a source."""

import re

import pyarrow as pa

from evodedup.errors import InputError
from evodedup.io.decode import as_utf8
from evodedup.io.formats import REFERENCES, suffix
from evodedup.io.references.columns import TAGS, column_values
from evodedup.io.references.reference import Reference
from evodedup.io.references.tagged import PUBMED_START, RIS_END, RIS_START, read_pubmed, read_ris
from evodedup.io.source import Source

# How a record starts. The content tells the format, since databases name any of them .txt.
STARTS = {
    "RIS": RIS_START,
    "PubMed": PUBMED_START,
    "BibTeX": re.compile(r"^[ \t]*@ *\w+\s*[{(][^=\n]*+(?:[\s,]|%.*)*+[\w-]*\s*=", re.MULTILINE),
    "Web of Science plain text": re.compile(r"^FN .*\nVR 1\.0$", re.MULTILINE),
    "EndNote tagged text": re.compile(r"^%0 .*\n%[A-Z0-9] ", re.MULTILINE),
}
# A tag that was pasted from a web page or a word processor has non-breaking spaces, or a dash for its hyphen.
RETYPED_TAG = re.compile(r"^(?=.{4}[-–—]\s)([A-Z][A-Z0-9]+)[ \xa0]*[-–—]([ \xa0]?)", re.MULTILINE)
# Where a file that lacks its last line end was joined to another.
JOINT = re.compile(r"^(ER  - ?)(?=TY  - )|(?<=.)(?=PMID- \d+\nOWN - )", re.MULTILINE)
# Lines of which a record has one at most, however they are indented or spelled.
ONCE_A_RECORD = {"RIS": [r"(?im)^[ \t]*TY\s*- *[A-Z]+ *$"], "PubMed": [r"(?im)PMID *- \d+ *$", r"(?m)^DP  - "]}
HEAD_BYTES = 4_096


def holds_references(data: bytes, path: str) -> bool:
    """By its suffix or, for .txt files, standard input and other names that tell nothing, by its first lines."""
    if suffix(path) not in ("", ".txt", ".ciw", ".enw"):
        return suffix(path) in REFERENCES
    # Tags are ASCII, so dropping all else finds them in UTF-16 and behind a byte order mark too.
    head = data[:HEAD_BYTES].decode("ascii", "ignore").replace("\0", "")
    return bool(_formats_in(_plain_lines(head)))


def read_references(data: bytes, name: str, encoding: str | None) -> Source:
    """A row for each record. Every file of references has the same columns."""
    text = _plain_lines(as_utf8(data, name, encoding).decode()) if data else ""
    references = _references(text, name)
    if not references:
        raise InputError(f"{name} holds no RIS, BibTeX or PubMed record. Export it in one of those formats.")
    _check_count(text, references, name)
    rows = [column_values(reference) for reference in references]
    table = pa.table({column: pa.array([row[column] for row in rows], pa.string()) for column in TAGS})
    return Source(name, table, lambda row: f"line {references[row].line}", references=references)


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
    """Refuses a file that holds more records than were read, since a damaged tag hides one or joins it to another."""
    for pattern in ONCE_A_RECORD.get(references[0].format, ()):
        if (held := len(re.findall(pattern, text))) > len(references):
            raise InputError(
                f"{name} holds {held:,} records, but only {len(references):,} can be read. Look for tags that are "
                "missing, indented or in lower case, or export the file again."
            )


def _plain_lines(text: str) -> str:
    """Web of Science mixes line ends in one file, and files that were joined keep their byte order marks."""
    text = JOINT.sub(r"\1\n", text.replace("\r\n", "\n").replace("\r", "\n").replace("\ufeff", ""))
    return RETYPED_TAG.sub(lambda tag: f"{tag[1]:4}-{' ' if tag[2] else ''}", text)


def _formats_in(text: str) -> list[str]:
    """A note inside a RIS record may quote another format, so only the first line of such a record is searched."""
    outside_ris = re.sub(rf"({RIS_START.pattern})(?s:.*?)(?:{RIS_END.pattern}|\Z)", r"\1", text, flags=re.MULTILINE)
    return [name for name, start in STARTS.items() if start.search(outside_ris)]
