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
from evodedup.records.checksums import as_cells
from evodedup.records.ids import SIDES, Ids, require, without_blank_rows
from evodedup.records.labels import rows_in_force
from evodedup.records.read import read

NEEDED = ("left_id", "right_id", "label")
LABELS = {True: "1", False: "0", None: "unsure"}


@dataclass
class Sheet:
    path: Path | None
    ids: Ids
    table: pa.Table
    """The answers, with every column as strings. Columns that the user added are kept."""
    stamp: tuple[int, int] | None = None
    """The file's modification time and size when it was last read or written."""
    dialect: Dialect = PLAIN
    passed_over: pa.Table | None = None
    """Earlier answers about records that are no longer in the data. They stay in the file, above `table`."""

    def __len__(self) -> int:
        return self.table.num_rows

    def add(self, rows: tuple[int, int], answer: bool | None) -> None:
        """Appends and saves an answer about the two `rows`, which are numbered across all the sources."""
        cells = identifying_columns(self.ids, np.array(rows[:1]), np.array(rows[1:])) | {"label": [LABELS[answer]]}
        added = pa.table({name: cells.get(name, [""]) for name in self.table.column_names})
        self.save(pa.concat_tables([self.table, added]).combine_chunks())

    def replace(self, row_number: int, answer: bool | None) -> None:
        """Changes the answer in a row of `table`, counted from 0. The row keeps its place and the user's notes."""
        labels = self.table["label"].to_pylist()
        labels[row_number] = LABELS[answer]
        self.save(self.table.set_column(self.table.column_names.index("label"), "label", pa.array(labels)))

    def drop_last(self) -> None:
        self.save(self.table.slice(0, len(self) - 1))

    def save(self, table: pa.Table) -> None:
        """Replaces all the answers with `table`, in memory and in the file."""
        if self.path is not None:
            if _stamp(self.path) != self.stamp:
                raise OutputError(f"{self.path} was changed by another program. Run the command again to go on.")
            whole = (
                table
                if self.passed_over is None
                else pa.concat_tables([self.passed_over, table], promote_options="default")
            )
            write_table(whole, self.path, self.dialect)
            self.stamp = _stamp(self.path)
        self.table = table


def open_sheet(given: Path | Source | None, ids: Ids, skip_unknown_ids: bool = False) -> tuple[Sheet, Source | None]:
    """Returns the sheet, and its earlier answers as a source (or None). Both have the same rows in the same order.

    Answers that are given as a table are not saved anywhere.
    """
    headers = list(dict.fromkeys([*NEEDED, *identifying_columns(ids, np.zeros(0, int), np.zeros(0, int))]))
    path, file = (None, given) if isinstance(given, Source) else (given, None)
    stamp = _stamp(path) if path else None
    if path and stamp and path.stat().st_size:
        file = read(path)
    if file is None:
        return Sheet(path, ids, pa.table(dict.fromkeys(headers, pa.array([], pa.string()))), stamp), None
    remedy = "Earlier answers need the columns left_id,right_id,label. To start afresh, name another file."
    names = {require(file, name, remedy): name for name in NEEDED} | {file.find(name): name for name in headers}
    file = without_blank_rows(file) if len(file) else file
    columns = {names.get(header, header): file.text(header) for header in file.columns}
    whole = pa.table(columns | {name: pa.repeat("", len(file)) for name in headers if name not in columns})
    in_force = rows_in_force(file, ids, skip_unknown_ids)
    earlier = file.only(in_force)
    # Rows without ids may have moved, so their answers get the current row numbers and checksums.
    table = pa.table(
        {name: whole[name].take(in_force) for name in whole.column_names}
        | identifying_columns(ids, *ids.find_pairs(earlier))
    )
    passed_over = whole.take(np.delete(np.arange(len(file)), in_force))
    return Sheet(path, ids, table, stamp, file.dialect, passed_over), earlier if len(earlier) else None


def identifying_columns(ids: Ids, left: np.ndarray, right: np.ndarray) -> dict[str, pa.Array]:
    """Builds the columns that identify pairs of input rows in a table of answers.

    These are `left_id` and `right_id`, then the sources if there are several, then checksums if any source has no ids.
    """
    ends = dict(zip(SIDES, (left, right), strict=True))
    columns = {f"{side}_id": ids.together().take(rows) for side, rows in ends.items()}
    if len(ids.sources) > 1:
        columns |= {f"{side}_source": pa.array(source_names(ids, rows), pa.string()) for side, rows in ends.items()}
    if ids.numbered:
        columns |= {f"{side}_checksum": as_cells(ids.checksums_of(rows)) for side, rows in ends.items()}
    return columns


def source_names(ids: Ids, rows: np.ndarray) -> list[str]:
    """Names each row's source by its file name without the folder, or by its number if two file names are equal."""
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
