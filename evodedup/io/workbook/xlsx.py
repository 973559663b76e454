"""The number formats and formulas of an .xlsx file, which python-calamine does not report.

openpyxl does, but takes four times as long, and turns a large number in a date format into `#VALUE!`.
"""

import posixpath
import zipfile
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from evodedup.io.workbook.number_formats import BUILT_IN

DAYS_FROM_1900_TO_1904 = 1462
SAFE_PARSING: dict[str, Any] = {"resolve_entities": False, "no_network": True}


@dataclass
class Markup:
    """Rows and columns count from 0. Formats and numbers are by column, and then by row."""

    formats: dict[int, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    numbers: dict[int, dict[int, float]] = field(default_factory=lambda: defaultdict(dict))
    """The stored number of each cell that has a format."""
    formulas: dict[tuple[int, int], str] = field(default_factory=dict)
    uncalculated: list[tuple[int, int]] = field(default_factory=list)
    """The formulas whose result is not in the file."""
    has_comments: bool = False
    days_to_add: int = 0
    """What turns the file's day numbers into the usual ones. Old workbooks of the Mac count from 1904."""
    is_from_xlsxwriter: bool = False


def read_markup(archive: zipfile.ZipFile, sheet: str) -> Markup:
    """The markup of the sheet named `sheet`."""
    book_part = next(part for _, kind, part in _relations(archive, "") if kind == "officeDocument")
    book = _parse(archive, book_part)
    relations = _relations(archive, book_part)
    entry = next(entry for entry in book.iterfind("{*}sheets/{*}sheet") if entry.get("name") == sheet)
    wanted = next(value for key, value in entry.items() if key.endswith("}id"))
    sheet_part = next(part for key, _, part in relations if key == wanted)
    styles = [_parse(archive, part) for _, kind, part in relations if kind == "styles"]
    markup = Markup(
        has_comments=any(kind == "comments" for _, kind, _ in _relations(archive, sheet_part)),
        days_to_add=DAYS_FROM_1900_TO_1904 * (_attribute(book, "workbookPr", "date1904") in ("1", "true")),
        is_from_xlsxwriter=_is_from_xlsxwriter(book),
    )
    with archive.open(_member(archive, sheet_part)) as file:
        _read_cells(file, _formats_by_style(styles[0]) if styles else {}, markup)
    return markup


def _is_from_xlsxwriter(book: Any) -> bool:
    """XlsxWriter, which pandas uses, stores 0 for every formula. It is known by the Excel build that it claims."""
    return (
        _attribute(book, "fileVersion", "rupBuild") == "4505"
        and _attribute(book, "calcPr", "calcId") == "124519"
        and _attribute(book, "calcPr", "fullCalcOnLoad") == "1"
    )


def _read_cells(file: Any, formats: dict[str, str], markup: Markup) -> None:
    from lxml import etree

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
                markup.formats[column][row] = number_format
                if cell.get("t", "n") == "n" and (stored := cell.findtext("{*}v")):
                    markup.numbers[column][row] = float(stored)
            if cell[0].tag.endswith("}f"):
                markup.formulas[row, column] = cell[0].text or ""
                if not _is_calculated(cell, markup):
                    markup.uncalculated.append((row, column))
        cells.clear()


def _is_calculated(cell: Any, markup: Markup) -> bool:
    stored = cell.findtext("{*}v")
    if cell.get("t") in ("str", "inlineStr"):  # the result may be the empty text
        return stored is not None or cell.find("{*}is") is not None
    is_stand_in = stored == "0" and cell.get("t") is None and markup.is_from_xlsxwriter
    return bool(stored) and not is_stand_in


@lru_cache(16_384)
def _column_number(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1


def _formats_by_style(styles: Any) -> dict[str, str]:
    """The number format of each style that has one, by the style's number as cells give it."""
    codes = {entry.get("numFmtId"): entry.get("formatCode") for entry in styles.iterfind("{*}numFmts/{*}numFmt")}
    ids = [style.get("numFmtId", "0") for style in styles.iterfind("{*}cellXfs/{*}xf")]
    formats = {str(at): codes.get(key) or f"{BUILT_IN}{int(key)}" for at, key in enumerate(ids) if key != "0"}
    return {style: code for style, code in formats.items() if code != "General"}


def _relations(archive: zipfile.ZipFile, part: str) -> list[tuple[str, str, str]]:
    """The id, kind and path of each part that `part` refers to."""
    folder, name = posixpath.split(part)
    try:
        entries = _parse(archive, posixpath.join(folder, "_rels", f"{name}.rels"))
    except KeyError:
        return []
    return [
        (
            entry.get("Id"),
            posixpath.basename(entry.get("Type", "")),
            posixpath.normpath(posixpath.join(folder, entry.get("Target", ""))).lstrip("/"),
        )
        for entry in entries.iterchildren("{*}Relationship")
    ]


def _parse(archive: zipfile.ZipFile, part: str) -> Any:
    from lxml import etree

    return etree.fromstring(archive.read(_member(archive, part)), etree.XMLParser(**SAFE_PARSING))


def _member(archive: zipfile.ZipFile, part: str) -> str:
    """Names of parts ignore letter case, and some programs write them with backslashes."""
    return {name.lower().replace("\\", "/"): name for name in archive.namelist()}[part.lower()]


def _attribute(book: Any, tag: str, name: str) -> str | None:
    element = book.find(f"{{*}}{tag}")
    return None if element is None else element.get(name)
