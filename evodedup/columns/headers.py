"""Matches up the headers of the sources, so that each column is known by its header in every source."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import combinations, product

import pyarrow.compute as pc

from evodedup.cleaning.clean import clean
from evodedup.cleaning.profile import profile
from evodedup.cleaning.recognise import recognise
from evodedup.columns.anchors import LabelledRows, find_anchors
from evodedup.columns.details import is_detail
from evodedup.columns.pairing import Unpaired, full_name_for, ranked_pairs
from evodedup.config import ColumnConfig, Config
from evodedup.errors import InputError
from evodedup.io.header import header_key
from evodedup.io.source import Source
from evodedup.knowledge.meanings import MEANINGS, NAME_PARTS, UNKNOWN, Meaning, meaning_named
from evodedup.records.ids import DEFAULT_ID

log = logging.getLogger("evodedup")

NOTHING_STATED = ColumnConfig()
Compared = Callable[[Source, Source], list[dict[str, Unpaired]]]
"""A function from two sources (earlier, later) to one {header: column} dict for each."""
Open = dict[Unpaired, "Headers"]
"""The columns of one source that still lack a partner."""


@dataclass(eq=False)
class Headers:
    """One column, with the headers that it has in the sources."""

    names: list[str]
    """The possible headers. In each source, the first one present is used."""
    held: dict[Source, str]
    """Maps each source that has values in this column to its header there."""
    stated: ColumnConfig = NOTHING_STATED
    part_of: list[str] = field(default_factory=list)
    """If this column is a given or family name, the headers of the full-name columns that contain it."""
    meaning: Meaning | None = None
    """The meaning that the user stated, or that pairing has settled."""
    details: list[str] = field(default_factory=list)
    """Columns that are appended to this one in their source, because another source writes them all as one text."""
    is_paired_by_user: bool = False

    @property
    def name(self) -> str:
        return self.names[0]

    def is_named(self, name: str) -> bool:
        return header_key(name) in map(header_key, self.names)

    def is_in(self, source: Source) -> bool:
        return source in self.held or source.find(*self.part_of) is not None

    def is_lone(self, sources: Sequence[Source]) -> bool:
        return sum(map(self.is_in, sources)) == 1 < len(sources)

    def join(self, other: "Headers") -> bool:
        """Merges `other` into this column, if some order of the names finds the right header in every source."""
        held = other.held | self.held
        for names in (self.names + other.names, other.names + self.names):
            if all(source.find(*names) == header for source, header in held.items()):
                self.names, self.held, self.meaning = names, held, self.meaning or other.meaning
                return True
        return False


def find_headers(sources: Sequence[Source], config: Config, labels: LabelledRows) -> list[Headers]:
    """Every column that is not an id, a label or ignored, in the order of the sources. Some may be in only one."""
    _check_names(sources, config)
    columns = [_headers([name, *stated.also], sources, stated) for name, stated in config.columns.items()]
    columns += [_paired_by_user(left, right, columns, sources) for left, right in config.on.items()]
    known = {header_key(name): column for column in columns for name in column.names}
    headers = list(dict.fromkeys(header for source in sources for header in source.headers))
    for header in headers:
        if header_key(header) not in known:
            known[header_key(header)] = _headers([header], sources)
    for name, meaning in config.meaning.items():
        known[header_key(name)].meaning = meaning_named(meaning, config.meanings)
    excluded = [name for name in (DEFAULT_ID, config.id, labels.entity, *config.ignore) if name]
    columns = [c for c in dict.fromkeys(known[header_key(h)] for h in headers) if not any(map(c.is_named, excluded))]
    if any(source.document for source in sources) or all(len(c.held) in (0, len(sources)) for c in columns):
        return columns
    described = {source: _described(columns, source, config) for source in sources}
    compared = cache(lambda one, other: _anchored(one, other, described, labels))
    for number in range(1, len(sources)):
        columns = _paired(columns, sources[:number], sources[number], compared)
    return columns if any(source.tree for source in sources) else _with_details(columns, sources, compared)


def _check_names(sources: Sequence[Source], config: Config) -> None:
    named = [(name, *column.also) for name, column in config.columns.items()]
    named += [(name,) for name in (*config.ignore, *config.meaning, *config.on, *config.on.values())]
    for names in named:
        if not any(source.find(*names) is not None for source in sources):
            headers = ", ".join(dict.fromkeys(header for source in sources for header in source.headers))
            raise InputError(f"The options name a column {names[0]!r} that the data lacks. It has {headers}.")


def _headers(names: list[str], sources: Sequence[Source], stated: ColumnConfig = NOTHING_STATED) -> Headers:
    """Looks a column up by any of `names`. With several sources, one in which it is empty counts as lacking it."""
    held = {source: header for source in sources if (header := source.find(*names)) is not None}
    if len(sources) > 1 and not stated.kind:
        held = {source: header for source, header in held.items() if source.document or _has_values(source, header)}
    return Headers(names, held, stated)


def _has_values(source: Source, header: str) -> bool:
    """Whether the column has any value. The first 100 rows are checked first, since they nearly always settle it."""
    cells = source.cells(header)
    return any(pc.any(pc.not_equal(clean(part.unique(), "text"), "")).as_py() for part in (cells[:100], cells))


def _paired_by_user(left: str, right: str, configured: Sequence[Headers], sources: Sequence[Source]) -> Headers:
    """The column for `--on left=right`. If a source has both headers, the first source uses `left`, others `right`."""
    left, right = (next(h for source in sources if (h := source.find(name)) is not None) for name in (left, right))
    column = next((column for column in configured if column.is_named(left)), Headers([left], {}))
    column.held = _headers([*column.names, right], sources).held | _headers([right], sources[1:]).held
    column.is_paired_by_user = True
    has_both = [s.name for s in sources if None not in (s.find(left), s.find(right))]
    if not column.is_named(right) and (len(has_both) == len(sources) or not column.join(Headers([right], {}))):
        raise InputError(f"{has_both[0]} has both {left} and {right}, so they cannot be paired. Rename one.")
    return column


def _described(columns: Sequence[Headers], source: Source, config: Config) -> dict[str, Unpaired]:
    """Profiles the columns of one source and recognises their meanings together. Returns them by header."""
    own = {column.held[source]: column for column in columns if source in column.held}
    cells = {header: source.cells(header) for header in own}
    profiles = [sample for header in own if (sample := profile(header, cells[header])).kind is not None]
    stated = {header: column.meaning for header, column in own.items() if column.meaning}
    meanings = recognise(profiles, stated, config.meanings)
    return {p.header: Unpaired(p, meanings[p.header], cells[p.header], cells[p.header][:0]) for p in profiles}


def _paired(columns: list[Headers], earlier: Sequence[Source], source: Source, compared: Compared) -> list[Headers]:
    """Pairs the columns that only `source` has with those that only earlier sources have."""
    for other in earlier:
        open_columns = [c for c in columns if not c.is_paired_by_user]
        lacking = {c.held[other]: c for c in open_columns if other in c.held and not c.is_in(source)}
        new = {c.held[source]: c for c in open_columns if source in c.held and not any(map(c.is_in, earlier))}
        if lacking and new:
            left, right = compared(other, source)
            sides = [{own[h]: c for h, c in side.items() if h in own} for own, side in ((left, lacking), (right, new))]
            joined = _join_names(sides[0], sides[1]) + _join_names(sides[1], sides[0])
            joined += _join_columns(sides[0], sides[1], is_only_choice=len(columns) == 2)
            columns = [column for column in columns if column not in joined]
    return columns


def _anchored(
    one: Source, other: Source, described: dict[Source, dict[str, Unpaired]], labels: LabelledRows
) -> list[dict[str, Unpaired]]:
    """Returns each source's columns by header, with `anchored` set to their values in the rows known to match."""
    left, right = ([s.text(h) for h, c in described[s].items() if not c.profile.numbers_rows] for s in (one, other))
    anchors = find_anchors(left, right, labels.between(one, other))
    return [
        {header: replace(c, anchored=source.text(header).take(rows)) for header, c in described[source].items()}
        for source, rows in ((one, anchors.left), (other, anchors.right))
    ]


