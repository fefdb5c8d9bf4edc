"""The line in which the sentences of all requests wait for the detector."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from kb_adapter.base.errors import QuCoError
from quco.base.concurrency import waited

THREADS = 4  # for one input; more gain little

_FIRST_GUESS = 0.1  # seconds for a reading
_INERTIA = 0.95


class Line:
    def __init__(self) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self.threads = min(cores or 1, THREADS)
        # More at once would be no faster, and each takes memory.
        self._lanes = max((cores or 1) // THREADS, 1)
        self._free = threading.Semaphore(self._lanes)
        self._seconds = _FIRST_GUESS

    def seconds_for(self, readings: int) -> float:
        return readings * self._seconds / self._lanes

    @contextmanager
    def turn(self, patience: float) -> Iterator[None]:
        if (left := patience - (waited.get() or 0)) <= 0 or not self._free.acquire(timeout=left):
            raise QuCoError(f"the detector was busy for over {patience:g} seconds")
        started = time.monotonic()
        try:
            yield
        finally:
            took = time.monotonic() - started
            self._seconds = _INERTIA * self._seconds + (1 - _INERTIA) * took
            self._free.release()


def the_line() -> Line:
    return _line_of(os.getpid())


@cache
def _line_of(process: int) -> Line:
    """In a fork, the turns that its parent's threads held would never end."""
    return Line()
