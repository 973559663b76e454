"""The master list: looking a record up in it, and adding records.

A `Master` never changes. Adding returns a new one, so lookups need no lock. Added records are indexed as a small
segment of their own, since indexing a long list again takes seconds.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from evodedup.arrays.hashing import mix, number
from evodedup.blocking.plan import blocked
from evodedup.evidence.context import Context, Statistics
from evodedup.evidence.registry import best_of_each, rivalled
from evodedup.formula.nodes import Leaf
from evodedup.matching.binding import Groups
from evodedup.matching.cluster import NO_PAIRS
from evodedup.matching.lookup.finders import Segment, segment_of
from evodedup.matching.lookup.gather import together
from evodedup.matching.lookup.search import search
from evodedup.matching.matcher import calibrated
from evodedup.matching.model_file import ModelFile
from evodedup.matching.rules import Rules, rules_of
from evodedup.records.fillers import find_fillers, without_fillers
from evodedup.records.pairs import Pairs
from evodedup.records.table import Records, fingerprints

GROWTH = 8
"""A segment is merged with all later ones unless it is at least this many times their combined size. That keeps the
number of segments, and the mean cost of adding a record, logarithmic in the length of the list."""


class Hit(NamedTuple):
    row: int
    cluster_id: int
    probability: float


@dataclass(frozen=True)
class Master:
    """An indexed master list. All its arrays are in the order of the rows."""

    stored: ModelFile
    segments: tuple[Segment, ...]
    shift: float
    cluster_ids: np.ndarray
    first: np.ndarray
    """For each row, the first row of its cluster."""
    agreed: Rules
    """Each cluster's values in the columns that must agree, stored at its first row."""
    rivals: Mapping[Leaf, np.ndarray]
    """Each row's two best values among its candidates (`best_of_each`), for each measure with a rival or lead view."""

    def __len__(self) -> int:
        return len(self.cluster_ids)

    def hits(self, query: Records, threshold: float, one_per_cluster: bool) -> list[Hit]:
        """The rows that match the one record of `query`, likeliest first, and then in the order of the rows."""
        found = search(self.stored, self.segments, self.rivals, self.shift, query)
        is_match = found.probability >= threshold
        for own, agreed in zip(rules_of(self.stored.columns, query).must_agree, self.agreed.must_agree, strict=True):
            is_match &= (own == 0) | np.isin(agreed[self.first[found.row]], [own[0], np.uint64(0)])
        probability_of = {
            row: float(probability)
            for fingerprint, probability in zip(found.fingerprint[is_match], found.probability[is_match], strict=True)
            for segment in self.segments
            for row in segment.rows_with(fingerprint).tolist()
        }
        hits: dict[int, Hit] = {}
        for row in sorted(probability_of, key=lambda row: (-probability_of[row], row)):
            cluster_id = int(self.cluster_ids[row])
            hits.setdefault(cluster_id if one_per_cluster else row, Hit(row, cluster_id, probability_of[row]))
        return list(hits.values())

    def with_records(self, records: Records) -> tuple["Master", np.ndarray]:
        """Returns a new list with `records` added, and their cluster ids. Existing rows keep their clusters."""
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
            # Apart from rules, a new record links only to its best match.
            likeliest_first = np.argsort(-found.probability, kind="stable")
            best = likeliest_first[np.unique(found.query[likeliest_first], return_index=True)[1]]
            is_link = found.is_ruled.copy()
            is_link[best] |= is_searched & (found.probability[best] >= stored.threshold)
            links, strength = Pairs(asked, found.row)[is_link], found.probability[is_link]
        longer = replace(self._clustered(numbered, links, strength), segments=segments, rivals=rivals)
        return longer._compacted(), longer.cluster_ids[len(self) :]

    def _clustered(self, new: Records, links: Pairs, strength: np.ndarray) -> "Master":
        """Returns a copy with clusters assigned to the `new` rows. `links` pairs new rows with new or existing ones."""
        own = rules_of(self.stored.columns, new)[np.argsort(new.rows)].must_agree
        agreed = [np.r_[earlier, values] for earlier, values in zip(self.agreed.must_agree, own, strict=True)]
        first, ids = np.r_[self.first, np.sort(new.rows)], np.pad(self.cluster_ids, (0, len(new)))
        links = links.renamed(first)
        rows = np.union1d(links.right, new.rows)
        # Treat the cluster id as a `must_agree` value, so that a new row cannot merge two existing clusters.
        groups = Groups(mix(rows), Rules([ids, *agreed])[rows], NO_PAIRS)
        groups.link(links.among(rows), strength)
        first[rows] = rows[groups.first]
        for values, of_groups in zip(agreed, groups.held.must_agree[1:], strict=True):
            values[rows] = of_groups
        new_clusters = rows[(first[rows] == rows) & (rows >= len(self))]
        ids[new_clusters] = self.cluster_ids.max(initial=0) + 1 + np.arange(len(new_clusters))
        ids[new.rows] = ids[first[new.rows]]
        return replace(self, cluster_ids=ids, first=first, agreed=Rules(agreed))

    def _compacted(self) -> "Master":
        """Merges the last segments (see GROWTH). If all are merged, recomputes the fillers, rivals and shift."""
        stored, tables = self.stored, [segment.records for segment in self.segments]
        kept = len(tables) - 1
        while kept and len(tables[kept - 1]) < GROWTH * sum(map(len, tables[kept:])):
            kept -= 1
        if kept == len(tables) - 1:
            return self
        records = together(tables[kept:])
        if kept:
            return replace(self, segments=(*self.segments[:kept], segment_of(stored, Statistics(records))))
        context = blocked(stored.blocking, Statistics(_without_new_fillers(stored, records)), stored.within)
        return master_of(stored, context, self.cluster_ids[context.records.rows])


def master_of(stored: ModelFile, context: Context, cluster_ids: np.ndarray) -> Master:
    """Builds a one-segment master list from the records and candidate pairs in `context`, and their `cluster_ids`."""
    shift = calibrated(stored.tree, stored.calibration, context).shift
    of_row = context.records.of_row
    rivals = {leaf: best_of_each(leaf, context)[:, of_row] for leaf in rivalled(stored.tree)}
    cluster, first_rows = number(cluster_ids[of_row])
    first = first_rows.astype(np.int32)[cluster]
    agreed = Rules(rules_of(stored.columns, context.records).must_agree)[of_row]
    for values in agreed.must_agree:
        np.maximum.at(values, first, values.copy())
    return Master(stored, (segment_of(stored, context.statistics),), shift, cluster_ids[of_row], first, agreed, rivals)


def _without_new_fillers(stored: ModelFile, records: Records) -> Records:
    """Blanks the values that have turned out to be fillers as the list grew."""
    columns = dict(records.columns)
    if not (found := find_fillers(columns, stored.columns)):
        return records
    for name, fillers in found.items():
        known = columns[name].fillers
        columns[name] = without_fillers(columns[name], fillers if known is None else np.union1d(known, fillers))
    fingerprint = fingerprints(records.source, list(columns.values()))
    return together([replace(records, columns=columns, fingerprint=fingerprint)])
