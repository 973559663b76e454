"""Reading dates in SQL, as `cleaning/dates.py` does and with its patterns."""

import re
from itertools import groupby

from evodedup.cleaning import dates
from evodedup.cleaning.clean import MIDNIGHT, TIME_OF_DAY
from evodedup.cleaning.field import Field
from evodedup.export.dialect import Dialect, Step, case, comment, lines, literal, literals
from evodedup.export.folding import squeezed
from evodedup.knowledge.rules import CLOCK

# The error for a date such as 01/02/1985, with a slot for it.
DOUBT = "'Cannot tell whether ' || {} || ' has the day or the month first. Train with a date_order.'"
READ_BY_CHECK = "dated, either_order, in_doubt"


def date_steps(field: Field, sql: Dialect, sees_column: bool) -> list[Step]:
    """The steps from `folded` to `cleaned`. Those that see the column leave what `order_check` reads too."""
    return [
        *_trimming(field, sql, sees_column),
        *_order_of_day_and_month(field, sql, sees_column),
        *_spelling(sql),
        *_date(sql, sees_column),
        *(_with_time(sql) if field.means.cleaning.keeps_time else [{"cleaned": "$dated"}]),
    ]


def _trimming(field: Field, sql: Dialect, sees_column: bool) -> list[Step]:
    """To `spaced`: the date without its time and filler words, in one of the spellings that the next steps read.

    `counted` marks the values that vote on how the column is written: one for each date that is not ISO.
    """
    is_compact = sql.matches("$trimmed", dates.COMPACT_YEAR_LAST)
    if sees_column:
        counted = "NOT $iso AND row_number() OVER (PARTITION BY source, $iso, $days) = 1"
        has_eight_digits = sql.matches("$trimmed", r"\d{8}")
        ends_in_year = f"{is_compact} AND 2 * {_count(is_compact)} > {_count(has_eight_digits)}"
    else:
        counted = "TRUE"
        ends_in_year = is_compact if field.date_order else "FALSE"
    trimmed = case({sql.matches("$days", dates.BARE): "$days"}, sql.rewrite("$days", dates.TRIMMINGS))
    respellings = {
        ends_in_year: sql.rewrite("$trimmed", [(dates.COMPACT_YEAR_LAST, r"\1 \2 \3")]),
        _starts_with_short_year(field, sql, sees_column): f"{_century('left($trimmed, 2)')} || $trimmed",
        sql.matches("$trimmed", dates.DAY_NUMBER): sql.day(dates.DAY_ZERO, "CAST($trimmed AS INTEGER)"),
    }
    return [
        {"iso": sql.matches("$folded", dates.ISO), "days": sql.rewrite("$folded", [(dates.TIME, " ")])},
        {"trimmed": trimmed, "counted": counted},
        {"spaced": case(respellings, "$trimmed")},
    ]


def _starts_with_short_year(field: Field, sql: Dialect, sees_column: bool) -> str:
    """The condition for a date such as 85-03-07."""

    def holders(pattern: str) -> str:
        fits = sql.matches("$trimmed", pattern)
        return _count(fits) if sees_column else f"CAST({fits} AS INTEGER)"

    is_shown = f"{dates.VOTE_RATIO} * {holders(dates.SHORT_YEAR_FIRST)} > {holders(dates.SHORT)}"
    is_refuted = f"{dates.VOTE_RATIO} * {holders(dates.SHORT_YEAR_LAST)} > {holders(dates.SHORT)}"
    is_short = sql.matches("$trimmed", dates.SHORT)
    return f"{is_short} AND {'TRUE' if field.date_order == 'ymd' else is_shown} AND NOT {is_refuted}"


def _century(year: str) -> str:
    """The two digits that a year lacks, if any."""
    return case({f"length({year}) > 2": "''", f"{year} < '{dates.CENTURY_PIVOT}'": "'20'"}, "'19'")


def _order_of_day_and_month(field: Field, sql: Dialect, sees_column: bool) -> list[Step]:
    """To `day_first`, for dates such as 05/01/1985: 1 if the day is first, -1 if the month is, 0 if nothing tells."""
    voices = [_verdict("source, $mark"), "$vote", _verdict("source")] if sees_column else ["$vote"]
    stated_order = dates.DAY_FIRST[field.date_order]
    is_year_last = sql.matches("$spaced", dates.YEAR_LAST)
    parts = {
        name: case({is_year_last: sql.rewrite("$spaced", [(f"^{dates.YEAR_LAST}$", rf"\{group}")])})
        for group, name in enumerate(("early", "mark", "later", "last"), 1)
    }
    first_that_tells = ", ".join(f"nullif({voice}, 0)" for voice in voices)
    return [
        parts,
        {"vote": "CAST(CAST($early AS INTEGER) > 12 AS INTEGER) - CAST(CAST($later AS INTEGER) > 12 AS INTEGER)"},
        {"day_first": f"coalesce({first_that_tells}, {stated_order})"},
    ]


def _verdict(among: str) -> str:
    day_first = _count("$vote > 0", among)
    month_first = _count("$vote < 0", among)
    wins = f"CAST({{}} >= {dates.VOTE_RATIO} * {{}} AS INTEGER)"
    return f"{wins.format(day_first, month_first)} - {wins.format(month_first, day_first)}"


