"""Reading a workbook: each cell's value for comparing, and its type, number format and link for writing it back."""

import datetime
import io
import logging
import zlib
from collections import defaultdict
from functools import partial
from typing import Any
from zipfile import BadZipFile, ZipFile

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, CellError
from xlsxwriter.utility import xl_rowcol_to_cell

from evodedup.errors import InputError
from evodedup.io.cells import cell_text, from_cells
from evodedup.io.header import HEAD_ROWS, find_header_row, named
from evodedup.io.source import Source, numbered
from evodedup.io.workbook.cell_type import DETAILS, compared_values, sheet_cells
from evodedup.io.workbook.number_formats import LAST_DAY, as_code, from_day_number, shows_date, to_day_number
from evodedup.io.workbook.ods import Range, merged_ranges
from evodedup.io.workbook.sheets import choose_sheet, readable_rows
from evodedup.io.workbook.write import EXACT_BELOW
from evodedup.io.workbook.xlsx import Markup, read_markup

log = logging.getLogger("evodedup")

# What zipfile, lxml (a SyntaxError) and our own parsing raise for a damaged file.
DAMAGE = (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, SyntaxError, KeyError, ValueError, StopIteration)
EMPTY = (None, "")


def read_workbook(data: bytes, name: str, wanted_sheet: str | None) -> Source:
    """The sheet `wanted_sheet`, or else the first, of the file `name` whose bytes are `data`."""
    try:
        kind = _format_of(data)
        book = CalamineWorkbook.from_filelike(file := io.BytesIO(data))
        load = partial(book.get_sheet_by_name, load_merged_cells=kind != "ods", load_hyperlinks=kind == "xlsx")
        sheet = choose_sheet(book, load, name, wanted_sheet)
        markup = read_markup(ZipFile(file), sheet) if kind == "xlsx" else Markup()
        merged = merged_ranges(ZipFile(file), sheet.name) if kind == "ods" else sheet.merged_cell_ranges
    except BaseException as error:
        # Match a Rust panic in calamine by name, since PanicException cannot be imported.
        if not isinstance(error, (CalamineError, *DAMAGE)) and type(error).__name__ != "PanicException":
            raise
        raise InputError(
            f"{name} is not a workbook, or is damaged or locked by a password. "
            "Save it again as .xlsx, or name it .csv if it is text."
        ) from None
    grid = _grid(sheet, markup, name)
    origins = _merged_origins(merged, grid)
    head = [[cell_text(getattr(cell, "value", cell)) for cell in row] for row in grid[:HEAD_ROWS]]
    at = find_header_row(head, name)
    # If the header's cells are merged downwards, the header ends at the lowest merged row.
    at = min(max([at, *(bottom for (top, _), (bottom, _) in merged if top <= at)]), len(head) - 1)
    headers = [head[origins[column].get(at, at)][column] for column in range(len(head[at]))]
    rows = [row for row in range(at + 1, len(grid)) if any(cell not in EMPTY for cell in grid[row])]
    _check_markup(markup, at, name)
    if kind != "xlsx":
        log.warning("%s: number formats and links are read only from .xlsx. Save it as that to keep them.", name)
    columns = []
    for column, header in enumerate(headers):
        shown = [origins[column].get(row, row) for row in rows] if origins[column] else rows
        cells = {row: cell for row in shown if (cell := grid[row][column]) not in EMPTY}
        _check_values(cells, kind, name, header)
        columns.append(_column(cells, shown, markup.details[column], markup))
    table = named(headers, columns, f"{name}, row {at + 1}")
    stored = {header: table[header] for header in table.column_names}
    values = pa.table({header: compared_values(cells) for header, cells in stored.items()})
    return Source(name, values, partial(numbered, "row", [row + 1 for row in rows]), sheet_cells=stored)


def _format_of(data: bytes) -> str:
    """Detects the format from the content, since many programs use the suffix .xls for any workbook."""
    if not data.startswith(b"PK"):  # the other formats are zip archives
        return "xls"
    parts = ZipFile(io.BytesIO(data)).namelist()
    return "ods" if "content.xml" in parts else "xlsb" if "xl/workbook.bin" in parts else "xlsx"


def _grid(sheet: Any, markup: Markup, name: str) -> list[list[Any]]:
    """All rows of calamine's `sheet`, from the cell A1 on."""
    try:
        return sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    except OverflowError:
        row = sum(1 for _ in readable_rows(sheet))
        columns = [at for at, details in markup.details.items() if abs(details["number"].get(row, 0)) > LAST_DAY]
        place = " or ".join(f"cell {xl_rowcol_to_cell(row, column)}" for column in columns) or f"row {row + 1}"
        raise InputError(
            f"{name}, {place}: a number is formatted as a duration, but is too large for one. Format it as a number."
        ) from None


