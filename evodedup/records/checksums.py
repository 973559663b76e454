"""Row checksums, which identify the rows of a labelled pair when the data has no ids.

The high 48 bits of a checksum are a hash of the row's values. The low 16 bits are a counter that tells identical rows
apart, so that a pair can refer to two copies.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import combine, hash_strings, mix, sort_hashes, starts_of_runs
from evodedup.errors import InputError
from evodedup.io.cells import as_text
from evodedup.io.header import header_key
from evodedup.io.source import Source

NO_CHECKSUM = 0
COPY_BITS = 16
PREFIX = "h"  # a leading letter stops spreadsheets from reading a checksum as a number


def content_hashes(source: Source, left_out: str | None = None) -> np.ndarray:
    """The high bits of each row's checksum. The order of the columns, and blank cells, do not change them."""
    total = np.ones(len(source), np.uint64)
    for header in set(source.columns) - {left_out}:
        values = hash_strings(pc.utf8_trim_whitespace(as_text(source.table[header])))
        total += combine(values, hash_strings(pa.array([header_key(header)]))) * (values != 0)
    return mix(total) >> COPY_BITS


def row_checksums(source: Source) -> np.ndarray:
    checksums = content_hashes(source) << COPY_BITS
    ordered, order = sort_hashes(checksums)
    checksums[order] += places_in_runs(ordered).clip(max=2**COPY_BITS - 1).astype(np.uint64)
    return checksums


def places_in_runs(ordered: np.ndarray) -> np.ndarray:
    """For each item of a sorted array, how many equal items stand before it."""
    places = np.arange(len(ordered))
    return places - np.maximum.accumulate(places * starts_of_runs(ordered))


def as_cells(checksums: np.ndarray) -> pa.Array:
    return pa.array(["" if value == NO_CHECKSUM else f"{PREFIX}{value:016x}" for value in checksums], pa.string())


def read_checksums(file: Source, side: str) -> np.ndarray:
    """The checksums in the column `left_checksum` or `right_checksum` of `file`, with NO_CHECKSUM for a blank."""
    checksums = np.full(len(file), NO_CHECKSUM, np.uint64)
    if header := file.find(f"{side}_checksum"):
        for row, cell in enumerate(pc.utf8_trim_whitespace(file.text(header)).to_pylist()):
            if re.fullmatch(f"{PREFIX}[0-9a-f]{{16}}", cell):
                checksums[row] = int(cell.removeprefix(PREFIX), 16)
            elif cell:
                raise InputError(f"{file.place(row)}: the {header} {cell!r} is damaged. Restore it or delete the row.")
    return checksums
