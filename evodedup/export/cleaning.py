"""The library's cleaning rules as SQL, from its own patterns and tables.

Each function gives the steps from `folded` to `cleaned`, which is NULL for a missing value.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby

from evodedup.cleaning import dates, numbers
from evodedup.cleaning.clean import CODE_PLACEHOLDERS, FLOAT_TAIL, NOT_APPLICABLE, PLACEHOLDERS
from evodedup.cleaning.field import Field
from evodedup.cleaning.fold import APOSTROPHES, JOINERS
from evodedup.export.dialect import BEYOND_ASCII, Dialect, Step, fill, literal, literals

LETTERS = f"a-z0-9{BEYOND_ASCII}"
SQUEEZE = (f"[^{LETTERS}]+", "")
PLAIN_EXPONENTS = "-6 AND 9"  # outside them, the library writes a number with an exponent


@dataclass(frozen=True)
class Reading:
    field: Field
    sql: Dialect
    sees_column: bool
    """Whether the source's other values vote on how dates and numbers are written. If not, the model settles it."""


def cleaning(reading: Reading, prefix: str = "") -> list[Step]:
    """Every name, `folded` and `cleaned` among them, has the prefix."""
    steps = RULES[reading.field.kind](reading)
    names = {name: prefix + name for step in [{"folded": ""}, *steps] for name in step}
    return [{prefix + name: fill(expression, **names) for name, expression in step.items()} for step in steps]


def _words(reading: Reading) -> list[Step]:
    joined = f"translate($folded, {literal((JOINERS + APOSTROPHES).decode())}, '{'-' * len(JOINERS)}')"
    spaced = reading.sql.rewrite(joined, [(f"[^{LETTERS}]{{2,}}|[^{LETTERS}-]", " ")])
    return [{"bare": f"trim(BOTH ' -' FROM {spaced})"}, _unless_placeholder(reading.sql, PLACEHOLDERS)]


def _code(reading: Reading) -> list[Step]:
    bare = reading.sql.rewrite("$folded", [(FLOAT_TAIL, r"\1\2"), SQUEEZE])
    return [{"bare": bare}, _unless_placeholder(reading.sql, PLACEHOLDERS + CODE_PLACEHOLDERS)]


def _unless_placeholder(sql: Dialect, placeholders: tuple[str, ...]) -> Step:
    listed = f"translate($bare, ' -', '') IN ({literals(('', *placeholders))})"
    inapplicable = sql.matches("$folded", NOT_APPLICABLE.replace(r"\pL\pN", LETTERS))
    return {"cleaned": _case({f"NOT ({listed} OR {inapplicable})": "$bare"})}


def _number(reading: Reading) -> list[Step]:
    sql, lead = reading.sql, "0"
    if reading.sees_column:
        commas, points = (
            f"count(DISTINCT $trimmed) FILTER (${one} AND NOT ${other}) OVER (PARTITION BY source)"
            for one, other in (("comma", "point"), ("point", "comma"))
        )
        lead = f"{commas} - {points}"
    prefers_comma = f"$commas_lead {'>=' if reading.field.decimal == ',' else '>'} 0"
    readings = {
        f"$comma AND ({prefers_comma} OR NOT $point)": "translate($trimmed, ',.'' ', '.')",
        "$point": "translate($trimmed, ','' ', '')",
    }
    return [
        {"trimmed": sql.rewrite("$folded", numbers.TRIMMINGS)},
        {"point": sql.matches("$trimmed", numbers.WITH_POINT), "comma": sql.matches("$trimmed", numbers.WITH_COMMA)},
        {"commas_lead": lead},
        {"plain": _case(readings)},
        {"amount": sql.double("$plain")},
        *_shortest_text(),
    ]


def _shortest_text() -> list[Step]:
    """Engines agree with the library on a number's digits, but not on when to write an exponent."""
    shown = "CAST(abs($amount) AS TEXT)"
    zeros = "length($figures) - length(ltrim($figures, '0'))"
    spellings = {
        "$amount = 0": "'0'",
        f"$exponent NOT BETWEEN {PLAIN_EXPONENTS}": "rtrim(left($digits, 1) || '.' || substr($digits, 2), '.')"
        " || CASE WHEN $exponent > 0 THEN 'e+' ELSE 'e' END || CAST($exponent AS TEXT)",
        "$exponent < 0": "'0.' || repeat('0', -1 - $exponent) || $digits",
        "$exponent >= 0": "rtrim(rpad($digits, $exponent + 1, '0') || '.' || substr($digits, $exponent + 2), '.')",
    }
    return [
        {"mantissa": f"split_part({shown}, 'e', 1)", "tens": f"CAST(split_part({shown} || 'e0', 'e', 2) AS INTEGER)"},
        {"figures": "replace($mantissa, '.', '')"},
        {
            "digits": "trim(BOTH '0' FROM $figures)",
            "exponent": f"CAST($tens + length(split_part($mantissa, '.', 1)) - 1 - ({zeros}) AS INTEGER)",
        },
        {"cleaned": f"CASE WHEN $amount < 0 THEN '-' ELSE '' END || {_case(spellings)}"},
    ]


