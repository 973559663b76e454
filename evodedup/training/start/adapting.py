"""Adapting the starting formula to the data: first the columns' roles, then the rates by expectation maximisation.

Each round clusters the records and re-estimates the rates. A known defining column keeps its prior 1 - m: estimated
from the formula's own matches, that rate would drift up until members of a household counted as duplicates.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from evodedup.formula.nodes import joined, unnamed
from evodedup.knowledge.kinds import BUILT_IN, Knowledge
from evodedup.matching.scoring import score_pairs
from evodedup.records.column import MISSING
from evodedup.records.pairs import Pairs
from evodedup.training import constants as c
from evodedup.training.building import highest
from evodedup.training.pool import Pool
from evodedup.training.start.comparisons import ColumnComparison, Comparer, chance_of_equality
from evodedup.training.start.dependence import DependenceTest, with_shared_keys
from evodedup.training.start.model import ColumnRates, StartingModel
from evodedup.training.start.roles import comparisons_of, filled, kind_of, role_of
from evodedup.training.start.sources import unique_sources


def adapt(
    pool: Pool, all_records: int, unique: Sequence[bool] | None, knowledge: Knowledge = BUILT_IN
) -> StartingModel:
    """Fits the starting model to the pool. `unique` marks the duplicate-free sources, and is estimated if None."""
    start = unadapted(pool, all_records, knowledge)
    start = replace(start, unique=unique or start.unique)
    for turn in range(c.ROUNDS):
        odds = pool.score(start.formula())
        if unique is None and turn == c.ROUNDS - 1:
            start = replace(start, unique=unique_sources(pool, start, odds))
        clusters = pool.clusters(odds, start.unique)
        representatives = np.unique(clusters)
        sizes = np.bincount(clusters)[clusters]
        # Weight each pair by 2/n: a cluster's n(n - 1)/2 pairs then total n - 1, so large clusters cannot dominate.
        matches = pool.together(clusters) * 2 / sizes[pool.pairs.left]
        rates = {column.name: _counted_rates(column, start, pool, representatives, matches) for column in start.columns}
        has_duplicate = sizes[pool.smallest_source] > 1
        # The share is smoothed towards 1/2, which also keeps its log-odds finite.
        duplicated = (has_duplicate.sum() + c.PRIOR_RECORDS / 2) / (len(has_duplicate) + c.PRIOR_RECORDS)
        entities = _entities(pool, representatives, all_records)
        start = replace(start, rates=rates, entities=entities, duplicated=duplicated)
    return start


def unadapted(pool: Pool, all_records: int, knowledge: Knowledge = BUILT_IN) -> StartingModel:
    """Builds the initial model. Column roles are tested on the data; rates come from priors and value frequencies.

    `all_records` is the number of records in the data, of which the pool may hold a sample.
    """
    records, comparer = pool.records, Comparer(pool, all_records, knowledge)
    kind, sizes = kind_of(records, knowledge), np.bincount(records.source)
    entities = _entities(pool, records.distinct, all_records)
    unique, balance = [not own for own in pool.within], float((sizes[0] - sizes[-1]) / max(sizes[0], sizes[-1]))

    def model_of(columns: Sequence[ColumnComparison], has_entries: bool = False) -> StartingModel:
        has_entries |= any(column.is_defining and column.meaning in kind.occasions for column in columns)
        start = StartingModel(kind, columns, {}, entities, 1 / 2, unique, not any(pool.within), balance, has_entries)
        rates = {column.name: _first_rates(column, start, pool) for column in columns}
        return with_shared_keys(replace(start, rates=rates), pool)

    def as_defining(names: Iterable[str]) -> list[ColumnComparison]:
        return [comparisons_of(name, "defines", kind.model_copy(update={"methods": {}}), comparer)[0] for name in names]

    roles = {name: role_of(name, kind, comparer) for name, column in records.columns.items() if not column.is_group}
    options = {name: comparisons_of(name, role, kind, comparer) for name, role in roles.items() if role != "nothing"}
    columns = [strictest for strictest, *_ in options.values()]
    if not columns:
        return model_of(as_defining(roles))
    # First test the columns that are presumed to define a row, using a model of all the other columns.
    completing: list[ColumnComparison] = []
    if others := [_lenient(options[column.name]) for column in columns if column.role != "presumed"]:
        test = DependenceTest(pool, model_of(others))
        completing = test.completing([column for column in columns if column.role == "presumed"], must_cover=False)
        tested = (_tested(options[column.name], test, column in completing) for column in columns)
        columns = [column for column in tested if column.role != "nothing"]
    # Then test whether any column presumed irrelevant defines a row after all. This needs stronger evidence.
    doubted = [name for name, role in roles.items() if role == "nothing" or comparer.meaning(name) in kind.repeated_for]
    if doubted and (others := [column for column in columns if column.name not in doubted]):
        test = DependenceTest(pool, model_of(others, bool(completing)))
        if keys := {column.name: column for column in test.completing(as_defining(doubted), must_cover=True)}:
            return model_of([*(x for x in columns if x.name not in keys), *keys.values()], has_entries=True)
    start = model_of(columns, bool(completing))
    if start.distinctive:
        return start
    # No column is distinctive, so unrelated rows may be equal by chance. Add the ignored columns, such as a row number.
    return model_of([*columns, *as_defining(name for name, role in roles.items() if role == "nothing")])


def _lenient(options: Sequence[ColumnComparison]) -> ColumnComparison:
    """Merges the options into one comparison, under which two values agree if any option says so."""
    if len(options) == 1:
        return options[0]
    agrees = highest(*(unnamed(option.agrees) for option in options))
    differs = joined("min", [unnamed(option.differs) for option in options])
    is_near = any(option.is_near for option in options)
    return replace(options[0], agrees=agrees, evidence=agrees, differs=differs, is_near=is_near)


def _tested(options: Sequence[ColumnComparison], test: DependenceTest, completes_key: bool) -> ColumnComparison:
    """Picks the comparison that best fits the clear duplicates, and demotes its role if they often differ in it."""
    column = test.best_of(options)
    differing = test.differing(column) if column.role == "presumed" and not completes_key else 0
    if differing > c.NEARLY_ALL:
        return replace(column, role="nothing")
    # When linking, demote the column at a lower rate of differences, as comparing candidates rules out relatives.
    return replace(column, role="supports") if differing > (c.SOME if test.start.is_linking else c.MANY) else column


def _entities(pool: Pool, representatives: np.ndarray, all_records: int) -> float:
    """The number of entities that a record could match. If sources are only linked, the largest one's size."""
    in_pool = len(representatives) if any(pool.within) else np.bincount(pool.records.source).max()
    return in_pool * all_records / len(pool.records)


