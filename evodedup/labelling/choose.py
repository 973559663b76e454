"""Active learning: chooses the question with the highest expected gain, unless an earlier answer needs checking."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow.compute as pc

from evodedup.learners.probit import LABEL_ERROR_RATE
from evodedup.records.ids import Ids
from evodedup.records.pairs import Pairs, components, is_among, pack
from evodedup.training import constants as c
from evodedup.training.answers.posterior import Posterior
from evodedup.training.pool import Pool

QUESTIONS_TRIED = 200  # the number of uncertain pairs sampled as candidates for the next question
PAIRS_JUDGED = 600  # the number of uncertain pairs sampled to estimate each candidate question's gain
CROWDING = 0.7  # pair weight = (expected partners of its records) ** -CROWDING, so that no large cluster dominates
CHANGED = 0.5  # the weight of the bonus for each pair whose predicted label an answer would flip
LITTLE, LITTLE_EACH = 0.05, 0.0005  # stop asking if the gain, in pairs, is at most min(LITTLE, LITTLE_EACH * records)
FEWEST_ANSWERS = 3  # ask at least this many, since earlier estimates of the gain depend only on the prior
MANY_ROWS = 0.01  # a yes that would merge more than this share of the records is confirmed on a second pair
SURPRISING = 0.2  # an answer may be asked again if its leave-one-out probability is below this

Purpose = Literal["new", "confirm", "again"]


@dataclass(frozen=True)
class Choice:
    place: int
    """The index of the pair in the pool."""
    purpose: Purpose = "new"


def implied(pairs: Pairs, asked: np.ndarray, match: np.ndarray, records: int) -> np.ndarray:
    """Whether the answers settle each pair: if A is B and B is C, A is C; if A is B and B is not C, A is not C."""
    yes, no = pairs[asked[match]], pairs[asked[~match]]
    entity = components(yes, records)
    left, right = entity[pairs.left], entity[pairs.right]
    return (left == right) | is_among(pack(left, right), pack(entity[no.left], entity[no.right]))


def has_ids(pool: Pool, ids: Ids) -> np.ndarray:
    """For each pair, whether both records have an id, without which an answer cannot be saved."""
    has_id = pc.binary_length(ids.together()).to_numpy()[pool.records.rows] > 0
    return has_id[pool.pairs.left] & has_id[pool.pairs.right]


@dataclass(frozen=True)
class Chooser:
    pool: Pool
    unique: Sequence[bool]
    posterior: Posterior
    can_ask: np.ndarray
    """For each pair of the pool, whether it may become a question."""
    unsure: Sequence[int] = ()
    """The pairs that the user could not judge. Similar pairs are less likely to be asked."""

    @cached_property
    def is_open(self) -> np.ndarray:
        asked, match = self.posterior.asked, self.posterior.match
        is_open = self.can_ask & ~implied(self.pool.pairs, asked, match, len(self.pool.records))
        is_open[list(self.unsure)] = False
        return is_open

    @cached_property
    def weight(self) -> np.ndarray:
        """For each pair, about how many rows change their cluster if it is decided the other way."""
        pairs, probability, count = self.pool.pairs, self.posterior.probability, len(self.pool.records)
        partners = np.bincount(pairs.left, probability, count) + np.bincount(pairs.right, probability, count)
        weight = np.maximum((partners[pairs.left] + partners[pairs.right]) / 2 - probability + 1, 1) ** -CROWDING
        is_unique = np.array(self.unique)[self.pool.records.source]
        for own, other in ((pairs.left, pairs.right), (pairs.right, pairs.left)):
            # If a record may have only one partner, scale its other pairs by the chance that its best pair is wrong.
            best = np.zeros(count, probability.dtype)
            np.maximum.at(best, own, probability * is_unique[other])
            weight *= np.where(is_unique[other] & (probability < best[own]), 1 - best[own], 1)
        return weight * self.is_open

    @cached_property
    def doubt(self) -> np.ndarray:
        """For each pair, the probability that its current prediction is wrong."""
        return np.minimum(self.posterior.probability, 1 - self.posterior.probability)

    def next(self, unchecked: Collection[int], last: int | None) -> Choice | None:
        """The next question, or None if further answers are expected to change little.

        `unchecked` are the answered pairs that may be asked again, and `last` is the one that was answered last.
        """
        posterior = self.posterior
        held_out, may_repeat = posterior.held_out, np.isin(posterior.asked, list(unchecked))
        if last is not None and (moved := self._merged_by(last)) is not None:
            return Choice(self._best(moved * self.weight)[0], "confirm")
        unaided = posterior.prior.given(posterior.asked[:0], posterior.match[:0]).probability_of(posterior.asked)
        is_contradicted = may_repeat & (held_out < np.minimum(SURPRISING, abs(~posterior.match - unaided)))
        if is_contradicted.any():
            return Choice(int(posterior.asked[np.argmin(np.where(is_contradicted, held_out, 1))]), "again")
        place, gain = self._best(self.doubt**2 * self.weight)
        little = min(LITTLE, LITTLE_EACH * len(self.pool.records))
        # A wrong answer is never overruled, so rechecking one may beat a new question. `slip` is P(answer is wrong).
        slip = LABEL_ERROR_RATE * (1 - LABEL_ERROR_RATE - held_out) / (1 - 2 * LABEL_ERROR_RATE) / held_out
        risk = may_repeat * slip * np.where(posterior.match, c.WRONG_MERGE, 1)
        if risk.max(initial=0) > max(gain, LITTLE):
            return Choice(int(posterior.asked[np.argmax(risk)]), "again")
        return Choice(place) if gain > little * (len(posterior.asked) >= FEWEST_ANSWERS) else None

    def in_turn(self) -> Iterator[int]:
        """Yields pool indices for a batch of questions, each chosen as if earlier ones got the expected answer."""
        chooser = self
        while True:
            place, gain = chooser._best(chooser.doubt**2 * chooser.weight)
            if not gain:
                return
            yield place
            known = chooser.posterior
            expected = np.append(known.match, known.probability[place] > 1 / 2)
            chooser = replace(chooser, posterior=known.prior.given(np.append(known.asked, place), expected))

    def _merged_by(self, answered: int) -> np.ndarray | None:
        """Marks the pairs that match only because `answered` got a yes. None after a no, or if they are few."""
        if not self.posterior.match[self.posterior.asked == answered].any():
            return None
        moved = (self.posterior.probability > 1 / 2) & (self.weight > 0)
        moved[moved] = self.posterior.without(answered).probability_of(np.flatnonzero(moved)) <= 1 / 2
        rows = len(np.union1d(self.pool.pairs.left[moved], self.pool.pairs.right[moved]))
        return moved if rows > max(MANY_ROWS * len(self.pool.records), 2) else None

    def _best(self, promise: np.ndarray) -> tuple[int, float]:
        """Draws some pairs in proportion to `promise`. Returns the one whose answer gains most, and that gain.

        The gain is the expected fall in the sum of p(1 - p) over the pairs, plus a bonus for predictions that flip.
        """
        rng = np.random.default_rng(len(self.posterior.asked))
        questions, _ = _drawn(promise, QUESTIONS_TRIED, rng)
        targets, chance = _drawn(self.doubt * self.weight, PAIRS_JUDGED, rng)
        if not len(questions):
            return 0, 0
        now, gain = self.posterior.probability[targets], np.zeros(len(questions))
        for likelihood, after in self.posterior.outlooks(questions, targets):
            changed = abs(2 * after - 1) * ((after > 1 / 2) != (now > 1 / 2))
            gain += likelihood * (((after - now) ** 2 + CHANGED * changed) @ (self.weight[targets] / chance))
        gain *= 1 - self.posterior.prior.likeness(questions, np.array(self.unsure, int)).max(axis=1, initial=0) / 2
        return int(questions[np.argmax(gain)]), float(gain.max())


def _drawn(weight: np.ndarray, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Samples about `count` indices in proportion to `weight`. Returns them and their inclusion probabilities."""
    chance = np.minimum(count * weight / max(weight.sum(), 1e-30), 1)
    places = np.flatnonzero(rng.random(len(weight)) < chance)
    return places, chance[places]
