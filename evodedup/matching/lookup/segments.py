"""The master list as a few segments that never change, so that lookups need no lock while records are added."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evodedup.evidence.context import Statistics, census_of
from evodedup.evidence.registry import counted_by
from evodedup.formula.nodes import Leaf
from evodedup.matching.lookup.finders import Finder, finders
from evodedup.matching.lookup.gather import gather
from evodedup.matching.model_file import ModelFile
from evodedup.records.fillers import find_fillers, without_fillers
from evodedup.records.table import Records, fingerprints

GROWTH = 8
"""A segment is merged with the next unless it is this many times larger, which keeps both the number of segments and
the mean cost of adding a record logarithmic."""


@dataclass(frozen=True)
class Segment:
    statistics: Statistics
    """Of its own records, whose `rows` count through the whole list."""
    finders: Sequence[Finder]
    cluster_ids: np.ndarray
    best: Mapping[Leaf, np.ndarray]
    """For each measure whose rivals the formula reads, what `best_of_each` gives."""

    @property
    def records(self) -> Records:
        return self.statistics.records

    def copies(self, fingerprints: np.ndarray) -> np.ndarray:
        """How many of its records have each fingerprint."""
        own = self.records.fingerprint
        return own.searchsorted(fingerprints, "right") - own.searchsorted(fingerprints)


def segment_of(
    stored: ModelFile, statistics: Statistics, cluster_ids: np.ndarray, best: Mapping[Leaf, np.ndarray]
) -> Segment:
    # Counted now, so that no lookup has to wait for it.
    census = census_of([statistics])
    for counted in counted_by(stored.tree):
        census.counts(counted, np.zeros(0, np.uint64))
    return Segment(statistics, finders(stored.blocking, statistics), cluster_ids, best)


def first_to_merge(segments: Sequence[Segment]) -> int:
    """The segments from this one on are due to become one."""
    sizes = [len(segment.records) for segment in segments]
    first = len(segments) - 1
    while first and sizes[first - 1] < GROWTH * sum(sizes[first:]):
        first -= 1
    return first


def merged(stored: ModelFile, segments: Sequence[Segment]) -> Segment:
    if len(segments) == 1:
        return segments[0]
    records, order = _together([segment.records for segment in segments])
    cluster_ids = np.concatenate([segment.cluster_ids for segment in segments])[order]
    best = {leaf: np.hstack([segment.best[leaf] for segment in segments])[:, order] for leaf in segments[0].best}
    return segment_of(stored, Statistics(records), cluster_ids, best)


def whole_list(segments: Sequence[Segment]) -> tuple[Records, np.ndarray]:
    """All records, without the values that have turned out to be fillers as the list grew, and their cluster ids."""
    records, order = _together([segment.records for segment in segments])
    cluster_ids = np.concatenate([segment.cluster_ids for segment in segments])[order]
    columns = dict(records.columns)
    if not (found := find_fillers(columns)):
        return records, cluster_ids
    for name, fillers in found.items():
        known = columns[name].fillers
        columns[name] = without_fillers(columns[name], fillers if known is None else np.union1d(known, fillers))
    fingerprint = fingerprints(records.source, list(columns.values()))
    records, order = _together([replace(records, columns=columns, fingerprint=fingerprint)])
    return records, cluster_ids[order]


def _together(tables: Sequence[Records]) -> tuple[Records, np.ndarray]:
    """One table whose records keep their `rows`, and where each stood when the tables are laid end to end."""
    records = gather(tables, [np.arange(len(table)) for table in tables])
    order = records.rows
    return replace(records, rows=np.concatenate([table.rows for table in tables])[order]), order
