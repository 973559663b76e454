"""The file formats, by suffix."""

from pathlib import Path

NESTED = {".xml": "XML", ".json": "JSON", ".jsonl": "JSON Lines", ".ndjson": "JSON Lines"}
PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def suffix(path: str) -> str:
    """The suffix that tells a file's format, whether or not it is gzipped."""
    return Path(path.lower().removesuffix(".gz")).suffix
