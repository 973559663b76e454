"""The loop of question and answer, whoever answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow.compute as pc
from threadpoolctl import threadpool_limits

from evodedup.cleaning.field import Field
from evodedup.config import Config
from evodedup.errors import InputError
from evodedup.formula.nodes import Node
from evodedup.io.source import Source, first_rows, sources_of
from evodedup.labelling.choose import implied, next_place
from evodedup.labelling.committee import Member, member, refitted
from evodedup.labelling.sheet import Sheet, open_sheet, source_names
from evodedup.learners.registry import learner
from evodedup.records.ids import Ids, read_ids
from evodedup.records.labels import from_file
from evodedup.records.pairs import Pairs
from evodedup.records.table import Records
from evodedup.training.correction import Corrector
from evodedup.training.pool import ABSENT
from evodedup.training.study import unlabelled_records
from evodedup.training.teacher import Teacher, consult
from evodedup.training.train import taught

Reply = bool | None | Literal["undo", "quit"]
"""None is unsure."""

HELD_OUT = (None, 0, 1)  # a formula from all the teacher's entities, and two that each lack a fold
RECENT = 10  # answers


@dataclass(frozen=True)
class Record:
    source: Source
    row: int
    name: str
    """Its id, with its source if there are several."""

    def values(self) -> dict[str, str]:
        return {header: self.source.text(header)[self.row].as_py() for header in self.source.headers}


@dataclass(frozen=True)
class Question:
    left: Record
    right: Record
    fields: Sequence[Field]
    answers: Sequence[bool | None]
    """So far."""
    formula: Node
    settled: float | None
    """The share of the likely matches that the last RECENT answers left as they were, once there are so many."""


@dataclass(frozen=True)
class Session:
    sheet: Sheet
    fields: Sequence[Field]
    corrector: Corrector
    committee: Sequence[Member]
    is_missed: np.ndarray
    """For each pair of the pool, whether the formulas' blocking lacks it."""
    can_ask: np.ndarray
    history: list[tuple[int, bool | None]]
    """For each row of the sheet, its pair's place in the pool or ABSENT, and the answer."""

    def converse(self, answerer: Callable[[Question], Reply], most: int | None = None) -> None:
        """Until the answerer quits, the sheet holds `most` more answers, or nothing is left to ask."""
        goal = np.inf if most is None else len(self.sheet) + most
        again = ABSENT  # after an undo, the place of the pair to ask about once more
        while len(self.sheet) < goal and (chosen := self._next(again)):
            place, question = chosen
            again = ABSENT
            if (reply := answerer(question)) == "quit":
                return
            if reply != "undo":
                self.sheet.add(self._rows(place), reply)
                self.history.append((place, reply))
            elif self.history:
                self.sheet.drop_last()
                again = self.history.pop()[0]

    def _next(self, again: int) -> tuple[int, Question] | None:
        pool = self.corrector.pool
        asked, match = _answered(self.history)
        if not len(pool):
            return None
        with threadpool_limits(1, "blas"):
            odds = self.corrector.odds(asked, match)
            committee = refitted(self.committee, odds, pool.pairs.draws(pool.context.records))
            is_open = self.can_ask & ~implied(pool.pairs, asked, match, len(pool.context.records))
            is_open[[place for place, _ in self.history if place != ABSENT]] = False
            number = len(self.history) + 1
            place = again if again != ABSENT else next_place(odds, committee, is_open, self.is_missed, number)
            settled = self._settled(odds)
        if place is None:
            return None
        left, right = (_record(self.sheet.ids, row) for row in self._rows(place))
        answers = [answer for _, answer in self.history]
        return place, Question(left, right, self.fields, answers, committee[0].formula(), settled)

    def _settled(self, odds: np.ndarray) -> float | None:
        if len(self.history) < RECENT:
            return None
        now = odds > 0
        before = self.corrector.odds(*_answered(self.history[:-RECENT])) > 0
        return 1 - float((now != before).sum() / max((now | before).sum(), 1))

    def _rows(self, place: int) -> tuple[int, int]:
        pool = self.corrector.pool
        rows = pool.context.records.rows
        return int(rows[pool.pairs.left[place]]), int(rows[pool.pairs.right[place]])


def begin(sources: Sequence[Source], path: Path | None, config: Config) -> Session:
    """Goes on from the answers in `path`, if there are any."""
    ids = read_ids(sources, config.id)
    sheet, earlier = open_sheet(path, ids)
    fields, records, labels = unlabelled_records(sources, config)
    with threadpool_limits(1, "blas"):
        teacher = consult(records, labels if earlier is None else from_file(earlier, ids, records), config)
        committee, is_missed = _committee(sources, config, fields, teacher)
    pool = teacher.pool
    has_id = pc.binary_length(ids.together()).to_numpy()[pool.context.records.rows] > 0
    if not has_id.any():
        raise InputError(f"{sources[0].name}: no row has an id to save answers by. Name another column with --id.")
    can_ask = has_id[pool.pairs.left] & has_id[pool.pairs.right]
    history = [] if earlier is None else _history(earlier, ids, records, teacher)
    return Session(sheet, fields, teacher.corrector, committee, is_missed, can_ask, history)


def _committee(
    sources: Sequence[Source], config: Config, fields: list[Field], teacher: Teacher
) -> tuple[list[Member], np.ndarray]:
    """The committee, and for each pair of the pool whether the committee's blocking misses it."""
    pool = teacher.pool
    learn = learner(config.learner, config.settings)
    study = taught(sources, config, fields, teacher)
    if not len(study.examples):
        return [member(teacher.formula, pool.context, pool.pairs)], np.zeros(len(pool), bool)
    formulas = [study.fit(learn, config.seed + turn, fold).formula for turn, fold in enumerate(HELD_OUT)]
    is_missed = ~np.isin(pool.pairs.packed(), study.context.candidates.packed())
    return [member(formula, study.context, pool.pairs) for formula in formulas], is_missed


def _history(earlier: Source, ids: Ids, records: Records, teacher: Teacher) -> list[tuple[int, bool | None]]:
    in_part = np.full(len(records), ABSENT)
    in_part[teacher.members] = np.arange(len(teacher.members))
    left, right = (in_part[records.of_row[rows]] for rows in ids.find_pairs(earlier))
    places = np.where(np.minimum(left, right) == ABSENT, ABSENT, teacher.pool.places(Pairs(left, right)))
    answers = dict(zip(teacher.asked.tolist(), teacher.match.tolist(), strict=True))
    return [(place, answers.get(place)) for place in places.tolist()]


def _answered(history: Sequence[tuple[int, bool | None]]) -> tuple[np.ndarray, np.ndarray]:
    answers = {place: answer for place, answer in history if answer is not None}
    return np.array([*answers], int), np.array([*answers.values()], bool)


def _record(ids: Ids, row: int) -> Record:
    number = int(sources_of(ids.sources, np.array(row)))
    own_row = int(row - first_rows(ids.sources)[number])
    where = f"{source_names(ids, np.array([row]))[0]}: " if len(ids.sources) > 1 else ""
    return Record(ids.sources[number], own_row, where + ids.values[number][own_row].as_py())
