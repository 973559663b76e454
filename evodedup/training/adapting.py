"""Adapting the starting formula's rates to the data, by a few rounds of expectation maximisation.

Each round clusters the records and counts again. How often duplicates differ in a defining column stays as it is:
counted from the formula's own matches, it would drift until households had become duplicates.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evodedup.cleaning.meanings import UNKNOWN
from evodedup.evidence.registry import LEADS
from evodedup.matching.scoring import score_pairs
from evodedup.records.column import MISSING
from evodedup.records.pairs import Pairs
from evodedup.training.agreement import Clue, read_clues
from evodedup.training.pool import PRIOR_RECORDS, Pool
from evodedup.training.starting import SHORT_NAME, ColumnRates, Rates, Start

ROUNDS = 3
UNKNOWN_CHANCE = {"text": 1e-5, "category": 0.3}  # of agreeing in a column of unknown meaning, by its kind
OTHER_CHANCE = 1e-3
FULL = 0.9  # of the rows
DRAWN = 2_000  # pairs of strangers
CLEAR_LEAD = 0.15
LIKELY = 2.0  # log-odds
RELIABLE = 0.3  # duplicates differ in such a column less often
CROWDED = 0.02  # of a source's records; if more have a likely partner that is taken, it is the many side


def unadapted(pool: Pool, all_records: int) -> Start:
    """With the rates that meanings and plain counts give. The pool may be a part of `all_records`."""
    subject, clues = read_clues(pool)
    records, sizes = pool.records, np.bincount(pool.records.source)
    columns = {clue.name: _first_rates(clue, pool) for clue in clues}
    rates = Rates(columns, all_records, _entities(pool, records.distinct) * all_records / len(records), duplicated=0.5)
    balance = float((sizes[0] - sizes[-1]) / max(sizes[0], sizes[-1]))
    return Start(subject, clues, rates, [not own for own in pool.within], not any(pool.within), balance)


def adapt(pool: Pool, all_records: int, unique: Sequence[bool] | None) -> Start:
    """`unique` is what the user says about the links, if anything."""
    start, scale = unadapted(pool, all_records), all_records / len(pool.records)
    start, clues = replace(start, unique=unique or start.unique), start.clues
    for turn in range(ROUNDS):
        odds = pool.score(start.formula())
        if unique is None and turn == ROUNDS - 1:
            start = replace(start, unique=_unique(pool, start, odds))
        clusters = pool.clusters(odds, start.unique)
        representatives, sizes = np.unique(clusters), np.bincount(clusters)[clusters]
        # An entity counts by its records, not by its pairs.
        matches = pool.together(clusters) * 2 / sizes[pool.pairs.left]
        columns = {
            clue.name: _counted_rates(clue, start.rates.columns[clue.name], pool, representatives, matches)
            for clue in clues
        }
        has_duplicate = sizes[pool.smallest_source] > 1
        duplicated = (has_duplicate.sum() + PRIOR_RECORDS / 2) / (len(has_duplicate) + PRIOR_RECORDS)
        start = replace(start, rates=Rates(columns, all_records, _entities(pool, representatives) * scale, duplicated))
    return start


def _entities(pool: Pool, representatives: np.ndarray) -> float:
    """Among how many a record's partner is sought."""
    return len(representatives) if any(pool.within) else np.bincount(pool.records.source).max()


def _first_rates(clue: Clue, pool: Pool) -> ColumnRates:
    # Until they are clustered, the records that share an identifying value are mostly duplicates.
    is_own = clue.meaning.identifying or clue.comparison == "wording"
    chance = _chance(clue, pool, pool.records.distinct[: 0 if is_own else None])
    column = pool.records.columns[clue.name]
    is_full = column.counts[MISSING] <= (1 - FULL) * len(column.codes)
    # An order's number stands in each of its lines, whereas only a few of a list's DOIs are there twice.
    holders = np.bincount(column.codes[pool.records.distinct], minlength=2)[1:]
    is_shared = holders @ (holders > 1) > holders.sum() / 2
    stray = _expected_stray(clue)
    return ColumnRates(chance, _expected_differs(clue, chance), bool(is_full), bool(is_shared), stray, stray)


def _expected_stray(clue: Clue) -> float:
    """A short name has no word to spare, but a long title is seldom written out twice alike."""
    return float(np.clip((clue.words - SHORT_NAME) / 10, 0, 0.5))


