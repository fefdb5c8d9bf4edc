"""Talks to one server, so that a sick one costs an answer seconds and not minutes."""

import random
import re
import threading
import time
from typing import Any

from kb_adapter.json_cache import JsonCache
from kb_adapter.storage import cache_home
from kb_adapter.web import JsonSession, NoReply, checked_url, printable_url
from quco.concurrency import in_background
from quco.infinigram.corpus import CorpusUnavailable

_CACHE_BYTES = 256_000_000
PATIENCE_SECONDS = 3.0  # for a query, with its retries
PROBE_SECONDS = 0.3  # for the query that tests whether a failed server is back
PAUSE_SECONDS = 5.0  # without any query, after a failure
_FIRST_BACKOFF_SECONDS = 0.1
_ATTEMPTS = 4
_CONNECTIONS = 16
_MAX_REPLY_BYTES = 16_000_000
_KEEP_SECONDS = 30 * 86_400  # hosted indexes never change; our own server asks for less


class _Passing(Exception):
    """A failure that another attempt may not have."""

    def __init__(self, cause: str, wait: float = 0) -> None:
        super().__init__(cause)
        self.wait = wait


class Service:
    def __init__(self, url: str) -> None:
        self._url = checked_url(url, "a corpus with '://'")
        self.name = f"the corpus at {printable_url(url)}"
        self._session = JsonSession(_MAX_REPLY_BYTES)
        self._cache = JsonCache(cache_home() / "infinigram", _CACHE_BYTES)
        self._slots = threading.Semaphore(_CONNECTIONS)
        self._outage: tuple[float, str] | None = None  # the circuit breaker: since when, and why

    def ask(self, query: dict[str, Any] | None) -> Any:
        """The reply to a query, or for None the list of indexes."""
        if _is_reply(cached := self._cache.get([self._url, query]), query):
            return cached
        if outage := self._outage:
            if time.monotonic() - outage[0] < PAUSE_SECONDS:
                raise self._unavailable(outage[1])
            self._outage = time.monotonic(), outage[1]  # this query alone goes through
        # On a thread, because no socket time-out bounds a name look-up or a trickling header.
        reply = in_background(lambda: self._ask_with_retries(query))
        try:
            return reply.result(PROBE_SECONDS if outage else PATIENCE_SECONDS)
        except (_Passing, TimeoutError) as error:
            cause = str(error) or "no reply in time"
            self._outage = time.monotonic(), cause
            raise self._unavailable(cause) from None

    def _ask_with_retries(self, query: dict[str, Any] | None) -> Any:
        deadline, attempt = time.monotonic() + PATIENCE_SECONDS, 0
        while True:
            try:
                with self._slots:
                    reply, keep_seconds = self._request(query, deadline)
                break
            except _Passing as failure:
                backoff = _FIRST_BACKOFF_SECONDS * 2**attempt * random.uniform(0.5, 1.5)
                pause, attempt = max(backoff, failure.wait), attempt + 1
                if attempt == _ATTEMPTS or time.monotonic() + pause > deadline:
                    raise
                time.sleep(pause)
        self._outage = None
        # A refusal of this query, which may come with status 200, is no outage.
        if isinstance(reply, dict) and "error" in reply:
            raise self._unavailable(str(reply["error"])[:200])
        self._cache.set([self._url, query], reply, keep_seconds)
        return reply

    def _request(self, query: dict[str, Any] | None, deadline: float) -> tuple[Any, int]:
        method, seconds = "POST" if query else "GET", deadline - time.monotonic()
        if seconds <= 0:
            raise _Passing("no reply in time")
        try:
            status, headers, reply = self._session.exchange(method, self._url, seconds, json=query)
        except NoReply as error:
            raise _Passing(str(error)) from error
        wait = headers.get("Retry-After", "")
        refused = status in (200, 400) and isinstance(reply, dict) and "error" in reply
        if not refused and (status != 200 or not _is_reply(reply, query)):
            problem = "an unreadable reply" if status == 200 else f"status {status}"
            raise _Passing(problem, float(wait) if wait.isdecimal() else 0)
        max_age = re.search(r"max-age=(\d{1,9})", headers.get("Cache-Control", ""))
        return reply, int(max_age[1]) if max_age else _KEEP_SECONDS

    def _unavailable(self, cause: str) -> CorpusUnavailable:
        return CorpusUnavailable(f"{self.name} cannot answer: {cause}")


def _is_reply(reply: object, query: dict[str, Any] | None) -> bool:
    if query is None:
        return isinstance(reply, list) and bool(reply)
    if not isinstance(reply, dict):
        return False
    if query["query_type"] == "count":
        return type(reply.get("count")) is int and reply["count"] >= 0
    return isinstance(reply.get("documents"), list)
