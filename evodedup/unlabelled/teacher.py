"""From records and a few labels, or none, to the guess that teaches a formula."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from evodedup.blocking.plan import searched
from evodedup.config import Config
from evodedup.evidence.bank import prose_columns
from evodedup.evidence.context import Statistics
from evodedup.learners.newton import log_loss
from evodedup.matching.link import choose_within, must_be_unique, stated_unique
from evodedup.records.labels import UNLABELLED, Labels
from evodedup.records.pairs import Pairs, union
from evodedup.records.table import Records
from evodedup.unlabelled.correct import Corrector
from evodedup.unlabelled.guess import SLOPE, Guess, can_teach, guess
from evodedup.unlabelled.part import close_knit, only
from evodedup.unlabelled.pool import gather
from evodedup.unlabelled.stamps import stamps

log = logging.getLogger("evodedup")

MOST_RECORDS = 8_000  # of larger data, a part is enough to learn from
LEVEL_DOUBT = 0.15  # how far the guessed level may be off
MOST_MISJUDGED = 0.25  # of the labelled pairs, which are often the hardest
FEW_PAIRS = 1_000
ONE_SIDED = 10  # pairs; a good guess may draw the same answer every time, but fewer such are likely a mistake
ENOUGH_MATCHES = 100
HARD, FEW_HARD = -3.0, 0.05  # the log-odds above which a labelled non-match can correct a guess, and their share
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

    def entities(self) -> Labels | None:
        """What a formula is to learn from, or None if the duplicates are too few for that."""
        found = self.guess
        if len(self.asked):
            found = replace(found, odds=Corrector(found).odds(self.asked, self.match))
        return found.labels() if can_teach(found.clusters()) else None

    def is_needless(self) -> bool:
        """Whether the labels do better alone. Non-matches drawn at random cannot show a guess where it errs."""
        in_doubt = self.guess.odds[self.asked[~self.match]] > HARD
        return bool(self.match.sum() >= ENOUGH_MATCHES and in_doubt.sum() < FEW_HARD * len(in_doubt))

    def level(self) -> float | None:
        """The likeness at which to cut, moved by the labels. None if they show that likeness is the wrong measure."""
        alike, levels = self.guess.pool.likeness[self.asked], np.arange(1, 100)[:, None] / 100
        surprise = ((levels[:, 0] - self.guess.level) / LEVEL_DOUBT) ** 2 / 2
        level = float(levels[np.argmin(log_loss(SLOPE * (alike - levels), self.match).sum(axis=1) + surprise), 0])
        return level if ((alike >= level) != self.match).sum() <= MOST_MISJUDGED * len(alike) else None


def are_few(labels: Labels) -> bool:
    """Whether the labels do more by correcting a guess than as a sample of their own."""
    if labels.pairs is not None:
        has_both = 0 < labels.is_match(labels.pairs).sum() < len(labels.pairs)
        return len(labels.pairs) <= FEW_PAIRS and (has_both or len(labels.pairs) >= ONE_SIDED)
    is_small = labels.count() <= min(FEW_RECORDS, FEW_SHARE * len(labels.entity))
    return is_small and 1 < labels.entity.max() + 1 < labels.count()


def consult(records: Records, labels: Labels, config: Config) -> Teacher:
    within = _searched_sources(records, labels, config)
    members = np.union1d(close_knit(records, within, MOST_RECORDS), np.flatnonzero(labels.entity != UNLABELLED))
    part, entities = only(records, members), Labels(labels.entity[members])
    given = entities.matches()
    if labels.pairs is not None:
        given = Pairs(*(np.searchsorted(members, end) for end in (labels.pairs.left, labels.pairs.right)))
    given = given[searched(given, part.source, within)]
    pool = gather(Statistics(part), within, given)
    if found := stamps(pool):
        log.info("Left out what differs between rows that are otherwise alike: %s.", ", ".join(found))
        kept = {name: column for name, column in part.columns.items() if name not in found}
        pool = gather(Statistics(replace(part, columns=kept)), within, given)
    if labels.pairs is None:
        given = union([given.packed(), entities.known(pool.pairs).packed()])
    asked, match = pool.places(given), entities.is_match(given)
    return Teacher(guess(pool, stated_unique(config, records.sources)), members, asked, match)


def _searched_sources(records: Records, labels: Labels, config: Config) -> list[bool]:
    """Lists of people or places repeat themselves. In a catalogue, what looks like a repeat is mostly a sibling."""
    if config.within is not None or records.sources == 1 or prose_columns(Statistics(records)):
        return choose_within(labels, records, config)
    return [not is_unique for is_unique in must_be_unique(config, records.sources)]
