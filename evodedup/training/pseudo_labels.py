"""The starting formula, adapted to the data and corrected by any labels, says which unlabelled rows belong together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evodedup.blocking.plan import searched
from evodedup.config import Config
from evodedup.evidence.context import Statistics
from evodedup.formula.nodes import Leaf, Node
from evodedup.matching.link import choose_within, stated_unique
from evodedup.records.labels import UNLABELLED, Labels
from evodedup.records.pairs import Pairs, union
from evodedup.records.table import Records
from evodedup.training.adapting import adapt
from evodedup.training.answers import constants as c
from evodedup.training.answers.amending import with_matches, with_vetoes
from evodedup.training.answers.patterns import Patterns
from evodedup.training.answers.posterior import Posterior, prior_of
from evodedup.training.pool import ABSENT, Pool, gather
from evodedup.training.sources import may_repeat, repeats_itself
from evodedup.training.starting import StartingModel
from evodedup.training.subsample import connected_sample, only

MOST_RECORDS = 8_000  # of larger data, a part is enough to learn from
ENOUGH_MATCHES = 100  # labelled; with so many, the pseudo-labels have nothing to add
CLEAR = DOUBT = 4.0  # log-odds
RULED_OUT = -1.0  # log-odds
SETTLED = 12.0  # log-odds; a labelled pair is beyond doubt
MOST_MERGED, MOST_SPLIT = 0.03, 0.05  # of the matches


def pseudo_label_weight(labels: Labels) -> float:
    """What a pseudo-label is worth beside a label. It falls as the labels grow."""
    if labels.pairs is None and labels.count() == len(labels.entity):
        return 0
    duplicates = labels.count() - len(np.unique(labels.entity[labels.entity != UNLABELLED]))
    return max(1 - duplicates / ENOUGH_MATCHES, 0)


@dataclass(frozen=True)
class PseudoLabeller:
    patterns: Patterns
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
        return self.patterns.pool

    @property
    def start(self) -> StartingModel:
        return self.patterns.start

    @property
    def unique(self) -> list[bool]:
        return list(self.start.unique)

    @cached_property
    def start_odds(self) -> np.ndarray:
        """For each pair of the pool."""
        return self.pool.score(self.start.formula())

    @cached_property
    def posterior(self) -> Posterior:
        return prior_of(self.patterns, self.start_odds).given(self.asked, self.match)

    @cached_property
    def odds(self) -> np.ndarray:
        """For each pair of the pool, once the labels have had their say."""
        if not len(self.asked):
            return self.start_odds
        probability = self.posterior.probability.astype(float).clip(1e-9, 1 - 1e-9)
        # The posterior allows for a misread column, so it is less sure than a formula, about by half.
        odds = 2 * np.log(probability / (1 - probability))
        odds[self.asked] = np.where(self.match, SETTLED, -SETTLED)
        return odds

    @cached_property
    def entities(self) -> Labels:
        """The pseudo-labels."""
        return Labels(np.unique(self.pool.clusters(self.odds, self.unique), return_inverse=True)[1].astype(np.int32))

    @cached_property
    def is_match(self) -> np.ndarray:
        return self.entities.is_match(self.pool.pairs)

    @cached_property
    def is_ruled_out(self) -> np.ndarray:
        """For each pair of the pool, whether it stays apart for a reason: a veto, or what the answers taught."""
        has_reason = (self.pool.score(self.start.relatives()) < RULED_OUT) | (self.start_odds > 0)
        has_reason[self.asked] = True
        return ~self.is_match & (self.odds < 0) & has_reason

    @cached_property
    def formula(self) -> Node:
        """The starting formula, with exceptions for what the answers taught."""
        formula = self.start.formula()
        if not len(self.asked):
            return formula
        formula = self.with_taught_matches(formula, self.start_odds)
        is_accepted = self.pool.score(formula) > 0
        gain = is_accepted * (c.WRONG_MERGE * self.is_ruled_out - self.is_match)
        return with_vetoes(formula, self.patterns, self.pool.score, gain)

    def with_taught_matches(self, formula: Node, odds: np.ndarray) -> Node:
        """With exceptions for the matches that only answers showed. `odds` are the formula's own, in the pool."""
        is_taught = self.is_match & (self.odds > 0) & (self.start_odds <= 0)
        is_missed = is_taught & ~self.pool.together(self.pool.clusters(odds, self.unique))
        return with_matches(formula, self.patterns, (odds <= 0) * (is_missed - c.WRONG_MERGE * ~self.is_match))

    def accepts(self, clusters: np.ndarray) -> bool:
        """Whether these clusters keep to the clear pseudo-labels. On the doubtful ones they may know better."""
        together, matches = self.pool.together(clusters), self.is_match.sum()
        is_split = self.is_match & (self.odds > CLEAR) & ~together
        return bool(
            (self.is_ruled_out & together).sum() <= MOST_MERGED * matches and is_split.sum() <= MOST_SPLIT * matches
        )

    def worth(self, pairs: Pairs) -> np.ndarray:
        """What each pair's pseudo-label is worth: 1 for a label, and next to nothing for a near miss.

        A formula learns from the clear pairs, and so may settle the doubtful ones by evidence that the teacher lacks.
        """
        places = self.pool.places(pairs)
        odds = np.append(self.odds, -np.inf)[places]  # a pair that is not in the pool is of strangers
        # What merely lacks evidence may well be a match that the teacher missed. A relative or a beaten rival is none.
        is_unproven = ~self.entities.is_match(pairs) & (odds < 0)
        is_vetoed = np.append(self.pool.score(self.start.relatives()) <= self.start_odds, False)[places]
        sure = np.where(is_unproven, np.tanh(odds / np.where(is_vetoed, 1, DOUBT)) ** 2, 1)
        return np.where(np.isin(places, self.asked), 1, self.trust * sure)

    def assumptions(self) -> dict[str, float]:
        """The columns in which matches clearly differ, each with the probability of those matches if that is in doubt.

        That such a difference is harmless is an assumption, until answers bear it out.
        """
        found = {}
        for column in self.patterns.columns:
            differs = self.is_match & (self.pool.score(column.differs) > 1 / 2)
            is_unequal = self.is_match & (self.pool.score(Leaf("same", (column.name,), "unlike")) > 0)
            # Where most unequal values are only mistyped, the formula has weighed them.
            if 2 * differs.sum() > is_unequal.sum():
                found[column.name] = round(float(self.posterior.probability_of(np.flatnonzero(differs)).mean()), 2)
        return {name: max(chance, 1 / 2) for name, chance in found.items() if chance < 1}


