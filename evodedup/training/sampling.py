"""Samples the training examples from the labelled pairs."""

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
from evodedup.training import constants as c
from evodedup.training.pool import Pool
from evodedup.training.pseudo_labels import PseudoLabeller
from evodedup.training.start.adapting import unadapted
from evodedup.training.synthetic_negatives import coincidences, orphans, ruled_out


def build_examples(
    context: Context,
    within: Sequence[bool],
    labels: Labels,
    folds: np.ndarray,
    leaves: Sequence[Leaf],
    labeller: PseudoLabeller | None,
    knowledge: Knowledge,
) -> Examples:
    """Samples labelled pairs and adds synthetic non-matches. With a `labeller`, `labels` are its pseudo-labels."""
    known, count = _thinned(context, labels, labels.known(context.candidates))
    extra = _beyond_blocking(context, within, labels, known)
    pairs = joined([known, extra])
    count, sizes = np.r_[count, np.ones(len(extra))], labels.sizes()
    # Pairs within a large entity are not independent, so scale them to a total weight of about its number of records.
    independence = np.minimum(4 / (sizes[pairs.left] + sizes[pairs.right]), 1)
    examples = Examples(
        leaves=tuple(leaves),
        costs=np.array([cost(leaf, context.statistics) for leaf in leaves]),
        values=tabulate(leaves, context, pairs),
        match=labels.is_match(pairs),
        count=count,
        weight=count * (labeller.weights(pairs) if labeller else 1) * independence,
        folds=folds[np.array([pairs.left, pairs.right])],
        records=np.array([pairs.left, pairs.right]),
    )
    pool = Pool(Context(context.statistics, pairs), Plan(), within, np.flatnonzero(labels.entity != UNLABELLED))
    start = labeller.start if labeller else unadapted(pool, len(context.records), knowledge)
    synthetic = ruled_out(examples, context, start, labeller.formula if labeller else start.formula())
    if labels.pairs is None:  # these need entity labels: labelled pairs leave most of a record's matches unknown
        synthetic = orphans(examples, context, labels) + synthetic
        if not labeller:
            synthetic += coincidences(examples, context)
    return examples + synthetic


def _beyond_blocking(context: Context, within: Sequence[bool], labels: Labels, known: Pairs) -> Pairs:
    """Draws random non-matches. Without them, a formula would ignore any column in which all candidates agree."""
    if labels.pairs is not None:
        return known[:0]
    members = np.flatnonzero(labels.entity != UNLABELLED)
    drawn = union([pack(*np.random.default_rng(0).choice(members, (2, c.DRAWN)))])
    unrelated = drawn[~labels.is_match(drawn) & searched(drawn, context.records.source, within)]
    # If blocking found no labelled match, add some that it missed, so that there are positive examples.
    missed = known[:0] if labels.is_match(known).any() else labels.matches()[: c.DRAWN]
    return union([np.setdiff1d(unrelated.packed(), known.packed()), missed.packed()])


def _thinned(context: Context, labels: Labels, pairs: Pairs) -> tuple[Pairs, np.ndarray]:
    """Subsamples the pairs, favouring hard non-matches. Returns them and their inverse sampling probabilities."""
    match = labels.is_match(pairs)
    chance, others = np.full(len(pairs), min(c.MOST_MATCHES / max(match.sum(), 1), 1.0)), np.flatnonzero(~match)
    alike = score_pairs(Leaf("gram_cosine"), context, pairs[others]).astype(np.float32)
    ranked = others[np.argsort(-alike, kind="stable")]
    chance[ranked] = np.minimum(c.HARDEST_NON_MATCHES / np.arange(1, len(ranked) + 1), 1)
    kept = pairs.draws(context.records) <= chance
    return pairs[kept], 1 / chance[kept]
