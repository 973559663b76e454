"""Fillers: values such as `noemail@example.com` that are typed where the true one is unknown. They count as missing.

A value is a suspect if it is far too common for a column that otherwise identifies records. A suspect is a filler if
the records that have it (its holders) disagree in other columns, so one entity with hundreds of rows is not flagged.
"""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from evodedup.cleaning.field import Field
from evodedup.knowledge.meanings import UNSTATED, Kind, Meaning
from evodedup.records.column import MISSING, Column

# A value is a suspect if it is at least EXCESS times as frequent as the column's RANKth commonest value (or the median,
# if there are few values). Genuine values are not that much more frequent than the rest.
RANK, EXCESS = 10, 5
# A column with no known meaning counts as identifying if it has one of these kinds, and two random records share a
# value (suspects aside) with probability at most HIGHEST_CHANCE.
IDENTIFYING_KINDS = ("code", "date", "text")
HIGHEST_CHANCE = 0.002

Fillers = Mapping[str, np.ndarray]
"""The hashes of the fillers, by column."""


class Question(NamedTuple):
    """A request to count how often each value of a column occurs."""

    column: str
    among: tuple[str, np.uint64] | None = None
    """An optional filter, (other column, value hash): count only the records that have that value."""

    def tally(self, columns: Mapping[str, Column]) -> tuple[np.ndarray, np.ndarray]:
        """Returns the hashes of the values that occur, and the number of records that have each."""
        column = columns[self.column]
        if self.among:
            other = columns[self.among[0]]
            column = column.of(np.flatnonzero(np.isin(other.codes, np.flatnonzero(other.hashes == self.among[1]))))
        held = np.flatnonzero(column.counts[1:]) + 1
        return column.hashes[held], column.counts[held]


@dataclass(frozen=True)
class Frequencies:
    """A summary of the counts for a `Question`. It stays small however many records were counted."""

    hashes: np.ndarray
    counts: np.ndarray
    """The hashes and counts of the RANK commonest values, the commonest first."""
    values: int
    holders: int
    agreeing: int
    """`values` counts distinct values, `holders` non-blank records, and `agreeing` ordered pairs with equal values."""


def frequencies(hashes: np.ndarray, counts: np.ndarray) -> Frequencies:
    counts = counts.astype(np.int64, copy=False)
    top = np.flatnonzero(counts >= (np.partition(counts, -RANK)[-RANK] if len(counts) > RANK else 0))
    top = top[np.argsort(-counts[top], kind="stable")[:RANK]]
    return Frequencies(hashes[top], counts[top], len(counts), int(counts.sum()), int(counts @ (counts - 1)))


def combined(parts: Sequence[Frequencies]) -> Frequencies:
    """The frequencies of several partitions together. No value may occur in more than one of them."""
    top = frequencies(np.concatenate([part.hashes for part in parts]), np.concatenate([part.counts for part in parts]))
    totals = np.sum([(part.values, part.holders, part.agreeing) for part in parts], axis=0)
    return Frequencies(top.hashes, top.counts, *totals.tolist())


def find_fillers(
    columns: Mapping[str, Column],
    fields: Sequence[Field] = (),
    count: Callable[[list[Question]], list[Frequencies]] | None = None,
) -> dict[str, np.ndarray]:
    """The hashes of the fillers, for each column that has any.

    Searches the identifying columns, and the `fields` that have a `same_if` rule. If the records are spread
    over several machines, `count` counts values in all of them, and `columns` gives only the kinds and meanings.
    """

    def ask(questions: list[Question]) -> dict[Question, Frequencies]:
        answers = count(questions) if count and questions else [frequencies(*q.tally(columns)) for q in questions]
        return dict(zip(questions, answers, strict=True))

    flat = {name: column for name, column in columns.items() if column.children is None}
    present = {column.meaning for column in flat.values()}
    known = {name for name, column in flat.items() if may_identify(column.meaning, column.kind, present)}
    stated = {field.name for field in fields if field.same_if} - known
    flat |= {name: replace(flat[name], meaning=UNSTATED) for name in stated & flat.keys()}  # apply the strictest test
    overall = ask([Question(name) for name in flat if name in known | stated])
    suspects = [(name, value) for (name, _), seen in overall.items() for value in _suspects(flat[name], seen)]
    beside = ask([Question(other, suspect) for suspect in suspects for other in flat if other != suspect[0]])
    voters = {name for name in flat if describes_entity(columns[name].meaning, columns[name].kind)}
    found: dict[str, list[np.uint64]] = {}
    for name, value in suspects:
        others = {other: beside[Question(other, (name, value))] for other in flat if other != name}
        if sum(_vote(seen, value) for other, seen in others.items() if other in voters) < 0:
            # Also mark it as a filler in other columns where most of these rows hold it, as with REDACTED.
            for holder in (name, *(other for other, seen in others.items() if _prevailing(seen) == value)):
                found.setdefault(holder, []).append(value)
    return {name: np.unique(values) for name, values in found.items()}


def without_fillers(column: Column, fillers: np.ndarray) -> Column:
    is_filler = np.isin(column.hashes, fillers)
    return replace(column, codes=np.where(is_filler[column.codes], MISSING, column.codes), fillers=fillers)


def describes_entity(meaning: Meaning, kind: Kind) -> bool:
    """Whether a column should agree between the rows of one entity. Order numbers, amounts and times need not."""
    if meaning is UNSTATED:
        return kind not in ("number", "category")
    return meaning.cleaning.is_steady or (meaning.identifying and meaning.comparison.method != "exact")


def may_identify(meaning: Meaning, kind: Kind, present: Set[Meaning]) -> bool:
    """Whether to search a column of this meaning and kind for fillers. `present` has all the table's meanings."""
    has_people = any(other.group == "name" for other in present)
    has_addresses = any(other.identifying and other.group == "address" for other in present)
    if meaning.cleaning.has_branches and has_addresses and not has_people:
        return False
    return meaning.identifying or (meaning is UNSTATED and kind in IDENTIFYING_KINDS)


def _suspects(column: Column, seen: Frequencies) -> np.ndarray:
    """The hashes of the values that are far too common in `column`."""
    if not seen.values:
        return seen.hashes
    is_suspect = seen.counts >= EXCESS * seen.counts[min(RANK - 1, seen.values // 2)]
    crowds = frequencies(seen.hashes[is_suspect], seen.counts[is_suspect])
    if column.meaning.cleaning.is_often_shared:
        is_suspect &= 2 * crowds.holders < seen.holders
    if column.meaning is UNSTATED or column.meaning.cleaning.is_often_shared:
        is_varied = seen.agreeing - crowds.agreeing <= HIGHEST_CHANCE * (seen.holders - crowds.holders) ** 2
        is_suspect &= is_varied and seen.values - crowds.values >= RANK
    return seen.hashes[is_suspect]


def _prevailing(seen: Frequencies) -> np.uint64 | None:
    """The hash of the value that fills more than half of the non-blank cells, or None if there is no such value."""
    return seen.hashes[0] if 2 * seen.counts.max(initial=0) > seen.holders else None


def _vote(seen: Frequencies, suspect: np.uint64) -> int:
    """Votes using another column: 1 if the records with `suspect` agree in it, -1 if not, 0 if blank or `suspect`."""
    prevailing = _prevailing(seen)
    return -int(seen.holders > 0) if prevailing is None else int(prevailing != suspect)
