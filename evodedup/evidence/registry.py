"""Every measure and view by name, and what a formula's leaf is worth, costs and says."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np
import pyarrow.compute as pc

from evodedup.arrays.parallel import batches, spread
from evodedup.evidence import alignment, children, closeness, equality, overlap, soft_idf, spelling
from evodedup.evidence.context import Context, Counted, Statistics
from evodedup.evidence.measure import Measure
from evodedup.formula.conditions import Glossary
from evodedup.formula.nodes import Leaf, Node, leaves
from evodedup.formula.parse import Vocabulary
from evodedup.records.column import Column
from evodedup.records.pairs import Pairs

MEASURES: dict[str, Measure] = equality.MEASURES | spelling.MEASURES | closeness.MEASURES | overlap.MEASURES
MEASURES |= alignment.MEASURES | children.MEASURES | soft_idf.MEASURES

RIVAL_VIEWS = {
    "rival": "another candidate does better on “{}”",
    "rival_left": "the left record has a candidate that does better on “{}”",
    "rival_right": "the right record has a candidate that does better on “{}”",
    "lead_left": "the left record's other candidates all do worse on “{}”",
    "lead_right": "the right record's other candidates all do worse on “{}”",
}
LEADS = ("lead_left", "lead_right")
VIEWS = ("unlike", *RIVAL_VIEWS)
PAIRS_AT_ONCE = 32_768  # small enough for the processor's cache, large enough to hide Python's overhead
TYPICAL_LENGTH = 12


def compare(leaf: Leaf, statistics: Statistics, pairs: Pairs) -> np.ndarray:
    """The leaf's measure before its view is taken, with NaN where a value is missing."""
    return _own_row(leaf, MEASURES[leaf.measure].compare(statistics, leaf.columns, pairs))


def _own_row(leaf: Leaf, measured: np.ndarray) -> np.ndarray:
    row = MEASURES[leaf.measure].row
    return measured if row is None else measured[row]


def work_of(leaf: Leaf) -> Hashable:
    """The same for all the leaves that one comparison serves."""
    return MEASURES[leaf.measure].compare, leaf.columns


def measured_with(leaf: Leaf) -> list[Leaf]:
    """The leaf, and the others that its comparison gives for nothing, rivals aside."""
    served = {name: measure for name, measure in MEASURES.items() if measure.compare is MEASURES[leaf.measure].compare}
    opposites = (Leaf(name, leaf.columns, "unlike") for name, measure in served.items() if measure.opposite)
    return [leaf, *(Leaf(name, leaf.columns) for name in served), *opposites]


def by_work(wanted: Iterable[Leaf]) -> list[list[Leaf]]:
    groups: dict[Hashable, list[Leaf]] = {}
    for leaf in wanted:
        groups.setdefault(work_of(leaf), []).append(leaf)
    return list(groups.values())


def values(group: Sequence[Leaf], context: Context, pairs: Pairs) -> dict[Leaf, np.ndarray]:
    """The value of each leaf of one group from `by_work`."""
    measured = MEASURES[group[0].measure].compare(context.statistics, group[0].columns, pairs)
    return {leaf: view(leaf, _own_row(leaf, measured), context, pairs) for leaf in group}


def view(leaf: Leaf, measured: np.ndarray, context: Context, pairs: Pairs) -> np.ndarray:
    """The leaf's value, given what `compare` found. Whatever is missing counts as 0."""
    if leaf.view == "unlike":
        measured = 1 - measured
    elif leaf.view:
        rank = 1 if leaf.view in LEADS else 0  # a pair that leads is the best itself, so its rival is the second best
        best = best_of_each(leaf, context)[rank]
        source = context.records.source
        left, right = best[pairs.left, source[pairs.right]], best[pairs.right, source[pairs.left]]
        if leaf.view == "rival":
            rival = np.maximum(left, right)
        elif leaf.view.endswith("left"):
            rival = left
        else:
            rival = right
        measured = measured - rival if leaf.view in LEADS else rival - measured
    return np.fmax(measured, 0)


