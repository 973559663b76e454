"""Measures that users register at run time."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from keyword import iskeyword

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from evodedup.config import validated
from evodedup.evidence.context import Statistics
from evodedup.evidence.measure import Measure, of_values
from evodedup.evidence.registry import MEASURES, VIEWS
from evodedup.extensions import ExtensionError, numbers, running
from evodedup.formula.operators import OPERATORS
from evodedup.formula.printing import WHOLE_RECORD
from evodedup.knowledge.meanings import Kind
from evodedup.records.pairs import pack, unpack
from evodedup.schema import Strict

BUILT_IN = frozenset(MEASURES)


class Declaration(Strict):
    name: str = Field(pattern=r"^[a-z][a-z0-9_]*$")
    kinds: tuple[Kind, ...] = Field(min_length=1)
    cost: float = Field(gt=0)


def add_measure(
    name: str,
    function: Callable[[np.ndarray, np.ndarray], ArrayLike],
    *,
    kinds: Kind | Sequence[Kind] = ("name", "text"),
    cost: float = 100,
) -> AbstractContextManager[object]:
    """Offers a similarity to the learners, and lets formulas use it. In a `with` block it lasts until the block ends.

    Args:
        name: As formulas write it. A model holds only this name, so add the measure again before loading one.
        function: Takes two equally long arrays of cleaned text, none of it missing, and returns a number from 0 to 1
            for each pair. Several threads may call it at once.
        kinds: The kinds of column for which it is offered.
        cost: Rough nanoseconds per pair. The `gp` learner weighs this cost against the measure's gain in accuracy.
    """
    given = {"name": name, "kinds": [kinds] if isinstance(kinds, str) else kinds, "cost": cost}
    declared, what = validated(Declaration, given, "add_measure"), f"The measure {name}"
    if name in (*BUILT_IN, *VIEWS, *OPERATORS, WHOLE_RECORD) or iskeyword(name):
        raise ExtensionError(f"Formulas use the name {name} already. Give the measure another.")
    if not callable(function):
        raise ExtensionError(f"{what} needs a function of two arrays of text, not {function!r:.40}.")

    def compare(statistics: Statistics, columns: tuple[str, ...], one: np.ndarray, other: np.ndarray) -> np.ndarray:
        packed, places = np.unique(pack(one, other), return_inverse=True)  # each distinct pair is compared once
        distinct, values = unpack(packed), statistics.records.column(columns).values
        texts = [values.take(codes).to_numpy(zero_copy_only=False) for codes in (distinct.left, distinct.right)]
        with running(what):
            found = numbers(function(*texts), packed.shape, what)
        if found.min() < 0 or found.max() > 1:
            raise ExtensionError(f"{what} returned numbers from {found.min():g} to {found.max():g}, not within 0 to 1.")
        return found[places]

    words = f"{{}} is similar according to {name}", f"{{}} differs according to {name}"
    MEASURES[name] = Measure(of_values(compare), declared.kinds, declared.cost, *words)
    removal = ExitStack()
    removal.callback(MEASURES.pop, name, None)
    return removal


def added_measures() -> dict[str, Measure]:
    return {name: measure for name, measure in MEASURES.items() if name not in BUILT_IN}
