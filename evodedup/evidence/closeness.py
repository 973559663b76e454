"""Evidence from how near two numbers, dates or positions are."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.cleaning.fold import as_mask
from evodedup.evidence.context import Statistics
from evodedup.evidence.measure import Compare, Measure, Sql, of_values, portable_sql
from evodedup.records.column import Column
from evodedup.records.pairs import Pairs
from evodedup.records.table import Records

NUMBER = r"^-?\d{1,30}(\.\d+)?(e[-+]?\d\d?)?$"  # very large and very small numbers are cleaned to exponent form
DATE = r"^\d{8}(\d{4,})?$"  # with or without a time
BARE_YEAR = r"^\d{4}(0000|0101)$"  # a date with only a year; 1 January is a common stand-in for an unknown day
YEAR = r"^(1[5-9]|20)\d\d[a-z]?$"  # the optional letter is for citation years such as 1996a
COUNT = r"^(0|[1-9]\d{0,2})$"
COORDINATE = r"^-?\d{1,3}\.\d{3}"  # at least three decimals, which rules out prices
MOSTLY = 0.8  # a column counts as years, counts or coordinates if over this share of its values match the pattern
HALF_LIFE_DAYS = 365  # the gap at which `days` is 1/2
MOST_YEARS = 3  # the gap at which `years` reaches 0
MOST_DECIMALS = 4  # the decimal places that `decimals` compares; 0.0001 degrees is about ten metres
METRES_PER_DEGREE = 111_195
NEAREST_METRES = 10  # `near` is 1 within this distance, as positions are seldom more precise
DECADES = 6  # powers of ten over which `near` falls to 0: from 10 metres to 10,000 kilometres
POLE = 90  # degrees of latitude


def _matches(column: Column, pattern: str) -> np.ndarray:
    return as_mask(pc.match_substring_regex(column.values, pattern))


def _parsed(column: Column, pattern: str, digits: int | None = None) -> np.ndarray:
    """Each distinct value, or its first `digits` digits, as a number. NaN if the value does not match the pattern."""
    texts = pc.utf8_slice_codeunits(column.values, 0, digits) if digits else column.values
    return pc.if_else(_matches(column, pattern), texts, None).cast(pa.float64()).to_numpy(zero_copy_only=False)


def _numbers(column: Column) -> np.ndarray:
    return _parsed(column, NUMBER)


def _year_numbers(column: Column) -> np.ndarray:
    return _parsed(column, YEAR, 4)


def _day_numbers(column: Column) -> np.ndarray:
    """Converts dates to days since year 0. All months count as equally long, so even 31 February gets a number."""
    if column.doubt:
        raise column.doubt
    dates = _parsed(column, DATE, 8)
    return dates // 10_000 * 365 + dates // 100 % 100 * 365 / 12 + dates % 100


def _signed_years(column: Column) -> np.ndarray:
    """The year of each date, negated if the date is a bare year."""
    return np.where(_matches(column, BARE_YEAR), -1, 1) * _parsed(column, DATE, 4)


def _of(parse: Callable[[Column], np.ndarray], similarity: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Compare:
    """Builds a comparison that reads each value as a number with `parse`, then applies `similarity`."""

    def compare(statistics: Statistics, columns: tuple[str, ...], one: np.ndarray, other: np.ndarray) -> np.ndarray:
        numbers = statistics.derived(columns, parse)
        return similarity(numbers[one], numbers[other])

    return of_values(compare)


def _close(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The smaller magnitude divided by the larger, or 0 if the signs differ."""
    larger = np.maximum(np.maximum(abs(a), abs(b)), np.finfo(float).tiny)
    return np.maximum(1 - abs(a - b) / larger, 0)