def best_of_each(leaf: Leaf, context: Context) -> np.ndarray:
    """The highest and the second highest value of the leaf's measure among each record's candidates in each source.

    The axes are rank, record and source. Two candidates that tie take both ranks, and a rank that none takes is 0.
    """

    def compute() -> np.ndarray:
        pairs, source = context.candidates, context.records.source
        parts = batches(len(pairs), PAIRS_AT_ONCE)
        found = spread(lambda part: compare(leaf, context.statistics, pairs[part]), parts, "Finding rivals")
        alike = np.fmax(np.concatenate(found), 0)
        sources = context.records.sources
        # A seat is a record together with the source of its candidate. Each pair competes for two.
        seats = np.r_[pairs.left * sources + source[pairs.right], pairs.right * sources + source[pairs.left]]
        return top_two(seats, np.tile(alike, 2), len(source) * sources).reshape(2, -1, sources)

    return context.maxima.get((leaf.measure, leaf.columns), compute)


def top_two(seats: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
    """Two rows: the highest and second highest of the scores, none below 0, for each of `count` seats."""
    best, second = top = np.zeros((2, count))
    np.maximum.at(best, seats, scores)
    is_best = scores == best[seats]
    is_best &= np.bincount(seats, is_best, count)[seats] == 1
    np.maximum.at(second, seats[~is_best], scores[~is_best])
    return top


def counted_by(formula: Node) -> list[Counted]:
    """The values and tokens whose holders must be counted to score the formula."""
    measured = [(MEASURES[leaf.measure], leaf.columns) for leaf in leaves(formula)]
    needed = [(columns, cut) for measure, columns in measured for cut in measure.counts]
    needed += [((), cut) for measure, _ in measured if measure.reads_whole for cut in measure.counts]
    return list(dict.fromkeys(needed))


def rivalled(formula: Node) -> list[Leaf]:
    """The measures for which the formula needs each record's best candidates."""
    return list(dict.fromkeys(Leaf(x.measure, x.columns) for x in leaves(formula) if x.view in RIVAL_VIEWS))


def vocabulary(columns: Iterable[str]) -> Vocabulary:
    return Vocabulary({name: measure.arity for name, measure in MEASURES.items()}, VIEWS, list(columns))


def direction(leaf: Leaf) -> int:
    """1 if a high value speaks for a match, -1 if against."""
    return 1 if MEASURES[leaf.measure].opposite and leaf.view in ("", *LEADS) else -1


def mean_length(column: Column) -> float:
    present = max(column.counts[1:].sum(), 1)
    return float(pc.utf8_length(column.values).to_numpy().astype(np.int64) @ column.counts / present)


def cost(leaf: Leaf, statistics: Statistics) -> float:
    """Rough nanoseconds a pair. A whole number, so that the order of a sum of costs changes nothing."""
    measure = MEASURES[leaf.measure]
    if leaf.measure in children.EACH_WITH_EACH or leaf.measure in soft_idf.MEASURES:
        each = statistics.derived(leaf.columns, children.mean_children)
        return round(measure.cost * max(each * statistics.derived(leaf.columns, mean_length) / TYPICAL_LENGTH, 1))
    length = statistics.derived(leaf.columns, mean_length) if measure.grows_with_length else 0
    return round(measure.cost * max(length / TYPICAL_LENGTH, 1))


def describe(leaf: Leaf) -> str:
    measure, names = MEASURES[leaf.measure], leaf.columns or ("whole record",)
    words = measure.words.format(*names)
    if leaf.view == "unlike":
        return measure.opposite.format(*names) or f"not {words}"
    return RIVAL_VIEWS[leaf.view].format(words) if leaf.view else words


def _likeness(leaf: Leaf) -> int:
    return 0 if leaf.view in RIVAL_VIEWS or leaf.measure == "missing" else direction(leaf)


GLOSSARY = Glossary(describe, _likeness)
