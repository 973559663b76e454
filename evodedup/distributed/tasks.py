"""Running the tasks of one step on a Dask cluster."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import pyarrow as pa

from evodedup.errors import EvodedupError, InputError

if TYPE_CHECKING:
    from distributed import Client

log = logging.getLogger("evodedup")

Result = TypeVar("Result")

PATIENCE = 10  # seconds for a scheduler to answer, and again for its first worker


@contextmanager
def connected(scheduler: "Client | str") -> Iterator["Client"]:
    """A client that has a worker. One that the caller gave is left open."""
    try:
        from distributed import Client
        from distributed.comm import get_address_host_port
    except ImportError:
        raise InputError("A cluster needs Dask. Install it with: pip install 'evodedup[dask]'") from None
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
            yield client
    elif isinstance(scheduler, Client) and scheduler.status == "running":
        try:
            scheduler.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError:
            raise InputError("The Dask scheduler has no workers. Start some with `dask worker ADDRESS`.") from None
        yield scheduler
    else:
        raise InputError(f"{scheduler!r} is no cluster. Give an open Dask client, or the address of a scheduler.")


def run_tasks(client: "Client", task: Callable[..., Result], count: int, *given: Any) -> list[Result]:
    """`task(*given, number)` for each number below `count`.

    Tasks pass their data through files and return only summaries, so Dask can repeat any that a worker dies with.
    """
    from concurrent.futures import CancelledError

    from distributed import KilledWorker
    from distributed.comm import CommClosedError

    futures = client.map(partial(_with_warnings, task, given), range(count), key=task.__name__.strip("_"), pure=False)
    try:
        outcomes = client.gather(futures)
    except KilledWorker:
        raise EvodedupError(
            "Workers keep dying on one task, most likely for lack of memory. Give them more, "
            "split large input files, or lower --partition-size."
        ) from None
    except (CancelledError, CommClosedError):
        raise EvodedupError("The Dask scheduler was lost, and nothing was written. Start it and run again.") from None
    finally:
        for future in futures:
            future.release()
    for _, warnings in outcomes:
        if isinstance(warnings, EvodedupError):
            raise warnings
        for warning in warnings:
            log.warning("%s", warning)
    return [result for result, _ in outcomes]


def _with_warnings(task: Callable[..., Any], given: tuple[Any, ...], number: int) -> tuple[Any, Any]:
    """Carries to the user what a task has to say, which would otherwise end in the worker's log."""
    warnings: list[str] = []
    thread = threading.get_ident()

    def divert(record: logging.LogRecord) -> bool:
        if is_own := record.thread == thread and record.levelno >= logging.WARNING:
            warnings.append(record.getMessage())
        return not is_own

    log.addFilter(divert)
    try:
        return task(*given, number), warnings
    except EvodedupError as error:
        return None, error
    finally:
        log.removeFilter(divert)
        pa.default_memory_pool().release_unused()  # or Dask takes the worker for full, and pauses it
