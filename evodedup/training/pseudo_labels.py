"""Pseudo-labels: the clusters found by the starting formula, adapted to the data and corrected by user answers."""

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
from evodedup.training import constants as c
from evodedup.training.answers.exceptions import with_matches, with_vetoes
from evodedup.training.answers.patterns import Patterns
from evodedup.training.answers.posterior import Posterior, prior_of
from evodedup.training.pool import ABSENT, Pool, build_pool
from evodedup.training.start.adapting import adapt
from evodedup.training.start.model import StartingModel
from evodedup.training.start.sources import may_repeat, repeats_itself
from evodedup.training.subsample import connected_sample, only


def pseudo_label_weight(labels: Labels) -> float:
    """A pseudo-label's weight relative to a real label. Falls linearly to 0 at ENOUGH_MATCHES labelled duplicates."""
    if labels.pairs is None and labels.count() == len(labels.entity):
        return 0
    duplicates = labels.count() - len(np.unique(labels.entity[labels.entity != UNLABELLED]))
    return max(1 - duplicates / c.ENOUGH_MATCHES, 0)


@dataclass(frozen=True)
class PseudoLabeller:
    """Labels candidate pairs by the starting formula and user answers. Arrays are per pair, unless stated."""

    patterns: Patterns
    members: np.ndarray
    """For each record of the pool, its index among all the records."""
    asked: np.ndarray
    """The indices of the pairs that the user has labelled."""
    match: np.ndarray
    """The user's label for each pair in `asked`."""
    weight: float
    """The weight of a pseudo-label, relative to 1 for a user's label."""
    labelled: int
    """The number of records that the user has labelled."""

    @property
    def pool(self) -> Pool:
        return self.patterns.pool

    @property
    def start(self) -> StartingModel:
        return self.patterns.start

    @cached_property
    def start_odds(self) -> np.ndarray:
        return self.pool.score(self.start.formula())

    @cached_property
    def posterior(self) -> Posterior:
        return prior_of(self.patterns, self.start_odds).given(self.asked, self.match)

    @cached_property
    def odds(self) -> np.ndarray:
        """The log-odds of a match, given the user's labels."""
        if not len(self.asked):
            return self.start_odds
        probability = self.posterior.probability.astype(float).clip(1e-9, 1 - 1e-9)
        # `prior_of` halves the formula's log-odds, so double the posterior's to return to the formula's scale.
        odds = 2 * np.log(probability / (1 - probability))
        odds[self.asked] = np.where(self.match, np.inf, -np.inf)
        return odds

    @cached_property
    def entities(self) -> Labels:
        """The pseudo-labels: an entity for each record of the pool."""
        clusters = self.pool.clusters(self.odds, self.start.unique)
        return Labels(np.unique(clusters, return_inverse=True)[1].astype(np.int32))

    @cached_property
    def is_match(self) -> np.ndarray:
        return self.entities.is_match(self.pool.pairs)

    @cached_property
    def is_ruled_out(self) -> np.ndarray:
        """Whether a pair stays apart because of a veto or the answers, and not just for lack of evidence."""
        has_reason = (self.pool.score(self.start.relatives()) < c.UNIDENTIFIED) | (self.start_odds > 0)
        has_reason[self.asked] = True
        return ~self.is_match & (self.odds < 0) & has_reason

    @cached_property
    def formula(self) -> Node:
        """The starting formula, plus exceptions for the pairs on which the user's answers overrule it."""
        formula = self.start.formula()
        if not len(self.asked):
            return formula
        formula = self.with_taught_matches(formula, self.start_odds)
        is_accepted = self.pool.score(formula) > 0
        gain = is_accepted * (c.WRONG_MERGE * self.is_ruled_out - self.is_match)
        return with_vetoes(formula, self.patterns, self.pool.score, gain)

    def with_taught_matches(self, formula: Node, odds: np.ndarray) -> Node:
        """Adds exceptions for matches that were found only through the answers. `odds` are `formula`'s log-odds."""
        is_taught = self.is_match & (self.odds > 0) & (self.start_odds <= 0)
        is_missed = is_taught & ~self.pool.together(self.pool.clusters(odds, self.start.unique))
        return with_matches(formula, self.patterns, (odds <= 0) * (is_missed - c.WRONG_MERGE * ~self.is_match))

    def accepts(self, clusters: np.ndarray) -> bool:
        """Whether the clusters agree closely enough with the clear pseudo-labels. Doubtful ones are not checked."""
        together, matches = self.pool.together(clusters), self.is_match.sum()
        merged = (self.is_ruled_out & together).sum()
        split = (self.is_match & (self.odds > c.CLEAR) & ~together).sum()
        return bool(merged <= c.MOST_MERGED * matches and split <= c.MOST_SPLIT * matches)

    def agreement(self, clusters: np.ndarray) -> float:
        """The F1 of the clusters against the pseudo-labels."""
        together = self.pool.together(clusters)
        return 2 * (together & self.is_match).sum() / max(together.sum() + self.is_match.sum(), 1)

    def weights(self, pairs: Pairs) -> np.ndarray:
        """Each pair's training weight: 1 if the user labelled it, and nearly 0 for a borderline non-match.

        A formula thus learns from the clear pairs, and is free to decide borderline ones by other evidence.
        """
        found = self.pool.find(pairs)
        odds = np.append(self.odds, -np.inf)[found]  # a pair that is not in the pool is a sure non-match
        # Down-weight non-matches near log-odds 0, which may be missed matches. Vetoed ones regain full weight sooner.
        is_unproven = ~self.entities.is_match(pairs) & (odds < 0)
        is_vetoed = np.append(self.pool.score(self.start.relatives()) <= self.start_odds, False)[found]
        certainty = np.where(is_unproven, np.tanh(odds / np.where(is_vetoed, 1, c.CLEAR)) ** 2, 1)
        return np.where(np.isin(found, self.asked), 1, self.weight * certainty)

    def assumptions(self) -> dict[str, float]:
        """Maps each column in which some matches clearly differ to the probability that those matches are right.

        Until answers confirm it, the model only assumes that a difference in such a column is harmless.
        """
        found = {}
        for column in self.patterns.columns:
            differs = self.is_match & self.pool.holds(column.differs)
            is_unequal = self.is_match & self.pool.holds(Leaf("same", (column.name,), "unlike"))
            # Record no assumption if most unequal values are mere typos: the formula's probability covers those.
            if 2 * differs.sum() > is_unequal.sum():
                found[column.name] = round(float(self.posterior.probability_of(np.flatnonzero(differs)).mean()), 2)
        return {name: max(chance, 1 / 2) for name, chance in found.items() if chance < 1}


