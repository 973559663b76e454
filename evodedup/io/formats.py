"""The file formats, by suffix."""

from pathlib import Path

NESTED = {".xml": "XML", ".json": "JSON", ".jsonl": "JSON Lines", ".ndjson": "JSON Lines"}
REFERENCES = {".ris": "RIS", ".bib": "BibTeX", ".bibtex": "BibTeX", ".nbib": "PubMed", ".medline": "PubMed"}
PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", *PARQUET, *WORKBOOKS)


def suffix(path: str) -> str:
    """The suffix that tells a file's format, whether or not it is gzipped."""
    return Path(path.lower().removesuffix(".gz")).suffix
