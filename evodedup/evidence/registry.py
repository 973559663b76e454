"""The registry of measures and views, and functions that give the value, cost and description of a formula's leaf."""

from collections.abc import Hashable, Iterable, Sequence
from functools import partial

import numpy as np
import pyarrow.compute as pc

from evodedup.arrays.parallel import shares, spread
from evodedup.evidence import alignment, children, closeness, equality, overlap, soft_idf, spelling
from evodedup.evidence.context import Context, Counted, PairCache, Statistics
from evodedup.evidence.measure import Measure
from evodedup.formula.conditions import NOT, Glossary, phrase
from evodedup.formula.nodes import Leaf, Node, leaves
from evodedup.formula.parse import Vocabulary
from evodedup.records.column import Column
from evodedup.records.pairs import Pairs

MEASURES: dict[str, Measure] = equality.MEASURES | spelling.MEASURES | closeness.MEASURES | overlap.MEASURES
MEASURES |= alignment.MEASURES | children.MEASURES | soft_idf.MEASURES

RIVAL_VIEWS = {
    "rival": "one of the records has a [much |]better match elsewhere",
    "rival_left": "the left-hand record has a [much |]better match elsewhere",
    "rival_right": "the right-hand record has a [much |]better match elsewhere",
    "lead_left": "this is [by far |]the left-hand record's best match",
    "lead_right": "this is [by far |]the right-hand record's best match",
}
"""The description of each view that compares a pair with its rivals: the other candidate pairs of its two records."""
LEADS = ("lead_left", "lead_right")
VIEWS = ("unlike", *RIVAL_VIEWS)
BATCH_COST, BATCH_LIMITS = 250_000_000, (16_384, 262_144)
"""A batch holds BATCH_COST / (the highest cost of a leaf) pairs, since costly measures need more memory per pair."""
WORTH_CACHING = 200  # nanoseconds per pair; a cheaper comparison is faster than a search of the cache
TYPICAL_LENGTH = 12  # `Measure.cost` is stated for values of this many characters


def compare(leaf: Leaf, statistics: Statistics, pairs: Pairs) -> np.ndarray:
    """Computes the leaf's measure for each pair, ignoring its view (such as `unlike`). NaN where a value is missing."""
    return _own_row(leaf, _measured(leaf, statistics, pairs))


def _measured(leaf: Leaf, statistics: Statistics, pairs: Pairs) -> np.ndarray:
    compute = partial(MEASURES[leaf.measure].compare, statistics, leaf.columns)
    if not statistics.caches_pairs or cost(leaf, statistics) < WORTH_CACHING:
        return compute(pairs)
    first = measured_with(leaf)[1]  # a cache key common to all leaves that share this comparison
    return statistics.memo.get(first, PairCache).get(pairs, compute)


def _own_row(leaf: Leaf, measured: np.ndarray) -> np.ndarray:
    row = MEASURES[leaf.measure].row
    return measured if row is None else measured[row]


def work_of(leaf: Leaf) -> Hashable:
    """A key that is equal for leaves whose values come from the same call of `Measure.compare`."""
    return MEASURES[leaf.measure].compare, leaf.columns


def measured_with(leaf: Leaf) -> list[Leaf]:
    """Lists `leaf`, then all leaves that the same `Measure.compare` call yields for free, except rival views."""
    served = {name: measure for name, measure in MEASURES.items() if measure.compare is MEASURES[leaf.measure].compare}
    opposites = (Leaf(name, leaf.columns, "unlike") for name, measure in served.items() if measure.opposite)
    return [leaf, *(Leaf(name, leaf.columns) for name in served), *opposites]


def by_work(wanted: Iterable[Leaf]) -> list[list[Leaf]]:
    """The leaves, grouped by `work_of`."""
    groups: dict[Hashable, list[Leaf]] = {}
    for leaf in wanted:
        groups.setdefault(work_of(leaf), []).append(leaf)
    return list(groups.values())


def values(group: Sequence[Leaf], context: Context, pairs: Pairs) -> dict[Leaf, np.ndarray]:
    """Computes the values of a `group` of leaves that share one comparison (see `by_work`)."""
    measured = _measured(group[0], context.statistics, pairs)
    return {leaf: view(leaf, _own_row(leaf, measured), context, pairs) for leaf in group}


def view(leaf: Leaf, measured: np.ndarray, context: Context, pairs: Pairs) -> np.ndarray:
    """Applies the leaf's view, such as `unlike`, to `measured`, the result of `compare`. NaN becomes 0."""
    if leaf.view == "unlike":
        measured = 1 - measured
    elif leaf.view:
        rank = 1 if leaf.view in LEADS else 0  # a lead is the best pair's margin over the second best
        best = best_of_each(leaf, context)[rank]
        source = context.records.source
        left, right = best[pairs.left, source[pairs.right]], best[pairs.right, source[pairs.left]]
        rival = {"rival": np.maximum(left, right), "rival_left": left, "lead_left": left}.get(leaf.view, right)
        measured = measured - rival if leaf.view in LEADS else rival - measured
    return np.fmax(measured, 0)


