"""The schema of meanings.toml. A meaning is what a column holds, such as a phone number or a birth date."""

import re
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from typing import Annotated, Any, Literal

import pyarrow as pa
import pyarrow.compute as pc
import pydantic

from evodedup.errors import InputError
from evodedup.io.header import header_key
from evodedup.knowledge.comparisons import COMPARISONS, Comparison
from evodedup.knowledge.rules import CLEANINGS, LEGAL_FORMS, STREET_WORDS, Cleaning
from evodedup.schema import Strict

Kind = Literal["name", "text", "code", "number", "date", "category"]
Trait = Literal["varied", "few values", "sparse", "long", "counts rows", "spans a lifetime", "outnumbered"]
NamePart = Literal["given", "family", "whole"]

WORDS: tuple[Kind, ...] = ("name", "text", "category")
ANY, IDENTIFYING = "any", "identifying"
"""Wildcards in a `Clue`: ANY matches any column, IDENTIFYING one that identifies the entity or is part of its name."""


def _compiled(pattern: str) -> str:
    # A bad pattern raises ValueError, which pydantic reports. `pa.nulls` avoids `pa.array`, which imports pandas.
    pc.match_substring_regex(pa.nulls(1, pa.string()), pattern)
    return pattern


Pattern = Annotated[str, pydantic.AfterValidator(_compiled)]
"""A regex that must match the whole value, after lower-casing and removing accents."""


class Clue(Strict):
    """A rule for recognising a meaning: a column earns `points` (may be negative) if all given conditions hold."""

    points: float
    header: tuple[str, ...] = ()
    """Each string is a space-separated list of terms. The header must contain a term from every list."""
    kinds: tuple[Kind, ...] = ()
    values: Pattern = ""
    most_values: Pattern = ""
    some_values: Pattern = ""
    given_names: float = 0
    """The least share of the values that start with a known given name."""
    traits: tuple[Trait, ...] = ()
    beside: tuple[str, ...] = ()
    """Another column has one of these meanings."""
    next_to: tuple[str, ...] = ()
    """The column before or after it has one of these meanings."""
    whose_values: Pattern = ""
    """A pattern that most values of the `beside` or `next_to` column must match."""
    beside_all: tuple[str, ...] = ()
    without: tuple[str, ...] = ()


