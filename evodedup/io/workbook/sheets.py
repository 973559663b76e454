"""Choosing the sheet of a workbook that holds the records."""

import logging
from statistics import median_low
from typing import Any

from evodedup.errors import InputError
from evodedup.io.source import find_header

log = logging.getLogger("evodedup")

# A longer sheet is no page of notes, so the other sheets need not be loaded to judge it.
LONGEST_NOTES = 100
# Notes are lines of text, or labels with a value beside them.
WIDEST_NOTES = 2
# A cover sheet or a list of fields may be wider, but the records are then many times longer.
FAR_LONGER = 10


def choose_sheet(book: Any, name: str, wanted: str | None) -> Any:
    """The sheet `wanted` of the calamine workbook `book`, or else its first visible sheet that holds anything.

    `name` is the file's, for messages. The result is None if every sheet is empty.
    """
    import python_calamine as calamine

    worksheets = [sheet for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
    visible = [sheet.name for sheet in worksheets if sheet.visible == calamine.SheetVisibleEnum.Visible]
    listed = ", ".join(map(repr, visible))
    if wanted is not None:
        by_number = {str(number): title for number, title in enumerate(visible, 1)}
        title = find_header(wanted, [sheet.name for sheet in worksheets]) or by_number.get(wanted)
        if title is None:
            raise InputError(f"{name} has no sheet {wanted!r}. Its sheets are {listed}.")
        return _load(book, title)
    filled = (sheet for title in visible if (sheet := _load(book, title)).height)
    first = next(filled, None)
    if first is not None and first.height <= LONGEST_NOTES:
        for other in filled:
            if _is_notes(first, other):
                raise InputError(
                    f"{name}: the first sheet, {first.name!r}, looks like notes, and {other.name!r} like the records. "
                    f"Choose one of {listed} with --sheet."
                )
    if first is not None and len(visible) > 1:
        log.warning("%s: read only the sheet %r, of %s. Choose another with --sheet.", name, first.name, listed)
    return first


def _load(book: Any, title: str) -> Any:
    return book.get_sheet_by_name(title, load_merged_cells=False, load_hyperlinks=True)


def _is_notes(first: Any, other: Any) -> bool:
    width = _usual_width(first)
    other_width = _usual_width(other)
    if width <= WIDEST_NOTES and other_width > width:
        return True
    return other_width >= width and other.height >= FAR_LONGER * first.height


def _usual_width(sheet: Any) -> int:
    filled = [sum(cell != "" for cell in row) for row in sheet.to_python(nrows=LONGEST_NOTES)]
    return median_low([count for count in filled if count] or [0])