def best_of_each(leaf: Leaf, context: Context) -> np.ndarray:
    """The highest and the second highest value of the leaf's measure among each record's candidates in each source.

    The axes are rank, record and source. Two candidates that tie fill both ranks, and an unfilled rank is 0.
    """

    def compute() -> np.ndarray:
        pairs, source = context.candidates, context.records.source
        parts = batches_for([leaf], context.statistics, len(pairs))
        found = spread(lambda part: compare(leaf, context.statistics, pairs[part]), parts, "Finding rivals")
        alike = np.fmax(np.concatenate(found), 0)
        sources = context.records.sources
        # Pairs are grouped by one record and the source of the other, so each pair is in two groups.
        groups = np.r_[pairs.left * sources + source[pairs.right], pairs.right * sources + source[pairs.left]]
        return top_two(groups, np.tile(alike, 2), len(source) * sources).reshape(2, -1, sources)

    return context.maxima.get((leaf.measure, leaf.columns), compute)


def top_two(groups: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """A (2, `count`) array of each group's highest and second highest score. An absent score is 0."""
    best, second = top = np.zeros((2, count))
    np.maximum.at(best, groups, scores)
    is_best = scores == best[groups]
    is_best &= np.bincount(groups, is_best, count)[groups] == 1
    np.maximum.at(second, groups[~is_best], scores[~is_best])
    return top


def counted_by(formula: Node) -> list[Counted]:
    """The values and tokens whose frequencies the formula needs."""
    measured = [(MEASURES[leaf.measure], leaf.columns) for leaf in leaves(formula)]
    needed = [(columns, cut) for measure, columns in measured for cut in measure.counts]
    needed += [((), cut) for measure, _ in measured if measure.reads_whole for cut in measure.counts]
    return list(dict.fromkeys(needed))


def rivalled(formula: Node) -> list[Leaf]:
    """The formula's leaves that have a rival view, with the view removed. Each needs `best_of_each`."""
    return list(dict.fromkeys(Leaf(x.measure, x.columns) for x in leaves(formula) if x.view in RIVAL_VIEWS))


def vocabulary(columns: Iterable[str]) -> Vocabulary:
    return Vocabulary({name: measure.arity for name, measure in MEASURES.items()}, VIEWS, list(columns))


def direction(leaf: Leaf) -> int:
    """1 if a high value is evidence for a match, and -1 if against."""
    return 1 if MEASURES[leaf.measure].opposite and leaf.view in ("", *LEADS) else -1


def mean_length(column: Column) -> float:
    present = max(column.counts[1:].sum(), 1)
    return float(pc.utf8_length(column.values).to_numpy().astype(np.int64) @ column.counts / present)


def cost(leaf: Leaf, statistics: Statistics) -> float:
    """Rough nanoseconds per pair. It is a whole number, so that costs add up exactly in any order."""
    measure = MEASURES[leaf.measure]
    is_quadratic = leaf.measure in children.EACH_WITH_EACH or leaf.measure in soft_idf.MEASURES
    length = statistics.derived(leaf.columns, mean_length) if measure.grows_with_length or is_quadratic else 0
    each = statistics.derived(leaf.columns, children.mean_children) if is_quadratic else 1
    return round(measure.cost * max(each * length / TYPICAL_LENGTH, 1))


def total_cost(wanted: Iterable[Leaf], statistics: Statistics) -> float:
    """The `cost` of all the leaves. Those that share a comparison count once."""
    return sum(cost(group[0], statistics) for group in by_work(wanted))


def batches_for(wanted: Iterable[Leaf], statistics: Statistics, pairs: int) -> list[slice]:
    """Splits `range(pairs)` into batches. The costlier the `wanted` leaves, the smaller the batches."""
    costliest = max([1, *(cost(leaf, statistics) for leaf in wanted)])
    return shares(pairs, int(np.clip(BATCH_COST / costliest, *BATCH_LIMITS)))


def describe(leaf: Leaf, is_slight: bool = False) -> str:
    """Describes a pair whose leaf value is 1, e.g. "city is the same". `is_slight` picks the weaker wording."""
    measure = MEASURES[leaf.measure]
    if not leaf.view:
        template = measure.words
    elif leaf.view == "unlike":
        template = measure.opposite or NOT + measure.words
    elif measure.opposite:
        template = f"{RIVAL_VIEWS[leaf.view]}, judging by {measure.basis}"
    else:  # a high value of this measure is not evidence for a match, so quote the measure's own wording
        template = f"{RIVAL_VIEWS[leaf.view]} for the test “{measure.words}”"
    whole = "record" if template.startswith(("one {}", "each {}")) else "the whole record"
    return phrase(template, leaf.columns or (whole,), is_slight)


def _likeness(leaf: Leaf) -> int:
    return 0 if leaf.view in RIVAL_VIEWS or leaf.measure == "missing" else direction(leaf)


GLOSSARY = Glossary(describe, _likeness)
