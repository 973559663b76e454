"""Writing a table as one sheet of an .xlsx workbook."""

import datetime
import io
import logging
import math
import tempfile
import traceback
from collections import Counter
from decimal import Decimal
from functools import cache
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter

from evodedup.errors import OutputError
from evodedup.io.cells import as_written, cell_text, decoded
from evodedup.io.workbook.cell_type import DETAILS, compared_values, detail
from evodedup.io.workbook.number_formats import BUILT_IN, to_day_number

log = logging.getLogger("evodedup")

# Excel's own limits.
SHEET_ROWS = 1_048_576
SHEET_COLUMNS = 16_384
SHEET_LINKS = 65_530
LINK_CHARACTERS = 2_079
CELL_CHARACTERS = 32_767
EXACT_DIGITS = 15
EXACT_BELOW = 10**EXACT_DIGITS

BATCH_ROWS = 10_000  # rows held as Python values at one time
FORMATTED_WIDTH = 20  # in characters. Excel shows ##### for a date that is wider than its column.
# Use Excel 2016's calcId. With XlsxWriter's default, `read._date_or_time` would shift our pre-1900 dates by a day.
CALCULATION_ID = 191029
# XlsxWriter writes an error only as the result of a formula, and only these errors are valid formulas themselves.
FORMULA_ERRORS = {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}

AS_TEXT = "are written as text, since Excel cannot hold them exactly"
WITHOUT_LINK = "are written without their link, which is too long, one too many, or leads to another sheet or program"


class AllDigits(float):
    """A float that is written with all its digits. XlsxWriter would write 16, and a float may need 17."""

    def __format__(self, _specification: str) -> str:
        return repr(float(self)).removesuffix(".0")


class Inexact(str):
    """A number or date that is written as text, because Excel cannot store it exactly."""


def write_workbook(table: pa.Table, file: IO[bytes], name: str) -> None:
    """Writes `table` to `file`. `name` identifies the file in messages."""
    if table.num_rows >= SHEET_ROWS or table.num_columns > SHEET_COLUMNS:
        raise OutputError(
            f"{name}: a sheet holds {SHEET_ROWS - 1:,} rows of {SHEET_COLUMNS:,} columns, not "
            f"{table.num_rows:,} of {table.num_columns:,}. Write .csv or .parquet instead."
        )
    packed = io.BytesIO()  # buffer in memory, so that a full disk fails in our own write and not inside XlsxWriter
    with tempfile.TemporaryDirectory() as scratch:
        try:
            with xlsxwriter.Workbook(packed, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}) as book:
                book.set_calc_mode("auto", CALCULATION_ID)
                Sheet(book, table.column_names, name).fill(table)
        except xlsxwriter.exceptions.FileCreateError as error:
            traceback.clear_frames(error.args[0].__traceback__)  # release its zip file now, to avoid an error at exit
            raise error.args[0] from None
    file.write(packed.getbuffer())


