"""Steps on a Dask cluster. All that the run knows of Dask is here.

Data is a Dask array of one column, in which each block is a part: any Python object, such as some records.
"""

import asyncio
import concurrent.futures
import logging
import pickle
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias, TypeVar
from uuid import uuid4

import numpy as np
import pyarrow as pa

from evodedup.errors import EvodedupError, InputError
from evodedup.io.source import Source
from evodedup.records.column import Column
from evodedup.records.table import Records

try:
    import dask.array as da
    from dask.sizeof import sizeof
    from distributed import Client, Future, KilledWorker, futures_of, wait
    from distributed.comm import CommClosedError, get_address_host_port
except ImportError:
    raise InputError("A cluster needs Dask. Install evodedup with the extra [dask].") from None

log = logging.getLogger("evodedup")

Parts: TypeAlias = da.Array
Result = TypeVar("Result")
Kept = TypeVar("Kept", bound=type)

PATIENCE = 10  # seconds for a scheduler to answer, and again for its first worker
LONGEST_STALL = 30.0  # seconds; enough for a worker to free memory by moving data to disk, or to be restarted
CHECKS_IN_A_STALL = 15
REDUCED_AT_ONCE = 8  # parts
NUMBER = ...
"""Stands among the arguments of a task for the number of its part."""


def measured(kind: Kept) -> Kept:
    """Lets Dask see how much memory the objects of a dataclass take, so that it moves them to disk in time."""
    sizeof.register(kind, lambda held: sum(map(sizeof, vars(held).values())))
    return kind


for _kind in (Source, Column, Records):
    measured(_kind)


@contextmanager
def connected(scheduler: Client | str) -> Iterator[None]:
    """Inside, steps run on this cluster, which has a worker. A client that the caller gave is left open."""
    if isinstance(scheduler, str) and scheduler.strip():
        try:
            get_address_host_port(scheduler)  # a client would hang on an address of the wrong form
            client = Client(scheduler, timeout=PATIENCE, set_as_default=False)
        except (OSError, ValueError):
            raise InputError(
                f"No Dask scheduler answers at {scheduler}. Give the address that `dask scheduler` prints, "
                "such as tcp://127.0.0.1:8786."
            ) from None
        with client, connected(client):
            yield
        return
    if not isinstance(scheduler, Client) or scheduler.status != "running":
        raise InputError(f"{scheduler!r} is no cluster. Give an open Dask client, or the address of a scheduler.")
    try:
        scheduler.wait_for_workers(1, timeout=PATIENCE)
    except TimeoutError:
        raise InputError("The Dask scheduler has no workers. Start some with `dask worker ADDRESS`.") from None
    try:
        with scheduler.as_current():
            yield
    except KilledWorker:
        raise EvodedupError(
            "Workers keep dying on one task, most likely for lack of memory. Give them more, or lower --partition-size."
        ) from None
    except (concurrent.futures.CancelledError, CommClosedError):
        raise EvodedupError("The Dask scheduler was lost, and nothing was written. Start it and run again.") from None


def parts_of(items: Sequence[object]) -> Parts:
    """A part for each item."""
    return each(np.ndarray.item, da.from_array(_boxed(items).T, chunks=1, name=False))


def each(task: Callable[..., object], *arguments: object) -> Parts:
    """`task(*arguments)` for each part of those arguments that are `Parts`. Any that has one part serves all tasks.

    Nothing runs before `keep` or `gather`. Dask repeats the tasks whose results die with a worker, so a task must
    give the same every time.
    """
    return _mapped(task.__name__, _Call.of(task, arguments), arguments)


def shuffle(outboxes: Parts, receivers: int) -> Parts:
    """From parts that list a message for each receiver to parts that list a message from each sender, in order.

    The messages form a matrix with a row for each sender, which Dask's peer-to-peer shuffle cuts into columns.
    """
    rows = outboxes.map_blocks(_packed, chunks=(1, receivers), meta=_META)
    return each(_unpacked, rows.rechunk((-1, 1), method="p2p").T)


def reduced(merge: Callable[[list[Any]], object], parts: Parts) -> Parts:
    """One part, from merging a few at a time."""
    while True:
        groups = each(lambda part: _boxed([part]), parts).rechunk((REDUCED_AT_ONCE, 1), method="tasks")
        parts = each(lambda group: merge(list(group.flat)), groups)
        if parts.npartitions == 1:
            return parts


def keep(parts: Parts) -> Parts:
    """Starts computing the parts. They stay with the workers, in memory or on their disks, while they are in use."""
    return Client.current().persist(parts)


