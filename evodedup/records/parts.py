"""Decides whether several files are parts of one table, or separate sources to link."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import combine, hash_strings
from evodedup.cleaning.dates import date_order
from evodedup.cleaning.fold import matches
from evodedup.io.header import header_key
from evodedup.io.source import Source
from evodedup.records.ids import DEFAULT_ID

FEWEST_COLUMNS = 3  # with fewer columns, equal rows may be different entities with the same name
# Two files are parts of one table only if (rows repeated within a file) > OWN_COPIES * (rows found in both files).
# For a table split at random, that ratio is about 1.
OWN_COPIES = 0.25
DRIFT = 0.03  # the relative difference in a column's mean length allowed between two parts, on top of sampling error
YEAR_LAST = r"\d\d?[./-]\d\d?[./-]\d\d(?:\d\d)?(?:\D.*)?"


def are_parts(sources: Sequence[Source]) -> bool:
    """Whether several files are one table.

    All must be flat, with equal columns. That suffices for bibliographies, and for 3+ files with one date order. Two
    files may well be lists to link, so they also need similar cell lengths, and repeated rows within a file.
    """
    if len(sources) == 1 or any(source.tree for source in sources):
        return False
    if len({frozenset(map(header_key, source.columns)) for source in sources}) > 1:
        return False
    if all(source.references for source in sources):
        return True
    if any(_mixes_date_orders(sources, header) for header in sources[0].columns):
        return False
    if len(sources) > 2:
        return True
    headers = [header for header in sources[0].columns if header_key(header) != DEFAULT_ID]
    one, other = ([_text(source, header) for header in headers] for source in sources)
    return len(headers) >= FEWEST_COLUMNS and all(map(_look_alike, one, other)) and _repeat_within(one, other)


def as_one(sources: Sequence[Source]) -> Source:
    """One source with the rows of all the parts, in order."""
    name = "references" if sources[0].references else f"{sources[0].name} and {len(sources) - 1} more"
    columns = {header: pa.concat_arrays([_text(source, header) for source in sources]) for header in sources[0].columns}
    return Source(name, pa.table(columns))


def _text(source: Source, name: str) -> pa.Array:
    return source.text(source.find(name) or name)


def _mixes_date_orders(sources: Sequence[Source], header: str) -> bool:
    """Whether some files write dates day first and others month first, which rules out reading them as one table."""
    if not matches(sources[0].text(header)[:1000], YEAR_LAST).any():
        return False
    return len({date_order(_text(source, header).unique()) for source in sources} - {None}) > 1


def _look_alike(one: pa.Array, other: pa.Array) -> bool:
    """Whether the mean lengths of two columns' cells differ by at most three standard errors plus DRIFT."""
    if not len(one) or not len(other):
        return False
    a, b = (pc.binary_length(cells).to_numpy() for cells in (one, other))
    error = np.sqrt(a.var() / len(a) + b.var() / len(b))
    return bool(abs(a.mean() - b.mean()) <= 3 * error + DRIFT * min(a.mean(), b.mean()))


def _repeat_within(one: Sequence[pa.Array], other: Sequence[pa.Array]) -> bool:
    """Whether duplicate rows within each file are common relative to rows in both. Each file is a list of columns."""
    a, b = (np.unique(reduce(combine, (hash_strings(pc.utf8_lower(c)) for c in columns))) for columns in (one, other))
    own_copies = len(one[0]) - len(a) + len(other[0]) - len(b)
    return own_copies > OWN_COPIES * len(np.intersect1d(a, b, assume_unique=True))
