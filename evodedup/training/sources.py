"""What the data shows about several sources: whether they are parts of one list, and whether links repeat a source."""

import numpy as np

from evodedup.config import Config
from evodedup.formula.nodes import Node
from evodedup.knowledge.kinds import BUILT_IN, Knowledge
from evodedup.matching.link import choose_within, must_be_unique
from evodedup.records.labels import Labels
from evodedup.records.table import Records
from evodedup.training import constants as c
from evodedup.training.agreement import highest
from evodedup.training.pool import Pool
from evodedup.training.starting import StartingModel
from evodedup.training.subjects import Clue, kind_of


def may_repeat(records: Records, labels: Labels, config: Config, knowledge: Knowledge = BUILT_IN) -> list[bool]:
    """The sources to search for duplicates of their own at first.

    Where a name or title is nearly all there is to go by, what looks like a repeat is mostly a sibling.
    """
    if config.within is not None or len(records.columns) < c.FEWEST_COLUMNS:
        return choose_within(labels, records, config)
    if kind_of(records, knowledge).has_siblings:
        return choose_within(labels, records, config)
    return [not is_unique for is_unique in must_be_unique(config, records.sources)]


def repeats_itself(pool: Pool, odds: np.ndarray) -> list[bool]:
    """The sources that stay searched. If one clearly has duplicates of its own, they are all parts of one list."""
    source, pairs = pool.records.source, pool.pairs
    is_repeated = pool.holders((odds > 2 * c.LIKELY) & (source[pairs.left] == source[pairs.right])) > 0
    is_one_list = (np.bincount(source, is_repeated) > c.REPEATS_ITSELF * np.bincount(source)).any()
    return [own and bool(is_one_list) for own in pool.within]


def unique_sources(pool: Pool, start: StartingModel, odds: np.ndarray) -> list[bool]:
    """Whether each source holds an entity once at most. It does unless its records share their best partners.

    Related things share partners in both directions, so a source must do so twice as often as another. Where many rows
    of the first source have a partner, as in a join, one that surely shares its partner is enough. That does not hold
    for entries such as payments, which are ticked off one against one.
    """
    source = pool.records.source
    is_link = (odds > c.LIKELY) & (source[pool.pairs.left] != source[pool.pairs.right])
    # A pair that differs in a reliable column is a namesake, and no link.
    reliable = [clue for clue in start.clues if start.rates.columns[clue.name].differs < c.MANY]
    is_link &= ~pool.holds(highest(*(clue.differs for clue in reliable)))
    slack = c.PRIOR_RECORDS / len(start.clues)  # the fewer columns there are, the more look-alikes crowd by chance
    crowding = (_surplus(pool, odds, is_link) - slack) / np.bincount(source, minlength=pool.records.sources)
    is_many = crowding > max(c.FEW, 2 * crowding.min())
    sure = _surplus(pool, odds, is_link & (pool.score(highest(*map(_unexplained, start.identifying))) == 0))
    is_looked_up = (pool.holders(is_link)[source == 0] > 0).mean() > c.MANY
    is_many[0] |= is_looked_up and sure[0] > 2 * sure[-1] and not start.has_entries
    return [not own and not many for own, many in zip(pool.within, is_many, strict=True)]


def _unexplained(clue: Clue) -> Node:
    """Above 0 unless the two values are equal but for typing errors in their words."""
    strays = [conflict.either for conflict in clue.agreement.conflicts]
    return highest(*strays) if strays else clue.leaf("same", "unlike")


def _surplus(pool: Pool, odds: np.ndarray, is_link: np.ndarray) -> np.ndarray:
    """For each source, how many of its records find their best partner taken by another of them."""
    records, pairs = pool.records, pool.pairs
    links = np.flatnonzero(is_link)
    links = links[np.argsort(-odds[links], kind="stable")]
    # Each link in both directions, the best first. `best` then picks each record's best link into each other source.
    seekers = np.c_[pairs.left[links], pairs.right[links]].ravel()
    partners = np.c_[pairs.right[links], pairs.left[links]].ravel()
    _, best = np.unique(seekers * records.sources + records.source[partners], return_index=True)
    copies = np.bincount(records.first_like, minlength=len(records))
    seekers, partners = seekers[best], partners[best]
    surplus = np.zeros(records.sources)
    for number in range(records.sources):
        own = records.source[seekers] == number
        # A partner has room for one record, or for as many as it has identical rows.
        room = np.maximum(copies[np.unique(partners[own])], 1).sum()
        surplus[number] = max(copies[seekers[own]].sum() - room, 0)
    return surplus
