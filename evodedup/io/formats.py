"""The file formats that are read, by suffix, and those that are refused."""

import re
from pathlib import Path
from typing import NamedTuple

from evodedup.errors import InputError

NESTED = {".xml": "XML", ".json": "JSON", ".jsonl": "JSON Lines", ".ndjson": "JSON Lines"}
REFERENCES = {".ris": "RIS", ".bib": "BibTeX", ".bibtex": "BibTeX", ".nbib": "PubMed", ".medline": "PubMed"}
PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", *PARQUET, *WORKBOOKS)
HEAD_BYTES = 16_000  # enough to see past the comments at the top of an SQL dump


class Unread(NamedTuple):
    """An unsupported format. It is rejected, since reading it as CSV would turn each of its lines into a record."""

    name: str
    suffixes: str
    start: bytes = b""
    """A pattern for the start of its files."""
    remedy: str = "Export the records as CSV, Parquet or .xlsx."


SQL_COMMENTS = rb"(?s:\s+|--[^\n]*|#[^\n]*|/\*.*?\*/;?)*+"
SQL_STATEMENT = rb"(?i:(?:CREATE|DROP) (?:TABLE|DATABASE|SCHEMA) |INSERT INTO |BEGIN(?: TRANSACTION)?;|SET \w+ ?=)"
UNREAD = (
    Unread("a PDF document", ".pdf", rb"%PDF-"),
    Unread("a word processor's document", ".doc .docx .odt .pages .rtf", rb"\{\\rtf"),
    Unread("a presentation", ".ppt .pptx .odp"),
    Unread("a Numbers document", ".numbers"),
    Unread("an HTML page", ".htm .html .xhtml .mht .mhtml", rb"(?i)\s*<(?:!doctype html|html|head|body|meta|table)\b"),
    Unread("Markdown", ".md .markdown", rb"\s*```|(?:[^\n]*\n){1,10}?\|? *:?---+:? *\|[-:| ]*\r?\n"),
    Unread("LaTeX", ".tex", rb"\s*\\(?:documentclass|begin)\b"),
    Unread("YAML", ".yaml .yml", rb"%YAML|(?:---\s+)?- \w+: "),
    Unread("a configuration", ".toml .ini"),
    Unread("an SQL dump", ".sql .dump", rb"PGDMP|PRAGMA \w+=|" + SQL_COMMENTS + SQL_STATEMENT),
    Unread("a database", ".db .sqlite .sqlite3 .duckdb .mdb .accdb .dbf", rb"SQLite format 3\0"),
    Unread("a vCard file", ".vcf .vcard", rb"(?i)\s*BEGIN:VCARD"),
    Unread("a calendar", ".ics", rb"(?i)\s*BEGIN:VCALENDAR"),
    Unread("an LDIF file", ".ldif", rb"(?:version: 1\s+)?dn::? "),
    Unread("a GEDCOM family tree", ".ged .gedcom", rb"\s*0 HEAD\s"),
    Unread("a mailbox", ".eml .mbox .msg .pst"),
    Unread("a MARC file", ".mrc .mrk", rb"=LDR  "),
    Unread("an EndNote library", ".enl .enlx", remedy="Export the references as RIS."),
    Unread("a statistics package's file", ".sav .dta .sas7bdat .xpt .rds .rda .rdata .arff", rb"(?i)\s*@relation\s"),
    Unread("a binary data file", ".arrow .feather .avro .orc .h5 .hdf5 .pkl .pickle .npy .npz", rb"ARROW1\0"),
    Unread("an archive", ".zip .7z .rar .tar .tgz .bz2 .xz .zst", remedy="Unpack it first. Only .gz is read packed."),
    # These formats are supported, but only in a file that has the right suffix.
    Unread("Parquet", "", rb"PAR1\x15", "Name it .parquet."),
    Unread("a workbook or an archive", "", rb"PK\x03\x04|\xd0\xcf\x11\xe0", "Name it .xlsx or .xls, or unpack it."),
    Unread("XML", "", rb"\s*(?:<[?!]|<[^<>]+>\s*<)", "Name it .xml."),
    Unread("JSON", "", rb'\s*(?:\[\s*)?\{\s*"', "Name it .json or .jsonl."),
)


def suffix(path: str) -> str:
    """The suffix that tells a file's format, whether or not it is gzipped."""
    return Path(path.lower().removesuffix(".gz")).suffix


def refuse_unread_suffix(name: str) -> None:
    """Refuses the file `name` if its suffix is that of a format which is not read."""
    for unread in UNREAD:
        if suffix(name) in unread.suffixes.split():
            raise InputError(f"{name} is {unread.name}, which evodedup does not read. {unread.remedy}")


def refuse_unread_content(data: bytes, name: str) -> None:
    """Refuses the file `name` if its `data`, about to be read as delimited text, starts like another format."""
    for unread in UNREAD:
        if unread.start and re.match(unread.start, data[:HEAD_BYTES]):
            raise InputError(f"{name} is {unread.name}, not a table of delimited text. {unread.remedy}")
