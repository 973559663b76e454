"""A session of questions and answers, with a person in the terminal or the browser, or with a function."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from evodedup.cleaning.field import Field
from evodedup.columns.ruled import with_rules
from evodedup.config import Config
from evodedup.errors import InputError
from evodedup.io.source import Source, first_rows, sources_of
from evodedup.labelling.choose import Choice, Chooser, Purpose, has_ids, implied
from evodedup.labelling.likes import Likes
from evodedup.labelling.sheet import Sheet, open_sheet, source_names
from evodedup.matching.binding import settled
from evodedup.matching.rules import rules_of
from evodedup.records.ids import Ids, read_ids
from evodedup.records.inputs import Reply
from evodedup.records.labels import from_file
from evodedup.records.pairs import Pairs
from evodedup.records.private import shared_headers, shown_headers
from evodedup.records.table import Records, build_records
from evodedup.training.inputs import read_records
from evodedup.training.pool import ABSENT
from evodedup.training.pseudo_labels import PseudoLabeller, build_labeller

log = logging.getLogger("evodedup")

DOUBTFUL = 0.25  # a pair counts towards `in_doubt` if it is more likely than this to be misclassified


@dataclass(frozen=True)
class Record:
    source: Source
    row: int
    name: str
    """The record's id, prefixed with its source's name if there are several sources."""

    def values(self) -> dict[str, str]:
        return {header: self.source.text(header)[self.row].as_py() for header in self.source.headers}

    def shown(self, fields: Sequence[Field], hidden: Sequence[str]) -> dict[str, str]:
        own = Source(self.source.name, self.source.table.slice(self.row, 1)).renamed(
            shared_headers(fields, self.source)
        )
        return {header: own.text(header)[0].as_py().strip() for header in shown_headers(own, hidden)}


@dataclass(frozen=True)
class Question:
    left: Record
    right: Record
    fields: Sequence[Field]
    hidden: Sequence[str]
    """The headers that are not to be shown."""
    stands_for: str
    """A sentence such as "212 pairs agree in everything but supplier", which describes the pairs like this one."""
    purpose: Purpose
    answers: Sequence[bool | None]
    """The answers given so far, with None for "unsure"."""
    in_doubt: int
    """About how many of the data's pairs could still go either way."""

    def rows(self) -> dict[str, tuple[str, str]]:
        """Maps each header to its (left, right) values, unless both are empty. Paired columns share one entry."""
        left, right = (record.shown(self.fields, self.hidden) for record in (self.left, self.right))
        # Show a full name next to the given and family names that it is compared with.
        place = {header: number for number, header in enumerate(left | right)}
        parts = (field for field in self.fields if field.name in place)
        place |= {whole: place[field.name] for field in parts for whole in field.part_of if whole in place}
        both = {
            header: (left.get(header, ""), right.get(header, "")) for header in sorted(place, key=place.__getitem__)
        }
        return {header: values for header, values in both.items() if any(values)}


