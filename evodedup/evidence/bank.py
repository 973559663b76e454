"""The evidence that learners may choose from, by the kinds of the columns."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, groupby

import numpy as np
import pyarrow.compute as pc

from evodedup.arrays.parallel import batches, spread
from evodedup.evidence import children
from evodedup.evidence.context import Context, Statistics
from evodedup.evidence.registry import MEASURES, PAIRS_AT_ONCE, RIVAL_VIEWS, compare, mean_length, view
from evodedup.formula.nodes import Leaf
from evodedup.records.pairs import Pairs
from evodedup.records.table import Column

PROSE_LENGTH = 24  # longer than a street address, as long as a short title
LONGEST_SPELLED = 120  # beyond this, texts differ by whole passages rather than by typing
MOST_SWAPPABLE = 4  # name columns; the pairs of them grow with the square
SEVERAL = 1.1  # children a record; fewer are a plain value that a few records repeat
FEWEST_HELD, SELDOM = 20, 0.01  # matches, and their share
NEED_NO_MATCH = ("same", "found")  # two different values speak against a match, and one value can be found
RIVALLED = ("gram_cosine", "word_cosine", "gram_within", "code_cosine", "serial_cosine")


def prose_columns(statistics: Statistics) -> list[str]:
    """The columns of titles and descriptions: long text that most records hold."""
    return [
        name
        for name, column in statistics.records.columns.items()
        if column.kind == "text" and statistics.derived((name,), mean_length) * (column.codes > 0).mean() > PROSE_LENGTH
    ]


def offer(statistics: Statistics, rivals: bool) -> list[Leaf]:
    columns, prose = statistics.records.columns, prose_columns(statistics)
    wants_whole = len(columns) > 1 and (rivals or bool(prose))
    subjects = [(name,) for name in columns] + [()] * wants_whole
    plain = [
        Leaf(name, subject)
        for subject in subjects
        for name, measure in MEASURES.items()
        if measure.arity == 1 and _suits(name, subject, statistics, wants_whole)
    ]
    names = [name for name, column in columns.items() if column.kind == "name"][:MOST_SWAPPABLE]
    bank = [Leaf("swapped", two) for two in combinations(names, 2)]
    for leaf in plain:
        views = ["", "unlike"] if MEASURES[leaf.measure].opposite and leaf.measure != "rare" else [""]
        if rivals and leaf.measure in RIVALLED and set(leaf.columns) <= set(prose):
            views += RIVAL_VIEWS if statistics.records.sources > 1 else ["rival"]
        bank += [replace(leaf, view=name) for name in views]
    return bank


def teachable(leaves: Sequence[Leaf], statistics: Statistics, matches: Pairs) -> list[Leaf]:
    """Without the finer measures of columns that hardly any match holds on both sides: they could only fit luck."""
    fewest = min(FEWEST_HELD, SELDOM * len(matches))
    seldom = {
        name
        for name, column in statistics.records.columns.items()
        if np.count_nonzero(np.minimum(column.codes[matches.left], column.codes[matches.right])) < fewest
    }
    return [leaf for leaf in leaves if leaf.measure in NEED_NO_MATCH or seldom.isdisjoint(leaf.columns)]


def _suits(name: str, subject: tuple[str, ...], statistics: Statistics, has_whole: bool) -> bool:
    kinds, kind = MEASURES[name].kinds, statistics.records.column(subject).kind
    if name in children.MEASURES:
        return bool(subject) and has_several(subject[0], statistics)
    if statistics.records.column(subject).is_group:  # its parts are offered under their own names
        return False
    if MEASURES[name].reads_whole and not has_whole:
        return False
    if (suits := MEASURES[name].suits) and kind in kinds and not statistics.derived(subject, suits):
        return False
    if kinds == ("text",):
        is_phrase = (
            kind == "name" and name.startswith(("word", "gram")) and statistics.derived(subject, _mostly_phrases)
        )
        return kind == "text" or is_phrase
    return kind in kinds and bool(subject) and statistics.derived(subject, mean_length) <= LONGEST_SPELLED


def has_several(name: str, statistics: Statistics) -> bool:
    """Whether a column is worth comparing child by child."""
    column = statistics.records.columns[name]
    return column.children is not None and statistics.derived((name,), children.mean_children) >= SEVERAL


def _mostly_phrases(column: Column) -> bool:
    has_space = pc.match_substring(column.values, " ").to_numpy(zero_copy_only=False)
    return 2 * (column.counts @ has_space) > column.counts[1:].sum()


def tabulate(leaves: Sequence[Leaf], context: Context, pairs: Pairs) -> np.ndarray:
    """A row for each leaf and a column for each pair. Views of one measure that stand together share its work."""

    def fill(numbered: list[tuple[int, Leaf]]) -> None:
        for part in batches(len(pairs), PAIRS_AT_ONCE):
            measured = compare(numbered[0][1], context.statistics, pairs[part])
            for row, leaf in numbered:
                table[row, part] = view(leaf, measured, context, pairs[part])

    table = np.empty((len(leaves), len(pairs)), np.float32)
    groups = groupby(enumerate(leaves), key=lambda item: (item[1].measure, item[1].columns))
    spread(fill, [list(group) for _, group in groups], "Comparing")
    return table
