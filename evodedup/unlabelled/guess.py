"""Guessing which pairs match: likeness names the first ones, and the columns then vouch for one another."""

from dataclasses import dataclass

import numpy as np

from evodedup.evidence.bank import prose_columns
from evodedup.learners.newton import fit
from evodedup.matching.calibrate import sigmoid
from evodedup.records.labels import UNLABELLED, Labels
from evodedup.unlabelled.pool import Pool

SLOPE = 20  # log-odds for a unit of likeness: 0.1 above the level is a probability of 0.88
LEVELS = np.arange(25, 81, 5) / 100
"""Of likeness. Below the first, pairs are strangers in any data; above the last, they are clear duplicates."""
WARY_LEVEL = 0.5  # the lowest where the records are too few to show a valley
BAND = 0.05  # on each side of a level
LUCK = 3  # records
CLEAR_SHARE = 0.2  # of the records with duplicates, at least so many have a clear one
FEWEST_TO_TEACH = 15  # entities with duplicates
DOUBT = -1.0  # log-odds above which a non-match may well be a match that the guess missed
DISTRUST = 10  # guessed pairs that are worth one label, so that the weights spread over many columns

ROUNDS = 2
LIFT = 0.7  # log-odds; the matches that were missed were taught as non-matches
MOST_MATCHES = 5_000
EASY, EASY_KEPT = 0.35, 0.1  # of the non-matches below this cosine, a share will do

LINK_ROUNDS = 2
LINK_LIFT = 2.5  # log-odds; only the clearest links were taught
LINK_COSINE, LINK_LEAD, ODDS_LEAD = 0.3, 0.1, 1.0
LINKED_SHARE = 0.25  # of the smallest source; about half as many have a clear favourite by chance
NO_RIVAL = -20.0


@dataclass(frozen=True)
class Guess:
    pool: Pool
    odds: np.ndarray
    """For each pair of the pool, the log-odds of a match."""
    unique: list[bool]
    level: float
    """The likeness from which duplicates outnumber look-alikes."""

    def clusters(self) -> np.ndarray:
        return self.pool.clusters(sigmoid(self.odds), self.unique)

    def labels(self) -> Labels:
        """The clusters as entities. A record that nearly joined a larger one is left unlabelled, not called another."""
        clusters, pairs = self.clusters(), self.pool.pairs
        near, sizes = pairs[(self.odds > DOUBT) & ~self.pool.together(clusters)], np.bincount(clusters)[clusters]
        is_kept = np.ones(len(clusters), bool)
        if not any(self.unique):  # else the nearly joined are rivals, and the best of non-matches
            is_kept[near.left[sizes[near.left] < sizes[near.right]]] = False
            is_kept[near.right[sizes[near.right] < sizes[near.left]]] = False
        entity = np.full(len(clusters), UNLABELLED, np.int32)
        entity[is_kept] = np.unique(clusters[is_kept], return_inverse=True)[1]
        return Labels(entity)


def guess(pool: Pool, unique: list[bool] | None) -> Guess:
    """`unique` is what the user says about the links, if anything."""
    level, sources = _level(pool), pool.context.records.sources
    if (links := _clear_links(pool)) is not None:
        return _linked(Guess(pool, np.zeros(len(pool)), unique or [True] * sources, level), links)
    return _grouped(Guess(pool, SLOPE * (pool.likeness - level), unique or [False] * sources, level))


def can_teach(clusters: np.ndarray) -> bool:
    return bool((np.bincount(clusters) > 1).sum() >= FEWEST_TO_TEACH)


def _level(pool: Pool) -> float:
    """Records whose best partner is a look-alike thin out as likeness rises. Duplicates begin in that valley."""
    best = np.zeros(len(pool.context.records))
    for end in (pool.pairs.left, pool.pairs.right):
        np.maximum.at(best, end, pool.likeness)
    near, above = (abs(best[:, None] - LEVELS) < BAND).sum(axis=0), (best[:, None] > LEVELS).sum(axis=0)
    in_valley = near <= near.min() + np.sqrt(near.min()) + LUCK
    fits = in_valley & (above[-1] >= CLEAR_SHARE * above) & (above[-1] > 0)
    fits &= (above >= 2 * FEWEST_TO_TEACH) | (LEVELS >= WARY_LEVEL)
    return float(LEVELS[fits.argmax() if fits.any() else -1])


def _grouped(found: Guess) -> Guess:
    """Whole clusters teach each round, so a pair that only a third record joins is learned too."""
    pool, draws = found.pool, found.pool.pairs.draws(found.pool.context.records)
    lift = LIFT * (found.level == LEVELS[0])  # where look-alikes abound, it would let them in
    for _ in range(ROUNDS):
        if not can_teach(clusters := found.clusters()):
            break
        match, sizes = pool.together(clusters), np.bincount(clusters)[clusters]
        kept = np.where(match, min(MOST_MATCHES / match.sum(), 1), np.where(pool.cosine > EASY, 1, EASY_KEPT))
        weight = np.minimum(4 / (sizes[pool.pairs.left] + sizes[pool.pairs.right]), 1) * (draws <= kept) / kept
        found = Guess(pool, _taught(pool, match, weight) + lift, found.unique, found.level)
    return found


def _clear_links(pool: Pool) -> np.ndarray | None:
    """The pairs that are each other's favourite by far, if the sources are catalogues that overlap widely.

    Two descriptions of one thing may share less than those of two siblings, so no level of likeness parts them.
    """
    if any(pool.within) or not prose_columns(pool.context.statistics):
        return None
    links = (pool.leads(pool.cosine, 0) > LINK_LEAD) & (pool.cosine > LINK_COSINE)
    smallest = np.bincount(pool.context.records.source).min()
    return links if links.sum() >= max(LINKED_SHARE * smallest, FEWEST_TO_TEACH) else None


def _linked(found: Guess, links: np.ndarray) -> Guess:
    """The other candidates of a linked record are the hardest non-matches that there are."""
    pool, left, right = found.pool, found.pool.pairs.left, found.pool.pairs.right
    for _ in range(LINK_ROUNDS):
        is_linked = np.zeros(len(pool.context.records), bool)
        is_linked[left[links]] = is_linked[right[links]] = True
        odds = _taught(pool, links, is_linked[left] | is_linked[right]) + LINK_LIFT
        leads = pool.leads(odds, NO_RIVAL)
        found = Guess(pool, odds + np.minimum(leads, 0), found.unique, found.level)
        links = (odds > 0) & (leads > ODDS_LEAD)
    return found


def _taught(pool: Pool, match: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Log-odds for every pair, from those that have a weight."""
    used = np.flatnonzero(weight)
    trust, start = (weight[used] / DISTRUST).astype(np.float32), np.zeros(len(pool.design))
    weights = fit(pool.design.take(used, axis=1), match[used], trust, start).weights
    return (weights.astype(np.float32) @ pool.design).astype(float)
