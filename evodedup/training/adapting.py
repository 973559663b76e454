"""Adapting the starting formula's rates to the data, by a few rounds of expectation maximisation.

Each round clusters the records and counts again. How often duplicates differ in a defining column stays as it is:
counted from the formula's own matches, it would drift until households had become duplicates.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evodedup.evidence.registry import LEADS
from evodedup.knowledge import meanings as m
from evodedup.matching.scoring import score_pairs
from evodedup.records.column import MISSING
from evodedup.records.pairs import Pairs
from evodedup.training.agreement import Clue, read_clues
from evodedup.training.pool import PRIOR_RECORDS, Pool
from evodedup.training.repeats import MANY, MOST
from evodedup.training.starting import SHORT_NAME, ColumnRates, Rates, Start

ROUNDS = 3
UNKNOWN_CHANCE = {"text": 1e-5, "category": 0.3}  # of agreeing in a column of unknown meaning, by its kind
OTHER_CHANCE = 1e-3  # for the remaining kinds
FULL = 0.9  # the share of the rows that hold a value in a nearly full column
STRAY_PRIOR = 25  # matches; one loosely worded duplicate in a small table must not lift a veto
LOPSIDED = 0.3  # the share of similar titles that are lopsided where each seller writes their own
DRAWN = 2_000  # random pairs, to count how often strangers' amounts or positions are near
CLEAR_LEAD = 0.15  # in similarity, over the next best candidate
LIKELY = 2.0  # the log-odds of a likely link, a probability of 0.88
RELIABLE = 0.3  # a column is reliable if duplicates differ in it less often than this
CROWDED = 0.02  # a source may repeat entities if more of its records than this share a best partner with another


def unadapted(pool: Pool, all_records: int) -> Start:
    """The start before any clustering, with rates from meanings and plain counts.

    `all_records` is the number of records in the data, of which the pool may hold only a part.
    """
    subject, clues = read_clues(pool)
    records = pool.records
    sizes = np.bincount(records.source)
    columns = {clue.name: _first_rates(clue, pool) for clue in clues}
    for clue in clues:
        if clue.meaning in (*m.IDENTIFIERS, m.MODEL_NUMBER):
            columns[clue.name] = replace(columns[clue.name], is_shared=_is_shared(clue, clues, pool))
    entities = _entities(pool, records.distinct) * all_records / len(records)
    rates = Rates(columns, all_records, entities, duplicated=0.5)  # even odds, until duplicates are counted
    balance = float((sizes[0] - sizes[-1]) / max(sizes[0], sizes[-1]))
    return Start(subject, clues, rates, [not own for own in pool.within], not any(pool.within), balance)


def adapt(pool: Pool, all_records: int, unique: Sequence[bool] | None) -> Start:
    """`unique` is whether each source holds an entity once at most, if the user says so. Otherwise it is estimated."""
    start = unadapted(pool, all_records)
    start = replace(start, unique=unique or start.unique)
    scale = all_records / len(pool.records)
    for turn in range(ROUNDS):
        odds = pool.score(start.formula())
        if unique is None and turn == ROUNDS - 1:
            start = replace(start, unique=_unique(pool, start, odds))
        clusters = pool.clusters(odds, start.unique)
        representatives = np.unique(clusters)
        sizes = np.bincount(clusters)[clusters]
        # A cluster of n records has n(n - 1)/2 pairs. At 2/n each they add up to n - 1, so a large one cannot dominate.
        matches = pool.together(clusters) * 2 / sizes[pool.pairs.left]
        columns = {
            clue.name: _counted_rates(clue, start.rates.columns[clue.name], pool, representatives, matches)
            for clue in start.clues
        }
        has_duplicate = sizes[pool.smallest_source] > 1
        # Smoothed towards 1/2, which also keeps its log-odds finite.
        duplicated = (has_duplicate.sum() + PRIOR_RECORDS / 2) / (len(has_duplicate) + PRIOR_RECORDS)
        start = replace(start, rates=Rates(columns, all_records, _entities(pool, representatives) * scale, duplicated))
    return start


def _entities(pool: Pool, representatives: np.ndarray) -> float:
    """The number of entities that a record could match. For links alone, the size of the largest source."""
    return len(representatives) if any(pool.within) else np.bincount(pool.records.source).max()


def _first_rates(clue: Clue, pool: Pool) -> ColumnRates:
    if clue.meaning.identifying or clue.comparison == "wording":
        # Records that share such a value are mostly duplicates, so chance cannot be counted until they are clustered.
        chance = _chance(clue, pool, strangers=np.zeros(0, int))
    else:
        chance = _chance(clue, pool, strangers=pool.records.distinct)
    column = pool.records.columns[clue.name]
    is_full = column.counts[MISSING] <= (1 - FULL) * len(column.codes)
    stray = _expected_stray(clue, pool)
    return ColumnRates(
        chance, _expected_differs(clue, chance), bool(is_full), False, stray, max(stray, _reworded(clue, pool))
    )


def _expected_stray(clue: Clue, pool: Pool) -> float:
    """How often one of two duplicates is expected to hold an extra word, until matches show it.

    Long titles vary, so each word beyond those of a short name adds a tenth, up to a half. But a catalogue's own titles
    follow one pattern, and differ only where its products do. So within a table, this counts as far as similar titles
    are lopsided: one of the two says clearly more.
    """
    by_length = float(np.clip((clue.words - SHORT_NAME) / 10, 0, 0.5))
    if not any(pool.within) or not by_length:
        return by_length
    aligned, within = (pool.score(clue.leaf(measure)) for measure in ("aligned", "aligned_within"))
    is_similar = (within > 0.5) & (aligned < 1)
    lopsided = (is_similar & (within - aligned > 0.1)).sum() / (is_similar.sum() + PRIOR_RECORDS)
    return by_length * min(lopsided / LOPSIDED, 1)


def _is_shared(clue: Clue, clues: Sequence[Clue], pool: Pool) -> bool:
    """Whether distinct things share a value, as the lines of an order share its number.

    They do if most records of a source hold a repeated value, or if those that do often clearly differ.
    """
    records = pool.records
    codes = records.columns[clue.name].codes[records.distinct]
    for source in range(records.sources):
        holders = np.bincount(codes[records.source[records.distinct] == source], minlength=2)[1:]
        if holders @ (holders > 1) > MOST * holders.sum():
            return True
    is_same = (pool.score(clue.leaf("same")) > 0) & (
        records.source[pool.pairs.left] == records.source[pool.pairs.right]
    )
    known = [pool.score(other.differs) for other in clues if other.is_defining and other.meaning is not m.UNKNOWN]
    return bool(((np.max(known, axis=0, initial=0) > 0.5) & is_same).sum() > MANY * is_same.sum())


def _counted_rates(
    clue: Clue, previous: ColumnRates, pool: Pool, representatives: np.ndarray, matches: np.ndarray
) -> ColumnRates:
    """`matches` weighs each pair of the pool, with 0 for those that are apart."""

    def rate(events: np.ndarray, among: np.ndarray, expected: float, weight: float = PRIOR_RECORDS) -> float:
        """The share of `events` in the matches that `among` marks, smoothed towards `expected`."""
        return float((matches @ (events * among) + weight * expected) / (matches @ among + weight))

    chance = _chance(clue, pool, representatives)
    rates = replace(previous, chance=chance, differs=_expected_differs(clue, chance))
    if not clue.is_defining:
        differs = pool.score(clue.differs)
        if clue.comparison != "wording":  # what neither agrees nor clearly differs counts half
            differs = (1 - pool.score(clue.agrees) + differs) / 2
        return replace(rates, differs=rate(differs, 1 - pool.score(clue.leaf("missing")), rates.differs))
    if not clue.has_words:
        return rates
    # Pairs with something unexplained on both sides may be relatives, and are not counted.
    extra_number, extra_word = (pool.score(clue.leaf(measure)) > 0 for measure in ("extra_number", "extra_word"))
    expected = _expected_stray(clue, pool)
    numbers = rate(extra_number, pool.score(clue.leaf("number_conflict")) == 0, expected, STRAY_PRIOR)
    words = rate(extra_word, pool.score(clue.leaf("word_conflict")) == 0, expected, STRAY_PRIOR)
    return replace(rates, stray_numbers=numbers, stray_words=max(words, _reworded(clue, pool)))


def _reworded(clue: Clue, pool: Pool) -> float:
    """How often two linked sources just word things differently.

    Related things come several at a time, so none of them has a clear lead. What counts is therefore the share of the
    records, beyond a third, that have a clear favourite whose words conflict with theirs.
    """
    if any(pool.within) or not clue.is_defining or not clue.has_words:
        return 0
    leads = (pool.score(clue.leaf("gram_cosine", view)) for view in LEADS)
    is_favourite = np.minimum(*leads) > CLEAR_LEAD
    conflicts = pool.score(clue.leaf("common_conflict")) > 0.1
    return pool.share_with(is_favourite & conflicts) - 1 / 3


def _expected_differs(clue: Clue, chance: float) -> float:
    """A column that may be unrelated starts with no weight: duplicates differ in it as often as strangers do."""
    return 1 - chance if clue.is_aside else clue.meaning.comparison.differs


def _chance(clue: Clue, pool: Pool, strangers: np.ndarray) -> float:
    """How often two of the records `strangers` hold the same value: Fellegi and Sunter's u.

    The rate that the meaning suggests is the prior, with the weight of one agreeing pair. With no records, only
    the prior counts.
    """
    column = pool.records.columns[clue.name]
    expected = (
        UNKNOWN_CHANCE.get(column.kind, OTHER_CHANCE) if clue.meaning is m.UNKNOWN else clue.meaning.comparison.chance
    )
    holders = np.bincount(column.codes[strangers], minlength=2)[1:].astype(float)
    held = holders.sum()
    agreeing = holders @ (holders - 1) / 2
    pairs = max(held * (held - 1) / 2, 1)
    smoothed = (agreeing + 1) / (pairs + 1 / expected)
    # Duplicates that are not found yet could explain one agreeing pair for every two records. The rest is chance.
    lowest = (agreeing - held / 2) / pairs
    chance = max(smoothed, lowest)
    if clue.comparison in ("amount", "position") and held > 1:  # near values agree too
        ends = np.random.default_rng(0).choice(strangers[column.codes[strangers] != MISSING], (2, DRAWN))
        drawn = Pairs(*ends)[ends[0] != ends[1]]
        # If each record has a duplicate, about 1 / held of the drawn pairs are no strangers.
        chance = max(chance, score_pairs(clue.agrees, pool.context, drawn).mean() - 1 / held)
    return float(min(chance, 0.9))  # below 1, since the weights take the logarithm of 1 - chance


def _unique(pool: Pool, start: Start, odds: np.ndarray) -> list[bool]:
    """Whether each source holds an entity once at most. It does unless its records often share a best partner.

    Related things share partners in both directions. So a source may repeat entities only if its records do so twice as
    often as those of another source.
    """
    source, pairs = pool.records.source, pool.pairs
    is_link = (odds > LIKELY) & (source[pairs.left] != source[pairs.right])
    for clue in start.clues:  # a pair that differs in a reliable column is a namesake, and no link
        if start.rates.columns[clue.name].differs < RELIABLE:
            is_link &= pool.score(clue.differs) < 0.5
    links = np.flatnonzero(is_link)
    slack = PRIOR_RECORDS / len(start.clues)  # the fewer columns there are, the more look-alikes crowd by chance
    links = links[np.argsort(-odds[links], kind="stable")]
    # Each link in both directions, the best first. `best` then picks each record's best link into each other source.
    seekers = np.c_[pairs.left[links], pairs.right[links]].ravel()
    partners = np.c_[pairs.right[links], pairs.left[links]].ravel()
    _, best = np.unique(seekers * pool.records.sources + source[partners], return_index=True)
    copies = np.bincount(pool.records.first_like)
    crowding = []
    for number in range(pool.records.sources):
        own = best[source[seekers[best]] == number]
        # A partner has room for one record, or for as many as it has identical rows. The rest are surplus.
        room = np.maximum(copies[np.unique(partners[own])], 1).sum()
        surplus = copies[seekers[own]].sum() - room
        crowding.append((surplus - slack) / (source == number).sum())
    is_many = [share > max(CROWDED, 2 * min(crowding)) for share in crowding]
    return [not own and not many for own, many in zip(pool.within, is_many, strict=True)]
