"""From records and a few labels, or none, to the guess that teaches a formula."""

from dataclasses import dataclass

import numpy as np

from evodedup.blocking.plan import searched
from evodedup.config import Config
from evodedup.evidence.bank import prose_columns
from evodedup.evidence.context import Statistics
from evodedup.records.labels import UNLABELLED, Labels
from evodedup.records.pairs import Pairs, pack, union
from evodedup.records.table import Records
from evodedup.resolve.link import choose_within, stated_unique
from evodedup.unlabelled.correct import Corrector
from evodedup.unlabelled.guess import Guess, guess
from evodedup.unlabelled.part import close_knit, only
from evodedup.unlabelled.pool import gather

MOST_RECORDS = 8_000  # of larger data, a part is enough to learn from
FEW_PAIRS = 1_000
FEW_RECORDS, FEW_SHARE = 100, 0.2  # labelled by entity, and as a share of the data


@dataclass(frozen=True)
class Teacher:
    guess: Guess
    """From the records alone."""
    members: np.ndarray
    """For each record of the guess, its place among all the records."""
    asked: np.ndarray
    """The places in the guess's pool of the labelled pairs."""
    match: np.ndarray

    def corrected(self) -> Guess:
        return Corrector(self.guess).corrected(self.asked, self.match)


def are_few(labels: Labels) -> bool:
    """Whether the labels do more by correcting a guess than as a sample of their own."""
    if labels.pairs is not None:
        return 0 < len(labels.pairs) <= FEW_PAIRS
    return 0 < labels.count() <= min(FEW_RECORDS, FEW_SHARE * len(labels.entity))


def consult(records: Records, labels: Labels, config: Config) -> Teacher:
    within = _searched_sources(records, labels, config)
    members = np.union1d(close_knit(records, within, MOST_RECORDS), np.flatnonzero(labels.entity != UNLABELLED))
    part, entities = only(records, members), Labels(labels.entity[members])
    given = entities.matches()
    if labels.pairs is not None:
        given = Pairs(*(np.searchsorted(members, end) for end in (labels.pairs.left, labels.pairs.right)))
    # Identical rows take part once, and are paired only with the next copy.
    left, right = part.first_like[given.left], part.first_like[given.right]
    packed, kept = (
        pack(left, right + (left == right)),
        searched(given, part.source, within) & (given.left != given.right),
    )
    pool = gather(Statistics(part), within, union([packed[kept]]))
    asked, match = np.searchsorted(pool.pairs.packed(), packed[kept]), entities.is_match(given)[kept]
    if labels.pairs is None:
        others = entities.known(pool.pairs)
        others = np.searchsorted(pool.pairs.packed(), others[~entities.is_match(others)].packed())
        asked, match = np.r_[asked, others], np.r_[match, np.zeros(len(others), bool)]
    return Teacher(guess(pool, stated_unique(config, records.sources)), members, asked, match)


def _searched_sources(records: Records, labels: Labels, config: Config) -> list[bool]:
    """Lists of people or places repeat themselves. In a catalogue, what looks like a repeat is mostly a sibling."""
    if config.within is not None or records.sources == 1 or prose_columns(Statistics(records)):
        return choose_within(labels, records, config)
    return [not is_unique for is_unique in stated_unique(config, records.sources) or [False] * records.sources]