def _count(condition: str, among: str = "source") -> str:
    return f"count(*) FILTER ($counted AND {condition}) OVER (PARTITION BY {among})"


def _spelling(sql: Dialect) -> list[Step]:
    """To `spelt`: YYYYMMDD, or NULL for what fits no spelling. Where nothing tells, the day is taken to be first."""
    month_and_day = "CASE WHEN $day_first >= 0 THEN $later || ' ' || $early ELSE $early || ' ' || $later END"
    parts = {"$last IS NOT NULL": f"$last || ' ' || {month_and_day}"}
    # In the library, the last spelling that fits wins.
    parts |= {sql.matches("$spaced", spelling): _parts(sql, spelling) for spelling in reversed(dates.SPELLINGS)}
    year, month, day = (f"split_part($parts, ' ', {place})" for place in (1, 2, 3))
    months = {sql.matches(month, r"\d+"): f"lpad({month}, 2, '0')"}
    for digits, names in groupby(dates.MONTHS, dates.MONTHS.__getitem__):
        months[f"{month} IN ({literals(names)})"] = literal(digits)
    return [{"parts": case(parts)}, {"spelt": f"{_century(year)} || {year} || {case(months)} || lpad({day}, 2, '0')"}]


def _parts(sql: Dialect, spelling: str) -> str:
    """Year, month and day, with spaces between them."""
    groups = re.compile(spelling).groupindex
    parts = (rf"\{groups[name]}" if name in groups else "00" for name in ("year", "month", "day"))
    return sql.rewrite("$spaced", [(f"^{spelling}$", " ".join(parts))])


def _date(sql: Dialect, sees_column: bool) -> list[Step]:
    """To `dated`: YYYYMMDD, the bare digits of what is no date, or NULL.

    A date is `unsettled` if either order of day and month may be right. A few of those among ISO dates are strays, and
    keep their digits. More put the column `in_doubt`, and are read with the day first.
    """
    early, later = "CAST($early AS INTEGER)", "CAST($later AS INTEGER)"
    either_order = f"coalesce($day_first = 0 AND {early} <> {later}, FALSE)"
    steps = [{"either_order": either_order}, {"unsettled": f"$either_order AND greatest({early}, {later}) <= 12"}]
    digits = sql.rewrite("$days", dates.ONLY_DIGITS)
    readings = {"$iso": squeezed("left($folded, 10)", sql)}
    if sees_column:
        count = "count(*) FILTER ({}) OVER (PARTITION BY source)"
        steps.append({"too_many": f"{dates.STRAY_RATIO} * {count.format('$unsettled')} > {count.format('$iso')}"})
        steps.append({"in_doubt": "bool_or($too_many) OVER ()"})
        readings["$unsettled AND NOT $in_doubt"] = digits
    else:  # one pair cannot show that the order makes no difference
        readings["$unsettled"] = sql.failure(DOUBT.format("$folded"))
    compact = case({sql.matches("$spaced", r"\d{8}"): "$spaced"})
    return [
        *steps,
        {"bare": case(readings, f"coalesce($spelt, {compact}, {digits})")},
        {"dated": case({f"$bare NOT IN ({literals(('', *dates.PLACEHOLDER_DATES))})": "$bare"})},
    ]


def _with_time(sql: Dialect) -> list[Step]:
    """To `cleaned`: the date, then hours and minutes, then any seconds."""
    digits = squeezed(sql.rewrite("$clock", [(TIME_OF_DAY, r"\1")]), sql)
    time = case({sql.matches("$clock", TIME_OF_DAY): f"nullif({digits}, '{MIDNIGHT}')"})
    return [
        {"clock": sql.rewrite("$folded", CLOCK)},
        {"cleaned": f"$dated || coalesce({time}, '')"},
    ]


def order_check(cleaned_table: str, *, measures_time: bool) -> str:
    """A statement that stops the script where `dates.order_matters` stops the library.

    `measures_time` is for a column whose dates the formula subtracts, which always needs their order.
    """
    query = lines(
        """
        WITH dates AS (FROM {table} WHERE in_doubt),
        doubtful AS (
            SELECT source, raw, dated, dated[:4] || dated[7:] || dated[5:6] AS exchanged FROM dates WHERE either_order),
        places AS (FROM generate_series(1, 8) AS places(place)),
        -- Two dates are at most a digit apart if they are equal once the same digit is left out of both.
        near AS (
            SELECT raw FROM (SELECT raw, unnest([dated, exchanged]) AS reading FROM doubtful), places
            WHERE (place, reading[:place - 1] || reading[place + 1:]) IN (
                SELECT (place, dated[:place - 1] || dated[place + 1:]) FROM dates, places
                WHERE NOT either_order AND dated[5:6] <> dated[7:])),
        crossed AS (
            SELECT a.raw FROM doubtful AS a JOIN doubtful AS b ON a.source <> b.source AND a.dated = b.exchanged)
        SELECT CASE WHEN count(*) > 0 THEN error({message}) END FROM ({offenders})
        """,
        table=cleaned_table,
        message=DOUBT.format("min(raw)"),
        offenders="FROM doubtful" if measures_time else "FROM near UNION ALL FROM crossed",
    )
    about = "Stops if nothing tells whether the day or the month is first, and that could change a result."
    return f"{comment(about)}\nSET VARIABLE dedup_date_order = (\n{query});"
