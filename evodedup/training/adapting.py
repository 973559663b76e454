"""Adapting the starting formula to the data: the columns' roles, and then the rates by expectation maximisation.

Each round clusters the records and counts again. How often duplicates differ in a defining column stays as it is:
counted from the formula's own matches, it would drift until households had become duplicates.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from evodedup.formula.nodes import joined, unnamed
from evodedup.knowledge.kinds import BUILT_IN, OTHERS, EntityKind, Knowledge, Role
from evodedup.matching.scoring import score_pairs
from evodedup.records.column import MISSING
from evodedup.records.pairs import Pairs
from evodedup.training import constants as c
from evodedup.training.agreement import Comparer, chance_of_equality, highest
from evodedup.training.pool import Pool
from evodedup.training.repeats import LookAlikes, with_shared_keys
from evodedup.training.sources import unique_sources
from evodedup.training.starting import ColumnRates, Rates, StartingModel
from evodedup.training.subjects import Clue, filled, kind_of, methods_of, role_of


def unadapted(pool: Pool, all_records: int, knowledge: Knowledge = BUILT_IN) -> StartingModel:
    """The start before any clustering, with rates from meanings and plain counts.

    `all_records` is the number of records in the data, of which the pool may hold only a part.
    """
    records, comparer = pool.records, Comparer(pool, all_records, knowledge)
    kind = kind_of(records, knowledge)
    sizes = np.bincount(records.source)
    entities = _entities(pool, records.distinct) * all_records / len(records)
    balance = float((sizes[0] - sizes[-1]) / max(sizes[0], sizes[-1]))
    unique = [not own for own in pool.within]
    blank = StartingModel(kind, [], Rates({}, entities, duplicated=1 / 2), unique, not any(pool.within), balance)

    def start_of(clues: Sequence[Clue], has_entries: bool = False) -> StartingModel:
        has_entries |= any(clue.is_defining and clue.label in kind.occasions for clue in clues)
        start = replace(blank, clues=clues, has_entries=has_entries)
        columns = {clue.name: _first_rates(clue, start, pool) for clue in clues}
        return with_shared_keys(replace(start, rates=replace(start.rates, columns=columns)), pool)

    def as_defining(names: Iterable[str]) -> list[Clue]:
        return [_options(name, "defines", kind.model_copy(update={"methods": {}}), comparer)[0] for name in names]

    roles = {name: role_of(name, kind, comparer) for name, column in records.columns.items() if not column.is_group}
    options = {name: _options(name, role, kind, comparer) for name, role in roles.items() if role != "nothing"}
    clues = [first for first, *_ in options.values()]
    if not clues:
        return start_of(as_defining(roles))
    # The test of dependence, first for the columns that are presumed to define a row.
    completing: list[Clue] = []
    if settled := [_lenient(options[clue.name]) for clue in clues if clue.role != "presumed"]:
        alike = LookAlikes(pool, start_of(settled))
        completing = alike.completing([clue for clue in clues if clue.role == "presumed"], must_cover=False)
        tested = (_tested(options[clue.name], alike, clue in completing) for clue in clues)
        clues = [clue for clue in tested if clue.role != "nothing"]
    # Then for those that are presumed not to, which takes more.
    doubted = [name for name, role in roles.items() if role == "nothing" or comparer.label(name) in kind.repeated_for]
    if doubted and (others := [clue for clue in clues if clue.name not in doubted]):
        alike = LookAlikes(pool, start_of(others, bool(completing)))
        if keys := {clue.name: clue for clue in alike.completing(as_defining(doubted), must_cover=True)}:
            return start_of([*(clue for clue in clues if clue.name not in keys), *keys.values()], has_entries=True)
    return start_of(clues, bool(completing))


def _options(name: str, role: Role, kind: EntityKind, comparer: Comparer) -> list[Clue]:
    """A clue for each way in which the column may be compared, the strictest first."""
    records, label, comparison = comparer.pool.records, comparer.label(name), comparer.comparison(name)
    column, is_listed = records.columns[name], kind.role(label) is not None
    group = (column.meaning.group or label) if is_listed and label == column.meaning.name else f"column {name}"
    group = kind.groups.get(label if is_listed else OTHERS, group)
    chance = chance_of_equality(column, records.distinct, comparison.chance)
    agreements = (comparer.agreement(name, method, chance) for method in methods_of(name, role, kind, comparer))
    return [Clue(name, label, group, comparison, agreement, role, is_listed) for agreement in agreements]


def _lenient(options: Sequence[Clue]) -> Clue:
    """The column as it agrees by any of its comparisons."""
    if len(options) == 1:
        return options[0]
    agrees = highest(*(unnamed(clue.agrees) for clue in options))
    differs = joined("min", [unnamed(clue.differs) for clue in options])
    return replace(
        options[0],
        agreement=replace(
            options[0].agreement,
            agrees=agrees,
            evidence=agrees,
            differs=differs,
            is_near=any(clue.agreement.is_near for clue in options),
        ),
    )


def _tested(options: Sequence[Clue], alike: LookAlikes, completes_key: bool) -> Clue:
    """The column with the comparison and the role that the look-alikes show."""
    clue = replace(options[0], agreement=alike.best_of([option.agreement for option in options]))
    differing = alike.differing(clue) if clue.role == "presumed" and not completes_key else 0
    if differing > c.NEARLY_ALL:
        return replace(clue, role="nothing")
    # A link needs less to lift the veto, since its rivals still speak against a relative.
    return replace(clue, role="supports") if differing > (c.SOME if alike.start.is_linking else c.MANY) else clue


def adapt(
    pool: Pool, all_records: int, unique: Sequence[bool] | None, knowledge: Knowledge = BUILT_IN
) -> StartingModel:
    """`unique` is whether each source holds an entity once at most, if the user says so. Otherwise it is estimated."""
    start = unadapted(pool, all_records, knowledge)
    start = replace(start, unique=unique or start.unique)
    for turn in range(c.ROUNDS):
        odds = pool.score(start.formula())
        if unique is None and turn == c.ROUNDS - 1:
            start = replace(start, unique=unique_sources(pool, start, odds))
        clusters = pool.clusters(odds, start.unique)
        representatives = np.unique(clusters)
        sizes = np.bincount(clusters)[clusters]
        # A cluster of n records has n(n - 1)/2 pairs. At 2/n each they add up to n - 1, so a large one cannot dominate.
        matches = pool.together(clusters) * 2 / sizes[pool.pairs.left]
        columns = {clue.name: _counted_rates(clue, start, pool, representatives, matches) for clue in start.clues}
        has_duplicate = sizes[pool.smallest_source] > 1
        # Smoothed towards 1/2, which also keeps its log-odds finite.
        duplicated = (has_duplicate.sum() + c.PRIOR_RECORDS / 2) / (len(has_duplicate) + c.PRIOR_RECORDS)
        entities = _entities(pool, representatives) * all_records / len(pool.records)
        start = replace(start, rates=Rates(columns, entities, duplicated))
    return start


def _entities(pool: Pool, representatives: np.ndarray) -> float:
    """The number of entities that a record could match. For links alone, the size of the largest source."""
    return len(representatives) if any(pool.within) else np.bincount(pool.records.source).max()


def _first_rates(clue: Clue, start: StartingModel, pool: Pool) -> ColumnRates:
    column = pool.records.columns[clue.name]
    # Records that share an identifying value are mostly duplicates, so chance is counted only after clustering.
    is_countable = not column.meaning.identifying and not clue.agreement.conflicts
    chance = _chance(clue, pool, pool.records.distinct if is_countable else np.zeros(0, int))
    strays = [conflict.expected for conflict in clue.agreement.conflicts]
    return ColumnRates(chance, _expected_differs(clue, start, chance), filled(column) > 1 - c.SOME, strays)


def _counted_rates(
    clue: Clue, start: StartingModel, pool: Pool, strangers: np.ndarray, matches: np.ndarray
) -> ColumnRates:
    """`matches` weighs each pair of the pool, with 0 for those that are apart."""

    def rate(events: np.ndarray, among: np.ndarray, expected: float, weight: float) -> float:
        """The share of `events` in the matches that `among` marks, smoothed towards `expected`."""
        return float((matches @ (events * among) + weight * expected) / (matches @ among + weight))

    chance = _chance(clue, pool, strangers)
    differs = _expected_differs(clue, start, chance)
    if not clue.is_defining or _may_be_unrelated(clue, start):
        counted = pool.score(clue.differs)
        if not clue.agreement.conflicts:  # what neither agrees nor clearly differs counts half
            counted = (1 - pool.score(clue.agrees) + counted) / 2
        differs = rate(counted, 1 - pool.score(clue.leaf("missing")), differs, c.PRIOR_RECORDS)
    # Pairs with a conflict may be relatives, and are not counted.
    strays = [
        rate(pool.score(conflict.either) > 0, pool.score(conflict.both) == 0, conflict.expected, c.STRAY_PRIOR)
        for conflict in clue.agreement.conflicts
    ]
    return replace(start.rates.columns[clue.name], chance=chance, differs=differs, strays=strays)


def _may_be_unrelated(clue: Clue, start: StartingModel) -> bool:
    return not clue.is_listed and not (clue.is_defining and (start.has_entries or clue in start.identifying))


def _expected_differs(clue: Clue, start: StartingModel, chance: float) -> float:
    """A column that may be unrelated starts with no weight: duplicates differ in it as often as strangers do."""
    return 1 - chance if _may_be_unrelated(clue, start) else clue.comparison.differs


def _chance(clue: Clue, pool: Pool, strangers: np.ndarray) -> float:
    """How often two of the records `strangers` agree: Fellegi and Sunter's u."""
    column = pool.records.columns[clue.name]
    chance = chance_of_equality(column, strangers, clue.comparison.chance)
    holders = strangers[column.codes[strangers] != MISSING]
    if clue.agreement.is_near and len(holders) > 1:
        ends = np.random.default_rng(0).choice(holders, (2, c.DRAWN))
        drawn = Pairs(*ends)[ends[0] != ends[1]]
        # If each record has a duplicate, about one drawn pair in `holders` is of no strangers.
        chance = max(chance, score_pairs(clue.agrees, pool.context, drawn).mean() - 1 / len(holders))
    return float(min(chance, 1 - c.SOME))
