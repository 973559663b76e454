"""What a column can mean. meanings.toml declares each meaning once, and this is its schema."""

import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from typing import Literal

from pydantic import TypeAdapter

from evodedup.errors import InputError
from evodedup.io.header import header_key
from evodedup.knowledge.comparisons import COMPARISONS, Comparison
from evodedup.knowledge.rules import CLEANINGS, Cleaning

Kind = Literal["name", "text", "code", "number", "date", "category"]

WORDS: tuple[Kind, ...] = ("name", "text", "category")


@dataclass(frozen=True, eq=False, repr=False)
class Meaning:
    name: str
    headers: str = ""
    """Terms in English, German, French and Spanish, without spaces. One that ends in `?` counts only as the header's
    last word, and only if no other term fits."""
    kinds: tuple[Kind, ...] = WORDS
    """What the values may look like. A column is cleaned as the first, unless its own kind is among `keeps`."""
    keeps: tuple[Kind, ...] = ()
    fits: str = ""
    """A pattern that most values must match, given a fitting header."""
    shows: str = ""
    """A pattern that proves the meaning if nearly all values match it and the header says nothing."""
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
    describes: bool = True
    """False if the column is about the row, and not about the entity."""
    in_whole: bool = True
    """False if the values would drown the others in the text of the whole record."""
    serial: bool = False
    """Whether the values may be mere numbers that were given to the rows, or to groups of them."""

    # Pairing it with a column of another source.
    confusable: bool = False
    """Whether any column of names or codes may be taken for it, so that shared words can overrule it."""
    broad: bool = False
    """Whether the meaning pairs no columns by itself: a town and a country are both places."""
    name_part: Literal["given", "family", "whole"] | None = None
    spells_out: tuple[str, ...] = ()
    """The meanings of the columns whose values such a text may hold, as a title holds brand and size."""
    short: bool = False
    """Whether the values are too short to be searched for in such a text."""
    as_name: str = ""
    """The meaning that it takes where it turns out to hold the row's name."""

    @property
    def cleaning(self) -> Cleaning:
        return CLEANINGS[self.name]

    @property
    def comparison(self) -> Comparison:
        return COMPARISONS.get(self.name, Comparison())

    def __reduce__(self) -> tuple[Callable[[str], "Meaning"], tuple[str]]:
        """Meanings are told apart by identity, which must survive the trip to another process."""
        return stored_meaning, (self.name,)

    def joins_whole(self, kind: Kind) -> bool:
        """Whether such a column is part of the text of the whole record. The spelling of a number means nothing."""
        return kind != "number" and self.describes and self.in_whole


_DECLARED = tomllib.loads(files(__package__).joinpath("meanings.toml").read_text("utf-8"))
MEANINGS = {name: TypeAdapter(Meaning).validate_python({"name": name, **keys}) for name, keys in _DECLARED.items()}

GIVEN_NAME = MEANINGS["given name"]
MIDDLE_NAME = MEANINGS["middle name"]
FAMILY_NAME = MEANINGS["family name"]
FULL_NAME = MEANINGS["full name"]
NAME_AFFIX = MEANINGS["name affix"]
SEX = MEANINGS["sex"]
BIRTH_DATE = MEANINGS["birth date"]
ORGANISATION = MEANINGS["organisation"]
EMAIL = MEANINGS["email"]
PHONE = MEANINGS["phone"]
WEB_ADDRESS = MEANINGS["web address"]
STREET = MEANINGS["street address"]
HOUSE_NUMBER = MEANINGS["house number"]
POSTCODE = MEANINGS["postcode"]
PLACE = MEANINGS["place"]
BIRTHPLACE = MEANINGS["birthplace"]
COORDINATE = MEANINGS["coordinate"]
PERSONAL_NUMBER = MEANINGS["personal number"]
IDENTIFIER = MEANINGS["identifier"]
ISBN = MEANINGS["isbn"]
MODEL_NUMBER = MEANINGS["model number"]
RECORD_KEY = MEANINGS["record key"]
TITLE = MEANINGS["title"]
AUTHORS = MEANINGS["authors"]
VENUE = MEANINGS["venue"]
PAGES = MEANINGS["pages"]
PART_NUMBER = MEANINGS["sequence number"]
YEAR = MEANINGS["year"]
EVENT_TIME = MEANINGS["event time"]
AMOUNT = MEANINGS["amount"]
PRICE = MEANINGS["price"]
MEASUREMENT = MEANINGS["measurement"]
CURRENCY = MEANINGS["currency"]
BRAND = MEANINGS["brand"]
VARIANT = MEANINGS["variant"]
DESCRIPTION = MEANINGS["description"]
PASSAGE = MEANINGS["long text"]
BOOKKEEPING = MEANINGS["bookkeeping"]
UNKNOWN = MEANINGS["unknown"]
IDENTIFIERS = (IDENTIFIER, ISBN)
UNSTATED = Meaning("", kinds=BOOKKEEPING.kinds, keeps=BOOKKEEPING.kinds)
"""For the columns of models in formats 1 and 2, which were trained on values that no meaning had cleaned."""


def stored_meaning(name: str) -> Meaning:
    return MEANINGS[name] if name else UNSTATED


def meaning_named(name: str) -> Meaning:
    """Letter case, spaces, `_` and `-` make no difference."""
    for meaning in MEANINGS.values():
        if header_key(meaning.name) == header_key(name):
            return meaning
    raise InputError(f"There is no meaning {name!r}. Choose from {', '.join(MEANINGS)}.")
