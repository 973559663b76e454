"""Learning a blocking plan: the keys that cover most known matches for the fewest pairs.

A key covers a match if both records have the same value of it. Keys are chosen by greedy weighted set cover.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from evodedup.arrays.hashing import combine
from evodedup.blocking.keys import CHEAP_PAIRS, Key, Part, Take, key_hashes
from evodedup.blocking.neighbours import neighbours
from evodedup.blocking.plan import Plan
from evodedup.cleaning.profile import LONG_TEXT
from evodedup.evidence.bank import prose_columns
from evodedup.evidence.closeness import holds_coordinates
from evodedup.evidence.context import Statistics
from evodedup.evidence.registry import mean_length
from evodedup.knowledge.meanings import Kind
from evodedup.records.column import Column
from evodedup.records.pairs import Pairs, components, union
from evodedup.records.table import Records

Option = tuple[int, ...]
"""A key that might be chosen, as the indices of its one or two parts in the list of parts."""

# For each kind of column, the pieces of a value that are tried in keys. "first 4" is the first four characters.
TAKES_BY_KIND: dict[Kind, tuple[Take, ...]] = {
    "name": ("all", "first 2", "first 4", "last 4"),
    "text": ("all", "first 8", "first word", "last word", "first number"),
    "code": ("all", "first 4", "last 4"),
    "date": ("all", "first 4", "last 4"),
    "number": ("all",),
    "category": ("all",),
}
COORDINATE_TAKES: tuple[Take, ...] = ("all", "first 4", "first 5")  # a prefix selects a strip of the map

# Limits that keep the choice of keys fast.
MOST_PARTS = 48
COUNTED_RECORDS = 10_000
COUNTED_MATCHES = 10_000

# Estimating how often non-matches share a key.
ENOUGH_MATCHED = 0.1  # sample only records with a known match, if they fill at least this share of the sample
PRIOR_PAIRS = 0.5  # the pseudo-count of pairs with which `_chance_rates` smooths its estimate

# The set cover. A key's gain is the share of the matches that it covers, and its cost is in pairs per record.
TIERS = ((1_000_000, 12), (30_000, 6))
"""(records, most keys) per round: choose up to 12 keys at their cost on a million records, then 6 more on 30,000."""
KEY_COST = 0.2  # sorting by a key takes about as long as scoring this many pairs per record
LEAST_GAIN = 0.001  # a key is chosen only if gain >= LEAST_GAIN * sqrt(cost)
CERTAIN_KEYS = 6  # the first keys chosen, up to this many, are never optional (skipped on large data)
WORTHWHILE = 0.01  # a later key is optional if gain < WORTHWHILE * (its cost at a million records)
STILL_NEEDED = 0.05
"""A match's weight is multiplied by this when a key covers it. Not 0, since a second key helps on noisier data."""
NEEDED_BESIDE_NEIGHBOURS = 0.02  # the reduced weight of a match that the nearest-neighbour search already finds

# Whether nearest neighbours are searched as well, and how many.
ENOUGH_MATCHES = 100  # with fewer known matches, keys that cover them all may still miss many in new data
ENOUGH_RECALL = 0.95
NEIGHBOURS = 10  # neighbours per record = NEIGHBOURS + 2 * (known matches per record)
MOST_MATCHES_EACH = 50


