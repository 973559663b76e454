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

SHORTEST_SHARE = 16_384  # the smallest batch that is worth a thread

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
    """Makes `spread` run in the calling thread. For a few records, starting threads takes longer than the work."""
    token = _is_serial.set(True)
    try:
        yield
    finally:
        _is_serial.reset(token)


def batches(count: int, size: int) -> list[slice]:
    """Splits `count` items into slices of `size`. Returns one slice even for 0, so that `np.concatenate` works."""
    return [slice(start, start + size) for start in range(0, max(count, 1), size)]


def shares(count: int, most: int) -> list[slice]:
    """Splits `count` items into long batches of at most `most` items, so that each core gets the same number.

    Each numpy call hands the GIL to another thread, which costs as much as processing thousands of items. With short
    batches, two threads are therefore no faster than one.
    """
    rounds = ceil(max(count, 1) / (most * cores()))
    return batches(count, max(ceil(count / (rounds * cores())), min(most, SHORTEST_SHARE)))
