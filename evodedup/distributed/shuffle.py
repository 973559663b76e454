"""Moving rows between tasks through a shared folder. Each sender writes one file, with a batch for each receiver."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import mix


@dataclass(frozen=True)
class Channel:
    """The rows that the tasks of one step send to those of a later step."""

    folder: Path

    def write(self, sender: int, tables: Iterable[pa.Table]) -> None:
        """A table for each receiver. The file appears whole or not at all, so a task may die or run twice."""
        self.folder.mkdir(exist_ok=True)  # not its parents, or a late task would bring back a cleared folder
        unfinished, writer = self.folder / f"{os.urandom(8).hex()}.part", None
        with pa.OSFile(str(unfinished), "wb") as file:
            for table in tables:
                options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
                writer = writer or pa.ipc.new_file(file, table.schema, options=options)
                writer.write_batch(pa.record_batch([c.combine_chunks() for c in table.columns], schema=table.schema))
            if writer:
                writer.close()
        unfinished.replace(self.folder / f"{sender}.arrow")

    def send(self, sender: int, table: pa.Table, to: np.ndarray, receivers: int) -> np.ndarray:
        """Each row to the receiver that `to` names. Gives the number of rows for each."""
        order, sizes = np.argsort(to, kind="stable"), np.bincount(to, minlength=receivers)
        self.write(sender, (table.take(order[start:stop]) for start, stop in pairwise(starts_of(sizes))))
        return sizes

    def scatter(self, sender: int, table: pa.Table, receivers: int) -> None:
        """Rows with the same `key` to the same receiver."""
        self.send(sender, table, (mix(table["key"].to_numpy()) % receivers).astype(np.int64), receivers)

    def read(self, sender: int, receiver: int = 0) -> pa.Table:
        with pa.OSFile(str(self.folder / f"{sender}.arrow")) as file:
            return pa.table(pa.ipc.open_file(file).get_batch(receiver))

    def from_each(self, receiver: int) -> Iterator[pa.Table]:
        return (self.read(sender, receiver) for sender in range(len(list(self.folder.glob("*.arrow")))))

    def receive(self, receiver: int) -> pa.Table:
        return pa.concat_tables(self.from_each(receiver))


def starts_of(sizes: Iterable[int]) -> np.ndarray:
    """Where each of some runs starts, and then where the last ends."""
    return np.cumsum([0, *sizes], dtype=np.int64)


def run_holding(starts: np.ndarray, places: np.ndarray) -> np.ndarray:
    return np.searchsorted(starts, places, side="right") - 1


def arrays(table: pa.Table, *names: str) -> list[np.ndarray]:
    return [table[name].to_numpy() for name in names]


def answer(held: Channel, merge: str | None, asked: Channel, answers: Channel, owner: int) -> None:
    """A task that sends each asker the rows of `held` with the keys that it asked for.

    With `merge`, which is "sum", "min" or "max", the rows of one `key` are first merged into one `value`.
    """
    table = held.receive(owner)
    if merge:
        table = table.group_by("key", use_threads=False).aggregate([("value", merge)])
        table = table.rename_columns({f"value_{merge}": "value"})
    answers.write(owner, map(selector(table), asked.from_each(owner)))


def selector(table: pa.Table) -> Callable[[pa.Table], pa.Table]:
    """Gives the rows of `table` whose `key` is in another table."""
    table = table.sort_by("key").combine_chunks()
    keys = table["key"].to_numpy()

    def select(wanted: pa.Table) -> pa.Table:
        firsts, ends = (np.searchsorted(keys, wanted["key"].to_numpy(), side) for side in ("left", "right"))
        sizes = ends - firsts
        return table.take(np.repeat(ends - sizes.cumsum(), sizes) + np.arange(sizes.sum()))

    return select


def look_up(table: pa.Table, keys: np.ndarray, otherwise: np.ndarray | float) -> np.ndarray:
    """The `value` of each key."""
    found = table["value"].take(pc.index_in(pa.array(keys, table["key"].type), table["key"]))
    return np.where(found.is_null().to_numpy(), otherwise, found.fill_null(0).to_numpy())
