"""Cleaning as SQL: the steps of `cleaning/`, run on an `SqlBackend`."""

from collections.abc import Sequence

from evodedup.cleaning import dates
from evodedup.cleaning.clean import loosened, text_steps, with_latin
from evodedup.cleaning.field import Field
from evodedup.cleaning.numbers import number_steps
from evodedup.cleaning.times import with_time, without_time
from evodedup.export.backend import Expression, SqlBackend
from evodedup.export.calibrated_model import WHOLE, CalibratedModel
from evodedup.export.dialect import Dialect, Step, case, literals

AMBIGUOUS_DATE = "'Cannot tell whether ' || {} || ' has the day or the month first. Train with a date_order.'"


def cleaning(ops: SqlBackend, field: Field, folded: str, is_full_name: str = "") -> Step:
    """Returns SQL by output column: `cleaned` (NULL if missing) and, for dates, the columns that `order_check` reads.

    `is_full_name` is an SQL condition: where it holds, the cell is a full name to cut this given or family name from.
    """
    text = Expression(folded)
    if is_full_name:
        text = ops.rewrite(text, field.part_rules, Expression(is_full_name))
    date_columns: Step = {}
    if field.kind == "date":
        date, date_columns = _date(ops, text, field.date_order)
        text = with_time(ops, date, text) if field.means.cleaning.keeps_time else date
    elif field.kind == "number":
        text = number_steps(ops, text, field.decimal)
    else:
        text = ops.replace_words(text_steps(ops, text, field.kind, field.means.cleaning), field.phrases)
    return {"cleaned": f"nullif({text}, '')", **date_columns}


def _date(ops: SqlBackend, folded: Expression, order: dates.Order | None) -> tuple[Expression, Step]:
    """Returns SQL for the cleaned date, and the columns for `order_check`. A few ambiguous dates among many ISO dates
    keep only their digits. With more, the column is `in_doubt`: it is read day first, subject to `order_check`."""
    is_iso = ops.let(ops.matches(folded, dates.ISO))
    days = without_time(ops, ops.choose(is_iso, "", folded))
    parsed = dates.parse_dates(ops, days, order)
    is_ambiguous = ops.let(parsed.is_ambiguous)
    in_doubt = Expression("FALSE")
    branches: dict[str, str] = {is_iso: ops.squeeze(Expression(f"left({folded}, 10)"))}
    if ops.sees_column:
        strays, isos = (f"count(*) FILTER ({flags}) OVER (PARTITION BY source)" for flags in (is_ambiguous, is_iso))
        in_doubt = ops.let(f"bool_or({ops.let(f'{dates.STRAY_RATIO} * {strays} > {isos}')}) OVER ()")
    else:  # one pair is too little to check that day/month order is irrelevant, so fail on an ambiguous date
        branches[is_ambiguous] = ops.sql.failure(AMBIGUOUS_DATE.format(folded))
    date = ops.let(case(branches, dates.or_digits(ops, parsed.dates, days, is_ambiguous & ~in_doubt)))
    date = ops.choose(Expression(f"{date} IN ({literals(dates.PLACEHOLDER_DATES)})"), "", date)
    return date, {"dated": f"nullif({date}, '')", "order_unknown": parsed.order_unknown, "in_doubt": in_doubt}


def order_check(cleaned_table: str, *, subtracts_dates: bool) -> str:
    """SQL that fails if an unknown day/month order could change a result, as it always can with `subtracts_dates`."""
    return f"""
-- Stops the script if it is unknown whether the day or the month comes first, and that could change a result.
SET VARIABLE dedup_date_order = (
WITH dates AS (FROM {cleaned_table} WHERE in_doubt),
ambiguous AS (SELECT *, dated[:4] || dated[7:] || dated[5:6] AS swapped FROM dates WHERE order_unknown),
places AS (FROM generate_series(1, 8) AS places(place)),
-- Ambiguous dates that differ from an unambiguous one in at most one digit.
near AS (
    SELECT raw FROM (SELECT raw, unnest([dated, swapped]) AS reading FROM ambiguous), places
    WHERE (place, reading[:place - 1] || reading[place + 1:]) IN (
        SELECT (place, dated[:place - 1] || dated[place + 1:]) FROM dates, places
        WHERE NOT order_unknown AND dated[5:6] <> dated[7:])),
-- Ambiguous dates that another source has with day and month swapped.
crossed AS (SELECT a.raw FROM ambiguous AS a JOIN ambiguous AS b ON a.source <> b.source AND a.dated = b.swapped)
SELECT CASE WHEN count(*) > 0 THEN error({AMBIGUOUS_DATE.format("min(raw)")}) END
FROM ({"FROM ambiguous" if subtracts_dates else "FROM near UNION ALL FROM crossed"}));"""


def loose_forms(
    model: CalibratedModel, fields: Sequence[Field], sql: Dialect, sides: Sequence[str], latin: str
) -> tuple[list[Step], Step]:
    """Builds SQL for the forms in which spelling is compared: NAME_loose (Mueller = Muller) and its transliteration
    NAME_latin, for each cleaned column and for `whole`, the joined record. Returns helper steps and a final step.

    `sides` has a column prefix for each record in the query, such as `a_`. `latin` is SQL that transliterates `loose`.
    """
    ops = SqlBackend(sql, sees_column=False, prefix="form")
    loose: dict[str, Expression] = {}
    for side in sides:
        for field in fields:
            name = side + model.names[field.name]
            loose[name] = loosened(ops, Expression(name), field.kind, field.means.cleaning)
        parts = [loose[side + model.names[field.name]] for field in fields if field.in_whole]
        loose[side + WHOLE] = ops.let(f"nullif(concat_ws(' ', {', '.join(parts or ['NULL'])}), '')")
    # All values are transliterated as one list, so that the long table of letters appears only once.
    in_latin = ops.let(sql.each("loose", f"ARRAY[{', '.join(loose.values())}]", latin))
    forms: Step = {}
    for place, (name, text) in enumerate(loose.items(), 1):
        transliterated = Expression(f"{in_latin}[{place}]")
        if name.endswith(WHOLE):
            is_other = ~ops.equal(text, transliterated)
            text, transliterated = (with_latin(ops, own, transliterated, is_other) for own in (text, transliterated))
            forms[name] = text
        forms |= {f"{name}_loose": text, f"{name}_latin": transliterated}
    return ops.steps, forms
