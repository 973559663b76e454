"""Excel workbooks, in and out."""

import datetime
import io
import logging
import math
import tempfile
import traceback
from dataclasses import dataclass
from typing import IO, Any

import pyarrow as pa

from evodedup.errors import InputError, OutputError
from evodedup.io.cells import as_written, cell_text, from_cells
from evodedup.io.header import HEAD_ROWS, find_header_row, named
from evodedup.io.source import Source

log = logging.getLogger("evodedup")

# Excel's own limits.
SHEET_ROWS = 1_048_576
SHEET_COLUMNS = 16_384
CELL_CHARACTERS = 32_767
EXACT_BELOW = 10**15
FIRST_SAFE_YEAR = 1901  # Excel has no earlier dates, and gives 1900 a leap day

BATCH_ROWS = 10_000  # rows held as Python values at one time


@dataclass(frozen=True)
class SheetRows:
    numbers: list[int]

    def __call__(self, row: int) -> str:
        return f"row {self.numbers[row]}"


def read_workbook(data: bytes, name: str) -> Source:
    """The first visible sheet that holds anything."""
    rows = _first_sheet(data, name)
    head = [[cell_text(cell) for cell in row] for row in rows[:HEAD_ROWS]]
    at = find_header_row(head, name)
    numbers = [number for number, row in enumerate(rows[at + 1 :], at + 2) if any(cell != "" for cell in row)]
    columns = [[rows[number - 1][column] for number in numbers] for column in range(len(head[at]))]
    for header, cells in zip(head[at], columns, strict=True):
        if any(isinstance(cell, float) and abs(cell) >= EXACT_BELOW for cell in cells):
            log.info("%s: %r has numbers over 15 digits, which Excel rounds. Store codes as text.", name, header)
    arrays = [from_cells([None if cell == "" else cell for cell in cells]) for cells in columns]
    return Source(name, named(head[at], arrays, f"{name}, row {at + 1}"), SheetRows(numbers))


def _first_sheet(data: bytes, name: str) -> list[list[Any]]:
    import python_calamine as calamine

    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        visible = [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.visible == calamine.SheetVisibleEnum.Visible and sheet.typ == calamine.SheetTypeEnum.WorkSheet
        ]
        for sheet in visible:
            if rows := book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(skip_empty_area=False):
                if len(visible) > 1:
                    log.info("%s: read only the sheet %r, of %d", name, sheet, len(visible))
                return rows
    except calamine.CalamineError:
        raise InputError(
            f"{name} is not a workbook, or is damaged or locked by a password. "
            "Save it again as .xlsx, or name it .csv if it is text."
        ) from None
    return []


def write_workbook(table: pa.Table, file: IO[bytes], name: str) -> None:
    import xlsxwriter

    if table.num_rows >= SHEET_ROWS or table.num_columns > SHEET_COLUMNS:
        raise OutputError(
            f"{name}: a sheet holds {SHEET_ROWS - 1:,} rows of {SHEET_COLUMNS:,} columns, not "
            f"{table.num_rows:,} of {table.num_columns:,}. Write .csv or .parquet instead."
        )
    packed = io.BytesIO()  # so that a full disk fails in our write, not half-way through the library's zip file
    with tempfile.TemporaryDirectory() as scratch:
        try:
            with xlsxwriter.Workbook(packed, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}) as book:
                _fill(book, table, name)
        except xlsxwriter.exceptions.FileCreateError as error:
            traceback.clear_frames(error.args[0].__traceback__)  # close its zip file now, or that complains at exit
            raise error.args[0] from None
    file.write(packed.getbuffer())


def _fill(book: Any, table: pa.Table, name: str) -> None:
    sheet = book.add_worksheet()
    day, moment = (book.add_format({"num_format": form}) for form in ("yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"))

    def put(row: int, column: int, value: Any) -> None:
        if isinstance(value, bool):
            sheet.write_boolean(row, column, value)
        elif isinstance(value, int | float) and math.isfinite(value) and abs(value) < EXACT_BELOW:
            sheet.write_number(row, column, value)
        elif isinstance(value, datetime.date) and value.year >= FIRST_SAFE_YEAR:
            sheet.write_datetime(row, column, value, moment if " " in cell_text(value) else day)
        elif len(text := cell_text(value)) > CELL_CHARACTERS:
            raise OutputError(
                f"{name}, row {row + 1}: {table.column_names[column][:80]!r} is longer than the "
                f"{CELL_CHARACTERS:,} characters that a cell holds. Write .csv or .parquet instead."
            )
        elif text.startswith("<r>") and text.endswith("</r>"):  # xlsxwriter would take this for its own markup
            sheet.write_rich_string(row, column, text[0], text[1], text[2:])
        elif text:
            sheet.write_string(row, column, text)  # never a formula, a link or a number

    for column, header in enumerate(table.column_names):
        put(0, column, header)
    for start in range(0, table.num_rows, BATCH_ROWS):
        columns = [_values(column) for column in table.slice(start, BATCH_ROWS).columns]
        for row, cells in enumerate(zip(*columns, strict=True), start + 1):
            for column, value in enumerate(cells):
                put(row, column, value)


def _values(column: pa.ChunkedArray) -> list[Any]:
    if column.type == pa.float32():  # widened, 0.7 would show as 0.699999988
        return [float(text) if text else None for text in as_written(column).to_pylist()]
    return (as_written(column) if getattr(column.type, "tz", None) else column).to_pylist()
