"""Long work in the background, so that the page can show its progress."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

log = logging.getLogger("evodedup")

WAIT = 0.15  # seconds that a request waits for the result before showing the progress page


class Task:
    """Runs `work(task)` in a thread, and collects its log. `work` increments `task.done` after each of `steps`."""

    def __init__(self, work: Callable[["Task"], Any], *steps: str) -> None:
        self.steps, self.done, self.notes = steps, 0, list[logging.LogRecord]()
        self.future, self.started = Future[Any](), time.monotonic()
        # Use a daemon thread, since an executor's threads would keep the process alive after Ctrl-C.
        self.thread = threading.Thread(target=self.perform, args=[work], daemon=True)
        self.thread.start()

    @property
    def seconds(self) -> int:
        return int(time.monotonic() - self.started)

    def filter(self, record: logging.LogRecord) -> bool:
        """Acts as a logging filter: saves the log records of this task's thread in `notes`, and drops none."""
        if record.thread == self.thread.ident:
            self.notes.append(record)
        return True

    def value(self) -> Any:
        """What the work returned. Raises what it raised, or `Busy` if it is still running."""
        if not wait([self.future], WAIT).done:
            raise Busy(self)
        return self.future.result()

    def perform(self, work: Callable[["Task"], Any]) -> None:
        log.addFilter(self)
        try:
            self.future.set_result(work(self))
        except Exception as error:
            self.future.set_exception(error)
        finally:
            log.removeFilter(self)


class Busy(Exception):
    """Raised when a task's result is not ready yet. `args[0]` is the running `Task`."""