def _join_names(parts: Open, wholes: Open) -> list[Headers]:
    """Pairs given-name and family-name columns with a full-name column. Returns the columns that were merged away."""
    if not (found := full_name_for(list(parts), list(wholes))):
        return []
    given, family, whole = found[0], found[1], wholes.pop(found[2])
    families = [part for part in parts if part.meaning.name_part == "family"]
    if len(families) > 1:  # two family names, as in Spain: a full name cannot be split, so compare whole names
        kept, added = parts.pop(given), [parts.pop(part) for part in families]
        log.info("Paired %s with %s.", ", ".join(column.name for column in (kept, *added)), whole.name)
        kept.join(whole)
        kept.meaning = NAME_PARTS["whole"]
        kept.details = [column.name for column in added]
        return [whole, *added]
    for part in (given, family):
        kept = parts.pop(part)
        kept.part_of.append(whole.name)
        kept.meaning = part.meaning
        log.info("Paired %s with a part of %s.", kept.name, whole.name)
    return [whole]


def _join_columns(left: Open, right: Open, is_only_choice: bool) -> list[Headers]:
    """Pairs columns one to one. Returns the columns of `right` that were merged into a column of `left`."""
    joined = []
    for one, other in list(product(left, right)) if is_only_choice else ranked_pairs(list(left), list(right)):
        if one in left and other in right and left[one].join(right[other]):
            kept = left.pop(one)
            kept.meaning = kept.meaning or _common_meaning(one.meaning, other.meaning)
            joined.append(right.pop(other))
            log.info("Paired %s with %s.", one.header, other.header)
    return joined


def _common_meaning(one: Meaning, other: Meaning) -> Meaning | None:
    """The meaning of two paired columns, or None if it must be recognised from their combined values."""
    known = {one, other} - {UNKNOWN}
    for choice in (
        known,
        {MEANINGS.get(meaning.as_name, meaning) for meaning in known},
        {meaning for meaning in known if meaning.describes},
        {meaning for meaning in known if meaning.identifying},
    ):
        if len(choice) == 1:
            return choice.pop()
    return None


def _with_details(columns: list[Headers], sources: Sequence[Source], compared: Compared) -> list[Headers]:
    """Appends a column that only one source has (brand) to a text column (title) if another source embeds it there."""
    by_name = sorted(columns, key=lambda column: column.name)
    lone = [column for column in by_name if column.is_lone(sources)]
    added = []
    for pair, step, part, text in product(combinations(sources, 2), (1, -1), lone, by_name):
        here, there = pair[::step]
        if part in added or here not in part.held or not {here, there} <= text.held.keys():
            continue
        own, other = compared(*pair)[::step]
        detail, own_text, other_text = own.get(part.held[here]), own.get(text.held[here]), other.get(text.held[there])
        if detail and own_text and other_text and is_detail(detail, own_text, other_text):
            added.append(part)
            text.details.append(part.name)
            if other_text.meaning is not UNKNOWN:
                text.meaning = text.meaning or MEANINGS.get(other_text.meaning.as_name, other_text.meaning)
            log.info("Added %s to %s, as another source writes them together.", part.name, text.name)
    return [column for column in columns if column not in added]
