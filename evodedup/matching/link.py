"""What the labels say about each source: whether it has duplicates of its own, and whether links repeat it."""

from collections.abc import Callable

import numpy as np

from evodedup.config import Config
from evodedup.errors import InputError
from evodedup.records.labels import UNLABELLED, Labels
from evodedup.records.table import Records

LINKS = {"one-to-one": [True, True], "one-to-many": [True, False], "many-to-one": [False, True], "free": [False, False]}
"""Whether a cluster takes one record at most from the first source, and from the second."""
SOME_OF_ITS_OWN = 0.02  # fewer are more likely slips in the labels
MANY_OF_ITS_OWN = 0.25
TOLERANCE = 0.005  # the F1 that one record per cluster may cost; it helps more on new data, where scores are less sure
ENOUGH_LINKS = 30  # fewer may well miss that a record can have two partners


def _held(labels: Labels, records: Records) -> np.ndarray:
    """For each entity and source, the number of records."""
    known = labels.entity != UNLABELLED
    held = np.zeros((labels.entity.max(initial=0) + 1, records.sources), np.int32)
    np.add.at(held, (labels.entity[known], records.source[known]), 1)
    return held


def stated_unique(config: Config, sources: int) -> list[bool] | None:
    if config.link is None:
        return None
    first, second = LINKS[config.link]
    if config.link != "free" and sources != 2 and (sources == 1 or first != second):
        raise InputError(f"The link {config.link} needs two sources, not {sources}. Leave the option out.")
    return [first] + [second] * (sources - 1)


def must_be_unique(config: Config, sources: int) -> list[bool]:
    """Where nothing is stated, any source may repeat itself."""
    return stated_unique(config, sources) or [False] * sources


def choose_within(labels: Labels, records: Records, config: Config) -> list[bool]:
    """A source is searched on its own if it has many duplicates that no link to another source would reveal."""
    unique = must_be_unique(config, records.sources)
    if config.within is not None:
        if not all(1 <= number <= records.sources and not unique[number - 1] for number in config.within):
            raise InputError(f"within takes sources from 1 to {records.sources} that the link lets repeat.")
        return [number + 1 in config.within or records.sources == 1 for number in range(records.sources)]
    own = _own_share(labels, records)
    if records.sources == 1:
        return [True]
    return [bool(own[n] > MANY_OF_ITS_OWN) and not unique[n] for n in range(records.sources)]


def maybe_within(labels: Labels, records: Records, config: Config) -> list[int]:
    """The sources with some duplicates of their own, but too few for `choose_within`. Only a trial shows whether
    searching them does more good than harm."""
    unique = must_be_unique(config, records.sources)
    if config.within is not None or records.sources == 1:
        return []
    own = _own_share(labels, records)
    return [n for n in range(records.sources) if SOME_OF_ITS_OWN < own[n] <= MANY_OF_ITS_OWN and not unique[n]]


def _own_share(labels: Labels, records: Records) -> np.ndarray:
    """For each source, the share of the duplicated entities that lie in it alone."""
    held = _held(labels, records)
    repeated = held[held.sum(axis=1) > 1]
    return (repeated == repeated.sum(axis=1, keepdims=True)).sum(axis=0) / max(len(repeated), 1)


def choose_unique(
    labels: Labels, records: Records, within: list[bool], f1: Callable[[list[bool]], float]
) -> list[bool]:
    """Limits each source to one record per cluster if that loses next to no F1 on the labels."""
    held = _held(labels, records) > 0
    unique = [False] * records.sources
    links = held[held.sum(axis=1) > 1].sum(axis=0)
    for number in range(records.sources):
        stricter = [*unique[:number], True, *unique[number + 1 :]]
        if not within[number] and links[number] >= ENOUGH_LINKS and f1(stricter) >= f1(unique) - TOLERANCE:
            unique = stricter
    return unique
