"""How the values of a meaning are compared. This is the schema of comparisons.toml."""

import tomllib
from importlib.resources import files
from typing import Annotated

from pydantic import Field

from evodedup.schema import Strict

Rate = Annotated[float, Field(gt=0, lt=1)]


class Conflict(Strict):
    """A way in which two values contradict each other although they are alike, as Upper Mill and Lower Mill do."""

    both: str
    """Formula: each value holds something that the other lacks."""
    either: str = "0"
    """Formula: one value does. The more often duplicates show this, the less the conflict counts."""
    expected: str = "0"
    """Formula without measures: how often duplicates are expected to show `either`, before any are counted."""
    most: str = "1"
    """Formula without measures: its greatest weight, as a multiple of that of a clear difference."""


class Method(Strict):
    """One way to compare two values. Its formulas call the column `x`, and other columns by their meanings in quotes.

    They may use the numbers `words` (the mean number of words in a value), `usual` (the rarity of a usual value),
    `linking` (1 if no source is searched for duplicates of its own, else 0), and the names in `shares`.
    """

    like: str = ""
    """A method that supplies the keys which this one leaves out."""
    agrees: str = "same(x)"
    differs: str = "unlike(same(x))"
    """Both run from 0 to 1, and are 0 where a value is missing. A badly misspelt value is low in both."""
    equal: str = "same(x)"
    """When the values agree so well that they may lift a veto."""
    evidence: str = "agrees"
    """The share of the column's match weight that a pair earns."""
    conflicts: list[Conflict] = []
    """Conflicts count only in a column that defines the entity."""
    shares: dict[str, str] = {}
    """Each name stands for the share of the records that have a candidate for which its formula is above 1/2."""
    is_near: bool = False
    """Whether unrelated records often hold values that agree without being equal."""
    needs: list[str] = []
    """The meanings of the other columns that it reads. A second column of its own meaning is called `y`."""
    longest: float | None = None
    """The greatest mean length of the values, in characters, that it suits."""
    otherwise: str = "exact"
    """The method that is used instead, where the values are longer or a needed column is absent."""


class Comparison(Strict):
    method: str = ""
    """If it is empty, the values decide: see the end of comparisons.toml."""
    defining: str = ""
    """The method where the column defines the entity, if that is another."""
    alternatives: list[str] = []
    """Methods that replace it if the table's clear matches agree clearly more often by them."""
    excuses: list[str] = []
    """Methods by which two values agree as well, wherever the table has the columns that they need."""
    differs: Rate = 0.3
    """How often two records of one entity hold wholly different values."""
    shared: Rate | None = None
    """How often relatives, such as members of a household, hold the same value. None: as often as duplicates."""
    chance: Rate = 0.1
    """How often two unrelated records hold the same value."""
    most_chance: float = Field(default=1, gt=0, le=1)
    """If a table's rows do so more often, the column holds something else, and is compared as an unknown one."""
    is_part: bool = False
    """Whether its evidence adds to that of the other parts of its group. Otherwise only the strongest counts."""
    is_position: bool = False
    """Whether two such columns are a latitude and a longitude. Any other number of them are plain numbers."""
    may_be_several: bool = False
    """Whether several values in one record still are one value, rather than a list."""
    keys: list[list[str]] = []
    """Rows become candidates if they are equal in this column and in those of the listed meanings."""
    keys_initials: bool = False
    """Whether rows also become candidates if the words of this column have the same initials."""


class Comparisons(Strict):
    methods: dict[str, Method] = {}
    meanings: dict[str, Comparison] = {}


_DECLARED = Comparisons.model_validate(
    tomllib.loads(files(__package__).joinpath("comparisons.toml").read_text("utf-8"))
)
METHODS, COMPARISONS = _DECLARED.methods, _DECLARED.meanings