def choose_plan(
    statistics: Statistics, within: Sequence[bool], matches: Pairs, labelled: int, nearest: int | None
) -> Plan:
    """Learns a plan from the true `matches` among `labelled` records. `nearest` is the neighbour count, None = auto."""
    matches_each = min(len(matches) / max(labelled, 1), MOST_MATCHES_EACH)
    matches = _distinct_sample(matches, statistics.records)
    parts, agrees = _useful_parts(statistics, matches)
    options: list[Option] = [(n,) for n in range(len(parts))]
    options += [(a, b) for a, b in combinations(range(len(parts)), 2) if parts[a].column != parts[b].column]
    covers = np.array([agrees[list(option)].all(axis=0) for option in options]).reshape(len(options), len(matches))
    chance = _chance_rates(statistics, parts, options, matches, covers)
    chosen = _set_cover(covers, chance, np.ones(len(matches)))
    if nearest is None:
        # Count coverage by selective keys only. On large data, a coarse key hits its pair limit and misses matches.
        fine = [index for index in chosen if chance[index] * _all_pairs(TIERS[-1][0]) <= CHEAP_PAIRS]
        is_covered = np.logical_or.reduce(covers[fine])
        nearest = 0 if _keys_suffice(statistics, matches, is_covered) else round(NEIGHBOURS + 2 * matches_each)
    if nearest:
        is_found = np.isin(matches.packed(), union(neighbours(statistics, within, nearest)).packed())
        chosen = _set_cover(covers, chance, np.where(is_found, NEEDED_BESIDE_NEIGHBOURS, 1))
    sort_columns = _sort_columns(parts, agrees, chance[: len(parts)])  # `options` starts with the single parts
    keys = (_key([parts[n] for n in options[index]], sort_columns, optional) for index, optional in chosen.items())
    return Plan(keys=tuple(keys), neighbours=nearest, pairs_per_record=round(1 + 2 * matches_each, 1))


def _distinct_sample(matches: Pairs, records: Records) -> Pairs:
    """Samples the matches between non-identical records. Identical records are paired without any key."""
    matches = union([matches.renamed(records.first_like).packed()])
    matches = matches[matches.left != matches.right]
    return matches[np.argsort(matches.draws(records), kind="stable")[:COUNTED_MATCHES]]


def _keys_suffice(statistics: Statistics, matches: Pairs, is_covered: np.ndarray) -> bool:
    """Whether the keys find enough matches without a neighbour search. Never for prose, which varies too much."""
    if len(matches) < ENOUGH_MATCHES or prose_columns(statistics):
        return False
    # Clustering recovers a pair that the keys miss if a chain of other pairs connects it.
    entity = components(matches[is_covered], len(statistics.records))
    return (entity[matches.left] == entity[matches.right]).mean() >= ENOUGH_RECALL


def _takes(column: Column) -> tuple[Take, ...]:
    if mean_length(column) > LONG_TEXT:  # use a long text whole: its first words say little, and are slow to find
        return ("all",)
    takes = COORDINATE_TAKES if holds_coordinates(column) else TAKES_BY_KIND[column.kind]
    return (*takes, "initials") if column.meaning.comparison.keys_initials else takes


