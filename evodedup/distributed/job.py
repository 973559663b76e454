"""What every task knows of the run that it is a part of."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from evodedup.cleaning.dates import AmbiguousDates
from evodedup.distributed.shuffle import Channel, answer, arrays, run_holding
from evodedup.distributed.tasks import run_tasks
from evodedup.matching.model_file import Stored
from evodedup.records.column import encode
from evodedup.records.table import Records

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True)
class Job:
    """A record's key is its place in the order of a local run. Each partition holds a range of one source's keys."""

    stored: Stored
    folder: Path
    starts: np.ndarray
    """The first key of each partition, and then the number of records."""
    source: np.ndarray
    """For each partition."""
    doubts: Mapping[str, AmbiguousDates | None]
    """For each column, as `Column.doubt`."""

    def __getitem__(self, name: str) -> Channel:
        return Channel(self.folder / name)

    @property
    def partitions(self) -> int:
        return len(self.source)

    @property
    def size(self) -> int:
        return int(self.starts[-1])

    @property
    def within(self) -> list[bool]:
        return self.stored.within

    def partition_of(self, keys: np.ndarray) -> np.ndarray:
        return run_holding(self.starts, keys)

    def source_of(self, keys: np.ndarray) -> np.ndarray:
        return self.source[self.partition_of(keys)]

    def answer(self, client: "Client", asked: str, held: str, merge: str | None = None) -> None:
        """Looks up the keys of one channel among the rows of another. Both were scattered over the partitions."""
        run_tasks(client, answer, self.partitions, self[held], merge, self[asked], self[f"{asked} answered"])

    def answers(self, asked: str, asker: int) -> pa.Table:
        return self[f"{asked} answered"].receive(asker)

    def partition(self, number: int) -> Records:
        return self.as_records(self["records"].read(number))

    def as_records(self, table: pa.Table) -> Records:
        """`table` is sorted by key, and may leave out the values."""
        columns = {
            field.name: replace(
                encode(field.kind, table[str(number)].combine_chunks(), np.arange(len(table)), field.means),
                doubt=self.doubts.get(field.name),
            )
            for number, field in enumerate(self.stored.needed_columns())
            if str(number) in table.column_names
        }
        keys, fingerprint, rows = arrays(table, "key", "fingerprint", "row")
        return Records(columns, self.source_of(keys), len(self.stored.sources), fingerprint, rows)


def as_table(records: Records) -> pa.Table:
    """The columns go by number, since a user's header might be any of the other names."""
    values = {str(n): column.values.take(column.codes) for n, column in enumerate(records.columns.values())}
    return pa.table(values | {"fingerprint": records.fingerprint, "row": records.rows})
