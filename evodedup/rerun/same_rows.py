"""Finding today's rows again in an earlier result.

An id alone is not proof. Many exports count their ids afresh, so that one deleted row gives every later row its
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

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz import process
from rapidfuzz.distance import Indel

from evodedup.arrays.hashing import combine, hash_strings, mix, sort_order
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
RARE_SHARE = 0.02
"""A value that at most this share of the other rows hold is seldom shared by chance."""
SIMILAR_TEXT = 0.7
"""The share of their characters that two rows have in common, in order, if one is the other with a few corrections."""
COMPARED_CHARACTERS = 255  # of each value; the comparison takes time with the square of the length


@dataclass(frozen=True)
class Keyed:
    """What identifies each row of one side, apart from its values."""

    keys: np.ndarray
    """A hash of the id and the role."""
    roles: np.ndarray


@dataclass(frozen=True)
class SharedColumn:
    """A column as typed, in today's rows and in the earlier ones."""

    now: pa.Array
    then: pa.Array
    cleaned: Column
    """Today's, in the order of the records."""
    is_nested: bool


@dataclass(frozen=True)
class Leftovers:
    """The rows of one side that did not simply stay as they were."""

    rows: np.ndarray
    keys: np.ndarray
    texts: list[pa.Array]
    """The letters and digits of each column, since another export may punctuate a value differently."""
    values: np.ndarray
    """A hash of each row's texts and role."""

    def texts_of(self, rows: np.ndarray) -> list[pa.Array]:
        return [text.take(np.searchsorted(self.rows, rows)) for text in self.texts]


