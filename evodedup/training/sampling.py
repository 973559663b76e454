"""Drawing the examples to learn from out of the labelled pairs."""

from collections.abc import Sequence

import numpy as np

from evodedup.blocking.plan import Plan, searched
from evodedup.evidence.bank import tabulate
from evodedup.evidence.context import Context
from evodedup.evidence.registry import cost
from evodedup.formula.nodes import Leaf
from evodedup.knowledge.kinds import Knowledge
from evodedup.learners.examples import Examples
from evodedup.matching.scoring import score_pairs
from evodedup.records.labels import UNLABELLED, Labels
from evodedup.records.pairs import Pairs, joined, pack, union
from evodedup.training.adapting import unadapted
from evodedup.training.pool import Pool
from evodedup.training.pseudo_labels import PseudoLabeller
from evodedup.training.synthetic_negatives import coincidences, synthetic_negatives

MOST_MATCHES = 6_000
HARDEST_OTHERS = 2_000
STRANGERS = 1_000


def build_examples(
    context: Context,
    within: Sequence[bool],
    labels: Labels,
    folds: np.ndarray,
    leaves: Sequence[Leaf],
    labeller: PseudoLabeller | None,
    knowledge: Knowledge,
) -> Examples:
    """With a teacher, `labels` are its pseudo-labels, and each weighs what it is worth."""
    known, count = _thinned(context, labels, labels.known(context.candidates))
    extra = _beyond_blocking(context, within, labels, known)
    pairs = joined([known, extra])
    count, sizes = np.r_[count, np.ones(len(extra))], labels.sizes()
    examples = Examples(
        leaves=tuple(leaves),
        costs=np.array([cost(leaf, context.statistics) for leaf in leaves]),
        values=tabulate(leaves, context, pairs),
        match=labels.is_match(pairs),
        count=count,
        weight=count
        * (labeller.worth(pairs) if labeller else 1)
        * np.minimum(4 / (sizes[pairs.left] + sizes[pairs.right]), 1),
        folds=folds[np.array([pairs.left, pairs.right])],
        records=np.array([pairs.left, pairs.right]),
    )
    pool = Pool(Context(context.statistics, pairs), Plan(), within, np.flatnonzero(labels.entity != UNLABELLED))
    start = labeller.start if labeller else unadapted(pool, len(context.records), knowledge)
    made = synthetic_negatives(examples, context, labels, start, labeller.formula if labeller else start.formula())
    if not labeller and labels.pairs is None:  # only whole labelled entities show how unlike a match can be
        made += coincidences(examples, context)
    return examples + made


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
    alike = score_pairs(Leaf("gram_cosine"), context, pairs[others]).astype(np.float32)
    chance[others[np.argsort(-alike, kind="stable")]] = np.minimum(HARDEST_OTHERS / np.arange(1, len(others) + 1), 1)
    kept = pairs.draws(context.records) <= chance
    return pairs[kept], 1 / chance[kept]
