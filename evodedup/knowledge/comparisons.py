"""How the values of a meaning are compared. This is the schema of comparisons.toml."""

import tomllib
from importlib.resources import files
from typing import Literal

from evodedup.schema import Strict

Method = Literal["exact", "code", "name", "wording", "amount", "year", "position", "none"]
"""When two values agree. Under `exact` a near value is another value; under `code` it is a typing error."""


class Comparison(Strict):
    method: Method | None = None
    """None leaves it to the column's kind."""
    differs: float = 0.3
    """How often two records of one entity hold wholly different values."""
    shared: float | None = None
    """How often relatives, such as members of a household, hold the same value. None: as often as duplicates."""
    chance: float = 0.1
    """How often two unrelated records hold the same value."""


_DECLARED = tomllib.loads(files(__package__).joinpath("comparisons.toml").read_text("utf-8"))
COMPARISONS = {name: Comparison.model_validate(keys) for name, keys in _DECLARED.items()}