@dataclass(frozen=True)
class Session:
    sheet: Sheet
    fields: Sequence[Field]
    hidden: Sequence[str]
    labeller: PseudoLabeller
    likes: Likes
    can_ask: np.ndarray
    """For each pair of the pool, whether it may become a question."""
    history: list[tuple[int, bool | None]]
    """For each row of the sheet, its pair's index in the pool or ABSENT, and the answer."""
    unchecked: set[int] = field(default_factory=set)
    """The pairs that were answered once in this session. No pair is asked a third time."""

    def converse(self, answerer: Callable[[Question], Reply], most: float | None = None) -> None:
        """Asks until the answerer quits, `most` questions are answered, or further answers would change little."""
        count, choice = 0, None
        while most is None or count < most:
            if (chosen := self.question(choice)) is None:
                log.info("No more questions: further answers are expected to change little.")
                return
            choice, question = chosen
            if (reply := answerer(question)) == "quit":
                return
            if reply == "undo":
                count -= bool(self.history)
                choice = self.undo()
            else:
                self.record(choice, reply)
                count, choice = count + 1, None

    def question(self, choice: Choice | None = None) -> tuple[Choice, Question] | None:
        """Builds the question for `choice`, or picks the next one. None if more answers would change little."""
        pool = self.labeller.pool
        unsure = [place for place, answer in self.history if answer is None and place != ABSENT]
        if not len(pool):
            return None
        asked, match = answered(self.history)
        with threadpool_limits(1, "blas"):
            posterior = self.labeller.posterior.prior.given(asked, match)
            can_ask = self.can_ask
            # The posterior keeps a limited number of answers. Do not ask the dropped ones again.
            if len(posterior.asked) < len(asked):
                can_ask = can_ask & ~implied(pool.pairs, asked, match, len(pool.records))
            chooser = Chooser(pool, self.labeller.start.unique, posterior, can_ask, unsure)
            last = self.history[-1][0] if self.history else None
            if (choice := choice or chooser.next(self._may_repeat(asked, match), last)) is None:
                return None
        left, right = (_record(self.sheet.ids, row) for row in self._rows(choice.place))
        stands_for = self.likes.sentence(choice.place, len(self.likes.of(choice.place, chooser.is_open)))
        answers = [answer for _, answer in self.history]
        in_doubt = int(chooser.weight[chooser.doubt > DOUBTFUL].sum() * self.likes.records / len(pool.records))
        return choice, Question(left, right, self.fields, self.hidden, stands_for, choice.purpose, answers, in_doubt)

    def record(self, choice: Choice, answer: bool | None) -> None:
        if choice.purpose == "again":
            row = [place for place, _ in self.history].index(choice.place)
            self.sheet.replace(row, answer)
            self.history[row] = choice.place, answer
            self.unchecked.remove(choice.place)
        else:
            self.sheet.add(self._rows(choice.place), answer)
            self.history.append((choice.place, answer))
            self.unchecked.add(choice.place)

    def undo(self) -> Choice | None:
        """Removes the last answer. Returns its pair to be asked again, or None if there is no such pair in the pool."""
        if not self.history:
            return None
        self.sheet.drop_last()
        place, _ = self.history.pop()
        return None if place == ABSENT else Choice(place)

    def _may_repeat(self, asked: np.ndarray, match: np.ndarray) -> list[int]:
        """The pairs answered once that no other answers imply. Only these can change without a contradiction."""
        ends = self.labeller.pool.pairs[asked]
        members = np.union1d(ends.left, ends.right)
        pairs, rows = ends.among(members), np.arange(len(asked))
        unchecked = (row for row in rows if asked[row] in self.unchecked)
        return [asked[n] for n in unchecked if not implied(pairs, rows[rows != n], match[rows != n], len(members))[n]]

    def _rows(self, place: int) -> tuple[int, int]:
        pool = self.labeller.pool
        return int(pool.records.rows[pool.pairs.left[place]]), int(pool.records.rows[pool.pairs.right[place]])


def begin(sources: Sequence[Source], answers: Path | Source | None, config: Config) -> Session:
    """Starts a session, resuming from any earlier `answers`. If that is a path, new answers are saved to it."""
    ids = read_ids(sources, config.id)
    sheet, earlier = open_sheet(answers, ids)
    fields, records, labels = read_records(sources, None, None, config)
    with threadpool_limits(1, "blas"):
        labeller = build_labeller(records, labels if earlier is None else from_file(earlier, ids, records), config)
    if len(labeller.pool) and not has_ids(labeller.pool, ids).any():
        raise InputError(f"{sources[0].name}: no row has an id to save answers by. Name another column with --id.")
    history = [] if earlier is None else _history(earlier, ids, records, labeller)
    can_ask = has_ids(labeller.pool, ids) & ~_settled(sources, fields, config, labeller)
    hidden = [ids.column, *config.ignore]
    return Session(sheet, fields, hidden, labeller, Likes(labeller.patterns, len(records)), can_ask, history)


def _settled(sources: Sequence[Source], fields: list[Field], config: Config, labeller: PseudoLabeller) -> np.ndarray:
    """Marks the pool pairs that --must-agree or --same-if decide. Training skips those rules, so read them here."""
    pool = labeller.pool
    if not config.must_agree and not config.same_if:
        return np.zeros(len(pool), bool)
    ruled = with_rules(fields, sources, config)
    records = build_records(sources, ruled, range(len(sources)))
    return settled(rules_of(ruled, records), pool.pairs.renamed(records.of_row[pool.records.rows]), len(records))


def _history(earlier: Source, ids: Ids, records: Records, labeller: PseudoLabeller) -> list[tuple[int, bool | None]]:
    in_part = np.full(len(records), ABSENT)
    in_part[labeller.members] = np.arange(len(labeller.members))
    left, right = (in_part[records.of_row[rows]] for rows in ids.find_pairs(earlier))
    places = np.where(np.minimum(left, right) == ABSENT, ABSENT, labeller.pool.find(Pairs(left, right)))
    answers = dict(zip(labeller.asked.tolist(), labeller.match.tolist(), strict=True))
    return [(place, answers.get(place)) for place in places.tolist()]


def answered(history: Sequence[tuple[int, bool | None]]) -> tuple[np.ndarray, np.ndarray]:
    answers = {place: answer for place, answer in history if answer is not None}
    return np.array([*answers], int), np.array([*answers.values()], bool)


def _record(ids: Ids, row: int) -> Record:
    number = int(sources_of(ids.sources, np.array(row)))
    own_row = int(row - first_rows(ids.sources)[number])
    where = f"{source_names(ids, np.array([row]))[0]}: " if len(ids.sources) > 1 else ""
    return Record(ids.sources[number], own_row, where + ids.values[number][own_row].as_py())
