"""A master list at one moment: looking a record up in it, and the list with more records."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evodedup.blocking.plan import candidates
from evodedup.evidence.context import Context, Statistics
from evodedup.evidence.registry import best_of_each, rivalled
from evodedup.formula.nodes import Leaf
from evodedup.matching.lookup.search import Found, search
from evodedup.matching.lookup.segments import Segment, first_to_merge, segment_of, together, without_new_fillers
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
    cluster_ids: np.ndarray
    rivals: Mapping[Leaf, np.ndarray]
    """For each measure whose rivals the formula reads, what `best_of_each` gives. Both are in the order of the rows."""

    def __len__(self) -> int:
        return len(self.cluster_ids)

    @cached_property
    def fillers(self) -> dict[str, np.ndarray]:
        columns = self.segments[0].records.columns
        return {name: column.fillers for name, column in columns.items() if column.fillers is not None}

    def hits(self, query: Records, threshold: float) -> list[Hit]:
        """The rows that match the one record of `query`, likeliest first, and then in the order of the rows."""
        found = search(self.stored, self.segments, self.rivals, self.shift, query)
        is_match = found.probability >= threshold
        hits = {
            Hit(row, int(self.cluster_ids[row]), float(probability))
            for fingerprint, probability in zip(found.fingerprint[is_match], found.probability[is_match], strict=True)
            for segment in self.segments
            for row in segment.rows_with(fingerprint)
        }
        return sorted(hits, key=lambda hit: (-hit.probability, hit.row))

    def with_records(self, records: Records) -> tuple["Master", np.ndarray]:
        """The longer list, and the cluster id of each new row. No earlier row changes its cluster."""
        stored = self.stored
        numbered = replace(records, rows=records.rows + len(self))
        segments = (*self.segments, segment_of(stored, Statistics(numbered)))
        rivals = {leaf: np.pad(best, ((0, 0), (0, len(records)), (0, 0))) for leaf, best in self.rivals.items()}
        links = np.zeros((2, 0), np.int64)
        if stored.within[records.source[0]]:
            found = search(stored, segments, rivals, self.shift, numbered)
            asked = numbered.rows[found.query]
            for leaf, (of_query, of_candidate) in found.best.items():
                rivals[leaf][:, found.row] = of_candidate
                rivals[leaf][:, asked] = of_query
            links = np.array([asked, found.row])[:, _best_matches(found, stored.threshold)]
        cluster_ids = np.r_[self.cluster_ids, self._new_cluster_ids(links[0], links[1], len(records))]
        longer = replace(self, segments=segments, cluster_ids=cluster_ids, rivals=rivals)
        return longer._compacted(), cluster_ids[len(self) :]

    def _new_cluster_ids(self, rows: np.ndarray, partners: np.ndarray, count: int) -> np.ndarray:
        """For `count` new rows. A group that reaches no earlier row gets a new id, in the order of their first rows."""
        is_new = partners >= len(self)
        groups = components(Pairs(rows[is_new] - len(self), partners[is_new] - len(self)), count)
        ids = np.zeros(count, np.int64)
        ids[groups[rows[~is_new] - len(self)]] = self.cluster_ids[partners[~is_new]]
        unnamed, first_row = np.unique(groups[ids[groups] == 0], return_index=True)
        ids[unnamed] = self.cluster_ids.max(initial=0) + 1 + first_row.argsort().argsort()
        return ids[groups]

    def _compacted(self) -> "Master":
        """Merges the small segments. When the first is due too, fillers, rivals and the shift are found anew."""
        stored, first = self.stored, first_to_merge(self.segments)
        if first == len(self.segments) - 1:
            return self
        records = together([segment.records for segment in self.segments[first:]])
        if first:
            return replace(self, segments=(*self.segments[:first], segment_of(stored, Statistics(records))))
        statistics = Statistics(without_new_fillers(records))
        context = Context(statistics, candidates(stored.blocking, statistics, stored.within))
        return master_of(stored, context, self.cluster_ids[statistics.records.rows])


def master_of(stored: ModelFile, context: Context, cluster_ids: np.ndarray) -> Master:
    """A master list of one segment. `context` holds the candidates among its own records."""
    shift = calibrated(stored.tree, stored.calibration, context).shift
    of_row = context.records.of_row
    rivals = {leaf: best_of_each(leaf, context)[:, of_row] for leaf in rivalled(stored.tree)}
    return Master(stored, (segment_of(stored, context.statistics),), shift, cluster_ids[of_row], rivals)


def _best_matches(found: Found, threshold: float) -> np.ndarray:
    """A new record joins its best match alone, so that it cannot bridge two clusters."""
    likeliest_first = np.argsort(-found.probability, kind="stable")
    best = likeliest_first[np.unique(found.query[likeliest_first], return_index=True)[1]]
    return best[found.probability[best] >= threshold]
