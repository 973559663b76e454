"""Evidence from how near two quantities or dates are."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.evidence.context import Statistics
from evodedup.evidence.measure import Measure, of_values
from evodedup.records.table import Column

HALF_LIFE_DAYS = 365


def _matching(column: Column, pattern: str) -> pa.Array:
    return pc.if_else(pc.match_substring_regex(column.values, pattern), column.values, None)


def _numbers(column: Column) -> np.ndarray:
    return pc.cast(_matching(column, r"^-?\d{1,30}(\.\d+)?$"), pa.float64()).to_numpy(zero_copy_only=False)


def _days(column: Column) -> np.ndarray:
    """Counted with months of equal length, so that a mistyped date such as the 31st of February has a place too."""
    dates = pc.cast(_matching(column, r"^\d{8}$"), pa.float64()).to_numpy(zero_copy_only=False)
    return dates // 10_000 * 365 + dates // 100 % 100 * 365 / 12 + dates % 100


def _close(statistics: Statistics, columns: tuple[str, ...], one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The smaller quantity as a share of the larger; 0 for opposite signs."""
    numbers = statistics.derived(columns, _numbers)
    a, b = numbers[one], numbers[other]
    larger = np.maximum(np.maximum(abs(a), abs(b)), np.finfo(float).tiny)
    return np.maximum(1 - abs(a - b) / larger, 0)


def _soon(statistics: Statistics, columns: tuple[str, ...], one: np.ndarray, other: np.ndarray) -> np.ndarray:
    days = statistics.derived(columns, _days)
    return HALF_LIFE_DAYS / (HALF_LIFE_DAYS + abs(days[one] - days[other]))


MEASURES = {
    "close": Measure(of_values(_close), ("number",), 30, "{} close", "{} far apart"),
    "days": Measure(of_values(_soon), ("date",), 30, "{} close in time", "{} far apart in time"),
}