def _merged_origins(merged: list[Range], grid: list[list[Any]]) -> dict[int, dict[int, int]]:
    """Returns `origins`: for an empty cell in a vertical merge, `origins[column][row]` is the row with its value.

    Horizontal merges are ignored, since the value would be copied under another header.
    """
    origins: dict[int, dict[int, int]] = defaultdict(dict)
    for (top, left), (bottom, _) in merged:
        below = range(top + 1, min(bottom + 1, len(grid)))
        origins[left] |= {row: top for row in below if left < len(grid[row]) and grid[row][left] in EMPTY}
    return origins


def _check_markup(markup: Markup, header_row: int, name: str) -> None:
    """Reports formulas and comments. Outputs keep only a formula's value, since its cell references would break."""
    if uncalculated := [place for place in markup.uncalculated if place[0] >= header_row]:
        raise InputError(
            f"{name}, cell {xl_rowcol_to_cell(*uncalculated[0])}: the file holds a formula but not its value "
            f"({len(uncalculated):,} such in all). Open the file in a spreadsheet, recalculate it and save it."
        )
    if formulas := [place for place in markup.formulas if place[0] > header_row]:
        message = "%s: results hold the values of its %d formulas, such as %s, not the formulas."
        log.info(message, name, len(formulas), xl_rowcol_to_cell(*formulas[0]))
    if markup.has_comments:
        log.warning("%s: the comments on its cells are not copied to the results.", name)


def _check_values(cells: dict[int, Any], kind: str, name: str, header: str) -> None:
    if any(isinstance(cell, float) and abs(cell) >= EXACT_BELOW for cell in cells.values()):
        log.info("%s: %r has numbers over 15 digits, which Excel rounds. Store codes as text.", name, header)
    if kind not in ("xls", "xlsb"):
        return
    # In these formats, calamine gives a date before 1900 as a mere time of day.
    times = {row: cell for row, cell in cells.items() if isinstance(cell, datetime.time)}
    has_dates = any(isinstance(cell, datetime.date) for cell in cells.values())
    if times and (has_dates or set(times.values()) == {datetime.time()}):
        raise InputError(
            f"{name}, row {min(times) + 1}: {header[:80]!r} seems to hold a date before 1900, which cannot be read "
            "from this format. Save the file as .xlsx."
        )


def _column(cells: dict[int, Any], rows: list[int], details: dict[str, dict[int, Any]], markup: Markup) -> pa.Array:
    """Builds one column's struct array (see `cell_type`). Also adds the types of the non-empty `cells` to `details`."""
    values = dict(cells)
    numbers, formats = details["number"], details["format"]
    for row, cell in cells.items():
        if isinstance(cell, str):
            continue
        if isinstance(cell, datetime.timedelta) and abs(cell.days) > LAST_DAY:  # e.g. a misformatted phone number
            values[row] = numbers[row] = cell / datetime.timedelta(days=1)
        elif isinstance(cell, bool):
            details["boolean"][row] = cell
        elif isinstance(cell, CellError):
            details["error"][row] = values.pop(row).value
        elif isinstance(cell, int | float):
            numbers[row] = float(cell)
            if row in formats:
                values[row] = as_code(cell, formats[row]) or cell
        elif row in numbers:
            values[row], numbers[row] = _date_or_time(cell, numbers[row], formats[row], markup)
        elif stored := to_day_number(cell):
            numbers[row] = stored[0]
            formats.setdefault(row, stored[1])
    arrays = {
        key: pa.array(list(map(details[key].get, rows)), kind) if details[key] else pa.nulls(len(rows), kind)
        for key, kind in DETAILS.items()
    }
    return sheet_cells(from_cells(list(map(values.get, rows))), arrays)


def _date_or_time(cell: Any, number: float, number_format: str, markup: Markup) -> tuple[Any, float]:
    """The value of a cell with a date or time format, and its day number in the 1900 date system.

    calamine reads every stored `number` below 1 as a time of day, but with a date format it means a date before 1900.
    """
    if isinstance(cell, datetime.date):
        return cell, number + markup.days_to_add
    if not isinstance(cell, datetime.time) or not shows_date(number_format):
        return number if cell == datetime.time() and number < 0 else cell, number
    if markup.days_to_add:
        number += markup.days_to_add
    elif number < 0 and markup.is_from_xlsxwriter:
        number += 1  # XlsxWriter counts back from 31 December 1899, and other programs from the 30th
    return from_day_number(number), number
