"""Estimates whether each source contains duplicates, and whether links are one-to-one or one-to-many."""

import numpy as np

from evodedup.config import Config
from evodedup.formula.nodes import Node
from evodedup.matching.link import choose_within, must_be_unique
from evodedup.records.labels import Labels
from evodedup.records.table import Records
from evodedup.training import constants as c
from evodedup.training.building import highest
from evodedup.training.pool import Pool
from evodedup.training.start.comparisons import ColumnComparison
from evodedup.training.start.model import StartingModel
from evodedup.training.start.roles import kind_of


def may_repeat(records: Records, labels: Labels, config: Config) -> list[bool]:
    """For each source, a first guess at whether to search for duplicates within it.

    Where a name or title is nearly all there is to go by, similar rows of one source are mostly different entities.
    """
    has_few_columns = len(records.columns) < c.FEWEST_COLUMNS
    if config.within is not None or has_few_columns or kind_of(records, config.knowledge).has_siblings:
        return choose_within(labels, records, config)
    return [not is_unique for is_unique in must_be_unique(config, records.sources)]


def repeats_itself(pool: Pool, odds: np.ndarray) -> list[bool]:
    """For each source, whether to keep searching within it. All False unless some source has clear duplicates."""
    source = pool.records.source
    is_repeated = pool.degrees((odds > c.CLEAR) & ~pool.is_link) > 0
    is_one_list = (np.bincount(source, is_repeated) > c.RARE * np.bincount(source)).any()
    return [own and bool(is_one_list) for own in pool.within]


def unique_sources(pool: Pool, start: StartingModel, odds: np.ndarray) -> list[bool]:
    """For each source, whether it is duplicate-free. It is, unless its records often have the same best match.

    Related entities cause such sharing in every source, so a source's rate must be over twice the lowest rate.
    If many rows of the first source have a match, as in a join, one sure case of sharing is enough for that source.
    That shortcut does not apply to entries such as payments, which are reconciled one to one.
    """
    source = pool.records.source
    # Treat a pair as namesakes, not a link, if it differs in a column in which duplicates seldom differ.
    reliable = [column for column in start.columns if start.rates[column.name].differs < c.MANY]
    is_link = (odds > c.LIKELY) & pool.is_link & ~pool.holds(highest(*(column.differs for column in reliable)))
    by_chance = c.PRIOR_RECORDS / len(start.columns)  # with fewer columns, more records share a partner by chance
    sharing = (_sharing(pool, odds, is_link) - by_chance) / np.bincount(source, minlength=pool.records.sources)
    is_many = sharing > max(c.FEW, 2 * sharing.min())
    sure = _sharing(pool, odds, is_link & (pool.score(highest(*map(_beyond_typos, start.identifying))) == 0))
    is_join = (pool.degrees(is_link)[source == 0] > 0).mean() > c.MANY
    is_many[0] |= is_join and sure[0] > 2 * sure[-1] and not start.has_entries
    return [not own and not many for own, many in zip(pool.within, is_many, strict=True)]


def _beyond_typos(column: ColumnComparison) -> Node:
    """A formula that is above 0 if the two values differ by more than typing errors."""
    extras = [conflict.either for conflict in column.conflicts]
    return highest(*extras) if extras else column.leaf("same", "unlike")


def _sharing(pool: Pool, odds: np.ndarray, is_link: np.ndarray) -> np.ndarray:
    """Counts, for each source, the records whose best match is already taken by another record of that source."""
    records, pairs = pool.records, pool.pairs
    links = np.flatnonzero(is_link)
    links = links[np.argsort(-odds[links], kind="stable")]
    # List each link in both directions, best first. `best` then picks each record's top link into each other source.
    seekers = np.c_[pairs.left[links], pairs.right[links]].ravel()
    partners = np.c_[pairs.right[links], pairs.left[links]].ravel()
    _, best = np.unique(seekers * records.sources + records.source[partners], return_index=True)
    copies = np.bincount(records.first_like, minlength=len(records))
    seekers, partners = seekers[best], partners[best]
    sharing = np.zeros(records.sources)
    for number in range(records.sources):
        own = records.source[seekers] == number
        # A partner with n identical rows can match n records. Count the records in excess of that.
        room = np.maximum(copies[np.unique(partners[own])], 1).sum()
        sharing[number] = max(copies[seekers[own]].sum() - room, 0)
    return sharing
