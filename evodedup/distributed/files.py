"""The input files of a distributed run."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from evodedup.errors import InputError
from evodedup.io.atomic import StrPath
from evodedup.io.source import Source
from evodedup.records.read import read
from evodedup.records.roles import MOST_SOURCES

Paths = StrPath | Sequence[StrPath]
"""One source: a file, a folder, or a list of either."""


@dataclass(frozen=True)
class File:
    path: str
    source: int
    """The place of its source among those given."""
    source_name: str
    encoding: str | None
    separator: str | None

    def read(self) -> Source:
        source = read(self.path, encoding=self.encoding, separator=self.separator)
        if source.document:
            raise InputError(f"{self.path} holds nested records, but a cluster takes tables. Give Parquet or CSV.")
        return source


def list_files(data: Sequence[Paths], encoding: str | None, separator: str | None) -> list[File]:
    if not 1 <= len(data) <= MOST_SOURCES:
        raise InputError(f"Give from 1 to {MOST_SOURCES} sources, not {len(data)}. Put the files of one in a folder.")
    files: dict[str, File] = {}
    for number, given in enumerate(data):
        paths = list(given) if isinstance(given, list | tuple) and given else [given]
        names = [os.fspath(path) for path in paths if isinstance(path, str | os.PathLike) and path != "-"]
        if len(names) < len(paths):
            raise InputError("A cluster reads only files and folders. Save the data where the workers can reach it.")
        for path in (path for name in names for path in _expanded(name)):
            if (real := os.path.realpath(path)) in files:
                raise InputError(f"{path} is given twice, so its records would match themselves. Give it once.")
            files[real] = File(str(path), number, names[0], encoding, separator)
    return list(files.values())


def _expanded(name: str) -> list[Path]:
    """Absolute paths, since workers have a working directory of their own."""
    path = Path(name).expanduser().absolute()
    if not path.exists():
        raise InputError(f"{name} does not exist. Check the name and the folder.")
    if not path.is_dir():
        return [path]
    # Spark and its kin leave markers and checksums, such as _SUCCESS, beside their data.
    visible = (p for p in path.rglob("*") if not any(part[0] in "._" for part in p.relative_to(path).parts))
    if found := sorted(filter(Path.is_file, visible)):
        return found
    raise InputError(f"The folder {name} holds no files. Give one with Parquet or CSV files.")
