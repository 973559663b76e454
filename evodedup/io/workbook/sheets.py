"""Choosing the sheet of a workbook that holds the records."""

import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from statistics import median_low
from typing import Any

from python_calamine import SheetTypeEnum, SheetVisibleEnum

from evodedup.errors import InputError
from evodedup.io.source import find_header

log = logging.getLogger("evodedup")

LONGEST_NOTES = 100  # rows; a longer first sheet is assumed to hold the records, so no other sheet is loaded
WIDEST_NOTES = 2  # columns; a sheet of notes has only lines of text, or label-value pairs
FAR_LONGER = 10  # the first sheet also counts as notes if another is at least as wide and this many times longer


def choose_sheet(book: Any, load: Callable[[str], Any], name: str, wanted: str | None) -> Any:
    """The sheet `wanted` of the calamine workbook `book`, or else its first visible sheet that holds anything.

    `load` gets a sheet by its title, and `name` is the file's name.
    """
    worksheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    visible = [sheet.name for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible]
    listed = ", ".join(map(repr, visible))
    if wanted is not None:
        by_number = {str(number): title for number, title in enumerate(visible, 1)}
        title = find_header(wanted, [sheet.name for sheet in worksheets]) or by_number.get(wanted)
        if title is None:
            raise InputError(f"{name} has no sheet {wanted!r}. Its sheets are {listed}.")
        return load(title)
    filled = (sheet for title in visible if (sheet := load(title)).height)
    first = next(filled, None)
    if first is None:
        raise InputError(f"{name} is empty. Give a table whose first row names the columns.")
    for other in filled if first.height <= LONGEST_NOTES else ():
        if _is_notes(first, other):
            raise InputError(
                f"{name}: the first sheet, {first.name!r}, looks like notes, and {other.name!r} like the records. "
                f"Choose one of {listed} with --sheet."
            )
    if len(visible) > 1:
        log.warning("%s: read only the sheet %r, of %s. Choose another with --sheet.", name, first.name, listed)
    return first


def readable_rows(sheet: Any) -> Iterator[list[Any]]:
    """The rows of `sheet`, up to the first with a duration that is too long for Python."""
    with suppress(OverflowError):
        yield from sheet.iter_rows()


def _is_notes(first: Any, other: Any) -> bool:
    width = _usual_width(first)
    other_width = _usual_width(other)
    if width <= WIDEST_NOTES and other_width > width:
        return True
    return other_width >= width and other.height >= FAR_LONGER * first.height


def _usual_width(sheet: Any) -> int:
    filled = [sum(cell != "" for cell in row) for row in islice(readable_rows(sheet), LONGEST_NOTES)]
    return median_low([count for count in filled if count] or [0])
