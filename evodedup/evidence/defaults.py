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
"""The measures to try for each kind of column, in order of preference. The last one is the fallback."""


def default_leaves(statistics: Statistics) -> dict[str, Leaf]:
    """Maps each column to a leaf with the first of its DEFAULT_MEASURES that suits its values, such as `years`.

    Skips a column of whole children, such as actors, since each of their fields is a column too.
    """

    def suits(measure: str, name: str) -> bool:
        return (test := MEASURES[measure].suits) is None or statistics.derived((name,), test)

    found = {}
    for name, column in statistics.records.columns.items():
        if not column.is_group:
            *special, general = DEFAULT_MEASURES[column.kind]
            found[name] = Leaf(next((measure for measure in special if suits(measure, name)), general), (name,))
    return found
