"""What a column can mean. meanings.toml declares each meaning once, and this is its schema."""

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
"""In a clue, these stand for any column, and for any that identifies the entity or is a part of its name."""


def _compiled(pattern: str) -> str:
    # A bad pattern raises ValueError, which pydantic reports. `pa.nulls` avoids `pa.array`, which imports pandas.
    pc.match_substring_regex(pa.nulls(1, pa.string()), pattern)
    return pattern


Pattern = Annotated[str, pydantic.AfterValidator(_compiled)]
"""It must match a whole value, in lower case and without accents."""


class Clue(Strict):
    """Points for or against a meaning, which a column earns if all the conditions that are given hold."""

    points: float
    header: tuple[str, ...] = ()
    """Lists of terms. The header must hold a term of each."""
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
    """A pattern that most values of that other column match."""
    beside_all: tuple[str, ...] = ()
    without: tuple[str, ...] = ()


class Meaning(Strict):
    model_config = pydantic.ConfigDict(serialize_by_alias=True)

    name: str = pydantic.Field(pattern=r"^[\w -]*$")

    # Fields for recognising the meaning.
    headers: str = ""
    """Terms, each without spaces. One that ends in `?` is weak, and counts only as the header's last word. One that
    starts with `=` must be the whole header."""
    kinds: tuple[Kind, ...] = pydantic.Field(default=WORDS, min_length=1)
    """What the values may look like. A column is cleaned as the first kind, unless its own kind is among `keeps`."""
    keeps: tuple[Kind, ...] = ()
    fits: Pattern = ""
    """A pattern that most values must match, whatever the header says."""
    shows: Pattern = ""
    """If nearly all values match, they suggest the meaning by themselves."""
    clues: tuple[Clue, ...] = ()

    # Fields for cleaning and comparing values.
    cleaned_as: str = pydantic.Field(default="", alias="cleaning")
    """The built-in meaning whose cleaning it takes, if that is not its own."""
    compared_as: str | Comparison = pydantic.Field(default="", alias="comparison")
    """The built-in meaning whose comparison it takes, or a comparison in full."""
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
    """A meaning whose group it joins in a merged record, if the table has that."""
    describes: bool = True
    """False if the column is about the row, and not about the entity."""
    in_whole: bool = True
    """False if the values would drown the others in the text of the whole record."""
    serial: bool = False
    """Whether the values may be mere numbers that were given to the rows, or to groups of them."""

    # Fields for pairing columns across sources.
    confusable: bool = False
    """Whether any column of names or codes may be taken for it, so that shared words can overrule it."""
    broad: bool = False
    """Whether this meaning alone is too little to pair two columns: a town and a country are both places."""
    name_part: NamePart | None = None
    spells_out: tuple[str, ...] = ()
    """The meanings of the columns whose values such a text may hold, as a title holds brand and size."""
    short: bool = False
    """Whether the values are too short to be searched for in such a text."""
    as_name: str = ""
    """The meaning that it takes where it turns out to hold the row's name."""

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
        """Built-in meanings are told apart by identity, which must survive the trip to another process."""
        return (stored_meaning, (self.name,)) if self.is_built_in else super().__reduce_ex__(protocol)

    def joins_whole(self, kind: Kind) -> bool:
        """Whether such a column is part of the text of the whole record. The spelling of a number means nothing."""
        return kind != "number" and self.describes and self.in_whole


def _expanded(value: Any) -> Any:
    """With each `$name` in its strings replaced by the shared text of that name."""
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
"""For the columns of models in formats 1 and 2, which were trained on values that no meaning had cleaned."""


def stored_meaning(name: str) -> Meaning:
    return MEANINGS[name] if name else UNSTATED


def meaning_named(name: str, own: Mapping[str, Meaning] | None = None) -> Meaning:
    """Among those that are built in, and the user's `own`. Letter case, spaces, `_` and `-` make no difference."""
    known = {**MEANINGS, **{key: meaning for key, meaning in (own or {}).items() if key not in MEANINGS}}
    for meaning in known.values():
        if header_key(meaning.name) == header_key(name):
            return meaning
    raise InputError(f"There is no meaning {name!r}. Choose from {', '.join(known)}.")