def _counted_rates(
    clue: Clue, first: ColumnRates, pool: Pool, representatives: np.ndarray, matches: np.ndarray
) -> ColumnRates:
    """`matches` weighs each pair of the pool, with 0 for those that are apart."""

    def rate(events: np.ndarray, among: np.ndarray, expected: float = 0) -> float:
        return float((matches @ (events * among) + PRIOR_RECORDS * expected) / (matches @ among + PRIOR_RECORDS))

    chance = _chance(clue, pool, representatives)
    rates = replace(first, chance=chance, differs=_expected_differs(clue, chance))
    if not clue.is_defining:
        differs = pool.score(clue.differs)
        if clue.comparison != "wording":  # what neither agrees nor clearly differs counts half
            differs = (1 - pool.score(clue.agrees) + differs) / 2
        return replace(rates, differs=rate(differs, 1 - pool.score(clue.leaf("missing")), rates.differs))
    if not clue.has_words:
        return rates
    # Pairs with something unexplained on both sides may be relatives, and are not counted.
    numbers = rate(
        pool.score(clue.leaf("extra_number")), pool.score(clue.leaf("number_conflict")) == 0, _expected_stray(clue)
    )
    words = rate(
        pool.score(clue.leaf("extra_word")) > 0, pool.score(clue.leaf("word_conflict")) == 0, _expected_stray(clue)
    )
    if not any(pool.within):
        # Siblings come in crowds. So if most records have one clear favourite whose words conflict with theirs, that
        # is just how the sources describe things.
        leads = (pool.score(clue.leaf("gram_cosine", view)) for view in LEADS)
        is_favourite, conflicts = np.minimum(*leads) > CLEAR_LEAD, pool.score(clue.leaf("common_conflict")) > 0.1
        words = max(words, pool.share_with(is_favourite & conflicts) - 1 / 3)
    return replace(rates, stray_numbers=numbers, stray_words=words)


def _expected_differs(clue: Clue, chance: float) -> float:
    """A column that may be unrelated starts with no weight: duplicates differ in it as often as strangers do."""
    return 1 - chance if clue.is_aside else clue.meaning.differs


def _chance(clue: Clue, pool: Pool, strangers: np.ndarray) -> float:
    """How often two of these records hold the same value. What the meaning suggests counts as one more such pair."""
    column = pool.records.columns[clue.name]
    expected = UNKNOWN_CHANCE.get(column.kind, OTHER_CHANCE) if clue.meaning is UNKNOWN else clue.meaning.chance
    holders = np.bincount(column.codes[strangers], minlength=2)[1:].astype(float)
    held = holders.sum()
    agreeing, pairs = holders @ (holders - 1) / 2, max(held * (held - 1) / 2, 1)
    # Duplicates that are not found yet could explain a pair for every two records, but no more.
    chance = max((agreeing + 1) / (pairs + 1 / expected), (agreeing - held / 2) / pairs)
    if clue.comparison in ("amount", "position") and held > 1:  # near values agree too
        ends = np.random.default_rng(0).choice(strangers[column.codes[strangers] != MISSING], (2, DRAWN))
        drawn = Pairs(*ends)[ends[0] != ends[1]]
        chance = max(chance, score_pairs(clue.agrees, pool.context, drawn).mean() - 1 / held)
    return float(min(chance, 0.9))


def _unique(pool: Pool, start: Start, odds: np.ndarray) -> list[bool]:
    """A source is taken to hold each entity once, unless its records often crowd round one partner.

    Siblings crowd on both sides, so a side is let repeat only if it does so twice as much as another.
    """
    source, pairs = pool.records.source, pool.pairs
    is_link = (odds > LIKELY) & (source[pairs.left] != source[pairs.right])
    for clue in start.clues:  # a namesake from elsewhere is no second partner
        if start.rates.columns[clue.name].differs < RELIABLE:
            is_link &= pool.score(clue.differs) < 0.5
    links = np.flatnonzero(is_link)
    slack = PRIOR_RECORDS / len(start.clues)  # the fewer columns there are, the more look-alikes crowd by chance
    links = links[np.argsort(-odds[links], kind="stable")]
    seekers = np.c_[pairs.left[links], pairs.right[links]].ravel()
    partners = np.c_[pairs.right[links], pairs.left[links]].ravel()
    _, best = np.unique(seekers * pool.records.sources + source[partners], return_index=True)
    copies = np.bincount(pool.records.first_like)
    crowding = []
    for number in range(pool.records.sources):
        own = best[source[seekers[best]] == number]
        seats = np.maximum(copies[partners[own]], 1)[np.unique(partners[own], return_index=True)[1]].sum()
        crowding.append((copies[seekers[own]].sum() - seats - slack) / (source == number).sum())
    is_many = [share > max(CROWDED, 2 * min(crowding)) for share in crowding]
    return [not own and not many for own, many in zip(pool.within, is_many, strict=True)]
