"""Chooses two settings for each source, from the user's options or else from the labels.

`within`: the source's records are compared with each other. `unique`: a cluster takes at most one of its records.
"""

from collections.abc import Callable

import numpy as np

from evodedup.config import Config
from evodedup.errors import InputError
from evodedup.records.labels import UNLABELLED, Labels
from evodedup.records.table import Records

LINKS = {"one-to-one": [True, True], "one-to-many": [True, False], "many-to-one": [False, True], "free": [False, False]}
"""For each kind of link, whether the first source is unique, and whether the second is."""
SOME_OF_ITS_OWN = 0.02  # a lower `_own_share` is probably due to labelling errors, not to real duplicates
MANY_OF_ITS_OWN = 0.25
TOLERANCE = 0.005  # make a source unique even at this cost in training F1, since it usually gains on new data
ENOUGH_LINKS = 30  # with fewer labelled links than this, the labels are too few to show that a source is unique


def _record_counts(labels: Labels, records: Records) -> np.ndarray:
    """Counts the labelled records in a matrix of entities by sources."""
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
    """For each source, whether the user's `link` option makes it unique. All False if the option is not set."""
    return stated_unique(config, sources) or [False] * sources


def choose_within(labels: Labels, records: Records, config: Config) -> list[bool]:
    """For each source, whether to compare its records with each other. Always true for a lone source. By default also
    true for a source with many duplicates that no link to another source would reveal."""
    unique = must_be_unique(config, records.sources)
    if config.within is not None:
        if not all(1 <= number <= records.sources and not unique[number - 1] for number in config.within):
            raise InputError(f"within takes sources from 1 to {records.sources} that the link lets repeat.")
        return [number + 1 in config.within or records.sources == 1 for number in range(records.sources)]
    own = _own_share(labels, records)
    return [records.sources == 1 or bool(own[n] > MANY_OF_ITS_OWN) and not unique[n] for n in range(records.sources)]


def maybe_within(labels: Labels, records: Records, config: Config) -> list[int]:
    """Lists the sources that have some internal duplicates, but too few for `choose_within`. The caller must test
    whether searching within them improves the result."""
    unique = must_be_unique(config, records.sources)
    if config.within is not None or records.sources == 1:
        return []
    own = _own_share(labels, records)
    return [n for n in range(records.sources) if SOME_OF_ITS_OWN < own[n] <= MANY_OF_ITS_OWN and not unique[n]]


def _own_share(labels: Labels, records: Records) -> np.ndarray:
    """For each source, the fraction of all entities with several records that have all their records in that source."""
    held = _record_counts(labels, records)
    repeated = held[held.sum(axis=1) > 1]
    return (repeated == repeated.sum(axis=1, keepdims=True)).sum(axis=0) / max(len(repeated), 1)


def choose_unique(
    labels: Labels, records: Records, within: list[bool], f1: Callable[[list[bool]], float]
) -> list[bool]:
    """Makes each source unique if that loses at most TOLERANCE of F1 on the labels."""
    held = _record_counts(labels, records) > 0
    unique = [False] * records.sources
    links = held[held.sum(axis=1) > 1].sum(axis=0)
    for number in range(records.sources):
        stricter = [*unique[:number], True, *unique[number + 1 :]]
        if not within[number] and links[number] >= ENOUGH_LINKS and f1(stricter) >= f1(unique) - TOLERANCE:
            unique = stricter
    return unique