def build_labeller(records: Records, labels: Labels, config: Config) -> PseudoLabeller:
    within = may_repeat(records, labels, config, config.knowledge)
    members, drawn = connected_sample(records, within, MOST_RECORDS)
    members = np.union1d(members, np.flatnonzero(labels.entity != UNLABELLED))
    part, entities = only(records, members), Labels(labels.entity[members])
    given = entities.matches() if labels.pairs is None else labels.pairs.among(members)
    sample = np.searchsorted(members, drawn)
    pool = gather(Statistics(part), within, given[searched(given, part.source, within)], sample)
    unique = stated_unique(config, records.sources)
    start = adapt(pool, len(records), unique, config.knowledge)
    if config.within is None and records.sources > 1 and any(within):
        labelled = choose_within(labels, records, config)
        found = repeats_itself(pool, pool.score(start.formula()))
        within = [one or other for one, other in zip(labelled, found, strict=True)]
        if within != list(pool.within):
            pool = gather(pool.context.statistics, within, given[searched(given, part.source, within)], sample)
            start = adapt(pool, len(records), unique, config.knowledge)
    if labels.pairs is None:
        given = union([given.packed(), entities.known(pool.pairs).packed()])
    given = given[pool.places(given) != ABSENT]
    return PseudoLabeller(
        Patterns(pool, start, config.knowledge),
        members,
        pool.places(given),
        entities.is_match(given),
        pseudo_label_weight(labels),
        labels.count(),
    )
