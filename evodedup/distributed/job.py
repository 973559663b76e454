"""What every task knows about the run, and the partitions of cleaned records."""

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
    """The records' `assumed_values`."""


@dataclass(frozen=True)
class Job:
    """The state that all tasks share. Tasks refer to a record by its number, which is its index in a local run."""

    stored: ModelFile
    starts: np.ndarray
    """The number of each partition's first record, and then the count of all records."""
    source: np.ndarray
    """The source of each partition, as the model numbers them."""
    doubts: Mapping[str, AmbiguousDates | None]
    """Each column's `Column.doubt`."""

    @property
    def partitions(self) -> int:
        return len(self.source)

    @property
    def size(self) -> int:
        return int(self.starts[-1])

    def numbers(self, partition: Partition) -> np.ndarray:
        return np.arange(self.starts[partition.number], self.starts[partition.number + 1], dtype=np.int32)

    def places(self, partition: Partition, numbers: np.ndarray) -> np.ndarray:
        """Where the records with these numbers stand in their partition."""
        return numbers - self.starts[partition.number]

    def partition_of(self, numbers: np.ndarray) -> np.ndarray:
        return run_holding(self.starts, numbers)

    def source_of(self, numbers: np.ndarray) -> np.ndarray:
        return self.source[self.partition_of(numbers)]

    def columns(self, values: Sequence[pa.Array]) -> dict[str, Column]:
        """Encodes the cleaned values that a task has received, which are an array for each column of the model."""
        return {
            field.name: replace(
                encode(field.kind, cells, np.arange(len(cells)), field.means), doubt=self.doubts[field.name]
            )
            for field, cells in zip(self.stored.needed_columns(), values, strict=True)
        }

    def rows_of(self, partition: Partition, places: np.ndarray) -> Rows:
        """Some of a partition's records, in the form in which they are sent to another task."""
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
    """The cleaned values of some records, as an array for each column. No text is copied before `take`."""
    return [pa.DictionaryArray.from_arrays(column.codes[places], column.values) for column in columns.values()]
