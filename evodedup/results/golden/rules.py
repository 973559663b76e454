"""The rules by which a user says which row a merged value should come from."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import pyarrow.compute as pc

from evodedup.cleaning.field import Field
from evodedup.cleaning.fold import among
from evodedup.errors import InputError
from evodedup.io.cells import as_written
from evodedup.io.source import Source, first_rows
from evodedup.records.ids import require
from evodedup.results.golden.times import in_order_of_time

COMMONEST = "commonest"
LONGEST = "longest"
CHOSEN = "chosen:"
RULE = re.compile(rf"{COMMONEST}|{LONGEST}|(?P<name>newest|oldest|source|chosen):(?P<argument>.+)", re.DOTALL)


def chosen_files(rules: Mapping[str, str] | None) -> list[str]:
    return [str(rule).removeprefix(CHOSEN) for rule in (rules or {}).values() if str(rule).startswith(CHOSEN)]


def row_preferences(rule: str, rows: Source, sources: Sequence[Source], fields: Mapping[str, Field]) -> np.ndarray:
    """Returns a score for each of `rows` (the concatenated `sources`). The merge rule prefers higher scores.

    It is 0 for all rows under `commonest`, `longest` and `chosen`, which judge values rather than rows.
    """
    parsed = RULE.fullmatch(rule)
    if not parsed:
        raise InputError(
            f"There is no rule {rule!r}. Write commonest, longest, newest:COLUMN, oldest:COLUMN, source:NAME,NAME or "
            "chosen:FILE."
        )
    if parsed["name"] == "source":
        names = [name.strip() for name in parsed["argument"].split(",")]
        return np.select([_is_from(name, rows, sources) for name in names], range(len(names), 0, -1), 0)
    if parsed["name"] in ("newest", "oldest"):
        header = require(rows, parsed["argument"], "Name the column that tells how new a row is.")
        times = _times(header, rows, sources, fields)
        return np.nan_to_num(times if parsed["name"] == "newest" else -times, nan=-np.inf)
    return np.zeros(len(rows))


def _times(header: str, rows: Source, sources: Sequence[Source], fields: Mapping[str, Field]) -> np.ndarray:
    """Reads the column's times source by source, since one may put the day first and another the month."""
    orders = {field.date_order for field in fields.values() if field.date_order}
    # If this column's date order is unknown, use the one on which the other date columns agree.
    order = fields[header].date_order or (orders.pop() if len(orders) == 1 else None)
    cells = as_written(rows.table[header])  # unlike `rows.text`, this keeps the UTC offset of a timestamp
    parts = zip(sources, pairwise(first_rows(sources)), strict=True)
    times = np.concatenate([in_order_of_time(cells[a:b], f"{s.name}, column {header}", order) for s, (a, b) in parts])
    if len(times) and np.isnan(times).all():
        raise InputError(f"{header} holds neither dates nor numbers, so it cannot put rows in order. Name another.")
    return times


def _is_from(name: str, rows: Source, sources: Sequence[Source]) -> np.ndarray:
    """Marks the rows whose `source` column equals `name` or, if none does, whose file has that name or number."""
    if (header := rows.find("source")) and (found := among(pc.utf8_trim_whitespace(rows.text(header)), (name,))).any():
        return found
    is_named = [name in source.names(number) for number, source in enumerate(sources, 1)]
    if not any(is_named):
        listed = ", ".join(source.name for source in sources)
        raise InputError(f"No source is named {name!r}. Name one of {listed}, or a value of a column `source`.")
    return np.repeat(is_named, [len(source) for source in sources])
