"""Long work in the background, so that the page can show its progress."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any

log = logging.getLogger("evodedup")

PATIENCE = 0.15  # seconds that a request waits before it shows the progress instead


class Task:
    """Runs `work`, which is given this task to report its steps to, and collects what the library logs meanwhile."""

    def __init__(self, work: Callable[["Task"], Any], *steps: str) -> None:
        self.steps, self.done, self.notes = steps, 0, list[logging.LogRecord]()
        self.returned, self.started = None, time.monotonic()
        self.error: Exception | None = None
        self.thread = threading.Thread(target=self.perform, args=[work], daemon=True)
        self.thread.start()

    @property
    def seconds(self) -> int:
        return int(time.monotonic() - self.started)

    def filter(self, record: logging.LogRecord) -> bool:
        if record.thread == self.thread.ident:
            self.notes.append(record)
        return True

    def value(self) -> Any:
        """What the work returned. Raises what it raised, or `Busy`."""
        self.thread.join(PATIENCE)
        if self.thread.is_alive():
            raise Busy(self)
        if self.error:
            raise self.error
        return self.returned

    def perform(self, work: Callable[["Task"], Any]) -> None:
        log.addFilter(self)
        try:
            self.returned = work(self)
        except Exception as error:
            self.error = error
        finally:
            log.removeFilter(self)


class Busy(Exception):
    def __init__(self, task: Task) -> None:
        self.task = task