class Sheet:
    """Writes one worksheet, row by row."""

    def __init__(self, book: Any, headers: list[str], name: str) -> None:
        self.book = book
        self.sheet = book.add_worksheet()
        self.headers = headers
        self.name = name
        self.style = cache(self._new_style)
        self.formatted_columns: set[int] = set()
        self.links = 0
        self.losses: Counter[tuple[int, str]] = Counter()

    def fill(self, table: pa.Table) -> None:
        for column, header in enumerate(self.headers):
            self._put_text(0, column, header, None)
        for start in range(0, table.num_rows, BATCH_ROWS):
            columns = [_cells(column) for column in table.slice(start, BATCH_ROWS).columns]
            for row, cells in enumerate(zip(*columns, strict=True), start + 1):
                for column, cell in enumerate(cells):
                    self._put(row, column, cell)
        self.sheet.freeze_panes(1, 0)
        self.sheet.autofilter(0, 0, table.num_rows, max(table.num_columns - 1, 0))
        for column in self.formatted_columns:
            self.sheet.set_column(column, column, FORMATTED_WIDTH)
        for (column, loss), count in self.losses.items():
            log.warning("%s: %d cells of %r %s.", self.name, count, self.headers[column], loss)

    def _put(self, row: int, column: int, cell: tuple[Any, ...]) -> None:
        """Writes the number, boolean or error that the cell had in a workbook, or else its plain value."""
        value, number, boolean, error, number_format, link = cell
        if isinstance(value, bool):
            boolean = value
        elif number is None and value is not None and not isinstance(value, str):
            number, number_format = _as_number(value) or (None, None)
            value = Inexact(cell_text(value)) if number is None else value
        is_linked = bool(link) and self._link(row, column, link)
        style = self.style(number_format, is_linked) if number_format or is_linked else None
        if number is not None:
            self.sheet.write_number(row, column, AllDigits(number), style)
            if number_format:
                self.formatted_columns.add(column)
        elif boolean is not None:
            self.sheet.write_boolean(row, column, boolean, style)
        elif error in FORMULA_ERRORS:
            self.sheet.write_formula(row, column, f"={error}", style, error)
        elif error or value:
            self._put_text(row, column, error or value, style)
            if error or isinstance(value, Inexact):
                self.losses[column, AS_TEXT] += 1
        elif is_linked:
            self.sheet.write_blank(row, column, None, style)

    def _put_text(self, row: int, column: int, text: str, style: Any) -> None:
        if len(text) > CELL_CHARACTERS:
            raise OutputError(
                f"{self.name}, row {row + 1}: {self.headers[column][:80]!r} is longer than the "
                f"{CELL_CHARACTERS:,} characters that a cell holds. Write .csv or .parquet instead."
            )
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would write this unescaped, as rich-text XML
            self.sheet.write_rich_string(row, column, text[0], text[1], text[2:], *filter(None, [style]))
        else:
            self.sheet.write_string(row, column, text, style)  # unlike `write`, never converts to a formula or link

    def _link(self, row: int, column: int, link: str) -> bool:
        """Makes the cell a link and returns True, if Excel allows it. The cell's value is written afterwards."""
        is_file = not link.startswith("#") and ":" not in link[2:]  # such as ..\scans\1.pdf or C:\scans\1.pdf
        is_known = is_file or "://" in link or link.startswith("mailto:")
        if is_known and self.links < SHEET_LINKS and len(link.encode("utf-16-le")) // 2 <= LINK_CHARACTERS:
            self.sheet.write_url(row, column, f"external:{link}" if is_file else link)
            self.links += 1
            return True
        self.losses[column, WITHOUT_LINK] += 1
        return False

    def _new_style(self, number_format: str | None, is_linked: bool) -> Any:
        style = self.book.add_format({"font_color": "blue", "underline": 1} if is_linked else {})
        if number_format:
            is_built_in = number_format.startswith(BUILT_IN)
            style.set_num_format(int(number_format.removeprefix(BUILT_IN)) if is_built_in else number_format)
        return style


def _as_number(value: Any) -> tuple[float, str | None] | None:
    """Converts a number, date or time to Excel's (number, format). Returns None if Excel cannot store it exactly."""
    if isinstance(value, float):
        return (value, None) if math.isfinite(value) else None
    if isinstance(value, int):
        return (value, None) if abs(value) < EXACT_BELOW else None
    if isinstance(value, Decimal):
        if len(cell_text(value).replace(".", "").lstrip("-0")) > EXACT_DIGITS:
            return None
        places = len(f"{value:f}".partition(".")[2])
        return float(value), f"0.{'0' * places}" if places and value % 1 else None
    return to_day_number(value)


def _cells(column: pa.ChunkedArray) -> list[tuple[Any, ...]]:
    """The value and the `DETAILS` of each cell."""
    details = [detail(column, name) for name in DETAILS]
    lists = [part.to_pylist() if part.null_count < len(part) else [None] * len(part) for part in details]
    return list(zip(_values(decoded(compared_values(column))), *lists, strict=True))


def _values(column: pa.ChunkedArray) -> list[Any]:
    """Each value as text, a boolean, a number or a date or time without a zone."""
    kind = column.type
    if pa.types.is_floating(kind):  # convert via text, or a float32 0.7 would become 0.699999988
        return [float(text) if text else None for text in as_written(column).to_pylist()]
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        # Also convert via text. A value with a zone, a year above 9999 or sub-millisecond digits stays text.
        texts = as_written(column)
        fits = pc.match_substring_regex(texts, r"^[1-9]\d{3}-\d\d-\d\d( [\d:]{8}(\.\d{3}0*)?)?$").to_pylist()
        parse = datetime.date.fromisoformat if pa.types.is_date(kind) else datetime.datetime.fromisoformat
        return [parse(text) if fit else Inexact(text) for text, fit in zip(texts.to_pylist(), fits, strict=True)]
    return (column if pa.types.is_primitive(kind) or pa.types.is_decimal(kind) else as_written(column)).to_pylist()
