"""The user's labels, which say which records are the same entity."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from evodedup.arrays.hashing import hash_strings, number
from evodedup.cleaning.clean import clean
from evodedup.cleaning.fold import among, matches
from evodedup.cleaning.numbers import read_numbers
from evodedup.errors import InputError
from evodedup.io.source import Source
from evodedup.records.ids import ABSENT, SIDES, Ids, identifiers, require, without_blank_rows
from evodedup.records.pairs import Pairs, components, pack, union, unpack, within_groups
from evodedup.records.table import Records

log = logging.getLogger("evodedup")

UNLABELLED = -1
NO_NAME = 0  # the hash used for a row with no entity label
YES = ("yes", "y", "true", "t", "match")
NO = ("no", "n", "false", "f", "distinct")
UNSURE = ("", "unsure", "u", "?")
MOST_MATCHES_EACH = 200  # cap on the matching pairs listed per record, or a huge entity would give O(n^2) pairs


@dataclass(frozen=True)
class Labels:
    entity: np.ndarray
    """Each record's entity, or UNLABELLED. For labelled pairs, an entity is a connected component of matches."""
    pairs: Pairs | None = None
    """The labelled pairs. None if the labels are entity ids, which decide every pair of labelled records."""

    def known(self, candidates: Pairs) -> Pairs:
        """The pairs to learn from: the labelled ones, or the candidates whose records both have an entity."""
        pairs = candidates if self.pairs is None else self.pairs
        return pairs[(self.entity[pairs.left] != UNLABELLED) & (self.entity[pairs.right] != UNLABELLED)]

    def is_match(self, pairs: Pairs) -> np.ndarray:
        return (self.entity[pairs.left] == self.entity[pairs.right]) & (self.entity[pairs.left] != UNLABELLED)

    def matches(self) -> Pairs:
        """The pairs that are known to match."""
        if self.pairs is not None:
            return self.pairs[self.is_match(self.pairs)]
        unlabelled = (self.entity == UNLABELLED).sum()  # UNLABELLED is -1, so these sort first
        members = np.argsort(self.entity, kind="stable")[unlabelled:]
        return union([within_groups(members, self.entity[members], MOST_MATCHES_EACH)])

    def only(self, kept: np.ndarray) -> "Labels":
        """Returns a copy in which the records outside the mask `kept` are unlabelled."""
        return replace(self, entity=np.where(kept, self.entity, UNLABELLED))

    def count(self) -> int:
        """How many records are labelled."""
        return int((self.entity != UNLABELLED).sum())

    def sizes(self) -> np.ndarray:
        """For each record, how many records its entity has. The unlabelled count as one entity."""
        return np.bincount(self.entity + 1)[self.entity + 1]

    def folds(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """For each record, its entity's fold for cross-validation, or UNLABELLED.

        Entities are assigned from largest to smallest in snake order (0, 1, 2, 2, 1, 0), to balance the folds.
        """
        sizes = np.bincount(self.entity + 1)[1:]
        fold = np.full(len(sizes) + 1, UNLABELLED, np.int8)  # one extra slot, which UNLABELLED (-1) indexes
        turns = np.arange(len(sizes)) % (2 * count)
        fold[np.lexsort((rng.random(len(sizes)), -sizes))] = np.minimum(turns, 2 * count - 1 - turns)
        return fold[self.entity]


def no_labels(records: Records) -> Labels:
    return Labels(np.full(len(records), UNLABELLED, np.int32))


def from_column(sources: Sequence[Source], column: str, records: Records) -> Labels:
    """The labels in a `column` of the data, in which duplicates hold the same value."""
    names = [_entity_names(s, require(s, column, "Name the column that holds the entity.")) for s in sources]
    return _from_names(np.concatenate(names)[records.rows])


def from_file(file: Source, ids: Ids, records: Records) -> Labels:
    """The labels in a `file` with the columns `id,entity` or `left_id,right_id,label`."""
    file = without_blank_rows(file)
    if file.find("left_id") is not None:
        return _from_pairs(file.only(rows_in_force(file, ids)), ids, records)
    shapes = "Labels need the columns id,entity or left_id,right_id,label."
    require(file, "id", shapes)
    names = _entity_names(file, require(file, "entity", shapes))
    members = records.of_row[ids.find(file, "id", "source")]
    # Detect conflicting labels: a record has a single entity only if its lowest and highest entity hash are equal.
    lowest = np.full(len(records), np.iinfo(np.uint64).max, np.uint64)
    highest = np.zeros(len(records), np.uint64)
    np.minimum.at(lowest, members[names != NO_NAME], names[names != NO_NAME])
    np.maximum.at(highest, members, names)
    _warn_of_ignored(file, (lowest < highest)[members], "give one record two entities")
    return _from_names(np.where(lowest == highest, highest, NO_NAME))


def _entity_names(source: Source, header: str) -> np.ndarray:
    """Hashes each entity name. A placeholder such as `unknown` gets NO_NAME, so that its rows do not form an entity."""
    cells = identifiers(source, header)
    # Placeholders count as unlabelled, unless they hold a digit: 0000 may be a real entity number.
    is_gap = among(clean(cells, "code", source.name), ("", "na")) & ~matches(cells, r".*\d.*")
    if (worded := is_gap & ~among(cells, ("",))).any():
        example = cells[int(worded.argmax())].as_py()
        log.info("%s: %d rows with an entity such as %r count as unlabelled.", source.name, worded.sum(), example)
    return np.where(is_gap, NO_NAME, hash_strings(cells))


def _from_names(names: np.ndarray) -> Labels:
    """Labels from hashed entity `names`. Entities are numbered by their first record, so renaming changes nothing."""
    members = np.flatnonzero(names != NO_NAME)
    entity = np.full(len(names), UNLABELLED, np.int32)
    _, firsts, codes = np.unique(names[members], return_index=True, return_inverse=True)
    entity[members] = number(firsts)[0][codes]
    return Labels(entity)


def _from_pairs(file: Source, ids: Ids, records: Records) -> Labels:
    """Builds labels from pairs. Ignores a pair labelled both yes and no, and a non-match that the matches connect."""
    left, right = (records.of_row[rows] for rows in ids.find_pairs(file))
    yes, no = answers(file)
    packed = pack(left, right)
    answered_both = np.isin(packed, np.intersect1d(packed[yes], packed[no]))
    yes &= ~answered_both & (left != right)
    component = components(unpack(packed[yes]), len(records))
    contradicted = answered_both | no & (component[left] == component[right])
    _warn_of_ignored(file, contradicted, "contradict other labels")
    pairs = union([packed[(yes | no) & ~contradicted]])
    names = np.full(len(records), NO_NAME, np.int64)
    for end in (pairs.left, pairs.right):
        names[end] = component[end] + 1
    return replace(_from_names(names), pairs=pairs)


def answers(file: Source) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the rows of `file` whose `label` is yes, and of those where it is no. Unsure rows are in neither."""
    cells = pc.utf8_lower(identifiers(file, require(file, "label", "Give each pair a label of 1 or 0.")))
    numbers = read_numbers(cells)
    yes = among(cells, YES) | (numbers == 1)
    no = among(cells, NO) | (numbers == 0)
    unclear = np.flatnonzero(~(yes | no | among(cells, UNSURE)))
    if len(unclear):
        raise InputError(
            f"{file.place(int(unclear[0]))}: the label {cells[unclear[0]].as_py()!r} is neither a yes nor a no "
            f"({len(unclear):,} in all). Write 1 or 0, or leave it empty."
        )
    return yes, no


def rows_in_force(file: Source, ids: Ids, skip_unknown_ids: bool = False) -> np.ndarray:
    """The indices of the still valid rows of a pair `file`. Skips rows whose checksum no longer matches any record.

    A row with an unknown id is kept, so that `Ids.find_pairs` reports the likely typo. `skip_unknown_ids` skips it too.
    """
    rows, has_checksum = map(np.array, zip(*(ids.matches(file, f"{side}_id") for side in SIDES), strict=True))
    is_found = (rows != ABSENT).any(axis=1)
    if has_checksum.any() and not is_found[has_checksum].any():
        raise InputError(
            f"No record of {file.name} is in the data. Without ids a row is known by all its values and headers, so "
            "give the data with the columns and values that it had when the questions were asked."
        )
    shows_values = any(header.endswith(" (left)") for header in file.columns)
    if not shows_values and ((rows[:, list(ids.numbered)] != ABSENT).any(axis=1) & ~has_checksum).any():
        log.warning(
            "%s names records by row number alone. If rows were sorted, added or deleted since, it names the wrong "
            "ones. An id column in the data avoids that.",
            file.name,
        )
    is_gone = (~is_found & (has_checksum | skip_unknown_ids)).any(axis=0)
    if is_gone.any():
        log.warning(
            "Passed over %d of %d %s that name a record which is not in the data, the first at %s.",
            *(is_gone.sum(), len(file), "constraints" if skip_unknown_ids else "answers"),
            file.place(int(is_gone.argmax())),
        )
    return np.flatnonzero(~is_gone)


def _warn_of_ignored(file: Source, rows: np.ndarray, reason: str) -> None:
    if rows.any():
        log.warning("Set aside %d labels that %s, the first at %s.", rows.sum(), reason, file.place(int(rows.argmax())))
