"""Groups the records that must-links and `same_if` rules join before clustering. Conflicting joins are skipped."""

from collections.abc import Sequence

import numpy as np

from evodedup.arrays.hashing import combine, sort_hashes, starts_of_runs
from evodedup.matching.cluster import NO_PAIRS, STEPS, reciprocal_nearest
from evodedup.matching.constraints import Constraints
from evodedup.matching.rules import Rules
from evodedup.records.pairs import Pairs, components, is_among, joined, unpack, within_groups

WINDOW = 50
"""When conflicts split the records that share a `same_if` value into groups, each tries to join this many others."""


class Groups:
    """Disjoint sets of records. No set holds a `never` pair, or two different values in a `must_agree` column."""

    def __init__(self, fingerprint: np.ndarray, rules: Rules, never: Pairs) -> None:
        self.fingerprint = fingerprint
        self.never = never
        self.first = np.arange(len(fingerprint), dtype=np.int32)
        """For each record, the first record of its group."""
        self.held = Rules([values.copy() for values in rules.must_agree])
        """Each group's values in the columns that must agree, stored at its first record."""

    def link(self, links: Pairs, strength: np.ndarray | None = None) -> None:
        """Merges the groups at the ends of each link, strongest link first, unless they conflict."""
        rank = np.zeros(len(links)) if strength is None else strength * STEPS
        while True:
            links = unpack(links.renamed(self.first).packed())
            is_open = (links.left != links.right) & ~self.held.part(links)
            is_open &= ~is_among(links.packed(), self.never.renamed(self.first).packed())
            links, rank = links[is_open], rank[is_open]
            if not len(links):
                return
            # Merge conflict-free components whole. In the others, merge only mutually best links, and then repeat.
            parent = components(links, len(self.first))
            is_disputed = self.conflicts(parent)[parent]
            disputed = np.flatnonzero(is_disputed[links.left])
            chosen = links[disputed[reciprocal_nearest(links[disputed], rank[disputed], self.fingerprint)]]
            parent[is_disputed] = np.flatnonzero(is_disputed)
            parent[chosen.right] = chosen.left
            for values in self.held.must_agree:
                np.maximum.at(values, parent, values.copy())
            self.first = parent[self.first]

    def conflicts(self, component: np.ndarray) -> np.ndarray:
        """For each component number, whether merging the component would break a rule or a constraint."""
        has_conflict = np.zeros(len(component), bool)
        never = self.never.renamed(self.first).renamed(component)
        has_conflict[never.left[never.left == never.right]] = True
        for values in self.held.must_agree:
            highest = np.zeros_like(values)
            np.maximum.at(highest, component, values)
            has_conflict[component[(values != 0) & (values != highest[component])]] = True
        return has_conflict


def bind(
    fingerprint: np.ndarray,
    members: np.ndarray,
    rules: Rules,
    constraints: Constraints,
    pairs: Pairs,
    probability: np.ndarray,
) -> np.ndarray:
    """Groups records by must-links and, among `members`, by `same_if` rules. Returns each record's group as the index
    of its first record. A record that could join either of two conflicting groups joins the more probable match."""
    groups = Groups(fingerprint, rules, constraints.never)
    groups.link(constraints.must)
    links = chains(rules.same_if, members)
    reach = components(links.renamed(groups.first), len(fingerprint))
    is_disputed = groups.conflicts(reach)[reach][groups.first]
    groups.link(links[~is_disputed[links.left]])
    if not (is_disputed := is_disputed & np.isin(np.arange(len(fingerprint)), members)).any():
        return groups.first
    # In components with conflicts, link the scored pairs first (likeliest first), then other groups that share a value.
    likely = np.flatnonzero(is_disputed[pairs.left] & is_disputed[pairs.right])
    likely = likely[rules.join(pairs[likely])]
    groups.link(pairs[likely], probability[likely])
    for window in (1, WINDOW):
        groups.link(joined([_alike(groups, values, is_disputed, window) for values in rules.same_if] or [links]))
    return groups.first


def _alike(groups: Groups, values: np.ndarray, is_member: np.ndarray, window: int) -> Pairs:
    """Pairs up groups that share one of `values`, within a sliding `window` over them in `must_agree` value order."""
    holders = np.flatnonzero(is_member & (values != 0))
    first, values = groups.first[holders], values[holders]
    order = np.lexsort((first, *(held[first] for held in groups.held.must_agree), values))
    order = order[starts_of_runs(combine(values, first.astype(np.uint64))[order])]
    return unpack(within_groups(first[order], values[order], window))


def chains(columns: Sequence[np.ndarray], members: np.ndarray) -> Pairs:
    """Links the `members` that share a value in any column by a chain of pairs: a, b, c give (a, b) and (b, c)."""
    found = [NO_PAIRS]
    for values in columns:
        holders = members[values.take(members) != 0]
        ordered, order = sort_hashes(values.take(holders))
        found.append(unpack(within_groups(holders[order], ordered, 1)))
    return joined(found)


def settled(rules: Rules, pairs: Pairs, count: int) -> np.ndarray:
    """Whether the rules decide each pair, directly or through a chain. `count` is the number of records."""
    groups = pairs.renamed(components(chains(rules.same_if, np.arange(count)), count))
    return rules.part(pairs) | (groups.left == groups.right)
