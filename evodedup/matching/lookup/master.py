"""A master list at one moment: looking a record up in it, and the list with more records."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evodedup.arrays.hashing import mix
from evodedup.blocking.plan import blocked
from evodedup.evidence.context import Context, Statistics
from evodedup.evidence.registry import best_of_each, rivalled
from evodedup.formula.nodes import Leaf
from evodedup.matching.binding import Groups
from evodedup.matching.cluster import NO_PAIRS
from evodedup.matching.lookup.search import Found, search
from evodedup.matching.lookup.segments import Segment, first_to_merge, segment_of, together, without_new_fillers
from evodedup.matching.matcher import calibrated
from evodedup.matching.model_file import ModelFile
from evodedup.matching.rules import Rules, rules_of
from evodedup.records.pairs import Pairs
from evodedup.records.table import Records


class Hit(NamedTuple):
    row: int
    cluster_id: int
    probability: float


@dataclass(frozen=True)
class Master:
    stored: ModelFile
    segments: tuple[Segment, ...]
    shift: float
    cluster_ids: np.ndarray
    rivals: Mapping[Leaf, np.ndarray]
    """For each measure whose rivals the formula reads, what `best_of_each` gives. Both are in the order of the rows."""
    agreed: Rules
    """For each row, the values of its whole cluster in the columns that must agree."""

    def __len__(self) -> int:
        return len(self.cluster_ids)

    @cached_property
    def fillers(self) -> dict[str, np.ndarray]:
        columns = self.segments[0].records.columns
        return {name: column.fillers for name, column in columns.items() if column.fillers is not None}

    def hits(self, query: Records, threshold: float, one_per_cluster: bool) -> list[Hit]:
        """The rows that match the one record of `query`, likeliest first, and then in the order of the rows."""
        found = search(self.stored, self.segments, self.rivals, self.shift, query)
        is_match = found.probability >= threshold
        for own, agreed in zip(rules_of(self.stored.columns, query).must_agree, self.agreed.must_agree, strict=True):
            is_match &= (own == 0) | np.isin(agreed[found.row], [own[0], np.uint64(0)])
        probability_of = {
            row: float(probability)
            for fingerprint, probability in zip(found.fingerprint[is_match], found.probability[is_match], strict=True)
            for segment in self.segments
            for row in segment.rows_with(fingerprint)
        }
        hits: dict[int, Hit] = {}
        for row in sorted(probability_of, key=lambda row: (-probability_of[row], row)):
            cluster_id = int(self.cluster_ids[row])
            hits.setdefault(cluster_id if one_per_cluster else row, Hit(row, cluster_id, probability_of[row]))
        return list(hits.values())

    def with_records(self, records: Records) -> tuple["Master", np.ndarray]:
        """The longer list, and the cluster id of each new row. No earlier row changes its cluster."""
        stored = self.stored
        numbered = replace(records, rows=records.rows + len(self))
        segments = (*self.segments, segment_of(stored, Statistics(numbered)))
        rivals = {leaf: np.pad(best, ((0, 0), (0, len(records)), (0, 0))) for leaf, best in self.rivals.items()}
        links, strength = NO_PAIRS, np.zeros(0)
        is_searched = stored.within[records.source[0]]
        if is_searched or any(field.same_if for field in stored.columns):
            found = search(stored, segments, rivals, self.shift, numbered)
            asked = numbered.rows[found.query]
            for leaf, (of_query, of_candidate) in found.best.items() if is_searched else ():
                rivals[leaf][:, found.row] = of_candidate
                rivals[leaf][:, asked] = of_query
            is_link = found.is_ruled.copy()
            is_link[_best_matches(found, stored.threshold)] |= is_searched
            links, strength = Pairs(asked, found.row)[is_link], found.probability[is_link]
        new_ids, agreed = self._joined(numbered, links, strength)
        longer = replace(self, segments=segments, cluster_ids=np.r_[self.cluster_ids, new_ids], rivals=rivals)
        return replace(longer, agreed=agreed)._compacted(), new_ids

    def _joined(self, new: Records, links: Pairs, strength: np.ndarray) -> tuple[np.ndarray, Rules]:
        """The cluster id of each new row, and `agreed` with those rows. `links` are pairs of rows.

        A group that reaches no earlier row gets a new id, in the order of their first rows.
        """
        by_row = np.argsort(new.rows)
        own = rules_of(self.stored.columns, new)[by_row].must_agree
        agreed = [np.r_[earlier, values] for earlier, values in zip(self.agreed.must_agree, own, strict=True)]
        ids = np.r_[self.cluster_ids, np.zeros(len(new), np.int64)]
        rows = np.union1d(links.right, new.rows)
        # An earlier row's cluster id counts as a value that must agree, so that no group bridges two clusters.
        groups = Groups(mix(rows), Rules([ids, *agreed])[rows], NO_PAIRS)
        groups.link(links.among(rows), strength)
        first = groups.first[-len(new) :]
        reached, *held = groups.held.must_agree
        unnamed = np.unique(first[reached[first] == 0])
        reached[unnamed] = self.cluster_ids.max(initial=0) + 1 + np.arange(len(unnamed))
        ids[len(self) :] = reached[first]
        for values, of_group in zip(agreed, held, strict=True):
            values[len(self) :] = of_group[first]
        return reached[first], _agreed(Rules(agreed), ids, np.flatnonzero(np.isin(ids, reached[first])))

    def _compacted(self) -> "Master":
        """Merges the small segments. When the first is due too, fillers, rivals and the shift are found anew."""
        stored, first = self.stored, first_to_merge(self.segments)
        if first == len(self.segments) - 1:
            return self
        records = together([segment.records for segment in self.segments[first:]])
        if first:
            return replace(self, segments=(*self.segments[:first], segment_of(stored, Statistics(records))))
        statistics = Statistics(without_new_fillers(stored, records))
        context = blocked(stored.blocking, statistics, stored.within)
        return master_of(stored, context, self.cluster_ids[statistics.records.rows])


def master_of(stored: ModelFile, context: Context, cluster_ids: np.ndarray) -> Master:
    """A master list of one segment. `context` holds the candidates among its own records."""
    shift = calibrated(stored.tree, stored.calibration, context).shift
    of_row = context.records.of_row
    rivals = {leaf: best_of_each(leaf, context)[:, of_row] for leaf in rivalled(stored.tree)}
    agreed = _agreed(rules_of(stored.columns, context.records), cluster_ids, np.arange(len(of_row)))[of_row]
    return Master(stored, (segment_of(stored, context.statistics),), shift, cluster_ids[of_row], rivals, agreed)


def _agreed(rules: Rules, cluster_ids: np.ndarray, members: np.ndarray) -> Rules:
    """Gives each of `members`, in place, the values of its cluster in the columns that must agree."""
    for values in rules.must_agree:
        cluster = np.unique(cluster_ids[members], return_inverse=True)[1]
        highest = np.zeros(len(members), np.uint64)
        np.maximum.at(highest, cluster, values[members])
        values[members] = highest[cluster]
    return Rules(rules.must_agree)


def _best_matches(found: Found, threshold: float) -> np.ndarray:
    """A new record joins its best match alone, so that it cannot bridge two clusters."""
    likeliest_first = np.argsort(-found.probability, kind="stable")
    best = likeliest_first[np.unique(found.query[likeliest_first], return_index=True)[1]]
    return best[found.probability[best] >= threshold]
