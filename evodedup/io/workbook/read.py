"""Reading a workbook: each cell's value for comparing, and its type, number format and link for writing it back."""

import datetime
import io
import logging
import re
import zlib
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from typing import Any
from zipfile import BadZipFile, ZipFile

import pyarrow as pa

from evodedup.errors import InputError
from evodedup.io.cells import cell_text, from_cells
from evodedup.io.header import HEAD_ROWS, find_header_row, named
from evodedup.io.source import Source
from evodedup.io.workbook.cell_type import DETAILS, compared_values, sheet_cells
from evodedup.io.workbook.number_formats import LAST_DAY, as_code, from_day_number, shows_date, to_day_number
from evodedup.io.workbook.ods import Range, merged_ranges
from evodedup.io.workbook.sheets import choose_sheet, readable_rows
from evodedup.io.workbook.write import EXACT_BELOW
from evodedup.io.workbook.xlsx import Markup, read_markup

log = logging.getLogger("evodedup")

LINK_FORMULA = re.compile(r'HYPERLINK\("([^"]*)"\s*[,)]', re.IGNORECASE)
# What reading a damaged file raises. lxml's error is a SyntaxError.
DAMAGE = (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, SyntaxError, KeyError, ValueError, StopIteration)


@dataclass(frozen=True)
class SheetRows:
    numbers: list[int]

    def __call__(self, row: int) -> str:
        return f"row {self.numbers[row]}"


def read_workbook(data: bytes, name: str, wanted_sheet: str | None) -> Source:
    """The sheet `wanted_sheet` of the workbook `data`, or else its first. `name` is the file's."""
    import python_calamine as calamine

    try:
        kind = _format_of(data)
        sheet, markup, merged = _open_sheet(data, kind, name, wanted_sheet)
    except BaseException as error:
        # A panic in calamine's Rust code has no class that can be imported.
        if not isinstance(error, (calamine.CalamineError, *DAMAGE)) and type(error).__name__ != "PanicException":
            raise
        raise InputError(
            f"{name} is not a workbook, or is damaged or locked by a password. "
            "Save it again as .xlsx, or name it .csv if it is text."
        ) from None
    grid = _cells(sheet, markup or Markup(), name)
    origins = _merged_origins(merged, grid)
    head = [[cell_text(getattr(cell, "value", cell)) for cell in row] for row in grid[:HEAD_ROWS]]
    at = find_header_row(head, name)
    # A header of two rows ends where its merged cells do.
    at = min(max([at, *(bottom for (top, _), (bottom, _) in merged if top <= at)]), len(head) - 1)
    headers = [head[origins[column].get(at, at)][column] for column in range(len(head[at]))]
    rows = [row for row in range(at + 1, len(grid)) if any(cell not in (None, "") for cell in grid[row])]
    if markup:
        _check_formulas(markup, at, name)
        links = _links(sheet, markup, len(grid))
    else:
        log.warning("%s: number formats and links are read only from .xlsx. Save it as that to keep them.", name)
        links = {}
    columns = []
    for number, header in enumerate(headers):
        shown = [origins[number].get(row, row) for row in rows] if origins[number] else rows
        cells = {row: cell for row in shown if (cell := grid[row][number]) not in (None, "")}
        _check_values(cells, kind, name, header)
        columns.append(_column(cells, shown, number, markup or Markup(), links.get(number, {})))
    table = named(headers, columns, f"{name}, row {at + 1}")
    values = pa.Table.from_arrays([compared_values(column) for column in table.columns], table.column_names)
    stored = {header: table[header] for header in table.column_names}
    return Source(name, values, SheetRows([row + 1 for row in rows]), sheet_cells=stored)


def _format_of(data: bytes) -> str:
    """By content, since many programs name any workbook .xls."""
    if not data.startswith(b"PK"):  # the other formats are zip archives
        return "xls"
    parts = ZipFile(io.BytesIO(data)).namelist()
    return "ods" if "content.xml" in parts else "xlsb" if "xl/workbook.bin" in parts else "xlsx"


def _open_sheet(data: bytes, kind: str, name: str, wanted: str | None) -> tuple[Any, Markup | None, list[Range]]:
    """calamine's sheet, its markup if the file is .xlsx, and its merged cells."""
    from python_calamine import CalamineWorkbook

    file = io.BytesIO(data)
    book = CalamineWorkbook.from_filelike(file)
    load = partial(book.get_sheet_by_name, load_merged_cells=kind != "ods", load_hyperlinks=kind == "xlsx")
    sheet = choose_sheet(book, load, name, wanted)
    markup = read_markup(ZipFile(file), sheet.name) if kind == "xlsx" else None
    return sheet, markup, merged_ranges(ZipFile(file), sheet.name) if kind == "ods" else sheet.merged_cell_ranges


