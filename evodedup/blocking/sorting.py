"""Multi-pass sorted neighbourhood: sort the records by their rarest words, and pair those that stand close."""

import logging
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from evodedup.evidence.context import Statistics
from evodedup.evidence.tokens import words
from evodedup.records.pairs import Pairs, within_groups
from evodedup.schema import Strict

log = logging.getLogger("evodedup")

KEYWORDS = 4
"""A value's keywords are its four rarest words. Its other words are too common to sort its duplicates near it."""
NO_KEYWORD = -1


class Pass(Strict):
    """One sorting of the records, in which each is paired with the next `window - 1`."""

    column: str
    keyword: int = Field(default=1, ge=1, le=KEYWORDS)
    """Which of a value's keywords comes first in the sort key; 1 is the rarest."""
    sort_by: str
    """The column whose keywords break ties."""
    window: int = Field(10, ge=2, le=1000)

    def __str__(self) -> str:
        return f"window of {self.window} sorted by keyword {self.keyword} of {self.column}"

    def order(self, statistics: Statistics) -> np.ndarray:
        """The indices of the distinct records in this pass's sort order, without those that lack the keyword."""
        members = statistics.records.distinct
        leading = np.roll(_keywords(statistics, self.column, members), 1 - self.keyword, axis=0)
        key = [*leading, *_keywords(statistics, self.sort_by, members), statistics.records.fingerprint[members]]
        order = np.lexsort(key[::-1])  # lexsort takes the leading key last
        return members[order[leading[0, order] != NO_KEYWORD]]

    def pairs(self, statistics: Statistics, pairs_per_record: float) -> tuple[np.ndarray, int]:
        """Like `Key.pairs`, but the window is fixed: `pairs_per_record` is ignored, and the second result is 0."""
        members = self.order(statistics)
        return within_groups(members, np.zeros(len(members), np.int8), self.window - 1), 0


def _keywords(statistics: Statistics, column: str, members: np.ndarray) -> np.ndarray:
    """A (KEYWORDS, members) array of word ids: `[0]` has each member's rarest word, `[1]` the next rarest, and so on.

    Words that occur in only one record are skipped, since they cannot lead to a duplicate.
    """

    def of_each_value() -> np.ndarray:
        tokens = statistics.tokens((column,), words)
        owner, word = tokens.weights.nonzero()
        order = np.lexsort((word, tokens.counts[word], owner))
        order = order[tokens.counts[word[order]] > 1]
        owner, word = owner[order], word[order]
        rank = np.arange(len(owner)) - np.searchsorted(owner, owner)
        table = np.full((KEYWORDS, tokens.weights.shape[0]), NO_KEYWORD, np.int32)
        kept = rank < KEYWORDS
        table[rank[kept], owner[kept]] = word[kept]
        return table

    return statistics.memo.get((_keywords, column), of_each_value)[:, statistics.records.columns[column].codes[members]]


def choose_passes(statistics: Statistics, matches: Pairs, window: int, recall: float, most: int) -> Sequence[Pass]:
    """Greedily adds the pass that finds the most missed matches, until `recall` is met or no pass finds more."""
    records = statistics.records
    left, right = records.first_like[matches.left], records.first_like[matches.right]

    def finds(option: Pass) -> np.ndarray:
        """A mask of the matches that the pass finds. A record without the keyword gets position NaN, so is missed."""
        members = option.order(statistics)
        position = np.full(len(records), np.nan)
        position[members] = np.arange(len(members))
        return abs(position[left] - position[right]) < window

    def gain(column: str) -> int:
        return int(finds(Pass(column=column, sort_by=column, window=window)).sum())

    columns = sorted(records.columns, key=gain, reverse=True)
    options = [
        Pass(column=name, keyword=n + 1, sort_by=next((c for c in columns if c != name), name), window=window)
        for name in columns
        for n in range(KEYWORDS)
    ]
    covers = np.array([finds(option) for option in options])
    found = left == right  # identical rows need no pass
    chosen: list[Pass] = []
    while len(chosen) < most and (gains := (covers & ~found).sum(axis=1)).any():
        chosen.append(options[gains.argmax()])
        found |= covers[gains.argmax()]
        log.info("Pass %d brings the recall of blocking to %.1f%%.", len(chosen), 100 * found.mean())
        if found.mean() >= recall:
            break
    if found.sum() < recall * len(found):
        log.warning("Sorting stays below the recall target of %g. Widen `window`, or allow more passes.", recall)
    return chosen or options[:1]
