"""Matches the current input rows to the rows of an earlier result.

An id alone is not proof. Many exports number their rows afresh, so that one deleted row gives every later row its
neighbour's id. So a row is paired with the earlier row that has, in this order:

1. its id and its values;
2. its values, under another id;
3. its id and values that resemble its own, which makes it an edited row. This step is left out if most of the ids whose
   values changed have clearly passed to other records.
"""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz import process
from rapidfuzz.distance import Indel

from evodedup.arrays.hashing import combine, hash_strings, mix
from evodedup.arrays.parallel import spread
from evodedup.cleaning.field import Field
from evodedup.cleaning.fold import as_mask, fold, squeeze
from evodedup.io.source import Source, first_rows, sources_of
from evodedup.records.checksums import places_in_runs
from evodedup.records.column import MISSING, Column
from evodedup.records.ids import Ids
from evodedup.records.table import Records

log = logging.getLogger("evodedup")

NOT_FOUND = -1
RARE_SHARE = 0.02  # a value is rare, and so seldom shared by chance, if at most this share of the other rows hold it
SIMILAR_TEXT = 0.7  # the minimum Indel similarity for a row to count as an edit of an earlier one
COMPARED_CHARACTERS = 255  # compare only this many characters per value, since the time is quadratic


@dataclass(frozen=True)
class Rows:
    """A subset of the current rows, or of the earlier result's rows, in the form in which they are compared."""

    keys: np.ndarray
    """For each row, a hash of its id and its role (its source's index in the model)."""
    roles: np.ndarray
    texts: Sequence[pa.Array]
    """For each compared column, the letters and digits of the cells."""

    @cached_property
    def values(self) -> np.ndarray:
        """A hash of each row's role and texts."""
        return reduce(combine, map(hash_strings, self.texts), mix(self.roles))


def find_rows(
    ids: Ids,
    records: Records,
    fields: Sequence[Field],
    keys: np.ndarray,
    file: Source,
    old_keys: np.ndarray,
    old_roles: np.ndarray,
) -> np.ndarray:
    """Returns, for each current input row, the index of the same row in `file`, or `NOT_FOUND`. Matches are one to one.

    `keys` has the key of each record. `old_keys` and `old_roles` are for the rows of `file`.
    """
    keys, roles = keys[records.of_row], records.source[records.of_row]
    found = _places(keys, old_keys)
    fields = [field for field in fields if field.means.describes and field.header_in(file) is not None]
    if not fields:
        return found
    starts = zip(ids.sources, first_rows(ids.sources), strict=False)
    source_of_role = {roles[start]: source for source, start in starts if len(source)}
    cells = [pa.concat_arrays([_text(source, f.header_in(source)) for source in ids.sources]) for f in fields]
    old_cells = [_earlier_cells(field, file, old_roles, source_of_role) for field in fields]

    # Fast path: most rows are exactly equal to the earlier row with the same id.
    by_id = pa.array(found, mask=found == NOT_FOUND)
    columns = list(zip(cells, old_cells, strict=True))
    is_equal = spread(lambda two: as_mask(pc.equal(two[0], two[1].take(by_id)).fill_null(False)), columns, "Checking")
    rows = np.flatnonzero(~np.all(is_equal, axis=0))
    found[rows] = NOT_FOUND
    old_rows = np.flatnonzero(~_is_taken(found, len(file)))

    is_nested = [any(s.tree and f.header_in(s) in s.tree.paths for s in (*ids.sources, file)) for f in fields]
    now = Rows(keys[rows], roles[rows], _letters_and_digits(cells, rows, is_nested))
    then = Rows(old_keys[old_rows], old_roles[old_rows], _letters_and_digits(old_cells, old_rows, is_nested))
    is_rare = [_is_rare(records.columns[field.name], records.of_row[rows]) for field in fields]
    paired, reused, are_ids_trusted = _pair(now, then, np.array(is_rare))
    found[rows] = np.append(old_rows, NOT_FOUND)[paired]  # the appended entry maps NOT_FOUND (-1) to itself
    if len(reused):
        source = int(sources_of(ids.sources, rows[reused[:1]])[0])
        row = rows[reused[0]] - first_rows(ids.sources)[source]
        log.warning(
            "%s: the id %r named another record in %s (%s such in all), so rows were found again by their values.%s "
            "Check the ids in any constraints.",
            *(ids.sources[source].place(row), ids.values[source][row].as_py(), file.name, f"{len(reused):,}"),
            "" if are_ids_trusted else " An edited row counts as new.",
        )
    return found


