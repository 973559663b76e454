"""Non-matches of the sorts that new data will hold although the sample does not."""

from dataclasses import replace

import numpy as np

from evodedup.evidence.bank import tabulate
from evodedup.evidence.context import Context
from evodedup.evidence.registry import MEASURES, RIVAL_VIEWS
from evodedup.formula.nodes import Leaf
from evodedup.learners.examples import SYNTHETIC, Examples
from evodedup.records.column import MISSING
from evodedup.records.labels import UNLABELLED, Labels
from evodedup.records.pairs import Pairs, pack

NONE = np.zeros(0, int)
ORPHAN_SHARE = 0.3
NEARLY_BEST = 0.1
CHIMERAS = 1_000
CHIMERA_WEIGHT = 15  # of all together, in pairs
CHIMERA_SHARE = 0.03  # of the matches, if that is less
NAMESAKES = 20  # for each column
NAMESAKE_WEIGHT = 1  # of all in one column


def made_up(examples: Examples, context: Context, pairs: Pairs, labels: Labels, folds: np.ndarray) -> Examples:
    """`pairs` are those of the examples."""
    made = (
        _orphans(examples, context, pairs, labels)
        + _chimeras(examples, context, pairs)
        + _namesakes(examples, context, labels, folds)
    )
    return replace(made, records=np.full((2, len(made)), SYNTHETIC))


def _keeps_to_columns(leaf: Leaf) -> bool:
    return bool(leaf.columns) and leaf.view not in RIVAL_VIEWS and not MEASURES[leaf.measure].reads_whole


def _orphans(examples: Examples, context: Context, pairs: Pairs, labels: Labels) -> Examples:
    """The non-matches that would be a record's best if its partner were absent, as they would look then.

    Where every record of the sample has a partner, a formula would else learn that the best of any lot is a match.
    """
    if labels.pairs is not None:  # chosen pairs leave most partners unknown
        return examples[NONE]
    # The more records of the sample lack a partner anyway, the less is there to make up.
    share = ORPHAN_SHARE * (labels.sizes()[labels.entity != UNLABELLED] > 1).mean() ** 2
    rows = [row for row, leaf in enumerate(examples.leaves) if leaf.view in RIVAL_VIEWS]
    bereft = Context(context.statistics, context.candidates[~labels.is_match(context.candidates)])
    rivals = tabulate([examples.leaves[row] for row in rows], bereft, pairs)
    promoted = ~examples.match & ((rivals < NEARLY_BEST) & (examples.values[rows] > rivals)).any(axis=0)
    orphans = examples[promoted]
    orphans.values[rows] = rivals[:, promoted]
    return replace(orphans, count=orphans.count * share, weight=orphans.weight * share)


def _chimeras(examples: Examples, context: Context, pairs: Pairs) -> Examples:
    """Matches with half their columns taken from a stranger, as faint non-matches.

    Large data has look-alikes of every sort, such as relatives, of which a sample holds next to none. So a pattern
    of agreement that the sample's matches never show should not pass for a match.
    """
    matches, rng = np.flatnonzero(examples.match), np.random.default_rng(0)
    if not all(map(_keeps_to_columns, examples.leaves)):
        return examples[NONE]
    weight = examples.weight[matches]
    picks = rng.choice(matches, CHIMERAS, p=weight / weight.sum())
    strangers = Pairs(pairs.left[picks], rng.integers(len(context.records), size=CHIMERAS))
    is_taken = {name: rng.random(CHIMERAS) < 0.5 for name in context.records.columns}
    taken = [np.any([is_taken[name] for name in leaf.columns], axis=0) for leaf in examples.leaves]
    made, share = examples[picks], np.full(CHIMERAS, min(CHIMERA_WEIGHT, CHIMERA_SHARE * weight.sum()) / CHIMERAS)
    values = np.where(taken, tabulate(examples.leaves, context, strangers), made.values)
    return replace(made, values=values, match=~made.match, count=share, weight=share)


def _namesakes(examples: Examples, context: Context, labels: Labels, folds: np.ndarray) -> Examples:
    """Two records that hold nothing but one value, which several entities have."""
    members, rng, drawn = np.flatnonzero(labels.entity != UNLABELLED), np.random.default_rng(0), {}
    for name, column in context.records.columns.items():
        codes = column.codes[members]
        entities = np.bincount(np.unique(pack(codes, labels.entity[members] + len(column.values))) >> 32)
        common = members[(entities[codes] > 2) & (codes != MISSING)]
        drawn[name] = rng.choice(common, NAMESAKES) if len(common) else common
    records, held = np.concatenate([*drawn.values()]), np.repeat(list(drawn), [len(found) for found in drawn.values()])
    is_held = [
        np.isin(held, leaf.columns) & _keeps_to_columns(leaf) & (len(leaf.columns) == 1) for leaf in examples.leaves
    ]
    values = tabulate(examples.leaves, context, Pairs(records, records)) * is_held
    share = np.full(len(records), NAMESAKE_WEIGHT / NAMESAKES)
    return replace(
        examples,
        values=values,
        match=share == 0,
        count=share,
        weight=share,
        folds=folds[np.array([records, records])],
    )
