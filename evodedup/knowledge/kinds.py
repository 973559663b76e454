"""The schema of kinds.toml: the kinds of entity, such as a person, and which columns tell two of a kind apart."""

import tomllib
from collections.abc import Collection, Mapping
from importlib.resources import files
from typing import Annotated, Literal, Self, TypeVar, get_args

from pydantic import Field, model_validator

from evodedup.knowledge.comparisons import COMPARISONS, METHODS, Comparison, Comparisons, Method
from evodedup.schema import Strict

Role = Literal["defines", "presumed", "tells", "supports", "nothing"]
OTHERS = "others"
"""In `unless` and `groups`, it stands for all the columns that the kind does not list."""


class Sign(Strict):
    """A test for a kind of entity: the column meanings that a table must have, and must lack."""

    has: list[str] = []
    lacks: list[str] = []

    def fits(self, present: Collection[str]) -> bool:
        return all(name in present for name in self.has) and not any(name in present for name in self.lacks)


class EntityKind(Strict):
    """The role of each column for one kind of entity. Columns are listed by their keys in comparisons.toml.

    A column that is not listed is `presumed`, and agreement in it starts with no match weight.
    """

    like: str = ""
    """The name of a kind from which this one inherits any keys that it does not set."""
    name: str = "an entry"
    """The kind as shown to the user, in the sentence "A row was taken to be <name>"."""
    signs: list[Sign] = []
    """The kind applies to a table that passes any one of these tests."""
    identified_by: list[str] = []
    """A match must agree in one of these columns or in one of `proves`. If empty, any defining column will do."""
    named_by: list[str] = []
    """Rows that share a value here are mostly duplicates, so an equal value gets the maximum match weight."""
    defines: list[str] = []
    """A clear difference in one such column keeps two rows apart."""
    presumed: list[str] = []
    """These columns define the entity, unless the table's clear matches turn out to differ in them."""
    tells: list[str] = []
    """Differences in two such columns keep two rows apart."""
    proves: list[str] = []
    """Key columns. An equal key outweighs one difference in `identified_by`, unless different entities share keys."""
    supports: list[str] = []
    """Agreement in these columns counts for a match, but a difference vetoes nothing."""
    nothing: list[str] = ["bookkeeping", "record key"]
    """These columns are ignored, unless the table has many rows that differ only in them."""
    repeated_for: list[str] = []
    """These columns become defining, whatever their role, if the table has many rows that differ only in them."""
    unless: dict[str, list[str]] = {}
    """Maps a meaning to the meanings in which an equal value cancels its veto. "a and b" requires both to be equal.

    If the meaning is in both `defines` and `tells`, a difference still gets the smaller `tells` penalty.
    """
    occasions: list[str] = ["event time"]
    """If one of these is defining, each row is an event, such as a visit, and so all its columns are defining."""
    groups: dict[str, str] = {}
    """Maps a meaning to another whose evidence it repeats, so that only the stronger of the two counts."""
    methods: dict[str, Annotated[list[str], Field(min_length=1)]] = {}
    """Overrides how a meaning is compared: maps it to a method, followed by any alternatives."""
    has_siblings: bool = False
    """Whether similar rows within a source are mostly different entities, so that sources are only linked."""
    has_rivals: bool = True
    """Whether a link is judged by its lead over each record's other candidates."""

    def meanings(self) -> set[str]:
        """Every meaning that this kind refers to."""
        named = {*self.identified_by, *self.named_by, *self.proves, *self.repeated_for, *self.occasions}
        named |= {*self.unless, *self.groups, *self.groups.values(), *self.methods}
        named |= {name for role in get_args(Role) for name in getattr(self, role)}
        named |= {name for sign in self.signs for name in (*sign.has, *sign.lacks)}
        return named | {
            name for options in self.unless.values() for option in options for name in option.split(" and ")
        }

    def role(self, meaning: str) -> Role | None:
        """The strongest role that this kind gives the meaning, or None if it gives none."""
        return next((role for role in get_args(Role) if meaning in getattr(self, role)), None)


Entry = TypeVar("Entry", EntityKind, Method)


class Knowledge(Comparisons):
    """The user's own kinds, methods and comparisons. They come before, or replace, those that are built in."""

    kinds: dict[str, EntityKind] = {}

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        kinds = [_completed(key, self.kinds, KINDS) for key in self.kinds]
        names = [*self.methods, *(method.otherwise for method in self.methods.values())]
        names += [name for kind in kinds for methods in kind.methods.values() for name in methods]
        for comparison in self.meanings.values():
            names += [comparison.method, comparison.defining, *comparison.alternatives, *comparison.excuses]
        for name in filter(None, names):
            self.method(name)
        return self

    def unknown_meanings(self, meanings: Collection[str]) -> list[str]:
        """The meanings that the user's entries name, but that neither `meanings` nor comparisons.toml holds."""
        named = {*self.meanings, *(name for kind in self.kinds.values() for name in kind.meanings())}
        named |= {name for method in self.methods.values() for name in method.needs}
        return sorted(named - {*meanings, *COMPARISONS, OTHERS})

    def kinds_for(self, present: Collection[str]) -> list[EntityKind]:
        """The kinds that fit a table with the meanings `present`, the likeliest first. The last one fits any table."""
        kinds = (_completed(key, self.kinds, KINDS) for key in dict.fromkeys([*self.kinds, *KINDS]))
        return [kind for kind in kinds if any(sign.fits(present) for sign in kind.signs)]

    def method(self, name: str) -> Method:
        return _completed(name, self.methods, METHODS)

    def comparison(self, meaning: str) -> Comparison:
        return self.meanings.get(meaning) or COMPARISONS.get(meaning) or Comparison()


def _completed(key: str, own: Mapping[str, Entry], built_in: Mapping[str, Entry]) -> Entry:
    """Looks up an entry, and fills in the keys that it inherits through `like`."""
    if key not in own and key not in built_in:
        raise ValueError(f"there is no {key!r}; choose from {', '.join(dict.fromkeys([*own, *built_in]))}")
    entry = own[key] if key in own else built_in[key]
    if not entry.like:
        return entry
    base = _completed(entry.like, {name: other for name, other in own.items() if name != key}, built_in)
    return base.model_copy(update={name: getattr(entry, name) for name in entry.model_fields_set})


_DECLARED = tomllib.loads(files(__package__).joinpath("kinds.toml").read_text("utf-8"))
KINDS = {key: EntityKind.model_validate(keys) for key, keys in _DECLARED.items()}
BUILT_IN = Knowledge.model_construct()