def _decimals(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """How many decimal places agree, scaled to 0..1. It suits latitudes, whose ratio (`close`) is always near 1."""
    return -np.log10(abs(a - b).clip(10**-MOST_DECIMALS, 1)) / MOST_DECIMALS


def _within_year(statistics: Statistics, columns: tuple[str, ...], one: np.ndarray, other: np.ndarray) -> np.ndarray:
    years = statistics.derived(columns, _signed_years)
    return (one == other) | (abs(years[one]) == abs(years[other])) & (np.minimum(years[one], years[other]) < 0)


def _near(statistics: Statistics, columns: tuple[str, ...], pairs: Pairs) -> np.ndarray:
    """How near two positions are, on a logarithmic scale. The columns are the latitude and the longitude.

    The distance is that of the equirectangular projection, which is accurate enough wherever two positions are near.
    """
    latitude, longitude = (
        statistics.derived((name,), _numbers)[statistics.records.columns[name].codes] for name in columns
    )
    north = latitude[pairs.left] - latitude[pairs.right]
    east = abs(longitude[pairs.left] - longitude[pairs.right])
    east = np.minimum(east, abs(360 - east)) * np.cos(np.radians(latitude[pairs.left] + latitude[pairs.right]) / 2)
    metres = METRES_PER_DEGREE * np.hypot(north, east)
    return np.maximum(1 - np.log10(np.maximum(metres / NEAREST_METRES, 1)) / DECADES, 0)


def position(records: Records) -> tuple[str, ...]:
    """The names of the latitude and longitude columns. Empty unless the records have exactly two coordinate columns.

    The longitude is the column with values beyond 90 degrees. If neither has any, it is the one with the wider range,
    since a degree of longitude is the shorter. A wrong guess then only stretches distances in one direction.
    """
    columns = {name: column for name, column in records.columns.items() if column.meaning.comparison.is_position}
    held = {name: numbers[~np.isnan(numbers)] for name, column in columns.items() for numbers in [_numbers(column)]}
    if len(held) != 2 or not all(map(len, held.values())):
        return ()
    return tuple(sorted(held, key=lambda name: (np.mean(abs(held[name]) > POLE), np.ptp(held[name]), name)))


def _mostly(column: Column, pattern: str) -> bool:
    return column.counts @ _matches(column, pattern) > MOSTLY * column.counts[1:].sum()


def _holds_years(column: Column) -> bool:
    return column.kind == "code" and _mostly(column, YEAR)


def _holds_counts(column: Column) -> bool:
    """Whether the column holds small integers, such as ages or pages. Cleaning gives these the kind "code"."""
    return column.kind == "code" and _mostly(column, COUNT)


def holds_coordinates(column: Column) -> bool:
    return column.kind == "number" and (column.meaning.comparison.is_position or _mostly(column, COORDINATE))


def _holds_quantities(column: Column) -> bool:
    return _holds_counts(column) or column.kind == "number" and not holds_coordinates(column)


def _holds_debits(column: Column) -> bool:
    return "negated" in column.meaning.comparison.alternatives and bool((_numbers(column) < 0).any())


def _has_date_order(column: Column) -> bool:
    return column.doubt is None


def suits_spelling(column: Column) -> bool:
    """False for years and counts, where string distances mislead: 1999 looks far from 2000, and 200 close to 209."""
    return not _holds_years(column) and not _holds_counts(column)


def suits_typos(column: Column) -> bool:
    """False for counts, since any two small numbers are only a few typos apart. True for years, which get mistyped."""
    return not _holds_counts(column)


def _sql(pattern: str, value: str) -> Sql:
    return portable_sql(f"CASE WHEN $a ~ '{pattern}' AND $b ~ '{pattern}' THEN {value} END")


def _gap_sql(start: int, length: int) -> str:
    """SQL that subtracts the number at `substr(start, length)` of `$b` from the one at the same place in `$a`."""
    return f"(CAST(substr($a, {start}, {length}) AS FLOAT8) - CAST(substr($b, {start}, {length}) AS FLOAT8))"


_A, _B, _A2, _B2 = (f"CAST(${name} AS FLOAT8)" for name in ("a", "b", "a2", "b2"))
_EAST = f"least(abs({_A2} - {_B2}), abs(360 - abs({_A2} - {_B2}))) * cos(radians({_A} + {_B}) / 2)"
_METRES = f"{METRES_PER_DEGREE} * sqrt(power({_A} - {_B}, 2) + power({_EAST}, 2))"
_ARE_NUMBERS = " AND ".join(f"${name} ~ '{NUMBER}'" for name in ("a", "b", "a2", "b2"))
_NEAR = f"greatest(1 - log10(greatest({_METRES} / {NEAREST_METRES}, 1)) / {DECADES}, 0)"
_NEAR_SQL = f"CASE WHEN {_ARE_NUMBERS} THEN {_NEAR} END"
_DAYS = f"abs({_gap_sql(1, 4)} * 365 + {_gap_sql(5, 2)} * 365 / 12 + {_gap_sql(7, 2)})"
_SAME_YEAR = f"$a ~ '{DATE}' AND $b ~ '{DATE}' AND left($a, 4) = left($b, 4)"
_WITHIN_YEAR = f"$a = $b OR {_SAME_YEAR} AND ($a ~ '{BARE_YEAR}' OR $b ~ '{BARE_YEAR}')"

MEASURES = {
    "close": Measure(
        _of(_numbers, _close),
        ("number", "code"),
        30,
        "{} is [close|fairly close] in value",
        "{} differs [greatly|noticeably] in value",
        suits=_holds_quantities,
        sql=_sql(NUMBER, f"greatest(1 - abs({_A} - {_B}) / greatest(abs({_A}), abs({_B}), 1e-300), 0)"),
    ),
    "negated": Measure(
        _of(_numbers, lambda a, b: np.where(np.isnan(a + b), np.nan, a == -b)),
        ("number", "code"),
        30,
        "{} is the same with the opposite sign",
        "{} is different once one sign is reversed",
        suits=_holds_debits,
        sql=_sql(NUMBER, f"CAST({_A} = -({_B}) AS INTEGER)"),
    ),
    "decimals": Measure(
        _of(_numbers, _decimals),
        ("number",),
        40,
        "{} agrees to [several decimal places|a decimal place or two]",
        "{} differs [by a whole unit or more|even slightly]",
        suits=holds_coordinates,
        sql=_sql(NUMBER, f"-log10(least(greatest(abs({_A} - {_B}), 1e-{MOST_DECIMALS}), 1)) / {MOST_DECIMALS}"),
    ),
    "near": Measure(
        _near,
        ("number",),
        80,
        "the {}/{} positions are [|fairly ]close together",
        "the {}/{} positions are [far|some way] apart",
        arity=2,
        # `is_spelled` is set only because it supplies `$a2` and `$b2`. A number's loose form equals its strict form.
        sql=Sql(_NEAR_SQL, _NEAR_SQL, is_spelled=True),
    ),
    "within_year": Measure(
        of_values(_within_year),
        (),
        30,
        "{} is the same, allowing for a year given alone",
        "{} is different, even allowing for a year given alone",
        sql=portable_sql(f"CASE WHEN $a || $b IS NOT NULL THEN CAST({_WITHIN_YEAR} AS INTEGER) END"),
    ),
    "days": Measure(
        _of(_day_numbers, lambda a, b: HALF_LIFE_DAYS / (HALF_LIFE_DAYS + abs(a - b))),
        ("date",),
        30,
        "{} is [close|fairly close] in time",
        "{} is [years|some time] apart",
        suits=_has_date_order,
        sql=_sql(DATE, f"{HALF_LIFE_DAYS} / ({HALF_LIFE_DAYS} + {_DAYS})"),
    ),
    "years": Measure(
        _of(_year_numbers, lambda a, b: np.maximum(1 - abs(a - b) / MOST_YEARS, 0)),
        ("code",),
        30,
        "{} is at most [a year|two years] apart",
        "{} is [several years|a year or more] apart",
        suits=_holds_years,
        sql=_sql(YEAR, f"greatest(1 - abs{_gap_sql(1, 4)} / {MOST_YEARS}, 0)"),
    ),
}
