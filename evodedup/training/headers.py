"""Which header of each source holds which column."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

from evodedup.cleaning.meanings import DESCRIPTION, TITLE, Meaning, meaning_named
from evodedup.cleaning.pairing import Unpaired, details_of, full_name_for, pair_columns
from evodedup.cleaning.recognise import profile, recognise
from evodedup.config import ColumnConfig, Config
from evodedup.errors import InputError
from evodedup.io.header import header_key
from evodedup.io.source import Source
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
    is_detail: bool = False
    """Whether only one source has it as a column, while another spells it out inside a text."""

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
        for header, whole in full_name_for(parts, wholes).items():
            named[header].part_of.append(whole.header)
            named[header].meaning = next(part.meaning for part in parts if part.header == header)
            named.pop(whole.header, None)
            log.info("Paired %s with a part of %s.", header, whole.header)
    left, right = ([c for c in side if c.header in named and not named[c.header].part_of] for side in (left, right))
    pairs = pair_columns(left, right)
    if len(columns) == 2 and len(left) == len(right) == 1:  # there is nothing else that the user could mean
        pairs = [(left[0], right[0])]
    for one, other in pairs:
        kept = named[one.header]
        joining = named.pop(other.header)
        kept.also += [joining.name, *joining.also]
        kept.meaning = kept.meaning or joining.meaning or (one.meaning if one.meaning is other.meaning else None)
        log.info("Paired %s with %s.", one.header, other.header)
        for text, side in ((one, right), (other, left)):
            for detail in details_of(text, [c for c in side if not any(c is end for pair in pairs for end in pair)]):
                named[detail.header].is_detail = True
                kept.meaning = kept.meaning or (TITLE if text.meaning in (TITLE, DESCRIPTION) else None)
                log.info("Looking for %s inside %s.", detail.header, text.header)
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