def _date(reading: Reading) -> list[Step]:
    sql, (year, month, day) = reading.sql, (f"split_part($parts, ' ', {n})" for n in (1, 2, 3))
    spelt = {sql.matches("$spaced", spelling): _parts(sql, spelling) for spelling in reversed(dates.SPELLINGS)}
    year_last = (
        "$last || ' ' || CASE WHEN $day_first >= 0 THEN $later || ' ' || $early ELSE $early || ' ' || $later END"
    )
    months = {
        f"{month} IN ({literals(names)})": literal(digits)
        for digits, names in groupby(dates.MONTHS, dates.MONTHS.get)
        if digits
    }
    century = _case({f"length({year}) > 2": "''", f"{year} < '{dates.CENTURY_PIVOT}'": "'20'"}, "'19'")
    month = _case({sql.matches(month, r"\d+"): f"lpad({month}, 2, '0')"} | months)
    digits = sql.rewrite("$days", dates.ONLY_DIGITS)
    compact = _case({sql.matches("$spaced", r"\d{8}"): "$spaced"})
    doubt = "'Cannot tell whether ' || $folded || ' has the day or the month first. Train with a date_order.'"
    early, later = "CAST($early AS INTEGER)", "CAST($later AS INTEGER)"
    is_unsettled = f"$day_first = 0 AND greatest({early}, {later}) <= 12 AND {early} <> {later}"
    readings = {"$iso": sql.rewrite("left($folded, 10)", [SQUEEZE])}
    if reading.sees_column:
        unsettled, iso = (f"count(*) FILTER ({which}) OVER (PARTITION BY source)" for which in (is_unsettled, "$iso"))
        readings[f"{is_unsettled} AND {dates.STRAY_RATIO} * {unsettled} <= {iso}"] = digits
    readings[is_unsettled] = sql.failure(doubt)
    return [
        *_trimmed_date(reading),
        *_day_first(reading),
        {"parts": _case({"$last IS NOT NULL": year_last} | spelt)},
        {"spelt": f"{century} || {year} || {month} || lpad({day}, 2, '0')"},
        {"bare": _case(readings, f"coalesce($spelt, {compact}, {digits})")},
        {"cleaned": _case({f"$bare NOT IN ({literals(('', *dates.PLACEHOLDER_DATES))})": "$bare"})},
    ]


def _trimmed_date(reading: Reading) -> list[Step]:
    sql = reading.sql
    is_bare = sql.matches("$days", dates.BARE)
    is_compact, has_eight = (sql.matches("$trimmed", pattern) for pattern in (dates.COMPACT_YEAR_LAST, r"\d{8}"))
    counted, years_last = "TRUE", str(reading.field.date_order is not None).upper()
    if reading.sees_column:
        counted = "NOT $iso AND row_number() OVER (PARTITION BY source, $iso, $days) = 1"
        years_last = f"2 * {_count(is_compact)} > {_count(has_eight)}"
    spaced = sql.rewrite("$trimmed", [(dates.COMPACT_YEAR_LAST, r"\1 \2 \3")])
    return [
        {"iso": sql.matches("$folded", dates.ISO), "days": sql.rewrite("$folded", [(dates.TIME, " ")])},
        {"trimmed": _case({is_bare: "$days"}, sql.rewrite("$days", dates.TRIMMINGS)), "counted": counted},
        {"spaced": _case({f"{is_compact} AND {years_last}": spaced}, "$trimmed")},
    ]


def _day_first(reading: Reading) -> list[Step]:
    """For dates such as 05/01/1985: 1 if the day is first, -1 if the month is, 0 if nothing tells."""
    sql, voices = reading.sql, ["$vote"]
    if reading.sees_column:
        voices = [_verdict("source, $mark"), "$vote", _verdict("source")]
    order = {"dmy": 1, "mdy": -1, None: 0}[reading.field.date_order]
    found = sql.matches("$spaced", dates.YEAR_LAST)
    return [
        {
            name: _case({found: sql.rewrite("$spaced", [(f"^{dates.YEAR_LAST}$", rf"\{group}")])})
            for group, name in enumerate(("early", "mark", "later", "last"), 1)
        },
        {"vote": "CAST(CAST($early AS INTEGER) > 12 AS INTEGER) - CAST(CAST($later AS INTEGER) > 12 AS INTEGER)"},
        {"day_first": f"coalesce({', '.join(f'nullif({voice}, 0)' for voice in voices)}, {order})"},
    ]


def _verdict(among: str) -> str:
    day, month, ratio = _count("$vote > 0", among), _count("$vote < 0", among), dates.VOTE_RATIO
    return f"CAST({day} >= {ratio} * {month} AS INTEGER) - CAST({month} >= {ratio} * {day} AS INTEGER)"


def _count(condition: str, among: str = "source") -> str:
    return f"count(*) FILTER ($counted AND {condition}) OVER (PARTITION BY {among})"


def _parts(sql: Dialect, spelling: str) -> str:
    """Year, month and day, with spaces between them."""
    groups = re.compile(spelling).groupindex
    parts = (rf"\{groups[name]}" if name in groups else "00" for name in ("year", "month", "day"))
    return sql.rewrite("$spaced", [(f"^{spelling}$", " ".join(parts))])


def _case(branches: dict[str, str], otherwise: str = "") -> str:
    parts = [f"WHEN {condition} THEN {value}" for condition, value in branches.items()]
    parts += [f"ELSE {otherwise}"] * bool(otherwise)
    return ("\n      " if len(parts) > 1 else " ").join(["CASE", *parts]) + " END"


RULES: dict[str, Callable[[Reading], list[Step]]] = {
    **dict.fromkeys(("name", "text", "category"), _words),
    "code": _code,
    "number": _number,
    "date": _date,
}
