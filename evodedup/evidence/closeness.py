"""Evidence from how near two quantities or dates are."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.cleaning.fold import as_mask
from evodedup.evidence.context import Statistics
from evodedup.evidence.measure import Measure, Sql, in_both, of_values
from evodedup.records.column import Column
from evodedup.records.pairs import Pairs
from evodedup.records.table import Records

HALF_LIFE_DAYS = 365
NUMBER = r"^-?\d{1,30}(\.\d+)?(e[-+]?\d\d?)?$"  # very large and very small numbers are cleaned to exponent form
DATE = r"^\d{8}(\d{4,})?$"  # with or without a time
YEAR = r"^(1[5-9]|20)\d\d[a-z]?$"  # citations have 1996a
COUNT = r"^(0|[1-9]\d{0,2})$"
COORDINATE = r"^-?\d{1,3}\.\d{3}"  # more decimals than a price has
MOST_YEARS = 3
MOST_DECIMALS = 4  # of a degree, about ten metres
METRES_PER_DEGREE = 111_195
NEAREST_METRES = 10  # positions are seldom given more precisely
DECADES = 6  # from 10 metres to 10,000 kilometres
POLE = 90  # degrees of latitude
BARE_YEAR = "0000|0101"  # the month and day of a date that gives only a year
MOSTLY = 0.8  # of the values


def _matching(column: Column, pattern: str) -> pa.Array:
    return pc.if_else(pc.match_substring_regex(column.values, pattern), column.values, None)


def _numbers(column: Column) -> np.ndarray:
    return pc.cast(_matching(column, NUMBER), pa.float64()).to_numpy(zero_copy_only=False)


def _days(column: Column) -> np.ndarray:
    """Counted with months of equal length, so that a mistyped date such as the 31st of February has a place too."""
    if column.doubt:
        raise column.doubt
    dates = pc.cast(pc.utf8_slice_codeunits(_matching(column, DATE), 0, 8), pa.float64()).to_numpy(zero_copy_only=False)
    return dates // 10_000 * 365 + dates // 100 % 100 * 365 / 12 + dates % 100


def _close(statistics: Statistics, columns: tuple[str, ...], one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The smaller quantity as a share of the larger; 0 for opposite signs."""
    numbers = statistics.derived(columns, _numbers)
    a, b = numbers[one], numbers[other]
    larger = np.maximum(np.maximum(abs(a), abs(b)), np.finfo(float).tiny)
    return np.maximum(1 - abs(a - b) / larger, 0)


def _negated(statistics: Statistics, columns: tuple[str, ...], one: np.ndarray, other: np.ndarray) -> np.ndarray:
    numbers = statistics.derived(columns, _numbers)
    return np.where(np.isnan(numbers[one] + numbers[other]), np.nan, numbers[one] == -numbers[other])


