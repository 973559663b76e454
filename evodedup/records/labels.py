"""What the user says about which records are the same thing."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from evodedup.arrays.hashing import hash_strings, number, starts_of_runs
from evodedup.cleaning.clean import clean
from evodedup.cleaning.fold import among, matches
from evodedup.cleaning.numbers import read_numbers
from evodedup.errors import InputError
from evodedup.io.source import Source
from evodedup.records.ids import Ids, identifiers, require, without_blank_rows
from evodedup.records.pairs import Pairs, components, pack, union, unpack, within_groups
from evodedup.records.table import Records

log = logging.getLogger("evodedup")

UNLABELLED = -1
YES, NO = ("yes", "y", "true", "t", "match"), ("no", "n", "false", "f", "distinct")
UNSURE = ("", "unsure", "u", "?")
MOST_MATCHES_EACH = 200  # keeps the pairs of one enormous entity linear in its records


@dataclass(frozen=True)
class Labels:
    entity: np.ndarray
    """For each record its entity, or UNLABELLED. Labelled pairs make entities of the records that they join."""
    pairs: Pairs | None = None
    """The labelled pairs. Without them, every pair of labelled records is known."""

    def known(self, candidates: Pairs) -> Pairs:
        """The pairs to learn from: the labelled ones, or the candidates whose records both have an entity."""
        pairs = candidates if self.pairs is None else self.pairs
        return pairs[(self.entity[pairs.left] != UNLABELLED) & (self.entity[pairs.right] != UNLABELLED)]

    def is_match(self, pairs: Pairs) -> np.ndarray:
        return (self.entity[pairs.left] == self.entity[pairs.right]) & (self.entity[pairs.left] != UNLABELLED)

    def matches(self) -> Pairs:
        if self.pairs is not None:
            return self.pairs[self.is_match(self.pairs)]
        members = np.argsort(self.entity, kind="stable")[(self.entity == UNLABELLED).sum() :]
        return union([within_groups(members, self.entity[members], MOST_MATCHES_EACH)])

    def only(self, kept: np.ndarray) -> "Labels":
        return replace(self, entity=np.where(kept, self.entity, UNLABELLED))

    def count(self) -> int:
        return int((self.entity != UNLABELLED).sum())

    def sizes(self) -> np.ndarray:
        """For each record, the records of its entity."""
        return np.bincount(self.entity + 1)[self.entity + 1]

    def folds(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """For each record, its entity's fold. Entities are dealt out by size, so that the folds are alike."""
        sizes = np.bincount(self.entity + 1)[1:]
        fold = np.full(len(sizes) + 1, UNLABELLED, np.int8)
        turns = np.arange(len(sizes)) % (2 * count)
        fold[np.lexsort((rng.random(len(sizes)), -sizes))] = np.minimum(turns, 2 * count - 1 - turns)
        return fold[self.entity]


def no_labels(records: Records) -> Labels:
    return Labels(np.full(len(records), UNLABELLED, np.int32))


def from_column(sources: Sequence[Source], column: str, records: Records) -> Labels:
    names = [_entity_names(s, require(s, column, "Name the column that holds the entity.")) for s in sources]
    return _from_names(np.concatenate(names)[records.rows])


def from_file(file: Source, ids: Ids, records: Records) -> Labels:
    file = without_blank_rows(file)
    if file.find("left_id") is not None:
        return _from_pairs(file, ids, records)
    shapes = "Labels need the columns id,entity or left_id,right_id,label."
    require(file, "id", shapes)
    names = _entity_names(file, require(file, "entity", shapes))
    members = records.of_row[ids.find(file, "id", "source")]
    lowest, highest = np.full(len(records), np.iinfo(np.uint64).max, np.uint64), np.zeros(len(records), np.uint64)
    np.minimum.at(lowest, members[names != 0], names[names != 0])
    np.maximum.at(highest, members, names)
    _set_aside(file, (lowest < highest)[members], "give one record two entities")
    return _from_names(highest * (lowest == highest))


def _entity_names(source: Source, header: str) -> np.ndarray:
    """A hash of each cell, or 0 for one such as `unknown`, which would make one entity of all the unlabelled."""
    cells = identifiers(source, header)
    is_gap = among(clean(cells, "code", source.name), ("", "na")) & ~matches(cells, r".*\d.*")
    if (worded := is_gap & ~among(cells, ("",))).any():
        example = cells[int(worded.argmax())].as_py()
        log.info("%s: %d rows with an entity such as %r count as unlabelled.", source.name, worded.sum(), example)
    return hash_strings(cells) * ~is_gap


def _from_names(names: np.ndarray) -> Labels:
    """Numbers the entities by their first record, so that what they are called changes nothing. 0 is no name."""
    members, entity = np.flatnonzero(names), np.full(len(names), UNLABELLED, np.int32)
    _, firsts, codes = np.unique(names[members], return_index=True, return_inverse=True)
    entity[members] = number(firsts)[0][codes]
    return Labels(entity)


def _from_pairs(file: Source, ids: Ids, records: Records) -> Labels:
    left, right = (records.of_row[rows] for rows in ids.find_pairs(file))
    yes, no = answers(file)
    packed = pack(left, right)
    both_ways = np.isin(packed, np.intersect1d(packed[yes], packed[no]))
    yes &= ~both_ways & (left != right)
    component = components(unpack(packed[yes]), len(records))
    contradicted = both_ways | no & (component[left] == component[right])
    _set_aside(file, contradicted, "contradict other labels")
    kept = np.sort(packed[(yes | no) & ~contradicted])
    pairs, names = unpack(kept[starts_of_runs(kept)]), np.zeros(len(records), np.int64)
    for end in (pairs.left, pairs.right):
        names[end] = component[end] + 1
    return replace(_from_names(names), pairs=pairs)


def answers(file: Source) -> tuple[np.ndarray, np.ndarray]:
    cells = pc.utf8_lower(identifiers(file, require(file, "label", "Give each pair a label of 1 or 0.")))
    numbers = read_numbers(cells)
    yes, no, unsure = among(cells, YES) | (numbers == 1), among(cells, NO) | (numbers == 0), among(cells, UNSURE)
    if (unclear := np.flatnonzero(~(yes | no | unsure))).size:
        raise InputError(
            f"{file.place(int(unclear[0]))}: the label {cells[unclear[0]].as_py()!r} is neither a yes nor a no "
            f"({len(unclear):,} in all). Write 1 or 0, or leave it empty."
        )
    return yes, no


def _set_aside(file: Source, rows: np.ndarray, reason: str) -> None:
    if rows.any():
        log.warning("Set aside %d labels that %s, the first at %s.", rows.sum(), reason, file.place(int(rows.argmax())))
