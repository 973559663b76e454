"""The pairs that might match: what the starting formula is adapted on, and what questions are chosen from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from evodedup.blocking.keys import Key, Part
from evodedup.blocking.plan import Plan, candidates
from evodedup.evidence.bank import tabulate
from evodedup.evidence.context import Context, Statistics
from evodedup.evidence.registry import measured_with
from evodedup.formula.evaluate import evaluate
from evodedup.formula.nodes import Leaf, Node, leaves
from evodedup.knowledge.meanings import FAMILY_NAME, GIVEN_NAME, MODEL_NUMBER, ORGANISATION
from evodedup.matching.calibrate import sigmoid
from evodedup.matching.graph import FLOOR
from evodedup.matching.matcher import clusters_of
from evodedup.records.pairs import Pairs, pack, union
from evodedup.records.table import Records

NEIGHBOURS = 15  # in a record's own source
PARTNERS = 5  # in another source: enough for its partner and the rivals
PRIOR_RECORDS = 5  # a pseudo-count: when a rate is counted, its expected value weighs as much as so many records
ABSENT = -1


@dataclass(frozen=True)
class Pool:
    context: Context
    """Its candidates are the pool's pairs."""
    plan: Plan
    within: Sequence[bool]
    """For each source, whether it is searched for duplicates of its own."""
    sample: np.ndarray
    """The records to count shares over. Where the pool is a part of the data, those that were drawn into it."""
    evidence: dict[Leaf, np.ndarray] = field(default_factory=dict)
    """What has been measured so far."""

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

    def together(self, clusters: np.ndarray) -> np.ndarray:
        return clusters[self.pairs.left] == clusters[self.pairs.right]

    @cached_property
    def smallest_source(self) -> np.ndarray:
        """The sampled records of the smallest source. Only there can every record have a partner of its own."""
        source = self.records.source[self.sample]
        sizes = np.bincount(source)
        return self.sample[source == np.where(sizes > 0, sizes, len(source) + 1).argmin()]

    def share_with(self, marked: np.ndarray) -> float:
        """The share of the smallest source's distinct records that are in one of the marked pairs."""
        distinct = np.intersect1d(self.smallest_source, self.records.distinct, assume_unique=True)
        held = np.isin(distinct, np.r_[self.pairs.left[marked], self.pairs.right[marked]], kind="table")
        return float(held.sum() / (len(distinct) + PRIOR_RECORDS))

    def places(self, pairs: Pairs) -> np.ndarray:
        """Where each pair stands in the pool, or ABSENT."""
        held = np.r_[self.pairs.packed(), ABSENT]  # the extra entry is for a search that runs past the end
        wanted = _of_representatives(pairs, self.records)
        places = np.searchsorted(held[:-1], wanted)
        return np.where(held[places] == wanted, places, ABSENT)


def _of_representatives(pairs: Pairs, records: Records) -> np.ndarray:
    """The pairs, packed, with each record replaced by the first of the rows that are identical to it.

    As in blocking, a pair of two identical rows becomes the pair of the first and the second of them.
    """
    left, right = records.first_like[pairs.left], records.first_like[pairs.right]
    are_copies = (left == right) & (pairs.left != pairs.right)
    return pack(left, np.where(are_copies, right + 1, right))


def gather(statistics: Statistics, within: Sequence[bool], also: Pairs, sample: np.ndarray) -> Pool:
    """Each record's nearest neighbours, the records that share an identifying value, and the pairs of `also`."""
    plan = Plan(keys=_keys(statistics.records), neighbours=NEIGHBOURS if any(within) else PARTNERS)
    found = candidates(plan, statistics, within)
    pairs = union([found.packed(), _of_representatives(also, statistics.records)])
    return Pool(Context(statistics, pairs), plan, within, sample)


def _keys(records: Records) -> tuple[Key, ...]:
    """Blocking keys on the identifying columns. Neighbours go by the whole record, which may drown those."""
    columns = {name: column.meaning for name, column in records.columns.items() if not column.is_group}
    keys = [[Part(column=name)] for name, meaning in columns.items() if meaning.identifying or meaning is MODEL_NUMBER]
    keys += [[Part(column=name, take="initials")] for name, meaning in columns.items() if meaning is ORGANISATION]
    named = {meaning: name for name, meaning in columns.items()}
    if GIVEN_NAME in named and FAMILY_NAME in named:
        keys.append([Part(column=named[GIVEN_NAME]), Part(column=named[FAMILY_NAME])])
    return tuple(Key(parts=tuple(parts), sort_by=parts[0].column) for parts in keys[:100])