def _first_rates(column: ColumnComparison, start: StartingModel, pool: Pool) -> ColumnRates:
    values = pool.records.columns[column.name]
    # Equal identifying values mostly mean duplicates, so their u cannot be counted until after clustering.
    is_countable = not values.meaning.identifying and not column.conflicts
    chance = _chance(column, pool, pool.records.distinct if is_countable else np.zeros(0, int))
    extras = [conflict.expected for conflict in column.conflicts]
    return ColumnRates(chance, _expected_differs(column, start, chance), filled(values) > 1 - c.SOME, extras)


def _counted_rates(
    column: ColumnComparison, start: StartingModel, pool: Pool, unrelated: np.ndarray, matches: np.ndarray
) -> ColumnRates:
    """Re-estimates a column's rates. `matches` weights each pair of the pool, with 0 unless it is in one cluster."""

    def rate(events: np.ndarray, among: np.ndarray, expected: float, pseudo_count: float) -> float:
        """The share of `events` in the matches that `among` marks, smoothed towards `expected`."""
        return float((matches @ (events * among) + pseudo_count * expected) / (matches @ among + pseudo_count))

    chance = _chance(column, pool, unrelated)
    differs = _expected_differs(column, start, chance)
    if not column.is_defining or _may_be_unrelated(column, start):
        counted = pool.score(column.differs)
        if not column.conflicts:  # a value that neither agrees nor clearly differs counts as half a difference
            counted = (1 - pool.score(column.agrees) + counted) / 2
        differs = rate(counted, 1 - pool.score(column.leaf("missing")), differs, c.PRIOR_RECORDS)
    # Estimate the rate of extra words only among matches without a conflict, since the others may be relatives.
    extras = [
        rate(pool.score(conflict.either) > 0, pool.score(conflict.both) == 0, conflict.expected, c.EXTRA_WORD_PRIOR)
        for conflict in column.conflicts
    ]
    return replace(start.rates[column.name], chance=chance, differs=differs, extras=extras)


def _may_be_unrelated(column: ColumnComparison, start: StartingModel) -> bool:
    return not column.is_listed and not (column.is_defining and (start.has_entries or column in start.identifying))


def _expected_differs(column: ColumnComparison, start: StartingModel, chance: float) -> float:
    """The prior for 1 - m. For a possibly irrelevant column it is 1 - u, which gives a match weight of 0."""
    return 1 - chance if _may_be_unrelated(column, start) else column.declared.differs


def _chance(column: ColumnComparison, pool: Pool, unrelated: np.ndarray) -> float:
    """Estimates Fellegi and Sunter's u: how often two records drawn from `unrelated` agree in the column."""
    values = pool.records.columns[column.name]
    chance = chance_of_equality(values, unrelated, column.declared.chance)
    holders = unrelated[values.codes[unrelated] != MISSING]
    if column.is_near and len(holders) > 1:
        ends = np.random.default_rng(0).choice(holders, (2, c.DRAWN))
        drawn = Pairs(*ends)[ends[0] != ends[1]]
        # Subtract 1 / len(holders): about that share of random pairs agree because they are true duplicates.
        chance = max(chance, score_pairs(column.agrees, pool.context, drawn).mean() - 1 / len(holders))
    return float(min(chance, 1 - c.SOME))
