"""Checks that a review file still matches the data, where it identifies records only by row number."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.cleaning.fold import as_mask, fold, squeeze
from evodedup.errors import InputError
from evodedup.io.cells import as_text
from evodedup.io.source import Source

COMPARED_CHARACTERS = 100  # compare only this many letters and digits, since a review truncates long values
WORD = r"\pL\pL"


def check_shown_values(review: Source, side: str, source: Source, rows: np.ndarray) -> None:
    """Refuses `review` unless its columns such as `city (left)` hold the values of these `rows` of `source`."""
    for header in source.columns:
        if f"{header} ({side})" not in review.columns:
            continue
        column = as_text(source.table[header])
        shown, held = review.text(f"{header} ({side})"), column.take(rows)
        differs = as_mask(pc.not_equal(_start(shown), _start(held)))
        # Tolerate a number or date that a spreadsheet reformatted: unlike a moved value, it is nowhere in the column.
        is_respelled = ~as_mask(pc.match_substring_regex(held, WORD)) & ~as_mask(pc.is_in(shown, column))
        is_respelled &= as_mask(pc.and_(pc.not_equal(shown, ""), pc.not_equal(held, "")))
        if len(wrong := np.flatnonzero(differs & ~is_respelled)):
            raise InputError(
                f"{review.place(wrong[0])} names its {side} record by row number, but that row of {source.name} now "
                f"has another {header}. Rows were moved or edited since the review was written. Give the data as it "
                "was then, or write a new review."
            )


def _start(cells: pa.Array) -> pa.Array:
    """The first letters and digits of each cell, since saving a file may change its spaces and quotes."""
    return pc.utf8_slice_codeunits(squeeze(fold(cells)), 0, COMPARED_CHARACTERS)
