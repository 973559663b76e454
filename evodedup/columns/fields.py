"""Chooses the columns to compare, and determines each one's meaning and value type."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.parallel import spread
from evodedup.cleaning.dates import date_order
from evodedup.cleaning.field import Field, with_details
from evodedup.cleaning.numbers import Mark, decimal_mark, points_mark_thousands
from evodedup.cleaning.profile import Profile, profile
from evodedup.cleaning.recognise import recognise
from evodedup.columns.anchors import LabelledRows
from evodedup.columns.headers import Headers, find_headers
from evodedup.columns.ruled import check_rules
from evodedup.config import Config
from evodedup.errors import InputError
from evodedup.io.nested.tree import lineage
from evodedup.io.source import Source
from evodedup.knowledge.meanings import UNKNOWN, Meaning
from evodedup.records.column import MISSING, Column
from evodedup.records.labels import UNLABELLED, Labels
from evodedup.records.parts import are_parts, as_one
from evodedup.records.table import Records

log = logging.getLogger("evodedup")

LIST_LENGTH = 2  # a name column that averages more values per record than this is compared as text
NEARLY_UNIQUE = 0.8  # distinct values per row
FEWEST_MATCHES_TO_JUDGE = 20  # with fewer labelled matches, chance agreement could look like a label leak


def choose_fields(
    sources: Sequence[Source], config: Config, entity: str | None, label_file: Source | None = None
) -> list[Field]:
    """Returns a field for each non-empty column. With several sources, the column must be in at least two."""
    check_rules(sources, config)
    names = ", ".join(source.name for source in sources)
    sources = learned_sources(sources, config)
    found = find_headers(sources, config, LabelledRows(sources, config.id, entity, label_file))
    lone = [column.name for column in found if column.is_lone(sources)]
    if lone:
        log.info("Left out what only one source has: %s. --on LEFT=RIGHT pairs two headers.", ", ".join(lone))
    columns = [column for column in found if column.held and not column.is_lone(sources)]
    profiles = spread(lambda column: profile(column.name, pa.concat_arrays(_cells(column))), columns, "Profiling")
    kinds = spread(lambda sample: sample.kind, profiles, "Profiling")
    held = {c: sample for c, sample, kind in zip(columns, profiles, kinds, strict=True) if kind or c.stated.kind}
    meanings = recognise(list(held.values()), {c.name: c.meaning for c in columns if c.meaning}, config.meanings)
    # Compare columns that the user paired with --on, even if they were recognised as bookkeeping.
    meanings |= {c.name: UNKNOWN for c in held if c.is_paired_by_user and not (c.meaning or meanings[c.name].describes)}
    fields = {c: _field(c, sample, meanings[c.name], config, is_alone=len(held) == 1) for c, sample in held.items()}
    if lone and not config.on and not _tell_records_apart(fields, sources):
        paired = ", ".join(column.name for column in held)
        raise InputError(
            f"{names}: "
            + (f"the columns that pair up ({paired}) cannot tell records apart" if held else "no columns pair up")
            + f". Pair some of {', '.join(lone)} with --on LEFT=RIGHT."
        )
    if not held:
        raise InputError(f"{names}: no column is left that tells records apart. Check the file.")
    by_name = sorted(fields.values(), key=lambda field: field.name)
    synonyms = tuple(config.synonyms.items())
    return [f.with_synonyms(synonyms) for f in by_name + _groups(by_name, sources)]


def learned_sources(sources: Sequence[Source], config: Config) -> Sequence[Source]:
    """The sources as training sees them: files that are parts of one table are concatenated into one source."""
    are_linked = config.link is not None or config.within is not None
    return [as_one(sources)] if not are_linked and are_parts(sources) else sources


def _cells(column: Headers) -> list[pa.Array]:
    return [with_details(source.cells(header), source, column.details) for source, header in column.held.items()]


def _tell_records_apart(fields: Mapping[Headers, Field], sources: Sequence[Source]) -> bool:
    """Whether the columns can identify a record, alone or together (a date and two teams identify a game)."""
    for column, field in fields.items():
        if field.means.identifying or field.means.name_part:
            return True
        may_name = field.kind != "date" and (field.means.confusable or field.means.serial)
        if may_name and any(map(_is_nearly_unique, _cells(column))):  # e.g. a town column identifies rows if unique
            return True
    kinds = [field.kind for field in fields.values() if field.means.describes]
    is_placed = "date" in kinds or kinds.count("number") > 1  # a date, or two numbers that may be coordinates
    held = ([source.text(column.held[source]) for column in fields if source in column.held] for source in sources)
    return is_placed and all(len(t) > 1 and _is_nearly_unique(pc.binary_join_element_wise(*t, "\t")) for t in held)


def _is_nearly_unique(cells: pa.Array) -> bool:
    return len(cells.unique()) > NEARLY_UNIQUE * len(cells)


def _groups(fields: list[Field], sources: Sequence[Source]) -> list[Field]:
    """Builds one group field for each outermost repeated element of nested records, to keep its values together."""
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


def _field(column: Headers, sample: Profile, meaning: Meaning, config: Config, *, is_alone: bool) -> Field:
    held = _cells(column)
    kind = column.stated.kind or sample.kind_as(meaning)
    if not column.stated.kind:
        if kind == "category" and is_alone:  # if this is the only column, its rare values are probably misspellings
            kind = "name"
        if kind == "name" and sum(map(len, held)) > LIST_LENGTH * sum(map(len, column.held)):
            kind = "text"
    order = None
    if kind == "date":
        order = column.stated.date_order or config.date_order or date_order(pa.concat_arrays(held))
    return Field(
        name=column.name,
        kind=kind,
        meaning=meaning.name,
        declared=None if meaning.is_built_in else meaning,
        also=tuple(column.names[1:]),
        part_of=tuple(column.part_of),
        details=tuple(column.details),
        date_order=order,
        decimal=_decimal_mark([cells.unique() for cells in held]) if kind == "number" else None,
        repeated=any(source.repeated(header) for source, header in column.held.items()),
    )


def _decimal_mark(columns: Sequence[pa.Array]) -> Mark | None:
    """The decimal mark to assume if a source's values are ambiguous. `columns` has an array for each source."""
    if any(map(points_mark_thousands, columns)):
        return ","
    marks = {decimal_mark(cells) for cells in columns} - {None}
    return marks.pop() if len(marks) == 1 else None


def giveaways(records: Records, labels: Labels) -> dict[str, str]:
    """Finds columns that leak the labels or only number the rows. Maps each name to the reason for dropping it."""
    matches = labels.matches()
    reasons = {}
    if len(matches) < FEWEST_MATCHES_TO_JUDGE:
        return {}
    for name, column in records.columns.items():
        agreeing = (column.codes[matches.left] == column.codes[matches.right]).mean()
        is_complete = (column.codes[labels.entity != UNLABELLED] != MISSING).all()
        if not (column.meaning.serial and column.may_be_numbering and is_complete):
            continue
        if agreeing == 1 and _separates_non_matches(column, labels):
            reasons[name] = "reproduces the labels exactly"
        elif agreeing < 0.02 and len(np.unique(column.codes * records.sources + records.source)) == len(records):
            reasons[name] = "only numbers the rows"
    return reasons if len(reasons) < len(records.columns) else {}


def _separates_non_matches(column: Column, labels: Labels) -> bool:
    if labels.pairs is not None:
        others = labels.pairs[~labels.is_match(labels.pairs)]
        return bool((column.codes[others.left] != column.codes[others.right]).all())
    return len(np.unique(column.codes[labels.entity != UNLABELLED])) == labels.entity.max() + 1
