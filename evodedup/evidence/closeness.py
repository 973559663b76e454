"""Evidence from how near two quantities or dates are."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.evidence.context import Statistics
from evodedup.evidence.measure import Measure, Sql, in_both, of_values
from evodedup.records.table import Column

HALF_LIFE_DAYS = 365
NUMBER = r"^-?\d{1,30}(\.\d+)?(e[-+]?\d\d?)?$"  # very large and very small numbers are cleaned to exponent form
DATE = r"^\d{8}$"


def _matching(column: Column, pattern: str) -> pa.Array:
    return pc.if_else(pc.match_substring_regex(column.values, pattern), column.values, None)


def _numbers(column: Column) -> np.ndarray:
    return pc.cast(_matching(column, NUMBER), pa.float64()).to_numpy(zero_copy_only=False)


def _days(column: Column) -> np.ndarray:
    """Counted with months of equal length, so that a mistyped date such as the 31st of February has a place too."""
    dates = pc.cast(_matching(column, DATE), pa.float64()).to_numpy(zero_copy_only=False)
    return dates // 10_000 * 365 + dates // 100 % 100 * 365 / 12 + dates % 100


def _close(statistics: Statistics, columns: tuple[str, ...], one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The smaller quantity as a share of the larger; 0 for opposite signs."""
    numbers = statistics.derived(columns, _numbers)
    a, b = numbers[one], numbers[other]
    larger = np.maximum(np.maximum(abs(a), abs(b)), np.finfo(float).tiny)
    return np.maximum(1 - abs(a - b) / larger, 0)


def _close_sql() -> Sql:
    a, b = "CAST($a AS FLOAT8)", "CAST($b AS FLOAT8)"
    share = f"greatest(1 - abs({a} - {b}) / greatest(abs({a}), abs({b}), 1e-300), 0)"
    return in_both(f"CASE WHEN $a ~ '{NUMBER}' AND $b ~ '{NUMBER}' THEN {share} END")


def _soon(statistics: Statistics, columns: tuple[str, ...], one: np.ndarray, other: np.ndarray) -> np.ndarray:
    days = statistics.derived(columns, _days)
    return HALF_LIFE_DAYS / (HALF_LIFE_DAYS + abs(days[one] - days[other]))


def _soon_sql() -> Sql:
    years, months, days = (
        f"(CAST(substr($a, {span}) AS FLOAT8) - CAST(substr($b, {span}) AS FLOAT8))"
        for span in ("1, 4", "5, 2", "7, 2")
    )
    nearness = f"{HALF_LIFE_DAYS} / ({HALF_LIFE_DAYS} + abs({years} * 365 + {months} * 365 / 12 + {days}))"
    return in_both(f"CASE WHEN $a ~ '{DATE}' AND $b ~ '{DATE}' THEN {nearness} END")


MEASURES = {
    "close": Measure(of_values(_close), ("number",), 30, "{} close", "{} far apart", sql=_close_sql()),
    "days": Measure(of_values(_soon), ("date",), 30, "{} close in time", "{} far apart in time", sql=_soon_sql()),
}
