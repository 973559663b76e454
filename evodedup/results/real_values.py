"""Telling real values from blanks and placeholders, in every column, whether or not the model compares it."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import hash_strings
from evodedup.cleaning.field import Field
from evodedup.cleaning.fold import among, fold, matches
from evodedup.cleaning.kinds import UNTELLING
from evodedup.cleaning.profile import profile
from evodedup.cleaning.recognise import recognise
from evodedup.io.source import Source
from evodedup.records.table import Records

NO_VALUE = 0
"""The hash of a blank or a placeholder."""
Fillers = Mapping[str, np.ndarray]
"""By field, the hashes of the values that many unrelated rows hold, such as `noemail@example.com`."""


def fillers_of(records: Records) -> Fillers:
    return {name: column.fillers for name, column in records.columns.items() if column.fillers is not None}


def modelled_fields(source: Source, fields: Sequence[Field]) -> dict[str, Field]:
    """The model's `fields`, by their headers in `source`. A field that is only a part of a column, or joins
    several, is left out."""
    headers = ((field.header_in(source), field) for field in fields if not field.details)
    return {header: field for header, field in headers if header is not None and not field.is_part_of(header)}


def describe_columns(source: Source, fields: Sequence[Field]) -> dict[str, Field]:
    """A field with a meaning for every header: the model's, or else one that is recognised now."""
    modelled = modelled_fields(source, fields)
    stated = {header: field for header, field in modelled.items() if field.meaning}
    # A column whose meaning is stated only gives context to its neighbours, so its cells need no sampling.
    profiles = [profile(h, pa.array([], pa.string()) if h in stated else source.cells(h)) for h in source.headers]
    meanings = recognise(profiles, {header: field.means for header, field in stated.items()})
    described = {}
    for column in profiles:
        meaning = meanings[column.header]
        kind = column.kind_as(meaning)
        name = modelled[column.header].name if column.header in modelled else column.header
        described[column.header] = stated.get(column.header) or Field(name=name, kind=kind, meaning=meaning.name)
    return described


def value_hashes(cells: pa.Array, field: Field, fillers: Fillers) -> np.ndarray:
    """A hash of each cell once cleaned, or `NO_VALUE`.

    This is stricter than matching, since a doubtful value only yields to a better one: `NULL` might be a surname, and
    `no email` is not one of the known placeholders.
    """
    encoded = pc.dictionary_encode(cells)
    # Equal dates stay equal whichever of day and month is taken to come first.
    cleaned = field.model_copy(update={"date_order": field.date_order or "dmy"}).clean(encoded.dictionary)
    hashes = hash_strings(cleaned)
    is_real = ~among(cleaned, UNTELLING)
    if field.means.fits:
        is_real &= matches(pc.utf8_trim_whitespace(fold(encoded.dictionary)), field.means.fits)
    if field.name in fillers:
        is_real &= ~np.isin(hashes, fillers[field.name])
    return np.where(is_real, hashes, NO_VALUE)[encoded.indices.to_numpy()]