def build_labeller(records: Records, labels: Labels, config: Config) -> PseudoLabeller:
    within = may_repeat(records, labels, config)
    members, drawn = connected_sample(records, within, c.MOST_RECORDS)
    members = np.union1d(members, np.flatnonzero(labels.entity != UNLABELLED))
    statistics, entities = Statistics(only(records, members), caches_pairs=True), Labels(labels.entity[members])
    given = entities.matches() if labels.pairs is None else labels.pairs.among(members)

    def adapted(within: list[bool]) -> tuple[Pool, StartingModel]:
        also = given[searched(given, statistics.records.source, within)]
        pool = build_pool(statistics, within, also, np.searchsorted(members, drawn))
        return pool, adapt(pool, len(records), stated_unique(config, records.sources), config.knowledge)

    pool, start = adapted(within)
    if config.within is None and records.sources > 1 and any(within):
        by_labels, by_data = choose_within(labels, records, config), repeats_itself(pool, pool.score(start.formula()))
        if (confirmed := [one or other for one, other in zip(by_labels, by_data, strict=True)]) != within:
            pool, start = adapted(confirmed)
    if labels.pairs is None:
        given = union([given.packed(), entities.known(pool.pairs).packed()])
    given = given[pool.find(given) != ABSENT]
    patterns, weight = Patterns(pool, start, config.knowledge), pseudo_label_weight(labels)
    return PseudoLabeller(patterns, members, pool.find(given), entities.is_match(given), weight, labels.count())
