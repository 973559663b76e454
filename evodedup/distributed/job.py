"""`Job`, the settings that all tasks share, and `Partition`, one task's share of the cleaned records."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from evodedup.cleaning.dates import AmbiguousDates
from evodedup.distributed.rows import Rows, run_holding
from evodedup.distributed.tasks import measured
from evodedup.matching.model_file import ModelFile
from evodedup.records.column import Column, encode
from evodedup.records.table import Records


@measured
@dataclass(frozen=True)
class Partition:
    """Consecutive records of one source. Identical records are always in the same partition."""

    number: int
    records: Records
    ids: pa.Array
    """Each record's id. They are null unless the pairs are to be written."""
    assumed: list[np.ndarray]
    """For each column with an assumption, a hash of each record's value. See `assumed_values`."""


@dataclass(frozen=True)
class Job:
    """The state that all tasks share. Tasks refer to a record by its number, which is its index in a local run."""

    stored: ModelFile
    starts: np.ndarray
    """The record number at which each partition starts. A final entry is the total number of records."""
    source: np.ndarray
    """For each partition, the index of its source in the model's `sources`."""
    doubts: Mapping[str, AmbiguousDates | None]
    """For each column, the error to raise if its day/month order is needed but unknown, or None."""

    @property
    def partitions(self) -> int:
        return len(self.source)

    @property
    def size(self) -> int:
        return int(self.starts[-1])

    def numbers(self, partition: Partition) -> np.ndarray:
        return np.arange(self.starts[partition.number], self.starts[partition.number + 1], dtype=np.int32)

    def places(self, partition: Partition, numbers: np.ndarray) -> np.ndarray:
        """Converts global record numbers to indices within the partition."""
        return numbers - self.starts[partition.number]

    def partition_of(self, numbers: np.ndarray) -> np.ndarray:
        return run_holding(self.starts, numbers)

    def source_of(self, numbers: np.ndarray) -> np.ndarray:
        return self.source[self.partition_of(numbers)]

    def columns(self, values: Sequence[pa.Array]) -> dict[str, Column]:
        """Builds `Column`s from the cleaned values that a task received: one array for each of `needed_columns`."""
        return {
            field.name: replace(
                encode(field.kind, cells, np.arange(len(cells)), field.means), doubt=self.doubts[field.name]
            )
            for field, cells in zip(self.stored.needed_columns(), values, strict=True)
        }

    def rows_of(self, partition: Partition, places: np.ndarray) -> Rows:
        """Packs the partition's records at the indices `places` into a table that can be sent to another task."""
        return {
            "record": self.numbers(partition)[places],
            "fingerprint": partition.records.fingerprint[places],
            "values": values_of(partition.records.columns, places),
        }

    def records_of(self, rows: Rows) -> Records:
        """The inverse of `rows_of`. The `rows` of the result are the record numbers."""
        columns, numbers = self.columns(rows["values"]), rows["record"]
        return Records(columns, self.source_of(numbers), len(self.stored.sources), rows["fingerprint"], numbers)


def values_of(columns: Mapping[str, Column], places: np.ndarray) -> list[pa.Array]:
    """The cleaned values of the records at `places`, as one dictionary array per column, so that no text is copied."""
    return [pa.DictionaryArray.from_arrays(column.codes[places], column.values) for column in columns.values()]
