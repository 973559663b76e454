"""The labelled pairs that a learner sees, with all their evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evodedup.evidence.bank import tabulate
from evodedup.evidence.context import Context
from evodedup.evidence.registry import RIVAL_VIEWS, cost
from evodedup.formula.evaluate import evaluate
from evodedup.formula.nodes import Leaf, Node
from evodedup.records.labels import Labels
from evodedup.records.pairs import Pairs
import os
T = lambda k, d: float(os.environ.get(k, d))

MOST_MATCHES = 6_000
HARDEST_OTHERS = 2_000
ORPHAN_SHARE = T("ORPH", 0.3)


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
    made_up: np.ndarray

    def __len__(self) -> int:
        return len(self.match)

    def __getitem__(self, chosen: np.ndarray) -> "Examples":
        by_example = ("values", "match", "count", "weight", "folds", "made_up")
        return replace(self, **{name: np.ascontiguousarray(getattr(self, name)[..., chosen]) for name in by_example})

    @cached_property
    def row_of(self) -> dict[Leaf, int]:
        return {leaf: row for row, leaf in enumerate(self.leaves)}

    def score(self, formula: Node) -> np.ndarray:
        return np.broadcast_to(evaluate(formula, lambda leaf: self.values[self.row_of[leaf]]), len(self))

    def share_in(self, fold: int) -> np.ndarray:
        """1 for the examples inside a fold, a half for those that cross into another, 0 for those to fit on."""
        return (self.folds == fold).mean(axis=0)


def build_examples(context: Context, pairs: Pairs, labels: Labels, folds: np.ndarray, leaves: Sequence[Leaf]) -> Examples:
    pairs, count = _thinned(context, pairs, labels.is_match(pairs))
    if labels.pairs is None and T("RND", 1):
        r = np.random.default_rng(0).integers(len(context.records), size=(2, 1000))
        r = Pairs(r.min(0), r.max(0)); r = r[~labels.is_match(r) & ((context.records.source[r.left] != context.records.source[r.right]) | (context.records.sources == 1))]
        pairs, count = Pairs(np.r_[pairs.left, r.left], np.r_[pairs.right, r.right]), np.r_[count, np.full(len(r), T("RND", 1))]
    match, values = labels.is_match(pairs), tabulate(leaves, context, pairs)
    sizes = labels.sizes()
    examples = Examples(
        leaves=tuple(leaves),
        costs=np.array([cost(leaf, context.statistics) for leaf in leaves]),
        values=values,
        match=match,
        count=count,
        weight=count * np.minimum(4 / (sizes[pairs.left] + sizes[pairs.right]), 1) ** T("WP", 1),
        folds=folds[np.array([pairs.left, pairs.right])],
        made_up=np.zeros(len(pairs), bool),
    )
    extra = [_orphans(examples, context, pairs, labels), _chimeras(examples, context, pairs)]
    by_example = ("values", "match", "count", "weight", "folds", "made_up")
    return replace(examples, **{n: np.concatenate([getattr(e, n) for e in (examples, *extra)], axis=-1) for n in by_example})


def _thinned(context: Context, pairs: Pairs, match: np.ndarray) -> tuple[Pairs, np.ndarray]:
    """All the non-matches that look most alike and ever fewer of the rest, each with the number it stands for."""
    chance, others = np.full(len(pairs), min(MOST_MATCHES / max(match.sum(), 1), 1.0)), np.flatnonzero(~match)
    alike = tabulate([Leaf("gram_cosine")], context, pairs[others])[0]
    chance[others[np.argsort(-alike, kind="stable")]] = np.minimum(HARDEST_OTHERS / np.arange(1, len(others) + 1), 1)
    kept = pairs.draws(context.records) <= chance
    return pairs[kept], 1 / chance[kept]


def _orphans(examples: Examples, context: Context, pairs: Pairs, labels: Labels) -> Examples:
    """The non-matches as they would look if their records had no partner to outdo them."""
    rows = [row for row, leaf in enumerate(examples.leaves) if leaf.view in RIVAL_VIEWS]
    bereft = Context(context.statistics, context.candidates[~labels.is_match(context.candidates)])
    rivals = tabulate([examples.leaves[row] for row in rows], bereft, pairs)
    changed = ~examples.match & (examples.values[rows] - rivals > 0).any(axis=0)
    if changed.any():
        nearest = rivals[[i for i, row in enumerate(rows) if examples.leaves[row].view != "rival"] or slice(None)].min(axis=0)
        changed &= (nearest < 0.05) & (ORPHAN_SHARE > 0)
    orphans = examples[changed]
    orphans.values[rows] = rivals[:, changed]
    return replace(orphans, count=orphans.count * ORPHAN_SHARE, weight=orphans.weight * ORPHAN_SHARE, made_up=~orphans.match)


def _chimeras(examples: Examples, context: Context, pairs: Pairs) -> Examples:
    rng = np.random.default_rng(0)
    share = T("CHIM", 0)
    pos = np.flatnonzero(examples.match)
    if not share or any(not leaf.columns or leaf.view in RIVAL_VIEWS for leaf in examples.leaves):
        return examples[pos[:0]]
    n = 3000
    picks = rng.choice(pos, n, p=examples.weight[pos] / examples.weight[pos].sum())
    made = examples[picks]
    strangers = tabulate(examples.leaves, context, Pairs(pairs.left[picks], rng.integers(len(context.records), size=n)))
    names = list(context.records.columns)
    swap = dict(zip(names, rng.random((len(names), n)) < T("CHP", 0.5)))
    for row, leaf in enumerate(examples.leaves):
        m = np.any([swap[c] for c in leaf.columns], axis=0)
        made.values[row, m] = strangers[row, m]
    w = np.full(n, share * examples.weight[pos].sum() / n)
    return replace(made, match=~made.match, weight=w, count=w, made_up=made.match)
