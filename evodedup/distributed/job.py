"""What every task knows of the run that it is a part of, and records as they travel between tasks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from evodedup.cleaning.dates import AmbiguousDates
from evodedup.distributed.rows import run_holding
from evodedup.distributed.tasks import measured
from evodedup.matching.model_file import ModelFile
from evodedup.records.column import Column, encode
from evodedup.records.table import Records


@dataclass(frozen=True)
class Job:
    """A record's key is its place in the order of a local run. Each partition holds a range of one source's keys."""

    stored: ModelFile
    starts: np.ndarray
    """The first key of each partition, and then the number of records."""
    source: np.ndarray
    """For each partition."""
    doubts: Mapping[str, AmbiguousDates | None]
    """For each column, as `Column.doubt`."""

    @property
    def partitions(self) -> int:
        return len(self.source)

    @property
    def size(self) -> int:
        return int(self.starts[-1])

    @property
    def within(self) -> list[bool]:
        return self.stored.within

    def keys(self, partition: int) -> np.ndarray:
        return np.arange(self.starts[partition], self.starts[partition + 1], dtype=np.int32)

    def partition_of(self, keys: np.ndarray) -> np.ndarray:
        return run_holding(self.starts, keys)

    def source_of(self, keys: np.ndarray) -> np.ndarray:
        return self.source[self.partition_of(keys)]

    def columns(self, values: Sequence[Sequence[pa.Array]]) -> dict[str, Column]:
        """The columns of the records whose `values_of` are given, one lot after another."""
        columns = {}
        for field, lots in zip(self.stored.needed_columns(), zip(*values, strict=True), strict=True):
            cells = pa.concat_arrays(lots)
            column = encode(field.kind, cells, np.arange(len(cells)), field.means)
            columns[field.name] = replace(column, doubt=self.doubts[field.name])
        return columns


def values_of(columns: Mapping[str, Column], members: np.ndarray) -> list[pa.Array]:
    """For each column, the cleaned values of some records."""
    return [column.values.take(column.codes.take(members)) for column in columns.values()]


@measured
@dataclass(frozen=True)
class Partition:
    """The cleaned records of one range of keys."""

    records: Records
    ids: pa.Array | None
    """For each record, if the pairs are to be written."""
    assumed: list[np.ndarray]
    """For each of the model's assumptions, a hash of each record's value."""
