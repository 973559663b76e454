"""Choosing the next question, by uncertainty sampling and query by committee."""

from collections.abc import Sequence

import numpy as np

from evodedup.labelling.committee import Member
from evodedup.matching.calibrate import sigmoid
from evodedup.records.pairs import Pairs, components, pack

DISPUTED = 1.25  # a pair's uncertainty is multiplied by this if the committee's formulas disagree on it
MISSED_EVERY = 10  # one question in so many is about a likely match that blocking misses


def implied(pairs: Pairs, asked: np.ndarray, match: np.ndarray, records: int) -> np.ndarray:
    """Whether the answers settle each pair: if A is B and B is C, A is C; if A is B and B is not C, A is not C."""
    yes, no = pairs[asked[match]], pairs[asked[~match]]
    entity = components(yes, records)
    left, right = entity[pairs.left], entity[pairs.right]
    return (left == right) | np.isin(pack(left, right), pack(entity[no.left], entity[no.right]))


def next_place(
    odds: np.ndarray, committee: Sequence[Member], is_open: np.ndarray, is_missed: np.ndarray, number: int
) -> int | None:
    """The open pair that is most worth asking about as question `number`."""
    votes = np.sum([member.votes() for member in committee], axis=0)
    worth = sigmoid(-abs(odds)) * np.where((votes > 0) & (votes < len(committee)), DISPUTED, 1)
    if number % MISSED_EVERY == 0 and (lost := is_open & is_missed & (odds > 0)).any():
        is_open = lost
    return int(np.argmax(np.where(is_open, worth, -1))) if is_open.any() else None
