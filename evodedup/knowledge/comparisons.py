"""The schema of comparisons.toml, which says how to compare the values of each type of column."""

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
    """Formula: at least one value holds something extra. The commoner this is in duplicates, the less `both` counts."""
    expected: str = "0"
    """Constant formula: the prior for how often `either` holds between duplicates."""
    most: str = "1"
    """Constant formula: the conflict's maximum weight, where a clear difference weighs 1."""


class Method(Strict):
    """One way to compare two values. Its formulas call the column `x`, and other columns by their meanings in quotes.

    They may use the numbers `words` (the mean number of words in a value), `usual` (the rarity of a usual value),
    `linking` (1 if no source is searched for duplicates of its own, else 0), and the names in `shares`.
    """

    like: str = ""
    """The name of a method from which this one inherits any keys that it does not set."""
    agrees: str = "same(x)"
    differs: str = "unlike(same(x))"
    """`agrees` and `differs` run from 0 to 1. Both are 0 if a value is missing, and low if it is badly misspelt."""
    equal: str = "same(x)"
    """Formula: the values agree closely enough to cancel another column's veto."""
    evidence: str = "agrees"
    """The share of the column's match weight that a pair earns."""
    conflicts: list[Conflict] = []
    """Conflicts count only in a column that defines the entity."""
    shares: dict[str, str] = {}
    """Extra variables, as {name: formula}. Each is the share of records with a candidate pair that scores above 1/2."""
    is_near: bool = False
    """Whether unrelated records often hold values that agree without being equal."""
    needs: list[str] = []
    """The meanings of the other columns that it reads. A second column of its own meaning is called `y`."""
    longest: float | None = None
    """The method applies only if the values' mean length is at most this many characters."""
    otherwise: str = "exact"
    """The method that is used instead, where the values are longer or a needed column is absent."""


class Comparison(Strict):
    method: str = ""
    """The name of the comparison method. If empty, it is chosen by the value type: see the end of comparisons.toml."""
    defining: str = ""
    """The method to use instead if the column defines the entity."""
    alternatives: list[str] = []
    """Methods that replace `method` if the table's clear matches agree much more often under them."""
    excuses: list[str] = []
    """Extra methods: values also agree if any of these says so. Each applies only if the columns it needs exist."""
    differs: Rate = 0.3
    """How often two records of one entity hold wholly different values."""
    shared: Rate | None = None
    """How often relatives, such as members of a household, hold the same value. None: as often as duplicates."""
    chance: Rate = 0.1
    """How often two unrelated records hold the same value."""
    most_chance: float = Field(default=1, gt=0, le=1)
    """The highest plausible `chance`. Above it, the column is taken to be misrecognised and is compared as unknown."""
    is_part: bool = False
    """Whether its evidence adds to that of the other parts of its group. Otherwise only the strongest counts."""
    is_position: bool = False
    """Whether two such columns are a latitude and a longitude. Any other number of them are plain numbers."""
    may_be_several: bool = False
    """Whether several values in one record are still compared by this method, rather than as a list."""
    keys: list[list[str]] = []
    """Blocking keys. Each combines this column with the columns that have the listed meanings."""
    keys_initials: bool = False
    """Whether rows also become candidates if the words of this column have the same initials."""


class Comparisons(Strict):
    methods: dict[str, Method] = {}
    meanings: dict[str, Comparison] = {}


_DECLARED = Comparisons.model_validate(
    tomllib.loads(files(__package__).joinpath("comparisons.toml").read_text("utf-8"))
)
METHODS, COMPARISONS = _DECLARED.methods, _DECLARED.meanings
