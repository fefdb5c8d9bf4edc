"""A circuit breaker: a server that has failed is left alone, so that an answer waits only once."""

import time
from collections.abc import Callable

from kb_adapter.base.errors import Outage

PAUSE_SECONDS = 5.0


class Breaker:
    def __init__(self, outage: Callable[[str], Outage] = Outage) -> None:
        self._outage = outage
        self._failure: tuple[float, str] | None = None  # since when, and why

    def admit(self) -> bool:
        """Raises during a pause. True for the one call after it, which tries the server again."""
        if not (failure := self._failure):
            return False
        since, cause = failure
        if time.monotonic() - since < PAUSE_SECONDS:
            raise self._outage(cause)
        self.trip(cause)
        return True

    def trip(self, cause: str) -> Outage:
        """Starts a pause, and gives the error to raise."""
        self._failure = time.monotonic(), cause
        return self._outage(cause)

    def reset(self) -> None:
        self._failure = None
