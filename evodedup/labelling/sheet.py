"""The file of answers: plain labelled pairs, replaced atomically after each answer so that a crash cannot damage it."""

import os
from dataclasses import dataclass
from pathlib import Path, PurePath

import numpy as np
import pyarrow as pa

from evodedup.errors import InputError, OutputError
from evodedup.io.dialect import PLAIN, Dialect
from evodedup.io.source import Source, sources_of
from evodedup.io.write import write_table
from evodedup.records.ids import Ids, require, without_blank_rows
from evodedup.records.read import read

SIDES = ("left", "right")
NEEDED = ("left_id", "right_id", "label")
LABELS = {True: "1", False: "0", None: "unsure"}


@dataclass
class Sheet:
    path: Path | None
    ids: Ids
    table: pa.Table
    """All text. Columns that the user added are kept."""
    stamp: tuple[int, int] | None = None
    """The file's modification time and size when it was last read or written."""
    dialect: Dialect = PLAIN

    def __len__(self) -> int:
        return self.table.num_rows

    def add(self, rows: tuple[int, int], answer: bool | None) -> None:
        """`rows` count through all the sources."""
        ids = self.ids.together()
        cells = {"label": LABELS[answer]}
        for side, row in zip(SIDES, rows, strict=True):
            cells |= {f"{side}_id": ids[row].as_py(), f"{side}_source": source_names(self.ids, np.array([row]))[0]}
        added = pa.table({name: [cells.get(name, "")] for name in self.table.column_names})
        self._become(pa.concat_tables([self.table, added]).combine_chunks())

    def drop_last(self) -> None:
        self._become(self.table.slice(0, len(self) - 1))

    def _become(self, table: pa.Table) -> None:
        if self.path is not None:
            if _stamp(self.path) != self.stamp:
                raise OutputError(f"{self.path} was changed by another program. Run the command again to go on.")
            write_table(table, self.path, self.dialect)
            self.stamp = _stamp(self.path)
        self.table = table


def open_sheet(path: Path | None, ids: Ids) -> tuple[Sheet, Source | None]:
    """The sheet, and the earlier answers if there are any."""
    sources = [f"{side}_source" for side in SIDES] if len(ids.sources) > 1 else []
    stamp = _stamp(path) if path else None
    file = read(path) if path and stamp and path.stat().st_size else None
    if file is None:
        return Sheet(path, ids, pa.table(dict.fromkeys([*NEEDED, *sources], pa.array([], pa.string()))), stamp), None
    remedy = "Earlier answers need the columns left_id,right_id,label. To start afresh, name another file."
    names = {require(file, name, remedy): name for name in NEEDED} | {file.find(name): name for name in sources}
    file = without_blank_rows(file) if len(file) else file
    columns = {names.get(header, header): file.text(header) for header in file.columns}
    for name, rows in zip(sources, ids.find_pairs(file), strict=False):
        columns[name] = pa.array(source_names(ids, rows), pa.string())
    return Sheet(path, ids, pa.table(columns), stamp, file.dialect), file if len(file) else None


def source_names(ids: Ids, rows: np.ndarray) -> list[str]:
    """By file name, which stays true in another folder, or by number where names repeat."""
    names = [PurePath(source.name).name for source in ids.sources]
    if len(set(names)) < len(names):
        names = [str(number + 1) for number in range(len(names))]
    return [names[number] for number in sources_of(ids.sources, rows)]


def _stamp(path: Path) -> tuple[int, int] | None:
    if not os.path.exists(path):
        return None
    if not path.is_file():
        raise InputError(f"{path} is no ordinary file, so answers could not be read back from it. Name a file.")
    return path.stat().st_mtime_ns, path.stat().st_size
