"""The master list as a few segments that never change, so that lookups need no lock while records are added."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evodedup.evidence.context import Statistics, census_of
from evodedup.evidence.registry import counted_by
from evodedup.matching.lookup.finders import Finder, finders, holders_of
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

    @property
    def records(self) -> Records:
        return self.statistics.records

    def rows_with(self, fingerprint: np.uint64) -> list[int]:
        own = self.records.fingerprint
        return self.records.rows[own.searchsorted(fingerprint) : own.searchsorted(fingerprint, "right")].tolist()

    def copies(self, fingerprints: np.ndarray) -> np.ndarray:
        """How many of its records have each fingerprint."""
        own = self.records.fingerprint
        return own.searchsorted(fingerprints, "right") - own.searchsorted(fingerprints)


def segment_of(stored: ModelFile, statistics: Statistics) -> Segment:
    # Counted now, so that no lookup has to wait for it.
    census = census_of([statistics])
    for counted in counted_by(stored.tree):
        census.counts(counted, np.zeros(0, np.uint64))
    by_rule = [holders_of(field.name, statistics.records) for field in stored.columns if field.same_if]
    return Segment(statistics, [*finders(stored.blocking, statistics), *by_rule])


def first_to_merge(segments: Sequence[Segment]) -> int:
    """The segments from this one on are due to become one."""
    sizes = [len(segment.records) for segment in segments]
    first = len(segments) - 1
    while first and sizes[first - 1] < GROWTH * sum(sizes[first:]):
        first -= 1
    return first


def together(tables: Sequence[Records]) -> Records:
    """One table whose records keep their `rows`."""
    records = gather(tables, [np.arange(len(table)) for table in tables])
    return replace(records, rows=np.concatenate([table.rows for table in tables])[records.rows])


def without_new_fillers(stored: ModelFile, records: Records) -> Records:
    """Values may turn out to be fillers as the list grows."""
    columns = dict(records.columns)
    if not (found := find_fillers(columns, stored.columns)):
        return records
    for name, fillers in found.items():
        known = columns[name].fillers
        columns[name] = without_fillers(columns[name], fillers if known is None else np.union1d(known, fillers))
    fingerprint = fingerprints(records.source, list(columns.values()))
    return together([replace(records, columns=columns, fingerprint=fingerprint)])
