"""Every measure and view by name, and what a formula's leaf is worth, costs and says."""

from collections.abc import Iterable

import numpy as np
import pyarrow.compute as pc

from evodedup.arrays.parallel import batches, spread
from evodedup.evidence import children, closeness, equality, overlap, soft_idf, spelling
from evodedup.evidence.context import Context, Statistics
from evodedup.evidence.measure import Measure
from evodedup.formula.nodes import Leaf, Node, leaves
from evodedup.formula.parse import Vocabulary
from evodedup.records.pairs import Pairs
from evodedup.records.table import Column

MEASURES: dict[str, Measure] = equality.MEASURES | spelling.MEASURES | closeness.MEASURES | overlap.MEASURES
MEASURES |= children.MEASURES | soft_idf.MEASURES

RIVAL_VIEWS = {
    "rival": "a rival does better on “{}”",
    "rival_left": "the left record's rival does better on “{}”",
    "rival_right": "the right record's rival does better on “{}”",
}
VIEWS = ("unlike", *RIVAL_VIEWS)
PAIRS_AT_ONCE = 32_768  # small enough for the processor's cache, large enough to hide Python's overhead
TYPICAL_LENGTH = 12


def compare(leaf: Leaf, statistics: Statistics, pairs: Pairs) -> np.ndarray:
    """The leaf's measure before its view is taken, with NaN where a value is missing."""
    return MEASURES[leaf.measure].compare(statistics, leaf.columns, pairs)


def view(leaf: Leaf, measured: np.ndarray, context: Context, pairs: Pairs) -> np.ndarray:
    """The leaf's value, given what `compare` found. Whatever is missing counts as 0."""
    if leaf.view == "unlike":
        measured = 1 - measured
    elif leaf.view:
        best, source = best_of_each(leaf, context), context.records.source
        left, right = best[pairs.left, source[pairs.right]], best[pairs.right, source[pairs.left]]
        measured = {"rival_left": left, "rival_right": right}.get(leaf.view, np.maximum(left, right)) - measured
    return np.fmax(measured, 0)


def best_of_each(leaf: Leaf, context: Context) -> np.ndarray:
    """For each record and source, the most that the leaf's measure reaches among the record's candidates there."""

    def compute() -> np.ndarray:
        pairs, source = context.candidates, context.records.source
        parts = batches(len(pairs), PAIRS_AT_ONCE)
        found = spread(lambda part: compare(leaf, context.statistics, pairs[part]), parts, "Finding rivals")
        alike, sources = np.fmax(np.concatenate(found), 0), context.records.sources
        best = np.zeros(len(source) * sources)
        np.maximum.at(best, pairs.left * sources + source[pairs.right], alike)
        np.maximum.at(best, pairs.right * sources + source[pairs.left], alike)
        return best.reshape(-1, sources)

    return context.maxima.get((leaf.measure, leaf.columns), compute)


def rivalled(formula: Node) -> list[Leaf]:
    """The measures of which the formula needs each record's best."""
    return list(dict.fromkeys(Leaf(x.measure, x.columns) for x in leaves(formula) if x.view in RIVAL_VIEWS))


def vocabulary(columns: Iterable[str]) -> Vocabulary:
    return Vocabulary({name: measure.arity for name, measure in MEASURES.items()}, VIEWS, list(columns))


def direction(leaf: Leaf) -> int:
    """1 if a high value speaks for a match, -1 if against."""
    return 1 if MEASURES[leaf.measure].opposite and not leaf.view else -1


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
