"""Which header of each source holds which column."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import permutations, product

from evodedup.cleaning.profile import profile
from evodedup.cleaning.recognise import recognise
from evodedup.columns.details import is_detail
from evodedup.columns.pairing import Unpaired, full_name_for, pair_columns
from evodedup.config import ColumnConfig, Config
from evodedup.errors import InputError
from evodedup.io.header import header_key
from evodedup.io.source import Source
from evodedup.knowledge.meanings import (
    DESCRIPTION,
    FAMILY_NAME,
    FULL_NAME,
    MODEL_NUMBER,
    STREET,
    TITLE,
    UNKNOWN,
    Meaning,
    meaning_named,
)
from evodedup.records.ids import DEFAULT_ID

log = logging.getLogger("evodedup")


@dataclass
class Headers:
    """One column, with the headers that it has in the sources."""

    name: str
    stated: ColumnConfig = ColumnConfig()
    also: list[str] = field(default_factory=list)
    part_of: list[str] = field(default_factory=list)
    """Headers of full names, of which this column is the given or the family name."""
    meaning: Meaning | None = None
    """What the user says, or what pairing has settled."""
    details: list[str] = field(default_factory=list)
    """Headers of one source whose values are added to this column's there, as another source writes them inside it."""

    def find(self, source: Source) -> str | None:
        return next((found for name in (self.name, *self.also) if (found := source.find(name)) is not None), None)

    def is_named(self, name: str) -> bool:
        return header_key(name) in map(header_key, (self.name, *self.also))

    def holders(self, sources: Sequence[Source]) -> int:
        return sum(self.find(s) is not None or any(s.find(n) is not None for n in self.part_of) for s in sources)


def find_headers(sources: Sequence[Source], config: Config, entity: str | None) -> list[Headers]:
    """Every column that is not an id, a label or ignored, in the order of the sources. Some may be in one alone."""
    _check_names(sources, config)
    columns = [Headers(name, stated, list(stated.also)) for name, stated in config.columns.items()]
    for left, right in config.on.items():
        named = [column for column in columns if column.is_named(left)]
        if not named:
            named = [Headers(_as_written(sources, left))]
            columns += named
        named[-1].also.append(_as_written(sources, right))
    headers = [header for source in sources for header in source.headers]
    known = {header_key(name): column for column in columns for name in (column.name, *column.also)}
    for header in headers:
        known.setdefault(header_key(header), Headers(header))
    for name, meaning in config.meaning.items():
        known[header_key(name)].meaning = meaning_named(meaning)
    excluded = [name for name in (DEFAULT_ID, config.id, entity, *config.ignore) if name]
    in_order = {known[header_key(header)].name: known[header_key(header)] for header in headers}
    columns = [column for column in in_order.values() if not any(map(column.is_named, excluded))]
    if not any(source.document for source in sources):
        for number in range(1, len(sources)):
            columns = _paired(columns, sources[:number], sources[number])
        columns = _with_details(columns, sources)
    return columns


def _check_names(sources: Sequence[Source], config: Config) -> None:
    named = [(name, *column.also) for name, column in config.columns.items()]
    named += [(name,) for name in (*config.ignore, *config.meaning, *config.on, *config.on.values())]
    for names in named:
        if not any(source.find(name) is not None for source in sources for name in names):
            headers = ", ".join(dict.fromkeys(header for source in sources for header in source.headers))
            raise InputError(f"The options name a column {names[0]!r} that the data lacks. It has {headers}.")
    for left, right in config.on.items():
        for source in sources:
            if header_key(left) != header_key(right) and None not in (source.find(left), source.find(right)):
                raise InputError(f"{source.name} has both {left} and {right}, so they cannot be paired. Rename one.")


def _as_written(sources: Sequence[Source], name: str) -> str:
    return next(header for source in sources if (header := source.find(name)) is not None)


