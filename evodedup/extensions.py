"""Importing, running and checking the functions that users supply: learners, measures and fitnesses."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pkgutil import resolve_name
from traceback import extract_tb
from typing import Any

import numpy as np

from evodedup.errors import EvodedupError, InputError


class ExtensionError(InputError):
    """A user's function failed, or returned something that cannot be used."""


def name_of(function: Callable[..., Any]) -> str:
    if isinstance(function, partial):
        return name_of(function.func)
    return getattr(function, "__name__", type(function).__name__)


@contextmanager
def running(what: str) -> Iterator[None]:
    """Reports an exception in a user's function with its file and line, since commands show no traceback."""
    try:
        yield
    except EvodedupError:
        raise
    except Exception as error:
        frame = extract_tb(error.__traceback__)[-1]
        place = f"{frame.filename}, line {frame.lineno}"
        raise ExtensionError(f"{what} raised {type(error).__name__}: {error} ({place}).") from error


def imported(what: str, reference: str) -> Callable[..., Any]:
    """Imports `module:function`. This runs code, so `reference` must come from an argument and never from a file."""
    with running(f"Importing the {what} {reference}"):
        found = resolve_name(reference)
    if not callable(found):
        raise ExtensionError(f"The {what} {reference} is a {type(found).__name__}, not a function.")
    return found


def numbers(returned: object, shape: tuple[int, ...], what: str) -> np.ndarray:
    """Checks that a user's function returned finite numbers in this shape."""
    wanted = f"an array of shape {shape}" if shape else "one number"
    try:
        array = np.asarray(returned, float)
    except (TypeError, ValueError):
        raise ExtensionError(f"{what} returned the {type(returned).__name__} {returned!r:.40}, not {wanted}.") from None
    if returned is None or array.shape != shape:
        found = "None" if returned is None else f"an array of shape {array.shape}" if array.shape else "one number"
        raise ExtensionError(f"{what} returned {found}, not {wanted}.")
    if not np.isfinite(array).all():
        raise ExtensionError(f"{what} returned NaN or infinity.")
    return array
