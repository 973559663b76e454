"""The starting formula, adapted to the data and corrected by any labels, says which unlabelled rows belong together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evodedup.blocking.plan import searched
from evodedup.config import Config
from evodedup.evidence.context import Statistics
from evodedup.formula.nodes import Node
from evodedup.matching.link import choose_within, stated_unique
from evodedup.records.labels import UNLABELLED, Labels
from evodedup.records.pairs import Pairs, union
from evodedup.records.table import Records
from evodedup.training.adapting import adapt
from evodedup.training.correction import Corrector
from evodedup.training.part import close_knit, only
from evodedup.training.pool import ABSENT, Pool, gather
from evodedup.training.sources import may_repeat, repeats_itself

MOST_RECORDS = 8_000  # of larger data, a part is enough to learn from
ENOUGH_MATCHES = 100  # labelled; with so many, the teacher's verdicts have nothing to add
CLEAR = DOUBT = 4.0  # log-odds
RULED_OUT = -1.0  # log-odds
MOST_MERGED, MOST_SPLIT = 0.03, 0.05  # of the matches


def trust_in_teacher(labels: Labels) -> float:
    """What the teacher's verdict on a pair is worth beside a label. It falls as the labels grow."""
    if labels.pairs is None and labels.count() == len(labels.entity):
        return 0
    duplicates = labels.count() - len(np.unique(labels.entity[labels.entity != UNLABELLED]))
    return max(1 - duplicates / ENOUGH_MATCHES, 0)


@dataclass(frozen=True)
class Teacher:
    corrector: Corrector
    members: np.ndarray
    """For each record of the pool, its place among all the records."""
    asked: np.ndarray
    """The places in the pool of the labelled pairs."""
    match: np.ndarray
    trust: float
    labelled: int
    """The number of records that the user has labelled."""

    @property
    def pool(self) -> Pool:
        return self.corrector.pool

    @property
    def unique(self) -> list[bool]:
        return list(self.corrector.start.unique)

    @property
    def subject(self) -> str:
        return self.corrector.start.subject.name

    @cached_property
    def odds(self) -> np.ndarray:
        """For each pair of the pool."""
        return self.corrector.odds(self.asked, self.match)

    @cached_property
    def formula(self) -> Node:
        return self.corrector.formula(self.asked, self.match)

    @cached_property
    def entities(self) -> Labels:
        return Labels(np.unique(self.pool.clusters(self.odds, self.unique), return_inverse=True)[1].astype(np.int32))

    def accepts(self, clusters: np.ndarray) -> bool:
        """Whether these clusters keep to the verdicts that are clear. On the doubtful ones they may know better."""
        together, is_match = self.pool.together(clusters), self.entities.is_match(self.pool.pairs)
        is_vetoed = ~is_match & (self.odds < 0) & (self.pool.score(self.corrector.start.relatives()) < RULED_OUT)
        is_split = is_match & (self.odds > CLEAR) & ~together
        return bool(
            (is_vetoed & together).sum() <= MOST_MERGED * is_match.sum()
            and is_split.sum() <= MOST_SPLIT * is_match.sum()
        )

    def worth(self, pairs: Pairs) -> np.ndarray:
        """What each pair's verdict in `entities` is worth: 1 for a label, and next to nothing for a near miss.

        A formula learns from the clear pairs, and so may settle the doubtful ones by evidence that the teacher lacks.
        """
        places = self.pool.places(pairs)
        odds = np.append(self.odds, -np.inf)[places]  # a pair that is not in the pool is of strangers
        # What merely lacks evidence may well be a match that the teacher missed. A relative or a beaten rival is none.
        is_unproven = ~self.entities.is_match(pairs) & (odds < 0)
        is_vetoed = np.append(self.pool.score(self.corrector.start.relatives()), 0)[places] <= odds
        sure = np.where(is_unproven, np.tanh(odds / np.where(is_vetoed, 1, DOUBT)) ** 2, 1)
        return np.where(np.isin(places, self.asked), 1, self.trust * sure)


def consult(records: Records, labels: Labels, config: Config) -> Teacher:
    within = may_repeat(records, labels, config)
    members, drawn = close_knit(records, within, MOST_RECORDS)
    members = np.union1d(members, np.flatnonzero(labels.entity != UNLABELLED))
    part, entities = only(records, members), Labels(labels.entity[members])
    given = entities.matches() if labels.pairs is None else labels.pairs.among(members)
    sample = np.searchsorted(members, drawn)
    pool = gather(Statistics(part), within, given[searched(given, part.source, within)], sample)
    unique = stated_unique(config, records.sources)
    start = adapt(pool, len(records), unique)
    if config.within is None and records.sources > 1 and any(within):
        labelled = choose_within(labels, records, config)
        found = repeats_itself(pool, pool.score(start.formula()))
        within = [one or other for one, other in zip(labelled, found, strict=True)]
        if within != list(pool.within):
            pool = gather(pool.context.statistics, within, given[searched(given, part.source, within)], sample)
            start = adapt(pool, len(records), unique)
    if labels.pairs is None:
        given = union([given.packed(), entities.known(pool.pairs).packed()])
    given = given[pool.places(given) != ABSENT]
    return Teacher(
        Corrector(pool, start),
        members,
        pool.places(given),
        entities.is_match(given),
        trust_in_teacher(labels),
        labels.count(),
    )
