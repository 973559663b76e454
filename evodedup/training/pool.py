"""The pool: the candidate pairs on which the starting formula is fitted, and from which questions are chosen."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from evodedup.arrays.hashing import places_among
from evodedup.blocking.keys import Key, Part
from evodedup.blocking.plan import Plan, candidates
from evodedup.evidence.bank import tabulate
from evodedup.evidence.context import Context, Statistics
from evodedup.evidence.registry import measured_with
from evodedup.formula.evaluate import evaluate
from evodedup.formula.nodes import Leaf, Node, leaves
from evodedup.matching.calibrate import sigmoid
from evodedup.matching.graph import FLOOR
from evodedup.matching.matcher import clusters_of
from evodedup.records.column import Column
from evodedup.records.pairs import Pairs, pack, union
from evodedup.records.table import Records
from evodedup.training import constants as c

MOST_KEYS = 100  # the limit on `Plan.keys`
ABSENT = -1  # what `places_among` returns for a value that it does not find


@dataclass(frozen=True)
class Pool:
    context: Context
    """Holds the records and, as `candidates`, the pool's pairs."""
    plan: Plan
    within: Sequence[bool]
    """For each source, whether it is searched for duplicates of its own."""
    sample: np.ndarray
    """Indices of the records used to estimate rates. If the data was subsampled, only the randomly drawn ones."""
    evidence: dict[Leaf, np.ndarray] = field(default_factory=dict)
    """A cache of the values of each leaf."""

    @property
    def pairs(self) -> Pairs:
        return self.context.candidates

    @property
    def records(self) -> Records:
        return self.context.records

    def __len__(self) -> int:
        return len(self.pairs)

    def score(self, formula: Node) -> np.ndarray:
        lacking = (leaf for leaf in leaves(formula) if leaf not in self.evidence)
        new = list(dict.fromkeys(other for leaf in lacking for other in measured_with(leaf)))
        self.evidence.update(zip(new, tabulate(new, self.context, self.pairs), strict=True))
        return np.broadcast_to(evaluate(formula, self.evidence.__getitem__), len(self)).astype(float)

    def clusters(self, log_odds: np.ndarray, unique: Sequence[bool]) -> np.ndarray:
        return clusters_of(self.context, np.maximum(sigmoid(log_odds), FLOOR), 0.5, list(unique))

    @cached_property
    def is_link(self) -> np.ndarray:
        """For each pair, whether its records are from different sources."""
        return self.records.source[self.pairs.left] != self.records.source[self.pairs.right]

    def together(self, clusters: np.ndarray) -> np.ndarray:
        return clusters[self.pairs.left] == clusters[self.pairs.right]

    @cached_property
    def smallest_source(self) -> np.ndarray:
        """Indices of the sampled records in the smallest source. Only there can every record have its own match."""
        source = self.records.source[self.sample]
        sizes = np.bincount(source)
        return self.sample[source == np.where(sizes > 0, sizes, len(source) + 1).argmin()]

    def share_with(self, marked: np.ndarray, column: Column | None = None) -> float:
        """The share of the smallest source's distinct records (or values of `column`) that are in a marked pair."""
        codes = self.records.first_like if column is None else column.codes
        held = np.unique(codes[self.smallest_source[self.degrees(marked)[self.smallest_source] > 0]])
        return len(held) / (len(np.unique(codes[self.smallest_source])) + c.PRIOR_RECORDS)

    def degrees(self, marked: np.ndarray) -> np.ndarray:
        """For each record, the number of the marked pairs that it is in."""
        return np.bincount(np.r_[self.pairs.left[marked], self.pairs.right[marked]], minlength=len(self.records))

    def holds(self, formula: Node) -> np.ndarray:
        """For each pair, whether a formula that runs from 0 to 1 is above 1/2."""
        return self.score(formula) > 1 / 2

    def find(self, pairs: Pairs) -> np.ndarray:
        """The index of each pair in the pool, or ABSENT."""
        return places_among(_of_representatives(pairs, self.records), self.pairs.packed())


def _of_representatives(pairs: Pairs, records: Records) -> np.ndarray:
    """Replaces each record of the pairs by the first row identical to it, and returns the pairs packed.

    As in blocking, a pair of two identical rows becomes the pair of the first and the second of them.
    """
    left, right = records.first_like[pairs.left], records.first_like[pairs.right]
    are_copies = (left == right) & (pairs.left != pairs.right)
    return pack(left, np.where(are_copies, right + 1, right))


def build_pool(statistics: Statistics, within: Sequence[bool], also: Pairs, sample: np.ndarray) -> Pool:
    """Builds a pool from nearest neighbours, pairs that share an identifying value, and the pairs in `also`."""
    plan = Plan(keys=_keys(statistics.records), neighbours=c.NEIGHBOURS if any(within) else c.PARTNERS)
    found = candidates(plan, statistics, within)
    pairs = union([found.packed(), _of_representatives(also, statistics.records)])
    return Pool(Context(statistics, pairs), plan, within, sample)


def _keys(records: Records) -> tuple[Key, ...]:
    """Blocking keys on the identifying columns, whose agreement the whole-record neighbour search may overlook."""
    columns = {name: column.meaning for name, column in records.columns.items() if not column.is_group}
    named = {meaning.name: name for name, meaning in columns.items()}
    keys = []
    for name, meaning in columns.items():
        for others in [[]] if meaning.identifying else meaning.comparison.keys:
            if named.keys() >= set(others):
                keys.append([Part(column=name), *(Part(column=named[other]) for other in others)])
        if meaning.comparison.keys_initials:
            keys.append([Part(column=name, take="initials")])
    return tuple(Key(parts=tuple(parts), sort_by=parts[0].column) for parts in keys[:MOST_KEYS])
