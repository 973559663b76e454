"""The library's cleaning as SQL. The steps are those of `cleaning/`, run on an `SqlBackend`."""

from collections.abc import Sequence

from evodedup.cleaning import dates
from evodedup.cleaning.clean import loosened, text_steps, with_latin
from evodedup.cleaning.field import Field
from evodedup.cleaning.numbers import number_steps
from evodedup.cleaning.times import with_time, without_time
from evodedup.export.backend import Expression, SqlBackend
from evodedup.export.calibrated_model import WHOLE, CalibratedModel
from evodedup.export.dialect import Dialect, Step, case, comment, lines, literals

# The error for a date such as 01/02/1985, with a slot for it.
DOUBT = "'Cannot tell whether ' || {} || ' has the day or the month first. Train with a date_order.'"


def cleaning(ops: SqlBackend, field: Field, folded: str, is_full_name: str = "") -> Step:
    """The expression for `cleaned`, the strict form, which is NULL for a missing value. For a date that sees its column
    there are also those that `order_check` reads.

    `is_full_name` is an SQL condition for the cells that hold a full name, of which the field takes a part.
    """
    text = Expression(folded)
    if is_full_name:
        text = ops.rewrite(text, field.part_rules, Expression(is_full_name))
    doubts: Step = {}
    if field.kind == "date":
        date, doubts = _date(ops, text, field.date_order)
        text = with_time(ops, date, text) if field.means.cleaning.keeps_time else date
    elif field.kind == "number":
        text = number_steps(ops, text, field.decimal)
    else:
        text = ops.replace_phrases(text_steps(ops, text, field.kind, field.means.cleaning), field.phrases)
    return {"cleaned": f"nullif({text}, '')", **doubts}


def _date(ops: SqlBackend, folded: Expression, order: dates.Order | None) -> tuple[Expression, Step]:
    """A few unsettled dates among ISO dates are strays, and keep their digits. More put the column `in_doubt`, and are
    read with the day first."""
    is_iso = ops.let(ops.matches(folded, dates.ISO))
    days = without_time(ops, ops.choose(is_iso, "", folded))
    reading = dates.read_days(ops, days, order)
    unsettled = ops.let(reading.unsettled)
    in_doubt = Expression("FALSE")
    readings: dict[str, str] = {is_iso: ops.squeeze(Expression(f"left({folded}, 10)"))}
    if ops.sees_column:
        strays, isos = (f"count(*) FILTER ({flags}) OVER (PARTITION BY source)" for flags in (unsettled, is_iso))
        in_doubt = ops.let(f"bool_or({ops.let(f'{dates.STRAY_RATIO} * {strays} > {isos}')}) OVER ()")
    else:  # one pair cannot show that the order makes no difference
        readings[unsettled] = ops.sql.failure(DOUBT.format(folded))
    date = ops.let(case(readings, dates.or_digits(ops, reading.dates, days, unsettled & ~in_doubt)))
    date = ops.choose(Expression(f"{date} IN ({literals(dates.PLACEHOLDER_DATES)})"), "", date)
    return date, {"dated": f"nullif({date}, '')", "either_order": reading.either_order, "in_doubt": in_doubt}


def other_forms(
    model: CalibratedModel, fields: Sequence[Field], sql: Dialect, slots: Sequence[str], latin: str
) -> tuple[list[Step], Step]:
    """From each column's strict form to NAME_loose and NAME_latin, and to all three for the whole record.

    Each of `slots` has a place for a name, and there is one for each record at hand. `latin` transliterates `loose`.
    Returns the steps that come first, and the forms.
    """
    ops = SqlBackend(sql, sees_column=False, prefix="form")
    loose: dict[tuple[str, str], Expression] = {}
    for slot in slots:
        for field in fields:
            name = model.names[field.name]
            loose[slot, name] = loosened(ops, Expression(slot.format(name)), field.kind, field.means.cleaning)
        parts = [loose[slot, model.names[field.name]] for field in fields if field.in_whole]
        loose[slot, WHOLE] = ops.let(f"nullif(concat_ws(' ', {', '.join(parts or ['NULL'])}), '')")
    # All are transliterated as one list, so that the long table of letters is written once.
    in_latin = ops.let(sql.each("loose", f"ARRAY[{', '.join(loose.values())}]", latin))
    forms = {}
    for place, ((slot, name), text) in enumerate(loose.items(), 1):
        transliterated = Expression(f"{in_latin}[{place}]")
        if name == WHOLE:
            is_other = ~ops.equal(text, transliterated)
            text, transliterated = (with_latin(ops, own, transliterated, is_other) for own in (text, transliterated))
            forms[slot.format(name)] = text
        forms |= {slot.format(f"{name}_loose"): text, slot.format(f"{name}_latin"): transliterated}
    return ops.steps, dict(forms)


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
