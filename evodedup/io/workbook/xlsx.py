"""The number formats and formulas of an .xlsx file, which python-calamine does not report.

openpyxl reports them, but takes four times as long, and turns a large number in a date format into `#VALUE!`.
"""

import posixpath
import re
import zipfile
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from lxml import etree
from xlsxwriter.utility import xl_cell_to_rowcol

from evodedup.io.workbook.number_formats import BUILT_IN

DAYS_FROM_1900_TO_1904 = 1462
SAFE_PARSING: dict[str, Any] = {"resolve_entities": False, "no_network": True}
LINK_FORMULA = re.compile(r'HYPERLINK\("([^"]*)"\s*[,)]', re.IGNORECASE)


@dataclass
class Markup:
    """A sheet's number formats, links, formulas and date system. Rows and columns count from 0."""

    details: dict[int, Any] = field(default_factory=lambda: defaultdict(lambda: defaultdict(dict)))
    """`details[column][name][row]` is a cell's "format", its "link", or its stored "number" if it has a format."""
    formulas: list[tuple[int, int]] = field(default_factory=list)
    uncalculated: list[tuple[int, int]] = field(default_factory=list)
    """The row and column of each formula whose result is not in the file."""
    has_comments: bool = False
    days_to_add: int = 0
    """Converts the file's day numbers to the 1900 date system. Old workbooks from the Mac count from 1904."""
    is_from_xlsxwriter: bool = False


def read_markup(archive: zipfile.ZipFile, sheet: Any) -> Markup:
    """The markup of calamine's `sheet`, from the `archive` of its workbook."""
    book_part = next(part for kind, part in _relations(archive, "").values() if kind == "officeDocument")
    book = _parse(archive, book_part)
    relations = _relations(archive, book_part)
    entry = next(entry for entry in book.iterfind("{*}sheets/{*}sheet") if entry.get("name") == sheet.name)
    _, sheet_part = relations[next(value for key, value in entry.items() if key.endswith("}id"))]
    styles = [_parse(archive, part) for kind, part in relations.values() if kind == "styles"]
    markup = Markup(
        has_comments=any(kind == "comments" for kind, _ in _relations(archive, sheet_part).values()),
        days_to_add=DAYS_FROM_1900_TO_1904 * (_attribute(book, "workbookPr", "date1904") in ("1", "true")),
        is_from_xlsxwriter=_is_from_xlsxwriter(book),
    )
    with _open(archive, sheet_part) as file:
        _read_cells(file, _formats_by_style(styles[0]) if styles else {}, markup)
    for link in sheet.hyperlinks if sheet.end else ():
        (top, left), (bottom, right) = link.range
        target = (link.target or "") + (f"#{link.location}" if link.location else "")
        for column in range(left, min(right, sheet.end[1]) + 1):
            markup.details[column]["link"] |= dict.fromkeys(range(top, min(bottom, sheet.end[0]) + 1), target)
    return markup


def _is_from_xlsxwriter(book: Any) -> bool:
    """Recognises XlsxWriter, which pandas uses, by the Excel build that it claims to be."""
    return (
        _attribute(book, "fileVersion", "rupBuild") == "4505"
        and _attribute(book, "calcPr", "calcId") == "124519"
        and _attribute(book, "calcPr", "fullCalcOnLoad") == "1"
    )


def _read_cells(file: Any, formats: dict[str, str], markup: Markup) -> None:
    row = -1
    for _, cells in etree.iterparse(file, tag="{*}row", **SAFE_PARSING):
        row = int(cells.get("r", row + 2)) - 1
        column = -1
        for cell in cells.iterchildren("{*}c"):
            reference = cell.get("r")
            column = _column_number(reference.rstrip("0123456789")) if reference else column + 1
            if not len(cell):
                continue
            if number_format := formats.get(cell.get("s", "0")):
                markup.details[column]["format"][row] = number_format
                if cell.get("t", "n") == "n" and (stored := cell.findtext("{*}v")):
                    markup.details[column]["number"][row] = float(stored)
            if cell[0].tag.endswith("}f"):
                markup.formulas.append((row, column))
                if link := LINK_FORMULA.match(cell[0].text or ""):
                    markup.details[column]["link"][row] = link[1]
                if not _is_calculated(cell, markup):
                    markup.uncalculated.append((row, column))
        cells.clear()


def _is_calculated(cell: Any, markup: Markup) -> bool:
    stored = cell.findtext("{*}v")
    if cell.get("t") in ("str", "inlineStr"):  # a text result may be empty and still be calculated
        return stored is not None or cell.find("{*}is") is not None
    # XlsxWriter does not calculate formulas, and stores 0 as a placeholder result.
    is_stand_in = stored == "0" and cell.get("t") is None and markup.is_from_xlsxwriter
    return bool(stored) and not is_stand_in


@cache
def _column_number(letters: str) -> int:
    return xl_cell_to_rowcol(f"{letters.upper()}1")[1]


def _formats_by_style(styles: Any) -> dict[str, str]:
    """Maps each style's index, as cells refer to it, to its number format. Styles without one are left out."""
    codes = {entry.get("numFmtId"): entry.get("formatCode") for entry in styles.iterfind("{*}numFmts/{*}numFmt")}
    ids = [style.get("numFmtId", "0") for style in styles.iterfind("{*}cellXfs/{*}xf")]
    formats = {str(at): codes.get(key) or f"{BUILT_IN}{int(key)}" for at, key in enumerate(ids) if key != "0"}
    return {style: code for style, code in formats.items() if code != "General"}


def _relations(archive: zipfile.ZipFile, part: str) -> dict[str, tuple[str, str]]:
    """Maps each relationship id of the archive member `part` to the (type, path) of the member that it points to."""
    folder, name = posixpath.split(part)
    try:
        entries = _parse(archive, posixpath.join(folder, "_rels", f"{name}.rels"))
    except KeyError:
        return {}
    relations = {}
    for entry in entries.iterchildren("{*}Relationship"):
        path = posixpath.normpath(posixpath.join(folder, entry.get("Target", ""))).lstrip("/")
        relations[entry.get("Id")] = posixpath.basename(entry.get("Type", "")), path
    return relations


def _parse(archive: zipfile.ZipFile, part: str) -> Any:
    with _open(archive, part) as file:
        return etree.fromstring(file.read(), etree.XMLParser(**SAFE_PARSING))


def _open(archive: zipfile.ZipFile, part: str) -> Any:
    """Opens the archive member `part`, ignoring letter case and accepting backslashes in the stored names."""
    return archive.open({name.lower().replace("\\", "/"): name for name in archive.namelist()}[part.lower()])


def _attribute(book: Any, tag: str, name: str) -> str | None:
    element = book.find(f"{{*}}{tag}")
    return None if element is None else element.get(name)