def _paired(columns: list[Headers], earlier: Sequence[Source], source: Source) -> list[Headers]:
    """The columns, once those that only `source` has are joined to those that only earlier sources have."""
    new = [c for c in columns if c.holders([source]) and not c.holders(earlier)]
    lacking = [c for c in columns if c.holders(earlier) and not c.holders([source])]
    if not new or not lacking:
        return columns
    left, right = _unpaired(lacking, columns, earlier), _unpaired(new, columns, [source])
    named = {column.name: column for column in columns}
    for parts, wholes in ((left, right), (right, left)):
        if not (found := full_name_for(parts, wholes)):
            continue
        given, family, whole = found
        named.pop(whole.header, None)
        families = [part.header for part in parts if part.meaning is FAMILY_NAME]
        if len(families) > 1:  # as in Spain; nothing then tells where a full name's given names end
            kept = named[given.header]
            kept.also.append(whole.header)
            kept.meaning, kept.details = FULL_NAME, [named.pop(header).name for header in families]
            log.info("Paired %s with %s.", ", ".join([given.header, *families]), whole.header)
            continue
        for part in (given, family):
            named[part.header].part_of.append(whole.header)
            named[part.header].meaning = part.meaning
            log.info("Paired %s with a part of %s.", part.header, whole.header)
    left, right = (
        [c for c in side if c.header in named and not named[c.header].part_of and not named[c.header].details]
        for side in (left, right)
    )
    pairs = pair_columns(left, right)
    if len(columns) == 2 and len(left) == len(right) == 1:  # there is nothing else that the user could mean
        pairs = [(left[0], right[0])]
    for one, other in pairs:
        kept = named[one.header]
        joining = named.pop(other.header)
        kept.also += [joining.name, *joining.also]
        kept.meaning = kept.meaning or joining.meaning or _common_meaning(one, other)
        log.info("Paired %s with %s.", one.header, other.header)
    return list(named.values())


def _common_meaning(one: Unpaired, other: Unpaired) -> Meaning | None:
    """None leaves it to the values of both together."""
    known = {one.meaning, other.meaning} - {UNKNOWN}
    if len(known) == 2 and known <= {TITLE, DESCRIPTION, MODEL_NUMBER}:  # all three may name a product
        return TITLE
    return known.pop() if len(known) == 1 else None


def _with_details(columns: list[Headers], sources: Sequence[Source]) -> list[Headers]:
    """The columns, once those that only one source has are added to the texts in which another spells them out."""
    lone = [column for column in columns if column.holders(sources) == 1 < len(sources)]
    if not lone or any(source.tree for source in sources):
        return columns
    read = [{found.header: found for found in _unpaired(columns, columns, [source])} for source in sources]
    named = {column.name: column for column in columns}
    for (own, other), part in product(permutations(read, 2), sorted(column.name for column in lone)):
        for text in sorted(own.keys() & other.keys()):
            if part in own and part in named and is_detail(own[part], own[text], other[text]):
                kept = named[text]
                kept.details.append(named.pop(part).name)
                kept.meaning = kept.meaning or {TITLE: TITLE, DESCRIPTION: TITLE, STREET: STREET}.get(
                    other[text].meaning
                )
                log.info("Added %s to %s, as another source writes them together.", part, text)
    return list(named.values())


def _unpaired(wanted: Sequence[Headers], columns: Sequence[Headers], sources: Sequence[Source]) -> list[Unpaired]:
    """The `wanted` columns with their meanings, which depend on the other columns of their source."""
    found: dict[str, Unpaired] = {}
    for source in sources:
        held = {c.name: source.cells(header) for c in columns if (header := c.find(source)) is not None}
        profiles = [profile(name, cells) for name, cells in held.items()]
        meanings = recognise(profiles, {column.name: column.meaning for column in columns if column.meaning})
        for column in profiles:
            if column.kind is not None:
                found.setdefault(column.header, Unpaired(column, meanings[column.header], held[column.header]))
    return [found[column.name] for column in wanted if column.name in found]