def _decimals(statistics: Statistics, columns: tuple[str, ...], one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """To how many decimal places two numbers agree. To `close`, all the latitudes of a country are alike."""
    numbers = statistics.derived(columns, _numbers)
    return -np.log10(abs(numbers[one] - numbers[other]).clip(10**-MOST_DECIMALS, 1)) / MOST_DECIMALS


def _near(statistics: Statistics, columns: tuple[str, ...], pairs: Pairs) -> np.ndarray:
    """How near two positions are, on a logarithmic scale. The columns are the latitude and the longitude.

    The distance is that of the equirectangular projection, which is close enough wherever two positions are near.
    """
    latitude, longitude = (
        statistics.derived((name,), _numbers)[statistics.records.columns[name].codes] for name in columns
    )
    north = latitude[pairs.left] - latitude[pairs.right]
    east = abs(longitude[pairs.left] - longitude[pairs.right])
    east = np.minimum(east, abs(360 - east)) * np.cos(np.radians(latitude[pairs.left] + latitude[pairs.right]) / 2)
    metres = METRES_PER_DEGREE * np.hypot(north, east)
    return np.maximum(1 - np.log10(np.maximum(metres / NEAREST_METRES, 1)) / DECADES, 0)


def _near_sql() -> Sql:
    a, b, a2, b2 = (f"CAST(${name} AS FLOAT8)" for name in ("a", "b", "a2", "b2"))
    east = f"least(abs({a2} - {b2}), abs(360 - abs({a2} - {b2}))) * cos(radians({a} + {b}) / 2)"
    metres = f"{METRES_PER_DEGREE} * sqrt(power({a} - {b}, 2) + power({east}, 2))"
    are_numbers = " AND ".join(f"${name} ~ '{NUMBER}'" for name in ("a", "b", "a2", "b2"))
    nearness = f"greatest(1 - log10(greatest({metres} / {NEAREST_METRES}, 1)) / {DECADES}, 0)"
    sql = f"CASE WHEN {are_numbers} THEN {nearness} END"
    return Sql(sql, sql, is_spelled=True)  # which supplies the second column; a number's loose form is its strict one


def position(records: Records) -> tuple[str, ...]:
    """The columns of the latitude and the longitude, or none unless the records have exactly two coordinates.

    A longitude may lie beyond 90 degrees. If neither does, it is taken to be the one that varies more, since a degree
    of it is the shorter. A mistake then only stretches distances in one direction.
    """
    columns = {name: column for name, column in records.columns.items() if column.meaning.comparison.is_position}
    held = {name: numbers[~np.isnan(numbers)] for name, column in columns.items() for numbers in [_numbers(column)]}
    if len(held) != 2 or not all(map(len, held.values())):
        return ()
    return tuple(sorted(held, key=lambda name: (np.mean(abs(held[name]) > POLE), np.ptp(held[name]), name)))


def _of_numbers_sql(template: str) -> Sql:
    value = template.format(a="CAST($a AS FLOAT8)", b="CAST($b AS FLOAT8)")
    return in_both(f"CASE WHEN $a ~ '{NUMBER}' AND $b ~ '{NUMBER}' THEN {value} END")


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


def _bare_years(column: Column) -> np.ndarray:
    """The year of each date, negative where the date gives no more than that."""
    years = pc.cast(pc.utf8_slice_codeunits(_matching(column, DATE), 0, 4), pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(as_mask(pc.match_substring_regex(column.values, rf"^\d{{4}}({BARE_YEAR})$")), -years, years)


def _within_year(statistics: Statistics, columns: tuple[str, ...], one: np.ndarray, other: np.ndarray) -> np.ndarray:
    years = statistics.derived(columns, _bare_years)
    return (one == other) | (abs(years[one]) == abs(years[other])) & (np.minimum(years[one], years[other]) < 0)


def _within_year_sql() -> Sql:
    is_bare = " OR ".join(rf"${side} ~ '^\d{{4}}({BARE_YEAR})$'" for side in "ab")
    same_year = f"$a ~ '{DATE}' AND $b ~ '{DATE}' AND left($a, 4) = left($b, 4)"
    return in_both(f"CASE WHEN $a || $b IS NOT NULL THEN CAST($a = $b OR {same_year} AND ({is_bare}) AS INTEGER) END")


def _year_numbers(column: Column) -> np.ndarray:
    return pc.cast(pc.utf8_slice_codeunits(_matching(column, YEAR), 0, 4), pa.float64()).to_numpy(zero_copy_only=False)


def _years(statistics: Statistics, columns: tuple[str, ...], one: np.ndarray, other: np.ndarray) -> np.ndarray:
    years = statistics.derived(columns, _year_numbers)
    return np.maximum(1 - abs(years[one] - years[other]) / MOST_YEARS, 0)


def _years_sql() -> Sql:
    gap = "abs(CAST(left($a, 4) AS FLOAT8) - CAST(left($b, 4) AS FLOAT8))"
    return in_both(f"CASE WHEN $a ~ '{YEAR}' AND $b ~ '{YEAR}' THEN greatest(1 - {gap} / {MOST_YEARS}, 0) END")


def _mostly(column: Column, pattern: str) -> bool:
    fits = pc.match_substring_regex(column.values, pattern).to_numpy(zero_copy_only=False)
    return column.counts @ fits > MOSTLY * column.counts[1:].sum()


def _has_order(column: Column) -> bool:
    return column.doubt is None


def _holds_years(column: Column) -> bool:
    return column.kind == "code" and _mostly(column, YEAR)


def _holds_counts(column: Column) -> bool:
    """Ages, seconds, pages and such, which are cleaned as codes since they have no fraction."""
    return column.kind == "code" and _mostly(column, COUNT)


def holds_coordinates(column: Column) -> bool:
    return column.kind == "number" and (column.meaning.comparison.is_position or _mostly(column, COORDINATE))


def is_spelled(column: Column) -> bool:
    """By their characters, 1999 is far from 2000, and 200 near to 209."""
    return not _holds_years(column) and not _holds_counts(column)


def shows_slips(column: Column) -> bool:
    """A year can be mistyped, but any two small numbers are a few slips apart."""
    return not _holds_counts(column)


def holds_debits(column: Column) -> bool:
    return "negated" in column.meaning.comparison.alternatives and bool((_numbers(column) < 0).any())


def _is_sized(column: Column) -> bool:
    return _holds_counts(column) or column.kind == "number" and not holds_coordinates(column)


CLOSE_SQL = _of_numbers_sql("greatest(1 - abs({a} - {b}) / greatest(abs({a}), abs({b}), 1e-300), 0)")
DECIMALS_SQL = _of_numbers_sql(f"-log10(least(greatest(abs({{a}} - {{b}}), 1e-{MOST_DECIMALS}), 1)) / {MOST_DECIMALS}")
MEASURES = {
    "close": Measure(
        of_values(_close), ("number", "code"), 30, "{} close", "{} far apart", suits=_is_sized, sql=CLOSE_SQL
    ),
    "negated": Measure(
        of_values(_negated),
        ("number", "code"),
        30,
        "same {} with the other sign",
        "not the same {} with the other sign",
        suits=holds_debits,
        sql=_of_numbers_sql("CAST({a} = -({b}) AS INTEGER)"),
    ),
    "decimals": Measure(
        of_values(_decimals),
        ("number",),
        40,
        "{} agrees to many decimals",
        "{} agrees to few decimals",
        suits=holds_coordinates,
        sql=DECIMALS_SQL,
    ),
    "near": Measure(_near, ("number",), 80, "near by {} and {}", "far apart by {} and {}", arity=2, sql=_near_sql()),
    "within_year": Measure(
        of_values(_within_year), (), 30, "same {} or its year alone", "{} contradicts", sql=_within_year_sql()
    ),
    "days": Measure(
        of_values(_soon), ("date",), 30, "{} close in time", "{} far apart in time", suits=_has_order, sql=_soon_sql()
    ),
    "years": Measure(
        of_values(_years), ("code",), 30, "{} close in years", "{} years apart", suits=_holds_years, sql=_years_sql()
    ),
}
