"""Evidence from whole values: equal, equal and rare, or missing."""

import numpy as np

from evodedup.evidence.context import Statistics
from evodedup.evidence.measure import EVERY_KIND, Measure, Sql, of_values, portable_sql
from evodedup.records.column import MISSING
from evodedup.records.pairs import Pairs


def _same(statistics: Statistics, columns: tuple[str, ...], one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return one == other


def _rare(statistics: Statistics, columns: tuple[str, ...], one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return (one == other) * statistics.rarities(columns)[one]


def _missing(statistics: Statistics, columns: tuple[str, ...], pairs: Pairs) -> np.ndarray:
    codes = statistics.records.column(columns).codes
    return ((codes[pairs.left] == MISSING) | (codes[pairs.right] == MISSING)).astype(float)


SAME_SQL = portable_sql("CAST($a = $b AS INTEGER)")
RARE_SQL = Sql("CAST($a = $b AS INTEGER) * $rarity", counts_values=True)
RARE_WORDS = "{} has the same [rare |]value", "{} has a different or a common value"
MISSING_SQL = portable_sql("CAST($a IS NULL OR $b IS NULL AS INTEGER)")
MEASURES = {
    "same": Measure(of_values(_same), EVERY_KIND, 15, "{} is the same", "{} is different", sql=SAME_SQL),
    "rare": Measure(of_values(_rare), EVERY_KIND, 20, *RARE_WORDS, sql=RARE_SQL, counts=(None,)),
    "missing": Measure(_missing, (), 15, "{} is missing from either record", sql=MISSING_SQL),
}
