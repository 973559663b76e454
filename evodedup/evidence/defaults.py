"""The one similarity by which a column is compared when a method does not choose among several."""

from evodedup.evidence.context import Statistics
from evodedup.evidence.registry import MEASURES
from evodedup.formula.nodes import Leaf
from evodedup.knowledge.meanings import Kind

DEFAULT_MEASURES: dict[Kind, tuple[str, ...]] = {
    "name": ("edits",),
    # One source often holds a shortened or reordered copy of the other's text, which edit distance takes as unlike.
    "text": ("gram_within",),
    "code": ("years", "close", "edits"),
    "date": ("edits",),
    "number": ("decimals", "close"),
    # Not equality: two sources may never spell a category alike, and then no pair would have any similarity in it.
    "category": ("edits",),
}
"""For each kind of column, in order of preference. The last one suits any column of its kind that the others do not."""


def default_leaf(name: str, statistics: Statistics) -> Leaf:
    """The first measure for the kind of column `name` that suits its values, such as `years` for a column of years."""
    *special, general = DEFAULT_MEASURES[statistics.records.columns[name].kind]
    for measure in special:
        suits = MEASURES[measure].suits
        if suits is None or statistics.derived((name,), suits):
            return Leaf(measure, (name,))
    return Leaf(general, (name,))


def default_leaves(statistics: Statistics) -> dict[str, Leaf]:
    """By column. A group of repeated children is left out, since each of its parts is a column too."""
    columns = statistics.records.columns
    return {name: default_leaf(name, statistics) for name, column in columns.items() if not column.is_group}
