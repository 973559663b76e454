"""Telling real values from blanks and placeholders, also in columns that the model does not compare."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import hash_strings
from evodedup.cleaning.field import Field
from evodedup.cleaning.fold import among, fold, matches
from evodedup.cleaning.kinds import AMBIGUOUS_PLACEHOLDERS
from evodedup.cleaning.profile import profile
from evodedup.cleaning.recognise import recognise
from evodedup.io.source import Source
from evodedup.records.fillers import Fillers

NO_VALUE = 0
"""The hash of a blank or a placeholder."""


def modelled_fields(source: Source, fields: Sequence[Field]) -> dict[str, Field]:
    """Maps headers of `source` to their fields, skipping fields made of part of a column or of several columns."""
    headers = ((field.header_in(source), field) for field in fields if not field.details)
    return {header: field for header, field in headers if header is not None and not field.is_part_of(header)}


def describe_columns(source: Source, fields: Sequence[Field]) -> dict[str, Field]:
    """Maps every header to a `Field`. Its meaning comes from the model if it has one, or else is inferred."""
    modelled = modelled_fields(source, fields)
    stated = {header: field for header, field in modelled.items() if field.meaning}
    # Skip sampling a column whose meaning is known. It is included only as context for recognising the others.
    profiles = [profile(h, pa.array([], pa.string()) if h in stated else source.cells(h)) for h in source.headers]
    meanings = recognise(profiles, {header: field.means for header, field in stated.items()})
    described = {}
    for column in profiles:
        header, meaning = column.header, meanings[column.header]
        name = modelled[header].name if header in modelled else header
        described[header] = stated.get(header) or Field(name=name, kind=column.kind_as(meaning), meaning=meaning.name)
    return described


def value_hashes(cells: pa.Array, field: Field, fillers: Fillers) -> np.ndarray:
    """A hash of each cleaned cell, or `NO_VALUE` if the cell is not a real value.

    This rejects more than matching does, such as the surname `NULL` and the email `no email`. That is safe, because a
    rejected value is still used if its cluster has no better one.
    """
    encoded = pc.dictionary_encode(cells)
    # Only equality matters here, so either order of day and month will do.
    cleaned = field.model_copy(update={"date_order": field.date_order or "dmy"}).clean(encoded.dictionary)
    hashes = hash_strings(cleaned)
    is_real = ~among(cleaned, AMBIGUOUS_PLACEHOLDERS)
    if field.means.fits:
        is_real &= matches(pc.utf8_trim_whitespace(fold(encoded.dictionary)), field.means.fits)
    if field.name in fillers:
        is_real &= ~np.isin(hashes, fillers[field.name])
    return np.where(is_real, hashes, NO_VALUE)[encoded.indices.to_numpy()]
