"""Evidence from whole values: equal, equal and rare, or missing."""

from typing import get_args

import numpy as np

from evodedup.evidence.context import Statistics
from evodedup.evidence.measure import Measure, Sql, in_both, of_values
from evodedup.knowledge.meanings import Kind
from evodedup.records.column import MISSING
from evodedup.records.pairs import Pairs


def _same(statistics: Statistics, columns: tuple[str, ...], one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return one == other


def _rare(statistics: Statistics, columns: tuple[str, ...], one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return (one == other) * statistics.rarities(columns)[one]


def _missing(statistics: Statistics, columns: tuple[str, ...], pairs: Pairs) -> np.ndarray:
    codes = statistics.records.column(columns).codes
    return ((codes[pairs.left] == MISSING) | (codes[pairs.right] == MISSING)).astype(float)


SAME_SQL = in_both("CAST($a = $b AS INTEGER)")
RARE_SQL = Sql("CAST($a = $b AS INTEGER) * $rarity", counts_values=True)
MISSING_SQL = in_both("CAST($a IS NULL OR $b IS NULL AS INTEGER)")
EVERY_KIND = get_args(Kind)
MEASURES = {
    "same": Measure(of_values(_same), EVERY_KIND, 15, "same {}", "different {}", sql=SAME_SQL),
    "rare": Measure(
        of_values(_rare), EVERY_KIND, 20, "same rare {}", "different or common {}", sql=RARE_SQL, counts=(None,)
    ),
    "missing": Measure(_missing, (), 15, "{} missing", sql=MISSING_SQL),
}