def gather(task: Callable[..., Result], *arguments: object) -> list[Result]:
    """As `each`, for small results, which it waits for. It logs the tasks' warnings, and raises the first's error."""
    outcomes = keep(_mapped(task.__name__, partial(_with_warnings, _Call.of(task, arguments)), arguments))
    futures = sorted(futures_of(outcomes), key=lambda future: future.key)
    results, warnings = zip(*_results_of(futures), strict=True)
    for warning in dict.fromkeys(line for lines in warnings for line in lines):
        log.warning("%s", warning)
    return list(results)


def _results_of(futures: Sequence[Future]) -> list[Any]:
    """Waits for the results, unless the cluster stalls. Dask itself would wait for ever."""
    client = Client.current()

    async def fetch() -> list[Any]:
        await wait(futures)  # for all, so that none is still writing when a failed run is cleared away
        return list(await client.gather(futures))

    fetching = asyncio.run_coroutine_threadsafe(fetch(), client.loop.asyncio_loop)
    last_active = time.monotonic()
    try:
        while not concurrent.futures.wait([fetching], LONGEST_STALL / CHECKS_IN_A_STALL).done:
            if (cause := _cause_of_stall(client)) is None:
                last_active = time.monotonic()
            elif time.monotonic() - last_active > LONGEST_STALL:
                client.cancel(futures)  # or a worker that comes back would still write its part of an output
                raise EvodedupError(cause)
        return fetching.result()
    finally:
        fetching.cancel()


def _cause_of_stall(client: Client) -> str | None:
    """Why no task can run, or None if one can.

    Dask pauses a worker whose memory is nearly full. One such worker is enough to stop a run, since a shuffle ties
    some tasks to each worker.
    """
    workers = client.scheduler_info(n_workers=-1)["workers"]
    if not workers:
        return "All Dask workers have left, and nothing was written. Start some and run again."
    paused = [address for address, worker in workers.items() if worker["status"] == "paused"]
    if not paused or any(workers[address]["metrics"]["task_counts"].get("executing") for address in paused):
        return None
    if any(tasks for address, tasks in client.processing().items() if address not in paused):
        return None
    return (
        f"The Dask worker {paused[0]} has run out of memory and stays paused, so nothing was written. Give the workers "
        "more memory, or lower --partition-size."
    )


_META = np.empty((0, 0), object)


@dataclass(frozen=True)
class _Call:
    """A task with the arguments that are the same for all parts, which Dask then need not search."""

    task: Callable[..., object]
    fixed: dict[int, object]
    count: int

    @classmethod
    def of(cls, task: Callable[..., object], arguments: Sequence[object]) -> "_Call":
        return cls(task, {at: a for at, a in enumerate(arguments) if not isinstance(a, Parts)}, len(arguments))

    def __call__(self, *parts: object, block_id: tuple[int, int]) -> object:
        fixed = {at: block_id[0] if a is NUMBER else a for at, a in self.fixed.items()}
        rest = iter(parts)
        try:
            return self.task(*(fixed[at] if at in fixed else next(rest) for at in range(self.count)))
        finally:
            pa.default_memory_pool().release_unused()  # or Dask takes the worker for full, and pauses it


def _mapped(name: str, call: Callable[..., object], arguments: Sequence[object]) -> Parts:
    parts = [argument for argument in arguments if isinstance(argument, Parts)]
    return da.map_blocks(call, *parts, name=f"{name.strip('_<>')}-{uuid4().hex}", chunks=(1, 1), meta=_META)


def _with_warnings(call: _Call, *parts: object, block_id: tuple[int, int]) -> tuple[object, list[str]]:
    """Carries to the user what a task has to say, which would otherwise end in the worker's log."""
    warnings: list[str] = []
    thread = threading.get_ident()

    def divert(record: logging.LogRecord) -> bool:
        if is_own := record.thread == thread and record.levelno >= logging.WARNING:
            warnings.append(record.getMessage())
        return not is_own

    log.addFilter(divert)
    try:
        return call(*parts, block_id=block_id), warnings
    finally:
        log.removeFilter(divert)


def _boxed(items: Sequence[object]) -> np.ndarray:
    """A row with a cell for each item, whatever the items are."""
    return np.fromiter(items, object, len(items))[None]


def _packed(messages: Sequence[object]) -> np.ndarray:
    pickles = (pickle.dumps(message, pickle.HIGHEST_PROTOCOL) for message in messages)
    return _boxed([(pa.compress(data, "lz4", asbytes=True), len(data)) for data in pickles])


def _unpacked(cells: np.ndarray) -> list[object]:
    return [pickle.loads(pa.decompress(data, size, "lz4")) for data, size in cells.flat]
