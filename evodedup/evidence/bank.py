"""The bank: the features (formula leaves) that learners may choose from, given the columns' kinds and values."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pyarrow.compute as pc

from evodedup.arrays.parallel import spread
from evodedup.cleaning.profile import LONG_TEXT
from evodedup.evidence import alignment, children
from evodedup.evidence.closeness import position
from evodedup.evidence.context import Context, Statistics
from evodedup.evidence.registry import MEASURES, RIVAL_VIEWS, batches_for, best_of_each, by_work, mean_length, values
from evodedup.formula.nodes import Leaf
from evodedup.records.column import Column
from evodedup.records.pairs import Pairs

PROSE_LENGTH = 24  # a text column is prose above this mean length, which lies between an address and a short title
LONGEST_SPELLED = 120  # no string distances above this mean length, as longer texts differ by whole passages
MOST_SWAPPABLE = 4  # the most name columns to try `swapped` on, since it is offered for every pair of them
SEVERAL = 1.1  # a column counts as a list if a record holds at least this many values in it, on average
FEWEST_HELD = 20  # a column's measures are offered only if it is filled on both sides of this many labelled matches,
SELDOM = 0.01  # or this share of the labelled matches, whichever is fewer
NEED_NO_MATCH = ("same", "found")  # always offered: `same` is learned from non-matches too, `found` needs one side
RIVALLED = ("gram_cosine", "word_cosine", "gram_within", "code_cosine", "serial_cosine", "aligned")
LONGEST_ALIGNED = 200  # no word alignment above this mean length, since it reads only a text's first words


def prose_columns(statistics: Statistics) -> list[str]:
    """The names of the prose columns, such as titles and descriptions: long text that most records have."""
    return [
        name
        for name, column in statistics.records.columns.items()
        if column.kind == "text" and statistics.derived((name,), mean_length) * (column.codes > 0).mean() > PROSE_LENGTH
    ]


def offer(statistics: Statistics, rivals: bool) -> list[Leaf]:
    """Lists a leaf for every measure that suits a column or the whole record, and for its views, such as `unlike`."""
    columns = statistics.records.columns
    prose = prose_columns(statistics)
    wants_whole = len(columns) > 1 and (rivals or bool(prose))
    subjects: list[tuple[str, ...]] = [(name,) for name in columns]
    if wants_whole:
        subjects.append(())  # the whole record
    plain = [
        Leaf(name, subject)
        for subject in subjects
        for name, measure in MEASURES.items()
        if measure.arity == 1 and _suits(name, subject, statistics, wants_whole)
    ]
    names = [name for name, column in columns.items() if column.kind == "name"]
    names = sorted(sorted(names, key=lambda name: columns[name].meaning.group != "name")[:MOST_SWAPPABLE])
    telling = [*prose, *(name for name, column in columns.items() if _names_entity(column))]
    bank = [Leaf("swapped", two) for two in combinations(names, 2)]
    if coordinates := position(statistics.records):
        plain.append(Leaf("near", coordinates))
    for leaf in plain:
        views = ["", "unlike"] if MEASURES[leaf.measure].opposite and leaf.measure != "rare" else [""]
        if rivals and leaf.measure in RIVALLED and set(leaf.columns) <= set(telling):
            views += RIVAL_VIEWS if statistics.records.sources > 1 else ["rival"]
        bank += [replace(leaf, view=name) for name in views]
    return bank


def _names_entity(column: Column) -> bool:
    """Whether a name or text column is nearly unique, so that a better candidate in it is evidence against a pair."""
    return column.kind in ("name", "text") and 2 * len(column.values) > column.counts[1:].sum()


def teachable(leaves: Sequence[Leaf], statistics: Statistics, matches: Pairs) -> list[Leaf]:
    """Drops leaves on columns that few matches have on both sides, as they would overfit. Keeps NEED_NO_MATCH."""
    fewest = min(FEWEST_HELD, SELDOM * len(matches))
    seldom = {
        name
        for name, column in statistics.records.columns.items()
        if np.count_nonzero(np.minimum(column.codes[matches.left], column.codes[matches.right])) < fewest
    }
    return [leaf for leaf in leaves if leaf.measure in NEED_NO_MATCH or seldom.isdisjoint(leaf.columns)]


def _suits(name: str, subject: tuple[str, ...], statistics: Statistics, has_whole: bool) -> bool:
    """Whether the measure `name` is offered for a column, or for the whole record if `subject` is empty."""
    kinds = MEASURES[name].kinds
    kind = statistics.records.column(subject).kind
    if name in children.MEASURES:
        return bool(subject) and has_several(subject[0], statistics)
    if statistics.records.column(subject).is_group:  # nested children are compared field by field
        return False
    if MEASURES[name].reads_whole and not has_whole:
        return False
    if (suits := MEASURES[name].suits) and kind in kinds and not statistics.derived(subject, suits):
        return False
    if statistics.derived(subject, mean_length) > LONG_TEXT:  # long texts share trigrams and numbers by chance
        return name in ("same", "word_cosine", "word_within")
    if name in alignment.MEASURES:
        return kind in kinds and bool(subject) and statistics.derived(subject, mean_length) <= LONGEST_ALIGNED
    if kinds == ("text",):
        is_phrase = kind == "name" and name.startswith(("word", "gram"))
        is_phrase = is_phrase and (len(statistics.records.columns) == 1 or statistics.derived(subject, _mostly_phrases))
        return kind == "text" or is_phrase
    return kind in kinds and bool(subject) and statistics.derived(subject, mean_length) <= LONGEST_SPELLED


def has_several(name: str, statistics: Statistics) -> bool:
    """Whether records hold enough values in the column (such as a film's actors) to compare them one by one."""
    column = statistics.records.columns[name]
    return column.children is not None and statistics.derived((name,), children.mean_children) >= SEVERAL


def _mostly_phrases(column: Column) -> bool:
    has_space = pc.match_substring(column.values, " ").to_numpy(zero_copy_only=False)
    return 2 * (column.counts @ has_space) > column.counts[1:].sum()


def tabulate(leaves: Sequence[Leaf], context: Context, pairs: Pairs) -> np.ndarray:
    """The evidence as a matrix, with a row for each leaf and a column for each pair."""

    def fill(task: tuple[slice, list[Leaf]]) -> None:
        part, group = task
        for leaf, found in values(group, context, pairs[part]).items():
            table[rows[leaf], part] = found

    table = np.empty((len(leaves), len(pairs)), np.float32)
    rows: dict[Leaf, list[int]] = {}
    for row, leaf in enumerate(leaves):
        rows.setdefault(leaf, []).append(row)
    for leaf in rows:
        if leaf.view in RIVAL_VIEWS:
            best_of_each(leaf, context)  # fill the cache now on all cores; inside `fill` it would use only one
    spread(fill, list(product(batches_for(rows, context.statistics, len(pairs)), by_work(rows))), "Comparing")
    return table
