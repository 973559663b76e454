"""The merged cells of an .ods file, which python-calamine does not report."""

import zipfile

from lxml import etree

from evodedup.io.workbook.xlsx import SAFE_PARSING

TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

Range = tuple[tuple[int, int], tuple[int, int]]
"""A block of cells: the row and column of its first cell and of its last, counted from 0."""


def merged_ranges(archive: zipfile.ZipFile, sheet: str) -> list[Range]:
    """Each range of merged cells in the sheet named `sheet`, cut down to its first column."""
    ranges = []
    row = 0
    with archive.open("content.xml") as file:
        for _, cells in etree.iterparse(file, tag=f"{TABLE}table-row", **SAFE_PARSING):
            if next(cells.iterancestors(f"{TABLE}table")).get(f"{TABLE}name") == sheet:
                column = 0
                for cell in cells:
                    if height := cell.get(f"{TABLE}number-rows-spanned"):
                        ranges.append(((row, column), (row + int(height) - 1, column)))
                    column += int(cell.get(f"{TABLE}number-columns-repeated", 1))
                row += int(cells.get(f"{TABLE}number-rows-repeated", 1))
            cells.clear()
    return ranges
