"""Infers date order and decimal mark from the master list, since a single query record is too little to show them."""

from collections.abc import Sequence

import pyarrow as pa

from evodedup.cleaning.dates import date_order
from evodedup.cleaning.field import Field
from evodedup.cleaning.numbers import decimal_mark
from evodedup.io.source import Source


def with_conventions(field: Field, sources: Sequence[Source]) -> Field:
    """Returns the field with the date order or decimal mark set to what the sources use, if they reveal it."""
    if field.kind not in ("date", "number"):
        return field
    held = [source.cells(header) for source in sources if (header := field.header_in(source)) is not None]
    cells = pa.chunked_array(held, pa.string()).unique()
    if field.kind == "date":
        return field.model_copy(update={"date_order": date_order(cells) or field.date_order})
    return field.model_copy(update={"decimal": decimal_mark(cells) or field.decimal})
