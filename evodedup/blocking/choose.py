"""Choosing a blocking plan: the keys that cover most known matches for the fewest pairs."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from evodedup.arrays.hashing import combine, starts_of_runs
from evodedup.blocking.keys import Key, Part, Take, key_hashes
from evodedup.blocking.neighbours import neighbours
from evodedup.blocking.plan import Plan
from evodedup.cleaning.meanings import ORGANISATION, Kind
from evodedup.evidence.bank import prose_columns
from evodedup.evidence.closeness import holds_coordinates
from evodedup.evidence.context import Statistics
from evodedup.records.pairs import Pairs, components, union

TAKES_BY_KIND: dict[Kind, tuple[Take, ...]] = {
    "name": ("all", "first 2", "first 4", "last 4"),
    "text": ("all", "first 8", "first word", "last word", "first number"),
    "code": ("all", "first 4", "last 4"),
    "date": ("all", "first 4", "last 4"),
    "number": ("all",),
    "category": ("all",),
}
GRID: tuple[Take, ...] = ("all", "first 4", "first 5")  # the leading digits of a coordinate name a strip of the map
ACRONYMS: tuple[Take, ...] = ("initials",)
TIERS = ((1_000_000, 12), (30_000, 6))
"""Keys are chosen for these numbers of records, so many for each. Larger data drops the coarser ones."""
PRIOR_PAIRS = 0.5
KEY_COST = 0.2  # sorting by a key costs about as much as scoring this many pairs a record
CERTAIN_KEYS = 6  # are used whatever the size of the data
WORTHWHILE = 0.01  # of the matches, for each pair a record that a key costs among a million records
STILL_NEEDED = 0.05  # of a match once it is covered; new data has matches that the sample's keys only just miss
NEEDED_BESIDE_NEIGHBOURS = 0.02
LEAST_GAIN = 0.001  # of the matches, for a key that makes one pair a record
MOST_MATCHES_EACH = 50
MOST_PARTS = 48
COUNTED_RECORDS = 10_000
ENOUGH_MATCHED = 0.1  # of the records, for chance to be counted among the matched ones alone
COUNTED_MATCHES = 10_000
NEIGHBOURS = 10
ENOUGH_MATCHES = 100  # with fewer, keys that cover them all may still miss many in new data
ENOUGH_RECALL = 0.95


def choose_plan(
    statistics: Statistics, within: Sequence[bool], matches: Pairs, labelled: int, nearest: int | None
) -> Plan:
    """`matches` are the known true pairs among `labelled` records. `nearest` fixes the number of neighbours."""
    records, per_record = statistics.records, min(len(matches) / max(labelled, 1), MOST_MATCHES_EACH)
    matches = union([matches.renamed(records.first_like).packed()])
    matches = matches[matches.left != matches.right]  # identical rows need no key
    matches = matches[np.argsort(matches.draws(records), kind="stable")[:COUNTED_MATCHES]]
    parts, agree = _useful_parts(statistics, matches)
    options: list[tuple[int, ...]] = [(n,) for n in range(len(parts))]
    options += [(a, b) for a, b in combinations(range(len(parts)), 2) if parts[a].column != parts[b].column]
    covers = np.array([agree[list(option)].all(axis=0) for option in options]).reshape(len(options), len(matches))
    chance = _chance_rates(statistics, parts, options, matches, covers)
    chosen = _cover(covers, chance, np.ones(len(matches)))
    if nearest is None:
        # Clustering recovers a pair that the keys miss if a chain of other pairs connects it.
        entity = components(matches[covers[list(chosen)].any(axis=0)], len(records))
        keys_do = (
            len(matches) >= ENOUGH_MATCHES and (entity[matches.left] == entity[matches.right]).mean() >= ENOUGH_RECALL
        )
        nearest = 0 if keys_do and not prose_columns(statistics) else round(NEIGHBOURS + 2 * per_record)
    if nearest:
        found = union(neighbours(statistics, within, nearest)).packed()
        chosen = _cover(covers, chance, np.where(np.isin(matches.packed(), found), NEEDED_BESIDE_NEIGHBOURS, 1))
    # Single parts come first in `options`. The best order for a block brings matches together and others apart.
    orders = [parts[n].column for n in np.argsort(-agree.sum(axis=1) * (1 - chance[: len(parts)] ** 0.5), stable=True)]
    return Plan(
        keys=tuple(_key([parts[n] for n in options[option]], orders, optional) for option, optional in chosen.items()),
        neighbours=nearest,
        pairs_per_record=round(1 + 2 * per_record, 1),
    )


def _useful_parts(statistics: Statistics, matches: Pairs) -> tuple[list[Part], np.ndarray]:
    """The parts on which matches agree most beyond chance, and for each whether each match does."""
    everyone, seen, useful = np.arange(len(statistics.records)), set(), []
    counted, lead = everyone[:: len(everyone) // COUNTED_RECORDS + 1], []
    all_pairs = max(len(counted) * (len(counted) - 1) / 2, 1)
    for name, column in statistics.records.columns.items():
        takes = GRID if holds_coordinates(column) else TAKES_BY_KIND[column.kind]
        for take in (*takes, *ACRONYMS) if column.meaning is ORGANISATION else takes:
            part = Part(column=name, take=take)
            hashes = part.hashes(statistics, everyone)
            agrees = (hashes[matches.left] == hashes[matches.right]) & (hashes[matches.left] != 0)
            if agrees.any() and (digest := int(combine(hashes, statistics.records.fingerprint).sum())) not in seen:
                seen.add(digest)
                useful.append((part, agrees))
                # Or in a wide table, columns of a few values would crowd out those that tell records apart.
                chance = _pairs_made(hashes[counted]) / all_pairs
                lead.append(agrees.mean() - chance)
    kept = [useful[n] for n in np.argsort(-np.array(lead), stable=True)[:MOST_PARTS]]
    kept.sort(key=lambda item: -item[1].sum())
    return [part for part, _ in kept], np.array([a for _, a in kept], bool).reshape(len(kept), len(matches))


def _chance_rates(
    statistics: Statistics, parts: list[Part], options: Sequence[tuple[int, ...]], matches: Pairs, covers: np.ndarray
) -> np.ndarray:
    """For each option, the share of all pairs that it makes and that are not known to match."""
    records = statistics.records
    # Among other records there may be matches that are not known, which would pass for chance.
    is_counted = np.zeros(len(records), bool)
    is_counted[matches.left] = is_counted[matches.right] = True
    if is_counted.sum() < min(COUNTED_RECORDS, len(records.distinct)) * ENOUGH_MATCHED:
        is_counted[records.distinct] = True
    is_counted &= records.fingerprint / 2.0**64 <= COUNTED_RECORDS / is_counted.sum()
    counted = np.flatnonzero(is_counted)
    hashes = [part.hashes(statistics, counted) for part in parts]
    made = np.array([_pairs_made(key_hashes([hashes[n] for n in option])) for option in options])
    by_chance = made - covers[:, is_counted[matches.left] & is_counted[matches.right]].sum(axis=1)
    all_pairs = max(len(counted) * (len(counted) - 1) / 2, 1)
    # A fine key makes a handful of chance pairs in a sample, or none. Its parts, taken as independent, tell more.
    expected = np.array([np.prod((by_chance[list(option)] + 0.5) / all_pairs) for option in options])
    return (by_chance + PRIOR_PAIRS) / (all_pairs + PRIOR_PAIRS / expected)


def _pairs_made(hashes: np.ndarray) -> int:
    keyed = np.sort(hashes[hashes != 0])
    sizes = np.diff(np.flatnonzero(starts_of_runs(keyed)), append=len(keyed))
    return int((sizes * (sizes - 1)).sum() // 2)


def _cover(covers: np.ndarray, chance: np.ndarray, need: np.ndarray) -> dict[int, bool]:
    """Greedily, the options that meet most of the matches' remaining need for each pair that they make.

    With each, whether it is too coarse to be used on large data.
    """
    chosen, covers, need = dict[int, bool](), covers.astype(np.float32), need.astype(np.float32)
    for records, keys in TIERS:
        cost = KEY_COST + chance * records / 2
        for _ in range(keys):
            gain = covers @ need / len(need)
            gain[list(chosen)] = 0
            gain[gain < LEAST_GAIN * np.sqrt(cost)] = 0
            if not gain.any():
                break
            best = int(np.argmax(gain / cost))
            chosen[best] = len(chosen) >= CERTAIN_KEYS and gain[best] < WORTHWHILE * (
                KEY_COST + chance[best] * TIERS[0][0] / 2
            )
            need[covers[best] > 0] *= STILL_NEEDED
    return chosen


def _key(parts: list[Part], orders: list[str], optional: bool) -> Key:
    used = {part.column for part in parts}
    sort_by = next((name for name in orders if name not in used), orders[0])
    return Key(parts=tuple(parts), sort_by=sort_by, optional=bool(optional))
