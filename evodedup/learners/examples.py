"""The labelled pairs that a learner sees, with all their evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evodedup.blocking.plan import searched
from evodedup.evidence.bank import tabulate
from evodedup.evidence.context import Context
from evodedup.evidence.registry import RIVAL_VIEWS, cost
from evodedup.formula.evaluate import evaluate
from evodedup.formula.nodes import Leaf, Node
from evodedup.records.labels import UNLABELLED, Labels
from evodedup.records.pairs import Pairs, pack, union

MOST_MATCHES = 6_000
HARDEST_OTHERS = 2_000
ORPHAN_SHARE = 0.3
NEARLY_BEST = 0.1
CHIMERAS = 2_000
CHIMERA_WEIGHT = 6  # of all together, in pairs
STRANGERS = 1_000


@dataclass(frozen=True)
class Examples:
    leaves: tuple[Leaf, ...]
    costs: np.ndarray
    """For each leaf, rough nanoseconds a pair."""
    values: np.ndarray
    """A row for each leaf and a column for each example."""
    match: np.ndarray
    count: np.ndarray
    """How many pairs each example stands for."""
    weight: np.ndarray
    """The same in independent observations: the pairs of a large entity are worth about its records."""
    folds: np.ndarray
    """Two rows: the validation fold of each example's left and right entity."""

    def __len__(self) -> int:
        return len(self.match)

    def __getitem__(self, chosen: np.ndarray) -> "Examples":
        return Examples(self.leaves, self.costs, *(np.ascontiguousarray(a[..., chosen]) for a in self._arrays()))

    def __add__(self, more: "Examples") -> "Examples":
        both = zip(self._arrays(), more._arrays(), strict=True)
        return Examples(self.leaves, self.costs, *(np.concatenate(two, axis=-1) for two in both))

    def _arrays(self) -> tuple[np.ndarray, ...]:
        return self.values, self.match, self.count, self.weight, self.folds

    @cached_property
    def row_of(self) -> dict[Leaf, int]:
        return {leaf: row for row, leaf in enumerate(self.leaves)}

    def score(self, formula: Node) -> np.ndarray:
        return np.broadcast_to(evaluate(formula, lambda leaf: self.values[self.row_of[leaf]]), len(self))

    def share_in(self, fold: int) -> np.ndarray:
        """1 for the examples inside a fold, a half for those that cross into another, 0 for those to fit on."""
        return (self.folds == fold).mean(axis=0)


def build_examples(
    context: Context, within: Sequence[bool], labels: Labels, folds: np.ndarray, leaves: Sequence[Leaf]
) -> Examples:
    known, count = _thinned(context, labels, labels.known(context.candidates))
    extra = _beyond_blocking(context, within, labels, known)
    pairs = Pairs(np.r_[known.left, extra.left], np.r_[known.right, extra.right])
    count, sizes = np.r_[count, np.ones(len(extra))], labels.sizes()
    examples = Examples(
        leaves=tuple(leaves),
        costs=np.array([cost(leaf, context.statistics) for leaf in leaves]),
        values=tabulate(leaves, context, pairs),
        match=labels.is_match(pairs),
        count=count,
        weight=count * np.minimum(4 / (sizes[pairs.left] + sizes[pairs.right]), 1),
        folds=folds[np.array([pairs.left, pairs.right])],
    )
    return examples + _orphans(examples, context, pairs, labels) + _chimeras(examples, context, pairs)


def _beyond_blocking(context: Context, within: Sequence[bool], labels: Labels, known: Pairs) -> Pairs:
    """Some random non-matches, or the formula would take for granted whatever the candidates all share."""
    if labels.pairs is not None:
        return known[:0]
    members = np.flatnonzero(labels.entity != UNLABELLED)
    drawn = union([pack(*np.random.default_rng(0).choice(members, (2, STRANGERS)))])
    strangers = drawn[~labels.is_match(drawn) & searched(drawn, context.records.source, within)]
    missed = labels.matches()[
        : 0 if labels.is_match(known).any() else STRANGERS
    ]  # blocking found no match to learn from
    return union([np.setdiff1d(strangers.packed(), known.packed()), missed.packed()])


def _thinned(context: Context, labels: Labels, pairs: Pairs) -> tuple[Pairs, np.ndarray]:
    """All the non-matches that look most alike and ever fewer of the rest, each with the number it stands for."""
    match = labels.is_match(pairs)
    chance, others = np.full(len(pairs), min(MOST_MATCHES / max(match.sum(), 1), 1.0)), np.flatnonzero(~match)
    alike = tabulate([Leaf("gram_cosine")], context, pairs[others])[0]
    chance[others[np.argsort(-alike, kind="stable")]] = np.minimum(HARDEST_OTHERS / np.arange(1, len(others) + 1), 1)
    kept = pairs.draws(context.records) <= chance
    return pairs[kept], 1 / chance[kept]


def _orphans(examples: Examples, context: Context, pairs: Pairs, labels: Labels) -> Examples:
    """The non-matches that would be a record's best if its partner were absent, as they would look then.

    Where every record of the sample has a partner, a formula would else learn that the best of any lot is a match.
    """
    rows = [row for row, leaf in enumerate(examples.leaves) if leaf.view in RIVAL_VIEWS]
    bereft = Context(context.statistics, context.candidates[~labels.is_match(context.candidates)])
    rivals = tabulate([examples.leaves[row] for row in rows], bereft, pairs)
    promoted = ~examples.match & ((rivals < NEARLY_BEST) & (examples.values[rows] > rivals)).any(axis=0)
    orphans = examples[promoted]
    orphans.values[rows] = rivals[:, promoted]
    return replace(orphans, count=orphans.count * ORPHAN_SHARE, weight=orphans.weight * ORPHAN_SHARE)


def _chimeras(examples: Examples, context: Context, pairs: Pairs) -> Examples:
    """Matches with half their columns taken from a stranger, as faint non-matches.

    Large data has look-alikes of every sort, such as relatives, of which a sample holds next to none. So a pattern
    of agreement that the sample's matches never show should not pass for a match.
    """
    matches, rng = np.flatnonzero(examples.match), np.random.default_rng(0)
    if any(not leaf.columns or leaf.view in RIVAL_VIEWS for leaf in examples.leaves):
        return examples[matches[:0]]
    weight = examples.weight[matches]
    picks = rng.choice(matches, CHIMERAS, p=weight / weight.sum())
    strangers = Pairs(pairs.left[picks], rng.integers(len(context.records), size=CHIMERAS))
    is_taken = {name: rng.random(CHIMERAS) < 0.5 for name in context.records.columns}
    taken = [np.any([is_taken[name] for name in leaf.columns], axis=0) for leaf in examples.leaves]
    made, share = examples[picks], np.full(CHIMERAS, CHIMERA_WEIGHT / CHIMERAS)
    values = np.where(taken, tabulate(examples.leaves, context, strangers), made.values)
    return replace(made, values=values, match=~made.match, count=share, weight=share)
