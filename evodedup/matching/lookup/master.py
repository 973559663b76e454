"""A master list at one moment: looking a record up in it, and the list with more records."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evodedup.blocking.plan import candidates
from evodedup.evidence.context import Context, Statistics
from evodedup.evidence.registry import best_of_each, rivalled
from evodedup.matching.lookup.search import Found, search
from evodedup.matching.lookup.segments import Segment, first_to_merge, merged, segment_of, whole_list
from evodedup.matching.matcher import calibrated
from evodedup.matching.model_file import ModelFile
from evodedup.records.pairs import Pairs, components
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
    highest_cluster_id: int

    def __len__(self) -> int:
        return sum(len(segment.records) for segment in self.segments)

    @cached_property
    def fillers(self) -> dict[str, np.ndarray]:
        columns = self.segments[0].records.columns
        return {name: column.fillers for name, column in columns.items() if column.fillers is not None}

    def hits(self, query: Records, threshold: float) -> list[Hit]:
        """The rows that match the one record of `query`, likeliest first, and then in the order of the rows."""
        found = search(self.stored, self.segments, self.shift, query)
        hits = []
        for pair in np.flatnonzero(found.probability >= threshold):
            segment = self.segments[found.segment[pair]]
            fingerprint = segment.records.fingerprint
            first = found.candidate[pair]
            copies = slice(first, fingerprint.searchsorted(fingerprint[first], "right"))
            rows = zip(segment.records.rows[copies].tolist(), segment.cluster_ids[copies].tolist(), strict=True)
            hits += [Hit(row, cluster_id, float(found.probability[pair])) for row, cluster_id in rows]
        return sorted(hits, key=lambda hit: (-hit.probability, hit.row))

    def with_records(self, records: Records) -> tuple["Master", np.ndarray]:
        """The longer list, and the cluster id of each new row. No earlier row changes its cluster."""
        numbered = replace(records, rows=records.rows + len(self))
        no_rivals = {leaf: np.zeros((2, len(records), len(self.stored.sources))) for leaf in self.segments[0].best}
        new = segment_of(self.stored, Statistics(numbered), np.zeros(len(records), np.int64), no_rivals)
        segments = [*self.segments, new]
        groups = np.arange(len(records))
        if self.stored.within[records.source[0]]:
            found = search(self.stored, segments, self.shift, numbered)
            groups = _join_best_matches(segments, found, records, self.stored.threshold)
            segments = _with_rivals(segments, found)
        # The groups that reached no earlier record get new ids, in the order of their first rows.
        unnamed = records.of_row[new.cluster_ids[records.of_row] == 0]
        _, first_row, group = np.unique(groups[unnamed], return_index=True, return_inverse=True)
        new.cluster_ids[unnamed] = self.highest_cluster_id + 1 + first_row.argsort().argsort()[group]
        longer = replace(self, segments=tuple(segments), highest_cluster_id=self.highest_cluster_id + len(first_row))
        return longer._compacted(), new.cluster_ids[records.of_row]

    def _compacted(self) -> "Master":
        """Merges the small segments. When the first is due too, fillers, rivals and the shift are found anew."""
        stored = self.stored
        if first := first_to_merge(self.segments):
            return replace(self, segments=(*self.segments[:first], merged(stored, self.segments[first:])))
        records, cluster_ids = whole_list(self.segments)
        statistics = Statistics(records)
        context = Context(statistics, candidates(stored.blocking, statistics, stored.within))
        return master_of(stored, context, cluster_ids)


def master_of(stored: ModelFile, context: Context, cluster_ids: np.ndarray) -> Master:
    """A master list of one segment. `context` holds the candidates among its own records."""
    shift = calibrated(stored.tree, stored.calibration, context).shift
    best = {leaf: best_of_each(leaf, context) for leaf in rivalled(stored.tree)}
    return Master(
        stored, (segment_of(stored, context.statistics, cluster_ids, best),), shift, int(cluster_ids.max(initial=0))
    )


def _join_best_matches(segments: list[Segment], found: Found, records: Records, threshold: float) -> np.ndarray:
    """Joins each new record to its best match alone, so that none can bridge two clusters.

    Returns a group for each record of the last segment. Groups that reach an earlier record get its cluster id.
    """
    likeliest_first = np.argsort(-found.probability, kind="stable")
    best = likeliest_first[np.unique(found.query[likeliest_first], return_index=True)[1]]
    best = best[found.probability[best] >= threshold]
    among_new = best[found.segment[best] == len(segments) - 1]
    groups = components(Pairs(found.query[among_new], found.candidate[among_new]), len(records))
    id_of_group = np.zeros(len(records), np.int64)
    for number, segment in enumerate(segments[:-1]):
        pairs = best[found.segment[best] == number]
        id_of_group[groups[found.query[pairs]]] = segment.cluster_ids[found.candidate[pairs]]
    segments[-1].cluster_ids[:] = id_of_group[groups]
    return groups


def _with_rivals(segments: list[Segment], found: Found) -> list[Segment]:
    """The segments, whose records may have gained better rivals among the new ones."""
    updated = []
    for number, segment in enumerate(segments):
        best = dict(segment.best)
        here = found.segment == number
        for leaf, (of_query, of_candidate) in found.best.items():
            best[leaf] = best[leaf].copy()
            best[leaf][:, found.candidate[here]] = of_candidate[:, here]
            if segment is segments[-1]:
                best[leaf][:, found.query] = of_query
        updated.append(replace(segment, best=best))
    return updated
