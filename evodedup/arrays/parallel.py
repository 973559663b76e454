"""Spreading work over the cores, with a progress bar when it takes long."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from math import ceil
from typing import TypeVar

import pyarrow as pa
from tqdm import tqdm

Item = TypeVar("Item")
Result = TypeVar("Result")

SHORTEST_SHARE = 16_384  # fewer items are not worth a thread

_is_serial = ContextVar("is_serial", default=False)


def progress(items: Iterable[Item], title: str, total: int) -> Iterable[Item]:
    """Shows a bar on standard error after a second, and only in a terminal."""
    return tqdm(items, title, total, delay=1, leave=False, disable=None, bar_format="{l_bar}{bar}| {remaining} left")


def cores() -> int:
    return 1 if _is_serial.get() else pa.cpu_count()


def spread(job: Callable[[Item], Result], items: Sequence[Item], title: str) -> list[Result]:
    """Runs `job` on each item, on all cores, and returns the results in order. `title` labels the progress bar.

    Threads are enough for that, since numpy, Arrow, scipy and rapidfuzz release the GIL.
    """
    if len(items) < 2 or _is_serial.get():
        return [job(item) for item in items]
    pool = ThreadPoolExecutor(pa.cpu_count())
    try:
        return list(progress(pool.map(job, items), title, len(items)))
    finally:
        pool.shutdown(cancel_futures=True)


def streamed(job: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `spread`, but yields the results one by one. It computes only a few ahead, which bounds the memory."""
    with ThreadPoolExecutor(cores()) as pool:
        ahead: deque[Future[Result]] = deque()
        for item in items:
            ahead.append(pool.submit(job, item))
            if len(ahead) > 2 * cores():
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)


@contextmanager
def serially() -> Iterator[None]:
    """Keeps `spread` in the calling thread. For a handful of records, starting threads takes longer than the work."""
    token = _is_serial.set(True)
    try:
        yield
    finally:
        _is_serial.reset(token)


def batches(count: int, size: int) -> list[slice]:
    """Slices that cover `count` items. There is always at least one, so that their results can be concatenated."""
    return [slice(start, start + size) for start in range(0, max(count, 1), size)]


def shares(count: int, most: int) -> list[slice]:
    """Batches for `spread`: as long as `most` allows, and equally many for each core.

    Every numpy call passes the GIL to another thread, which takes as long as thousands of items do. With short batches,
    two threads are no faster than one.
    """
    rounds = ceil(max(count, 1) / (most * cores()))
    return batches(count, max(ceil(count / (rounds * cores())), min(most, SHORTEST_SHARE)))