def _cells(sheet: Any, markup: Markup, name: str) -> list[list[Any]]:
    """All rows, from the cell A1 on. An empty cell is None or ""."""
    from xlsxwriter.utility import xl_rowcol_to_cell

    try:
        return sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    except OverflowError:
        row = sum(1 for _ in readable_rows(sheet))
        columns = [at for at, numbers in markup.numbers.items() if abs(numbers.get(row, 0)) > LAST_DAY]
        place = " or ".join(f"cell {xl_rowcol_to_cell(row, column)}" for column in columns) or f"row {row + 1}"
        raise InputError(
            f"{name}, {place}: a number is formatted as a duration, but is too large for one. Format it as a number."
        ) from None


def _merged_origins(merged: list[Range], grid: list[list[Any]]) -> dict[int, dict[int, int]]:
    """By column and then by row: for an empty cell that is merged with one above it, the row that has the value.

    A value is not copied sideways, since it would then stand under another header.
    """
    origins: dict[int, dict[int, int]] = defaultdict(dict)
    for (top, left), (bottom, _) in merged:
        below = range(top + 1, min(bottom + 1, len(grid)))
        origins[left] |= {row: top for row in below if left < len(grid[row]) and grid[row][left] in (None, "")}
    return origins


def _check_formulas(markup: Markup, header_row: int, name: str) -> None:
    """Only a formula's value is passed on, since the cells that it refers to move in a result."""
    from xlsxwriter.utility import xl_rowcol_to_cell

    if uncalculated := [place for place in markup.uncalculated if place[0] >= header_row]:
        raise InputError(
            f"{name}, cell {xl_rowcol_to_cell(*uncalculated[0])}: the file holds a formula but not its value "
            f"({len(uncalculated):,} such in all). Open the file in a spreadsheet, recalculate it and save it."
        )
    if formulas := [place for place in markup.formulas if place[0] > header_row]:
        first = xl_rowcol_to_cell(*formulas[0])
        log.info(
            "%s: results hold the values of its %d formulas, such as %s, not the formulas.", name, len(formulas), first
        )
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


def _links(sheet: Any, markup: Markup, height: int) -> dict[int, dict[int, str]]:
    """By column and then by row. A link to a place in the same workbook starts with `#`."""
    links: dict[int, dict[int, str]] = defaultdict(dict)
    for (row, column), formula in markup.formulas.items():
        if found := LINK_FORMULA.match(formula):
            links[column][row] = found[1]
    for link in sheet.hyperlinks:
        (top, left), (bottom, right) = link.range
        target = (link.target or "") + (f"#{link.location}" if link.location else "")
        for column in range(left, min(right, sheet.end[1]) + 1):
            links[column].update(dict.fromkeys(range(top, min(bottom + 1, height)), target))
    return links


def _column(
    cells: dict[int, Any], rows: list[int], column: int, markup: Markup, links: dict[int, str]
) -> pa.ChunkedArray:
    """The `rows` of one column. `cells` has those that hold something, as calamine gives them."""
    from python_calamine import CellError

    values = dict(cells)
    formats = dict(markup.formats[column])
    numbers: dict[int, float] = {}
    booleans: dict[int, bool] = {}
    errors: dict[int, str] = {}
    for row, cell in cells.items():
        if isinstance(cell, str):
            continue
        if isinstance(cell, datetime.timedelta) and abs(cell.days) > LAST_DAY:  # such as a phone number
            values[row] = numbers[row] = cell / datetime.timedelta(days=1)
        elif isinstance(cell, bool):
            booleans[row] = cell
        elif isinstance(cell, CellError):
            errors[row] = values.pop(row).value
        elif isinstance(cell, int | float):
            numbers[row] = float(cell)
            if row in formats:
                values[row] = as_code(cell, formats[row]) or cell
        elif row in markup.numbers[column]:
            values[row], numbers[row] = _moment(cell, markup.numbers[column][row], formats[row], markup)
        elif stored := to_day_number(cell):
            numbers[row] = stored[0]
            formats.setdefault(row, stored[1])
    details: dict[str, dict[int, Any]] = {
        "number": numbers,
        "boolean": booleans,
        "error": errors,
        "format": formats,
        "link": links,
    }
    arrays = {
        key: pa.array(list(map(found.get, rows)), DETAILS[key]) if found else pa.nulls(len(rows), DETAILS[key])
        for key, found in details.items()
    }
    return sheet_cells(from_cells(list(map(values.get, rows))), arrays)


def _moment(cell: Any, number: float, number_format: str, markup: Markup) -> tuple[Any, float]:
    """The value and the usual day number of a cell with a date or time format.

    calamine takes every number below 1 for a time of day, though with a date format it is a day before 1900.
    """
    if isinstance(cell, datetime.date):
        return cell, number + markup.days_to_add
    if not isinstance(cell, datetime.time) or not shows_date(number_format):
        return number if cell == datetime.time() and number < 0 else cell, number
    if markup.days_to_add:
        number += markup.days_to_add
    elif number < 0 and markup.is_from_xlsxwriter:
        number += 1  # it counts back from 31 December 1899, and other programs from the 30th
    moment = from_day_number(number)
    is_day = isinstance(moment, datetime.datetime) and not number % 1
    return moment.date() if is_day else moment, number  # type: ignore[union-attr]
