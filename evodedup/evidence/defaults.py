"""The default measure of each column, for learners that use one measure per column."""

from evodedup.evidence.context import Statistics
from evodedup.evidence.registry import MEASURES
from evodedup.formula.nodes import Leaf
from evodedup.knowledge.meanings import Kind

DEFAULT_MEASURES: dict[Kind, tuple[str, ...]] = {
    "name": ("edits",),
    # One source often holds a shortened or reordered copy of the other's text, which edit distance would penalise.
    "text": ("gram_within",),
    "code": ("years", "close", "edits"),
    "date": ("edits",),
    "number": ("decimals", "close"),
    # Use edit distance, not equality: if two sources spell their categories differently, no pair would be equal.
    "category": ("edits",),
}
"""For each kind of column, in order of preference. The last one suits any column of its kind that the others do not."""


def default_leaves(statistics: Statistics) -> dict[str, Leaf]:
    """For each column, the first of its kind's measures that suits its values, such as `years` for a column of years.

    A group of repeated children is left out, since each of its parts is a column too.
    """

    def suits(measure: str, name: str) -> bool:
        return (test := MEASURES[measure].suits) is None or statistics.derived((name,), test)

    found = {}
    for name, column in statistics.records.columns.items():
        if not column.is_group:
            *special, general = DEFAULT_MEASURES[column.kind]
            found[name] = Leaf(next((measure for measure in special if suits(measure, name)), general), (name,))
    return found