def _useful_parts(statistics: Statistics, matches: Pairs) -> tuple[list[Part], np.ndarray]:
    """Picks the key parts on which matches agree most above chance. Returns them and a parts-by-matches agreement mask.

    If chance were ignored, a wide table's low-cardinality columns would crowd out those that tell records apart.
    """
    records = statistics.records
    everyone = np.arange(len(records))
    counted = everyone[:: len(everyone) // COUNTED_RECORDS + 1]
    seen = set()
    useful = []
    beyond_chance = []
    for name, column in records.columns.items():
        for take in _takes(column):
            part = Part(column=name, take=take)
            hashes = part.hashes(statistics, everyone)
            agrees = (hashes[matches.left] == hashes[matches.right]) & (hashes[matches.left] != 0)
            if not agrees.any():
                continue
            # Skip a part that equals an earlier one in every record, such as "all" and "first 4" of a year.
            digest = int(combine(hashes, records.fingerprint).sum())
            if digest not in seen:
                seen.add(digest)
                useful.append((part, agrees))
                beyond_chance.append(agrees.mean() - _pairs_made(hashes[counted]) / _all_pairs(len(counted)))
    kept = [useful[n] for n in np.argsort(-np.array(beyond_chance), stable=True)[:MOST_PARTS]]
    kept.sort(key=lambda item: -item[1].sum())
    agreement = np.array([agrees for _, agrees in kept], bool).reshape(len(kept), len(matches))
    return [part for part, _ in kept], agreement


def _chance_rates(
    statistics: Statistics, parts: list[Part], options: Sequence[Option], matches: Pairs, covers: np.ndarray
) -> np.ndarray:
    """For each candidate key in `options`, the probability that two non-matching records share it.

    In a sample, few or no non-matches share a selective key. So the estimate is smoothed towards the rate
    that the key would have if its parts were independent:

        rate = (chance pairs + PRIOR_PAIRS) / (all pairs + PRIOR_PAIRS / rate if independent)
    """
    is_counted = _counted_records(statistics.records, matches)
    counted = np.flatnonzero(is_counted)
    hashes = [part.hashes(statistics, counted) for part in parts]
    made = np.array([_pairs_made(key_hashes([hashes[n] for n in option])) for option in options])
    by_chance = made - covers[:, is_counted[matches.left] & is_counted[matches.right]].sum(axis=1)
    all_pairs = _all_pairs(len(counted))
    if_independent = np.array([np.prod((by_chance[list(option)] + 0.5) / all_pairs) for option in options])
    return (by_chance + PRIOR_PAIRS) / (all_pairs + PRIOR_PAIRS / if_independent)


def _counted_records(records: Records, matches: Pairs) -> np.ndarray:
    """Samples the records on which to count how often non-matches share a key. Returns a mask.

    Prefers records with known matches. The others may have unlabelled duplicates, which would count as non-matches.
    """
    is_counted = np.zeros(len(records), bool)
    is_counted[matches.left] = is_counted[matches.right] = True
    if is_counted.sum() < min(COUNTED_RECORDS, len(records.distinct)) * ENOUGH_MATCHED:
        is_counted[records.distinct] = True
    draw = records.fingerprint / 2.0**64  # pseudo-random in [0, 1], and independent of row order
    return is_counted & (draw <= COUNTED_RECORDS / is_counted.sum())


def _all_pairs(records: int) -> float:
    return max(records * (records - 1) / 2, 1)


def _pairs_made(hashes: np.ndarray) -> int:
    """The number of pairs of records with the same hash. 0 stands for a missing value, and makes no pair."""
    sizes = np.unique(hashes[hashes != 0], return_counts=True)[1]
    return int((sizes * (sizes - 1)).sum() // 2)


def _set_cover(covers: np.ndarray, chance: np.ndarray, weights: np.ndarray) -> dict[int, bool]:
    """Chooses keys by greedy set cover. Returns {option index: whether it is optional, i.e. skipped on large data}.

    Each step takes the option with the highest gain for its cost, and lowers the weights of the matches it covers.
    """
    covers = covers.astype(np.float32)
    weights = weights.astype(np.float32)
    cost_at_largest = _costs(chance, TIERS[0][0])
    chosen: dict[int, bool] = {}
    for records, most_keys in TIERS:
        cost = _costs(chance, records)
        for _ in range(most_keys):
            gain = covers @ weights / len(weights)
            gain[list(chosen)] = 0
            gain[gain < LEAST_GAIN * np.sqrt(cost)] = 0
            if not gain.any():
                break
            best = int(np.argmax(gain / cost))
            chosen[best] = len(chosen) >= CERTAIN_KEYS and bool(gain[best] < WORTHWHILE * cost_at_largest[best])
            weights[covers[best] > 0] *= STILL_NEEDED
    return chosen


def _costs(chance: np.ndarray, records: int) -> np.ndarray:
    """The cost of each option in pairs per record. Among n records there are about n / 2 pairs per record."""
    return KEY_COST + chance * records / 2


def _sort_columns(parts: list[Part], agrees: np.ndarray, chance: np.ndarray) -> list[str]:
    """Ranks the columns to sort a large block by. The best agree often in matches and seldom in other pairs."""
    merit = agrees.sum(axis=1) * (1 - chance**0.5)
    return [parts[n].column for n in np.argsort(-merit, stable=True)]


def _key(parts: list[Part], sort_columns: list[str], optional: bool) -> Key:
    """Builds a key. If possible `sort_by` is not one of the key's own columns, since those tie within a block."""
    used = {part.column for part in parts}
    sort_by = next((name for name in sort_columns if name not in used), sort_columns[0])
    return Key(parts=tuple(parts), sort_by=sort_by, optional=optional)