def _pair(now: Rows, then: Rows, is_rare: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
    """Pairs current rows with earlier ones by the module docstring's steps. `is_rare[column, row]` describes `now`.

    Returns each row's index in `then`, the rows whose id used to belong to another record, and whether step 3 (pairing
    edited rows by id) was applied.
    """
    found = _places(combine(now.values, now.keys), combine(then.values, then.keys))
    by_id = _places(now.keys, then.keys)
    changed = np.flatnonzero((by_id != NOT_FOUND) & (found == NOT_FOUND))

    is_blank = ~np.any([pc.binary_length(text).to_numpy() for text in now.texts], axis=0)
    seeking = np.flatnonzero((found == NOT_FOUND) & ~is_blank)
    free = np.flatnonzero(~_is_taken(found, len(then.keys)))
    found[seeking] = np.append(free, NOT_FOUND)[_places(_numbered_copies(now, seeking), _numbered_copies(then, free))]

    # Skip a row if its id's earlier row was already paired by value in step 2: it cannot be an edit of that row.
    edited = changed[~_is_taken(found, len(then.keys))[by_id[changed]]]
    texts = [(new.take(edited), old.take(by_id[edited])) for new, old in zip(now.texts, then.texts, strict=True)]
    edited = edited[_resemble(texts, is_rare[:, edited])]
    reused = np.setdiff1d(changed, edited)
    if are_ids_trusted := len(reused) <= len(edited):
        found[edited] = np.where(found[edited] == NOT_FOUND, by_id[edited], found[edited])
    return found, reused, are_ids_trusted


def _places(wanted: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """Returns the index in `hashes` of each value of `wanted`, or `NOT_FOUND`."""
    return pc.index_in(wanted, pa.array(hashes)).fill_null(NOT_FOUND).to_numpy().astype(np.int64)


def _earlier_cells(field: Field, file: Source, roles: np.ndarray, source_of_role: dict[int, Source]) -> pa.Array:
    """Returns a field's values from the earlier result, where each source's rows may hold it under another header."""
    cells = _text(file, field.header_in(file))
    for role, source in source_of_role.items():
        header = file.find(field.header_in(source) or field.name)
        if header not in (None, field.header_in(file)):
            cells = pc.if_else(roles == role, _text(file, header), cells)
    return cells


def _text(source: Source, header: str | None) -> pa.Array:
    return pa.repeat("", len(source)) if header is None else source.text(header)


def _letters_and_digits(columns: Sequence[pa.Array], rows: np.ndarray, is_nested: Sequence[bool]) -> list[pa.Array]:
    """Keeps only letters and digits, and sorts the words of nested values, so that a change of format is no edit."""

    def sorted_words(cells: pa.Array) -> pa.Array:
        # CSV output stores nested values as JSON lists, so drop the word "null" that marks a missing one.
        word_lists = (re.findall(r"[^\W_]+", text) for text in cells.to_pylist())
        return pa.array(["".join(sorted(word for word in own if word != "null")) for own in word_lists], pa.string())

    folded = (fold(cells.take(rows)) for cells in columns)
    return [sorted_words(cells) if nested else squeeze(cells) for cells, nested in zip(folded, is_nested, strict=True)]


def _is_taken(found: np.ndarray, earlier_rows: int) -> np.ndarray:
    """Returns a mask of the earlier rows that are already paired with a current row."""
    return np.bincount(found[found != NOT_FOUND], minlength=earlier_rows) > 0


def _numbered_copies(rows: Rows, chosen: np.ndarray) -> np.ndarray:
    """Hashes each chosen row's values with its copy number (first, second, ...), so identical rows pair one to one."""
    hashes = rows.values[chosen]
    order = np.lexsort((rows.keys[chosen], hashes))
    number = np.empty(len(hashes), np.uint64)
    number[order] = places_in_runs(hashes[order])
    return combine(hashes, number)


def _is_rare(column: Column, records: np.ndarray) -> np.ndarray:
    codes = column.codes[records]
    return (codes != MISSING) & (column.counts[codes] - 1 <= RARE_SHARE * len(column.codes))


def _resemble(columns: Sequence[tuple[pa.Array, pa.Array]], is_rare: np.ndarray) -> np.ndarray:
    """Tests, for each (new, old) row pair, whether they share a rare value or their non-blank columns are similar."""
    resembles = np.any(is_rare & [as_mask(pc.equal(new, old)) for new, old in columns], axis=0)

    def as_one_text(side: int) -> list[str]:
        filled = (pc.if_else(pc.or_(pc.equal(two[0], ""), pc.equal(two[1], "")), "", two[side]) for two in columns)
        starts = [pc.utf8_slice_codeunits(cells.filter(~resembles), 0, COMPARED_CHARACTERS) for cells in filled]
        return pc.binary_join_element_wise(*starts, "").to_pylist()

    similarity = process.cpdist(as_one_text(0), as_one_text(1), scorer=Indel.normalized_similarity)
    resembles[~resembles] = similarity >= SIMILAR_TEXT
    return resembles
