"""Which columns are evidence, what they mean, and of what kind they are."""

import logging
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.parallel import spread
from evodedup.cleaning.dates import date_order
from evodedup.cleaning.field import Field, with_details
from evodedup.cleaning.fold import fold
from evodedup.cleaning.garbled import restored
from evodedup.cleaning.numbers import Mark, decimal_mark, points_mark_thousands
from evodedup.cleaning.profile import Profile, profile
from evodedup.cleaning.recognise import recognise
from evodedup.cleaning.scripts import mixes_scripts
from evodedup.columns.headers import Headers, find_headers
from evodedup.config import Config
from evodedup.errors import InputError
from evodedup.io.nested.tree import lineage
from evodedup.io.source import Source
from evodedup.knowledge import meanings as m
from evodedup.knowledge.meanings import Kind, Meaning
from evodedup.records.column import MISSING, Column
from evodedup.records.labels import UNLABELLED, Labels
from evodedup.records.table import Records

log = logging.getLogger("evodedup")

LIST_LENGTH = 2  # children per record; more names than this, once joined, are compared as a text
NEARLY_UNIQUE = 0.8  # distinct values per row
FEWEST_MATCHES_TO_JUDGE = 20  # on fewer, an honest column may well agree with every label


def choose_fields(sources: Sequence[Source], config: Config, entity: str | None) -> list[Field]:
    """Every column that holds something and, where there are several sources, is in at least two."""
    found = find_headers(sources, config, entity)
    lone = [column.name for column in found if column.holders(sources) == 1 < len(sources)]
    if lone:
        log.info("Left out what only one source has: %s. --on LEFT=RIGHT pairs two headers.", ", ".join(lone))
    columns = [column for column in found if column.name not in lone]
    profiles = spread(
        lambda column: profile(column.name, pa.concat_arrays(_cells(column, sources))), columns, "Profiling"
    )
    kinds = spread(lambda sample: sample.kind, profiles, "Profiling")
    held = [(c, sample) for c, sample, kind in zip(columns, profiles, kinds, strict=True) if kind or c.stated.kind]
    meanings = recognise([sample for _, sample in held], {c.name: c.meaning for c in columns if c.meaning})
    names = ", ".join(source.name for source in sources)
    is_dated = m.EVENT_TIME in meanings.values() and _are_distinct([column for column, _ in held], sources)
    if lone and not config.on and not is_dated and not any(_tells_apart(c, meanings[c.name], sources) for c, _ in held):
        paired = ", ".join(column.name for column, _ in held)
        raise InputError(
            f"{names}: "
            + (f"the columns that pair up ({paired}) cannot tell records apart" if held else "no columns pair up")
            + f". Pair some of {', '.join(lone)} with --on LEFT=RIGHT."
        )
    if not held:
        raise InputError(f"{names}: no column is left that tells records apart. Check the file.")
    fields = [_field(c, sample, meanings[c.name], sources, config, is_alone=len(held) == 1) for c, sample in held]
    fields.sort(key=lambda field: field.name)
    return fields + _groups(fields, sources)


def _cells(column: Headers, sources: Sequence[Source]) -> list[pa.Array]:
    held = ((source, column.find(source)) for source in sources)
    return [with_details(source.cells(header), source, column.details) for source, header in held if header is not None]


def _tells_apart(column: Headers, meaning: Meaning, sources: Sequence[Source]) -> bool:
    """Whether a column names what a row is about. A place does so only in a list of places."""
    if meaning.identifying or meaning in (m.GIVEN_NAME, m.FAMILY_NAME, m.MODEL_NUMBER, m.COORDINATE):
        return True
    if meaning not in (m.UNKNOWN, m.PLACE, m.DESCRIPTION, m.BRAND, m.VENUE, m.AUTHORS, m.RECORD_KEY):
        return False
    return any(len(cells.unique()) > NEARLY_UNIQUE * len(cells) for cells in _cells(column, sources))


def _are_distinct(columns: Sequence[Headers], sources: Sequence[Source]) -> bool:
    """Whether several columns together tell each source's rows apart, as a date and two teams do those of matches."""
    held = ([s.text(header) for c in columns if (header := c.find(s)) is not None] for s in sources)
    return all(
        len(texts) > 1 and len(pc.binary_join_element_wise(*texts, "\t").unique()) > NEARLY_UNIQUE * len(texts[0])
        for texts in held
    )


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


def _field(
    column: Headers, sample: Profile, meaning: Meaning, sources: Sequence[Source], config: Config, *, is_alone: bool
) -> Field:
    held = _cells(column, sources)
    kind = column.stated.kind or _kind(sample, meaning)
    if not column.stated.kind:
        if kind == "category" and is_alone:  # then its rare values are most likely misspellings
            kind = "name"
        rows = sum(len(source) for source in sources if column.find(source) is not None)
        if kind == "name" and sum(map(len, held)) > LIST_LENGTH * rows:
            kind = "text"
    order = None
    if kind == "date":
        order = column.stated.date_order or config.date_order or date_order(pa.concat_arrays(held))
    return Field(
        name=column.name,
        kind=kind,
        meaning=meaning.name,
        also=tuple(column.also),
        part_of=tuple(column.part_of),
        details=tuple(column.details),
        transliterated=kind in m.WORDS and mixes_scripts(fold(restored(sample.cells))),
        date_order=order,
        decimal=_decimal_mark([cells.unique() for cells in held]) if kind == "number" else None,
        repeated=any(source.repeated(column.find(source) or "") for source in sources),
    )


def _decimal_mark(columns: Sequence[pa.Array]) -> Mark | None:
    """The mark for a source whose values do not show theirs. There is one of `columns` for each source."""
    if any(map(points_mark_thousands, columns)):
        return ","
    marks = {decimal_mark(cells) for cells in columns} - {None}
    return marks.pop() if len(marks) == 1 else None


def _kind(sample: Profile, meaning: Meaning) -> Kind:
    """The meaning decides how a column is cleaned, so that a short list of names is not taken for categories."""
    assert sample.kind
    if meaning is m.TITLE and sample.kind == "code":  # such as NGC 6872, whose words count
        return "name"
    if meaning in (m.AMOUNT, m.PRICE) or meaning.keeps_kind and sample.kind in meaning.kinds:
        return "name" if sample.kind == "category" and meaning.identifying else sample.kind
    return meaning.kinds[0]


def giveaways(records: Records, labels: Labels) -> dict[str, str]:
    """Columns that would teach a formula about the sample's bookkeeping, each with the reason."""
    matches = labels.matches()
    reasons = {}
    if len(matches) < FEWEST_MATCHES_TO_JUDGE:
        return {}
    for name, column in records.columns.items():
        agreeing = (column.codes[matches.left] == column.codes[matches.right]).mean()
        if column.meaning not in (m.UNKNOWN, m.RECORD_KEY, *m.IDENTIFIERS, m.PART_NUMBER, m.BOOKKEEPING):
            continue
        if not column.may_be_numbering or (column.codes[labels.entity != UNLABELLED] == MISSING).any():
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
