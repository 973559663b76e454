"""Finds and describes the pairs that agree and differ in the same columns as the pair shown in a question."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evodedup.formula.nodes import Leaf
from evodedup.training.answers.patterns import Patterns

BLANK, AGREES, SIMILAR, DIFFERS = range(4)
MOST_NAMED = 6  # the most columns named in one list of a sentence


@dataclass(frozen=True)
class Likes:
    patterns: Patterns
    records: int
    """The number of records in the data, of which the pool may hold a sample."""

    @cached_property
    def _states(self) -> np.ndarray:
        """An array shaped (data columns, pairs), whose entries are BLANK, AGREES, SIMILAR or DIFFERS."""
        score, rows = self.patterns.pool.score, []
        for column in self.patterns.columns:
            is_unequal = score(Leaf("same", (column.name,), "unlike")) > 0
            unequal = np.where(score(column.agrees) > score(column.differs), SIMILAR, DIFFERS)
            rows.append(np.where(is_unequal, unequal, AGREES * score(Leaf("same", (column.name,)))).astype(np.int8))
        return np.array(rows)

    def of(self, place: int, among: np.ndarray) -> np.ndarray:
        """The indices of the pair at `place`, and of the pairs in `among` that agree and differ in the same columns."""
        own, places = self._states[:, place], np.flatnonzero(among)
        for state, states in zip(own, self._states, strict=True):
            others = states[places]
            places = places[others <= AGREES if state == BLANK else others == state]
        return np.union1d(places, [place])

    def sentence(self, place: int, count: int) -> str:
        """Builds a sentence such as "212 pairs agree in everything but stock". `count` is their number in the pool."""
        names = np.array([column.name for column in self.patterns.columns])
        agreeing, similar, differing = (names[self._states[:, place] == state] for state in (AGREES, SIMILAR, DIFFERS))
        clauses = []
        if not len(similar) + len(differing):
            clauses.append("agree{s} in every column that both rows hold")
        elif len(agreeing) and len(agreeing) >= len(differing) and not len(similar):
            clauses.append("agree{s} in everything but {differing}")
        else:
            clauses += ["agree{s} in {agreeing}"] * bool(len(agreeing))
            clauses += ["{are} similar in {similar}"] * bool(len(similar))
            clauses += ["differ{s} in {differing}"] * bool(len(differing))
        if (scale := self.records / len(self.patterns.pool.records)) > 1:
            subject, is_one = f"About {int(float(f'{max(count * scale, 2):.2g}')):,} pairs", False
        else:
            subject, is_one = f"{count:,} pair{'s' * (count > 1)}", count == 1
        predicate = _and(clauses, ", and ")
        lists = {"agreeing": _listed(agreeing), "similar": _listed(similar), "differing": _listed(differing)}
        return f"{subject} {predicate.format(s='s' * is_one, are='is' if is_one else 'are', **lists)}."


def _listed(names: np.ndarray) -> str:
    words = names[:MOST_NAMED].tolist() + [f"{len(names) - MOST_NAMED} more"] * (len(names) > MOST_NAMED)
    return _and(words, " and ")


def _and(parts: list[str], conjunction: str) -> str:
    return conjunction.join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