def places_in(hashes: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each of `wanted` stands in `hashes`, or `NOT_FOUND`. Sorting both sides keeps the search in the cache."""
    places = np.full(len(wanted), NOT_FOUND)
    if len(hashes):
        order = sort_order(hashes)
        asked = sort_order(wanted)
        nearest = order[np.searchsorted(hashes[order], wanted[asked]).clip(max=len(hashes) - 1)]
        places[asked] = np.where(hashes[nearest] == wanted[asked], nearest, NOT_FOUND)
    return places


def find_rows(
    ids: Ids, records: Records, fields: Sequence[Field], today: Keyed, file: Source, earlier: Keyed
) -> np.ndarray:
    """For each of today's input rows, its row in `file`, or `NOT_FOUND`. No row of `file` is found twice."""
    by_id = places_in(earlier.keys, today.keys)
    columns = _shared_columns(ids.sources, today, records, fields, file, earlier)
    if not columns:
        return by_id
    found = np.where(_is_untouched(columns, by_id), by_id, NOT_FOUND)
    rows = np.flatnonzero(found == NOT_FOUND)
    now = _leftovers(rows, [_plain(column.now.take(rows), column.is_nested) for column in columns], today)
    rows = np.flatnonzero(~_is_taken(found, len(file)))
    then = _leftovers(rows, [_plain(column.then.take(rows), column.is_nested) for column in columns], earlier)
    earlier_rows = np.append(then.rows, NOT_FOUND)  # so that NOT_FOUND, as an index, gives NOT_FOUND

    # Step 1, for the rows that differ only in letter case or punctuation.
    found[now.rows] = earlier_rows[places_in(combine(then.values, then.keys), combine(now.values, now.keys))]
    changed = np.flatnonzero((by_id != NOT_FOUND) & (found == NOT_FOUND))

    # Step 2.
    is_seeking = (found[now.rows] == NOT_FOUND) & _holds_anything(now.texts)
    is_free = ~_is_taken(found, len(file))[then.rows]
    places = places_in(_counted_off(then, is_free), _counted_off(now, is_seeking))
    found[now.rows[is_seeking]] = np.append(then.rows[is_free], NOT_FOUND)[places]

    # Step 3. A row is no edit of an earlier row that has just been found under another id.
    edited = changed[~_is_taken(found, len(file))[by_id[changed]]]
    is_rare = [_is_rare(column.cleaned, records.of_row[edited]) for column in columns]
    edited = edited[_resemble(now.texts_of(edited), then.texts_of(by_id[edited]), is_rare)]
    reused = np.setdiff1d(changed, edited)
    are_ids_trusted = len(reused) <= len(edited)
    if are_ids_trusted:
        found[edited] = np.where(found[edited] == NOT_FOUND, by_id[edited], found[edited])
    if len(reused):
        _notice_reused_ids(ids, reused, file, are_ids_trusted)
    return found


def _is_untouched(columns: Sequence[SharedColumn], by_id: np.ndarray) -> np.ndarray:
    """Whether each row is, letter for letter, the earlier row with its id. Most are, and need no more work."""
    rows = pa.array(by_id, mask=by_id == NOT_FOUND)

    def is_equal(column: SharedColumn) -> np.ndarray:
        return as_mask(pc.equal(column.now, column.then.take(rows)).fill_null(False))

    return np.all(spread(is_equal, columns, "Checking"), axis=0)


def _plain(cells: pa.Array, is_nested: bool) -> pa.Array:
    """Letters and digits alone. Children have no order, and a CSV file holds them as a JSON list, with nulls."""
    if not is_nested:
        return squeeze(fold(cells))
    word_lists = (re.findall(r"[^\W_]+", text) for text in fold(cells).to_pylist())
    return pa.array(["".join(sorted(word for word in own if word != "null")) for own in word_lists], pa.string())


def _leftovers(rows: np.ndarray, texts: list[pa.Array], side: Keyed) -> Leftovers:
    values = mix(side.roles[rows])
    for text in texts:
        values = combine(values, hash_strings(text))
    return Leftovers(rows, side.keys[rows], texts, values)


def _shared_columns(
    sources: Sequence[Source], today: Keyed, records: Records, fields: Sequence[Field], file: Source, earlier: Keyed
) -> list[SharedColumn]:
    """The columns that describe a record and that `file` has too. Each role may have its own header for one."""
    source_of_role = {today.roles[start]: s for s, start in zip(sources, first_rows(sources), strict=False) if len(s)}
    columns = []
    for field in fields:
        if not field.means.describes or field.header_in(file) is None:
            continue
        then = _text(file, field.header_in(file))
        for role, source in source_of_role.items():
            header = file.find(field.header_in(source) or field.name)
            if header not in (None, field.header_in(file)):
                then = pc.if_else(earlier.roles == role, _text(file, header), then)
        now = pa.concat_arrays([_text(source, field.header_in(source)) for source in sources])
        is_nested = any(source.tree and field.header_in(source) in source.tree.paths for source in (*sources, file))
        columns.append(SharedColumn(now, then, records.columns[field.name], is_nested))
    return columns


def _text(source: Source, header: str | None) -> pa.Array:
    return pa.repeat("", len(source)) if header is None else source.text(header)


def _is_taken(found: np.ndarray, earlier_rows: int) -> np.ndarray:
    """For each earlier row, whether one of today's has been paired with it."""
    is_taken = np.zeros(earlier_rows, bool)
    is_taken[found[found != NOT_FOUND]] = True
    return is_taken


def _holds_anything(texts: Sequence[pa.Array]) -> np.ndarray:
    return np.any([pc.binary_length(text).to_numpy() for text in texts], axis=0)


def _counted_off(side: Leftovers, chosen: np.ndarray) -> np.ndarray:
    """A hash of each chosen row's values and of its number among identical rows, so that copies pair one to one."""
    hashes = side.values[chosen]
    order = np.lexsort((side.keys[chosen], hashes))
    count = np.empty(len(hashes), np.uint64)
    count[order] = places_in_runs(hashes[order])
    return combine(hashes, count)


def _is_rare(column: Column, records: np.ndarray) -> np.ndarray:
    codes = column.codes[records]
    return (codes != MISSING) & (column.counts[codes] - 1 <= RARE_SHARE * len(column.codes))


def _resemble(now: Sequence[pa.Array], then: Sequence[pa.Array], is_rare: Sequence[np.ndarray]) -> np.ndarray:
    """Whether each row keeps a rare value of its earlier self, or most of the text that both hold."""
    keeps_rare = [as_mask(pc.equal(a, b)) & rare for a, b, rare in zip(now, then, is_rare, strict=True)]
    resembles = np.any(keeps_rare, axis=0)
    both_hold = [pc.and_(pc.not_equal(a, ""), pc.not_equal(b, "")) for a, b in zip(now, then, strict=True)]

    def as_one_text(side: Sequence[pa.Array]) -> list[str]:
        parts = [pc.if_else(held, text, "").filter(~resembles) for held, text in zip(both_hold, side, strict=True)]
        starts = [pc.utf8_slice_codeunits(part, 0, COMPARED_CHARACTERS) for part in parts]
        return pc.binary_join_element_wise(*starts, "").to_pylist()

    similarity = process.cpdist(as_one_text(now), as_one_text(then), scorer=Indel.normalized_similarity)
    resembles[~resembles] = similarity >= SIMILAR_TEXT
    return resembles


def _notice_reused_ids(ids: Ids, reused: np.ndarray, file: Source, are_ids_trusted: bool) -> None:
    number = int(sources_of(ids.sources, reused[:1])[0])
    row = reused[0] - first_rows(ids.sources)[number]
    log.warning(
        "%s: the id %r named another record in %s (%s such in all), so rows were found again by their values.%s "
        "Check the ids in any constraints.",
        ids.sources[number].place(row),
        ids.values[number][row].as_py(),
        file.name,
        f"{len(reused):,}",
        "" if are_ids_trusted else " An edited row counts as new.",
    )
