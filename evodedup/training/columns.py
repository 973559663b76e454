"""Which columns are evidence, and of what kind."""

import logging
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from evodedup.arrays.hashing import hash_strings
from evodedup.arrays.parallel import spread
from evodedup.cleaning.dates import date_order
from evodedup.cleaning.field import Field
from evodedup.cleaning.kinds import infer_kind
from evodedup.cleaning.numbers import decimal_mark
from evodedup.config import ColumnConfig, Config
from evodedup.errors import InputError
from evodedup.io.header import header_key
from evodedup.io.nested.tree import lineage
from evodedup.io.source import Source
from evodedup.records.ids import DEFAULT_ID
from evodedup.records.labels import UNLABELLED, Labels
from evodedup.records.table import MISSING, Column, Records

log = logging.getLogger("evodedup")

PROFILED_CELLS = 5_000
LIST_LENGTH = 2  # children a record; so many names, once joined, read as a text
FEWEST_MATCHES_TO_JUDGE = 20  # on fewer, an honest column may well agree with every label


def choose_fields(sources: Sequence[Source], config: Config, entity: str | None) -> list[Field]:
    """Every column that holds something and, where there are several sources, is in at least two."""
    for name, column in (dict.fromkeys(config.ignore, ColumnConfig()) | config.columns).items():
        if not any(s.find(header) is not None for s in sources for header in (name, *column.also)):
            headers = ", ".join(dict.fromkeys(header for s in sources for header in s.headers))
            raise InputError(f"The configuration names a column {name!r} that the data lacks. It has {headers}.")
    aliases = [alias for column in config.columns.values() for alias in column.also]
    excluded = {header_key(name) for name in (DEFAULT_ID, config.id, entity, *config.ignore) if name}
    taken = {header_key(name) for name in (*config.columns, *aliases)}
    wanted = dict(config.columns)
    for header in (header for source in sources for header in source.headers):
        if header_key(header) not in taken:
            taken.add(header_key(header))
            wanted[header] = ColumnConfig()
    names = []
    for name in sorted(name for name in wanted if header_key(name) not in excluded):
        holders = sum(Field(name=name, kind="text", also=wanted[name].also).header_in(s) is not None for s in sources)
        if holders == 1 < len(sources):
            log.info("Left out %s, which only one source has. `also` in a configuration maps differing names.", name)
        else:
            names.append(name)
    chosen = spread(lambda name: _field(name, wanted[name], sources, config), names, "Profiling")
    fields = [field for field in chosen if field]
    if all(field.kind == "category" and field.name not in config.columns for field in fields):
        remedy = "Map differing names with `also` in a configuration." if len(sources) > 1 else "Check the file."
        raise InputError(f"{', '.join(s.name for s in sources)}: no column is left that tells records apart. {remedy}")
    return fields + _groups(fields, sources)


def _groups(fields: list[Field], sources: Sequence[Source]) -> list[Field]:
    """A field for each outermost repeated child that has several values, to keep those together."""
    repeats = {
        path for field in fields for source in sources for path in source.repeated(field.header_in(source) or "")
    }
    outermost = sorted(path for path in repeats if not repeats.intersection(lineage(path)[:-1]))
    return [_element(path, fields, repeats) for path in outermost if sum(path in lineage(f.name) for f in fields) > 1]


def _element(path: str, fields: list[Field], repeats: set[str]) -> Field:
    inside = [field for field in fields if path in lineage(field.name)]
    own = [field.model_copy(update={"repeated": False}) for field in inside if field.name == path]
    below = sorted({step for field in inside for step in lineage(field.name)[path.count("/") + 1 :][:1]})
    if own and not below:
        return own[0].model_copy(update={"repeated": path in repeats})
    parts = (*own, *(_element(step, inside, repeats) for step in below))
    return Field(name=f"{path}/*", kind="text", repeated=path in repeats, parts=parts)


def _field(name: str, column: ColumnConfig, sources: Sequence[Source], config: Config) -> Field | None:
    field = Field(name=name, kind=column.kind or "text", also=column.also)
    headers = [(source, header) for source in sources if (header := field.header_in(source)) is not None]
    held = [source.cells(header) for source, header in headers]
    cells = pa.concat_arrays(held)
    kind = column.kind or infer_kind(_evenly(cells))
    if kind is None:
        return None
    repeated = any(source.repeated(header) for source, header in headers)
    if kind == "name" and not column.kind and len(cells) > LIST_LENGTH * sum(len(source) for source, _ in headers):
        kind = "text"
    field = Field(name=name, kind=kind, also=column.also, repeated=repeated)
    if kind == "number":
        marks = {decimal_mark(own.unique()) for own in held} - {None}
        return field.model_copy(update={"decimal": marks.pop() if len(marks) == 1 else None})
    order = column.date_order or config.date_order or (date_order(cells) if kind == "date" else None)
    return field.model_copy(update={"date_order": order if kind == "date" else None})


def _evenly(cells: pa.Array) -> pa.Array:
    """A sample that keeps the values' shares, whatever the order of the rows."""
    return cells.take(np.argsort(hash_strings(cells))[:: len(cells) // PROFILED_CELLS + 1])


def giveaways(records: Records, labels: Labels) -> dict[str, str]:
    """Columns that would teach a formula about the sample's bookkeeping, each with the reason."""
    matches, reasons = labels.matches(), {}
    if len(matches) < FEWEST_MATCHES_TO_JUDGE:
        return {}
    for name, column in records.columns.items():
        agreeing = (column.codes[matches.left] == column.codes[matches.right]).mean()
        if not column.may_be_numbering or (column.codes[labels.entity != UNLABELLED] == MISSING).any():
            continue
        if agreeing == 1 and _parts_all_others(column, labels):
            reasons[name] = "reproduces the labels exactly"
        elif agreeing < 0.02 and len(np.unique(column.codes * records.sources + records.source)) == len(records):
            reasons[name] = "only numbers the rows"
    return reasons if len(reasons) < len(records.columns) else {}


def _parts_all_others(column: Column, labels: Labels) -> bool:
    if labels.pairs is not None:
        others = labels.pairs[~labels.is_match(labels.pairs)]
        return bool((column.codes[others.left] != column.codes[others.right]).all())
    return len(np.unique(column.codes[labels.entity != UNLABELLED])) == labels.entity.max() + 1
