"""The pairs that might match, with all their evidence: what guessing and asking both work on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evodedup.blocking.plan import Plan, candidates
from evodedup.evidence.bank import offer, tabulate
from evodedup.evidence.context import Context, Statistics
from evodedup.evidence.registry import RIVAL_VIEWS, direction
from evodedup.formula.nodes import Leaf
from evodedup.matching.graph import FLOOR
from evodedup.matching.matcher import clusters_of
from evodedup.matching.scoring import score_pairs
from evodedup.records.pairs import Pairs, pack, union
from evodedup.records.table import Records
from evodedup.unlabelled.likeness import likeness

NEIGHBOURS = 20  # enough to hold a large entity together
PARTNERS = 5  # enough for a record's partner in another source, and its rivals
REDUNDANT = ("jaro", "same")  # beside edits and rare, they would only cost time
ABSENT = -1
RARELY_HELD = 0.002  # of the pairs


@dataclass(frozen=True)
class Pool:
    context: Context
    """Its candidates are the pool's pairs."""
    within: Sequence[bool]
    likeness: np.ndarray
    cosine: np.ndarray
    """Of the whole records."""
    design: np.ndarray
    """A row of ones, then a row for each piece of evidence, signed so that higher speaks for a match."""

    @property
    def pairs(self) -> Pairs:
        return self.context.candidates

    def __len__(self) -> int:
        return len(self.pairs)

    def clusters(self, probability: np.ndarray, unique: Sequence[bool]) -> np.ndarray:
        return clusters_of(self.context, np.maximum(probability, FLOOR), 0.5, list(unique))

    def together(self, clusters: np.ndarray) -> np.ndarray:
        return clusters[self.pairs.left] == clusters[self.pairs.right]

    def places(self, pairs: Pairs) -> np.ndarray:
        """Where each pair stands in the pool, or ABSENT. Identical rows are stood for by their first."""
        held, wanted = np.r_[self.pairs.packed(), ABSENT], _standing_for(pairs, self.context.records)
        places = np.searchsorted(held[:-1], wanted)
        return np.where(held[places] == wanted, places, ABSENT)

    def leads(self, scores: np.ndarray, lowest: float) -> np.ndarray:
        """How far each pair is ahead of the best other pair that either of its records has with the same source."""
        source, sources, rivals = self.context.records.source, self.context.records.sources, []
        for one, other in ((self.pairs.left, self.pairs.right), (self.pairs.right, self.pairs.left)):
            seat, (best, second) = one * sources + source[other], np.full((2, len(source) * sources), lowest, float)
            np.maximum.at(best, seat, scores)
            is_best = scores >= best[seat]
            is_best &= np.bincount(seat, is_best)[seat] == 1
            np.maximum.at(second, seat[~is_best], scores[~is_best])
            rivals.append(np.where(is_best, second[seat], best[seat]))
        return scores - np.maximum(*rivals)


def _standing_for(pairs: Pairs, records: Records) -> np.ndarray:
    """Packed. As in blocking, identical rows take part once, and are paired only with the next copy."""
    left, right = records.first_like[pairs.left], records.first_like[pairs.right]
    return pack(left, right + ((left == right) & (pairs.left != pairs.right)))


def gather(statistics: Statistics, within: Sequence[bool], also: Pairs) -> Pool:
    """Each record's nearest neighbours, and the pairs of `also`."""
    nearest = candidates(Plan(neighbours=NEIGHBOURS if any(within) else PARTNERS), statistics, within)
    context = Context(statistics, union([nearest.packed(), _standing_for(also, statistics.records)]))
    # Likeness makes the first guess, so evidence about whole records or rivals would only repeat that guess.
    leaves = [
        leaf
        for leaf in offer(statistics, not any(within))
        if leaf.view not in RIVAL_VIEWS and leaf.measure not in REDUNDANT and (leaf.columns or not any(within))
    ]
    cosine, *values = tabulate([Leaf("gram_cosine"), *leaves], context, context.candidates)
    rows = (direction(leaf) * row for leaf, row in zip(leaves, values, strict=True))
    design = np.array([np.ones_like(cosine), *(row for row in rows if np.count_nonzero(row) > RARELY_HELD * len(row))])
    return Pool(context, within, score_pairs(likeness(statistics), context, context.candidates), cosine, design)
