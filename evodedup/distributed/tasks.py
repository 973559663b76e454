"""Running tasks on a Dask cluster. No other module uses Dask.

`Chunks` is a Dask array of one column in which each block is a single Python object. That gives the tasks Dask's
peer-to-peer shuffle for NumPy and Arrow data. The same steps on `dask.dataframe` take nearly twice the processor time.
"""

import asyncio
import concurrent.futures
import logging
import pickle
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, update_wrapper
from typing import Any, TypeAlias, TypeVar
from uuid import uuid4

import numpy as np
import pyarrow as pa

from evodedup.distributed.rows import received, split
from evodedup.errors import EvodedupError, InputError
from evodedup.io.source import Source
from evodedup.records.column import Column
from evodedup.records.pairs import Pairs
from evodedup.records.table import Records

try:
    import dask.array as da
    from dask.sizeof import sizeof
    from distributed import Client, Future, KilledWorker, futures_of, wait
    from distributed.comm import CommClosedError, get_address_host_port
except ImportError:
    raise InputError("A cluster needs Dask. Install evodedup with the extra [dask].") from None

log = logging.getLogger("evodedup")

Chunks: TypeAlias = da.Array
Result = TypeVar("Result")
Class = TypeVar("Class", bound=type)

PATIENCE = 10  # seconds to wait for the scheduler to answer, and again for its first worker
LONGEST_STALL = 30.0  # seconds; enough for a worker to free memory by moving data to disk, or to be restarted
CHECKS_IN_A_STALL = 15
FAN_IN = 8  # the number of chunks that one task takes on, in steps that need little memory per record
META = np.empty((0, 0), object)  # tells Dask the type of the array, which it would otherwise find by calling the task


def measured(kind: Class) -> Class:
    """Lets Dask see how much memory the objects of a dataclass take, so that it moves them to disk in time."""
    sizeof.register(kind, lambda held: sum(map(sizeof, vars(held).values())))
    return kind


for _kind in (Source, Column, Records, Pairs):
    measured(_kind)


@contextmanager
def connected(scheduler: Client | str) -> Iterator[None]:
    """Makes this Dask cluster current inside the `with` block, once it has a worker. A passed client stays open."""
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


def chunks_of(items: Sequence[object]) -> Chunks:
    return each(np.ndarray.item, da.from_array(_boxed(items).T, chunks=1, name=False))


def each(task: Callable[..., object], *arguments: object) -> Chunks:
    """Maps `task` over the arguments that are `Chunks`. Other arguments, and one-chunk `Chunks`, go to every call.

    Nothing runs before `keep` or `gather`. Dask repeats the tasks whose results die with a worker, so a task must
    give the same result every time.
    """
    chunked = [argument for argument in arguments if isinstance(argument, Chunks)]
    call = partial(_call, task, [... if isinstance(argument, Chunks) else argument for argument in arguments])
    return da.map_blocks(call, *chunked, name=f"{task.__name__.strip('_<>')}-{uuid4().hex}", chunks=(1, 1), meta=META)


def shuffle(tables: Chunks, receivers: int) -> Chunks:
    """Sends each row to the receiver in its column "to", which is taken modulo `receivers` and so may be a hash.

    Each chunk is `Rows`, or a list of them that are shuffled side by side. The rows arrive in the order of their
    senders, with a column "sender" by which a reply can be addressed.
    """
    return each(received, all_to_all(each(split, tables, receivers), receivers))


def all_to_all(outboxes: Chunks, receivers: int) -> Chunks:
    """Delivers messages. An input chunk has one message per receiver; an output chunk has one per sender.

    The messages form a matrix with a row for each sender, which Dask's peer-to-peer rechunking cuts into columns.
    """
    matrix = outboxes.map_blocks(_packed, chunks=(1, receivers), meta=META)
    return each(_unpacked, matrix.rechunk((-1, 1), method="p2p").T)


def fewer(chunks: int) -> int:
    """The number of tasks needed if each takes FAN_IN of the chunks."""
    return -(-chunks // FAN_IN)


def reduced(merge: Callable[[list[Any]], object], chunks: Chunks) -> Chunks:
    """Merges the chunks into one, a few at a time."""
    while True:
        groups = each(lambda chunk: _boxed([chunk]), chunks).rechunk((FAN_IN, 1), method="tasks")
        chunks = each(lambda group: merge(list(group.flat)), groups)
        if chunks.npartitions == 1:
            return chunks


def keep(chunks: Chunks) -> Chunks:
    """Starts computing the chunks. The workers hold them, in memory or on disk, for as long as they are in use."""
    return Client.current().persist(chunks)


def gather(task: Callable[..., Result], *arguments: object) -> list[Result]:
    """As `each`, but waits for the results and returns them. Logs the tasks' warnings, and raises the first error."""
    outcomes = keep(each(update_wrapper(partial(_with_warnings, task), task), *arguments))
    results, warnings = zip(*_results_of(sorted(futures_of(outcomes), key=lambda future: future.key)), strict=True)
    for warning in dict.fromkeys(line for lines in warnings for line in lines):
        log.warning("%s", warning)
    return list(results)


def _results_of(futures: Sequence[Future]) -> list[Any]:
    """Waits for the results, and raises an error if the cluster stalls. Dask itself would wait for ever."""
    client = Client.current()

    async def fetch() -> list[Any]:
        await wait(futures)  # wait for all tasks, so that none is still writing while a failed run is cleaned up
        return list(await client.gather(futures))

    fetching = asyncio.run_coroutine_threadsafe(fetch(), client.loop.asyncio_loop)
    last_active = time.monotonic()
    try:
        while not concurrent.futures.wait([fetching], LONGEST_STALL / CHECKS_IN_A_STALL).done:
            if (cause := _cause_of_stall(client)) is None:
                last_active = time.monotonic()
            elif time.monotonic() - last_active > LONGEST_STALL:
                client.cancel(futures)  # otherwise a worker that recovers would still write its output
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


def _call(task: Callable[..., object], arguments: Sequence[object], *chunks: object) -> object:
    """Calls the task with a chunk in place of each `...` among its arguments."""
    rest = iter(chunks)
    try:
        return task(*(next(rest) if argument is ... else argument for argument in arguments))
    finally:
        pa.default_memory_pool().release_unused()  # otherwise Dask counts Arrow's freed memory and pauses the worker


def _with_warnings(task: Callable[..., object], *arguments: object) -> tuple[object, list[str]]:
    """The task's result and its warnings, which would otherwise end in the worker's log and never reach the user."""
    warnings: list[str] = []
    thread = threading.get_ident()

    def divert(record: logging.LogRecord) -> bool:
        if is_own := record.thread == thread and record.levelno >= logging.WARNING:
            warnings.append(record.getMessage())
        return not is_own

    log.addFilter(divert)
    try:
        return task(*arguments), warnings
    finally:
        log.removeFilter(divert)


def _boxed(items: Sequence[object]) -> np.ndarray:
    """An object array of one row, with a cell for each item."""
    return np.fromiter(items, object, len(items))[None]


def _packed(messages: Sequence[object]) -> np.ndarray:
    pickles = (pickle.dumps(message, pickle.HIGHEST_PROTOCOL) for message in messages)
    return _boxed([(pa.compress(data, "lz4", asbytes=True), len(data)) for data in pickles])


def _unpacked(cells: np.ndarray) -> list[object]:
    return [pickle.loads(pa.decompress(data, size, "lz4")) for data, size in cells.flat]