class Meaning(Strict):
    model_config = pydantic.ConfigDict(serialize_by_alias=True)

    name: str = pydantic.Field(pattern=r"^[\w -]*$")

    # Fields for recognising the meaning.
    headers: str = ""
    """Space-separated header terms. A term that ends in `?` is weak, and counts only as the header's last word. A term
    that starts with `=` must be the whole header."""
    kinds: tuple[Kind, ...] = pydantic.Field(default=WORDS, min_length=1)
    """The allowed value types. A column is cleaned as the first, unless its detected type is in `keeps`."""
    keeps: tuple[Kind, ...] = ()
    fits: Pattern = ""
    """A pattern that most values must match, whatever the header says."""
    shows: Pattern = ""
    """A pattern that suggests this meaning, whatever the header, if nearly all values match it."""
    clues: tuple[Clue, ...] = ()

    # Fields for cleaning and comparing values.
    cleaned_as: str = pydantic.Field(default="", alias="cleaning")
    """The name of a built-in meaning whose cleaning rules to use. If empty, this meaning's own are used."""
    compared_as: str | Comparison = pydantic.Field(default="", alias="comparison")
    """The name of a built-in meaning whose comparison to use, or a full `Comparison`."""
    nicknames: bool = False
    versions: bool = False
    """Whether a word such as "live" or "pro" makes the value name another thing."""
    initials: bool = False
    """Whether one or two letters may stand for a word."""
    identifying: bool = False
    """Whether few entities share a value, so that a value which very many records hold is a placeholder."""
    group: str = ""
    """Columns of one group describe one thing, such as an address. They repeat each other's evidence, and a merged
    record takes them from one row."""
    goes_with: str = ""
    """Another meaning. If the table has such a column, a merged record takes both columns from the same row."""
    describes: bool = True
    """False if the column is about the row, and not about the entity."""
    in_whole: bool = True
    """False to leave the column out of the whole-record text, where it would swamp the other columns."""
    serial: bool = False
    """Whether the values may be just serial numbers of rows, or of groups of rows."""

    # Fields for pairing columns across sources.
    confusable: bool = False
    """Whether any name or code column may be mistaken for this meaning, so that word overlap can overrule it."""
    broad: bool = False
    """Whether this meaning alone is too little to pair two columns: a town and a country are both places."""
    name_part: NamePart | None = None
    spells_out: tuple[str, ...] = ()
    """The meanings whose values may be embedded in this column's text, as a title includes brand and size."""
    short: bool = False
    """Whether the values are too short to be searched for in another column's text (see `spells_out`)."""
    as_name: str = ""
    """The meaning to use instead if the column turns out to hold the entity's name."""

    @pydantic.field_validator("cleaned_as", "compared_as", mode="before")
    @classmethod
    def _is_built_in(cls, given: object, info: pydantic.ValidationInfo) -> object:
        if isinstance(given, str):
            try:
                return given and meaning_named(given).name
            except InputError as error:
                raise ValueError(str(error)) from None
        return Comparison.model_validate(given) if info.field_name == "compared_as" else given

    @property
    def cleaning(self) -> Cleaning:
        return CLEANINGS.get(self.cleaned_as or self.name, CLEANINGS[UNKNOWN.name])

    @property
    def comparison(self) -> Comparison:
        if isinstance(self.compared_as, Comparison):
            return self.compared_as
        return COMPARISONS.get(self.compared_as or self.name) or Comparison()

    @property
    def is_built_in(self) -> bool:
        return self is UNSTATED or self is MEANINGS.get(self.name)

    @property
    def names_entity(self) -> bool:
        """Whether it identifies the entity, or is a part of its name."""
        return self.identifying or self.name_part is not None

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"Meaning({self.name!r})"

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Pickles a built-in meaning by name, so that `is` comparisons still work in another process."""
        return (stored_meaning, (self.name,)) if self.is_built_in else super().__reduce_ex__(protocol)

    def joins_whole(self, kind: Kind) -> bool:
        """Whether the column is part of the whole-record text. Numbers are not: similar digits mean nothing."""
        return kind != "number" and self.describes and self.in_whole


def _expanded(value: Any) -> Any:
    """Replaces each `$name` in the value's strings, recursively, with that entry of the `shared` table."""
    if isinstance(value, Mapping):
        return {key: _expanded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_expanded(item) for item in value]
    return re.sub(r"\$(\w+)", lambda found: _expanded(_SHARED[found[1]]), value) if isinstance(value, str) else value


_DECLARED = tomllib.loads(files(__package__).joinpath("meanings.toml").read_text("utf-8"))
_SHARED = _DECLARED.pop("shared") | {
    "legal_forms": "|".join(form for form in LEGAL_FORMS if len(form) > 2),
    "street_words": "|".join(sorted(word for word in {*STREET_WORDS, *STREET_WORDS.values(), "way"} if len(word) > 1)),
}
MEANINGS = {name: Meaning(name=name, **_expanded(keys)) for name, keys in _DECLARED.items()}
NAME_PARTS = {meaning.name_part: meaning for meaning in MEANINGS.values() if meaning.name_part}
DATE_TERMS = " ".join([_SHARED["date"], *(m.headers for m in MEANINGS.values() if m.kinds == ("date",))])
"""Header terms for dates. Under such a header, five-digit numbers are read as spreadsheet day numbers."""
YES_OR_NO = _SHARED["yes_or_no"]

BOOKKEEPING = MEANINGS["bookkeeping"]
UNKNOWN = MEANINGS["unknown"]
UNSTATED = Meaning(name="", kinds=UNKNOWN.kinds, keeps=UNKNOWN.kinds)
"""The meaning of every column in model file formats 1 and 2. It applies no meaning-specific cleaning."""


def stored_meaning(name: str) -> Meaning:
    return MEANINGS[name] if name else UNSTATED


def meaning_named(name: str, own: Mapping[str, Meaning] | None = None) -> Meaning:
    """Looks up a meaning among the built-in ones and the user's `own`, ignoring case, spaces, `_` and `-`."""
    known = {**MEANINGS, **{key: meaning for key, meaning in (own or {}).items() if key not in MEANINGS}}
    for meaning in known.values():
        if header_key(meaning.name) == header_key(name):
            return meaning
    raise InputError(f"There is no meaning {name!r}. Choose from {', '.join(known)}.")
