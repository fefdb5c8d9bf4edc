"""Talks to one server: at its pace, within a deadline, and never twice for the same query."""

import json
import re
import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any

from kb_adapter.base.backoff import backoff, retry_after
from kb_adapter.base.breaker import Breaker
from kb_adapter.base.json_cache import JsonCache
from kb_adapter.base.storage import cache_home
from kb_adapter.base.web import JsonSession, NoReply, checked_url, printable_url
from quco.base.concurrency import in_background
from quco.infinigram.corpus import CorpusUnavailable
from quco.infinigram.remote.pace import Pace

_CACHE_BYTES = 256_000_000
_FIRST_BACKOFF_SECONDS = 0.1
_CONNECTIONS = 16
_MAX_REPLY_BYTES = 16_000_000
_KEEP_SECONDS = 30 * 86_400  # hosted indexes never change; our own server asks for less
_TOO_FAST = 403, 429
_LATE = "no reply in time"

Query = dict[str, Any] | None  # None asks for the list of indexes


@dataclass(frozen=True)
class Patience:
    seconds: float  # for a query, with its wait for a turn and its retries
    probe_seconds: float  # for the query that tests whether a failed server is back
    retries: int
    pace: Pace  # shared by all of this process's clients


OWN_SERVER = Patience(3, 0.3, 3, Pace(0))
# It publishes no limit. Other clients leave about a second between two requests.
HOSTED = Patience(60, 2, 5, Pace(1))


class _Passing(Exception):
    """A failure that another attempt may not have."""

    def __init__(self, cause: str, wait: float | None = None) -> None:
        super().__init__(cause)
        self.wait = wait or 0


class Service:
    def __init__(self, url: str, patience: Patience) -> None:
        self._url, self._patience = checked_url(url, "a corpus with '://'"), patience
        self.name = f"the corpus at {printable_url(url)}"
        self._session = JsonSession(_MAX_REPLY_BYTES)
        self._cache = JsonCache(cache_home() / "infinigram", _CACHE_BYTES)
        self._slots = threading.Semaphore(_CONNECTIONS)
        self._breaker = Breaker(self._unavailable)
        self._under_way: dict[str, Future[Any]] = {}
        self._lock = threading.Lock()

    def ask(self, query: Query) -> Any:
        if _is_reply(cached := self._cache.get([self._url, query]), query):
            return cached
        key, is_probe = json.dumps(query), self._breaker.admit()
        with self._lock:
            if key not in self._under_way:
                # On a thread, as no socket time-out bounds a name look-up or a trickling header.
                self._under_way[key] = in_background(partial(self._fetch, key, query))
            reply = self._under_way[key]
        patience = self._patience
        try:
            return reply.result(
                min(patience.seconds, patience.probe_seconds) if is_probe else patience.seconds
            )
        except (_Passing, TimeoutError) as error:
            with self._lock:  # whoever asks next must not wait for a thread that hangs
                self._under_way.pop(key, None)
            raise self._breaker.trip(str(error) or _LATE) from None

    def _fetch(self, key: str, query: Query) -> Any:
        try:
            reply, keep_seconds = self._request_with_retries(query)
            self._breaker.reset()
            # A refusal of this query, which may come with status 200, is no outage.
            if isinstance(reply, dict) and "error" in reply:
                raise self._unavailable(str(reply["error"])[:200])
            self._cache.set([self._url, query], reply, keep_seconds)
            return reply
        finally:
            with self._lock:
                self._under_way.pop(key, None)

    def _request_with_retries(self, query: Query) -> tuple[Any, int]:
        patience = self._patience
        deadline = time.monotonic() + patience.seconds
        pauses = backoff(_FIRST_BACKOFF_SECONDS, patience.retries)
        # A long queue is no outage, so it must not use up the time that a reply needs.
        if not patience.pace.take_turn(deadline - patience.seconds / 2):
            raise self._unavailable("too many queries are waiting; raise corpus_timeout")
        while True:
            try:
                with self._slots:
                    return self._request(query, deadline)
            except _Passing as failure:
                pause = max(next(pauses, patience.seconds), failure.wait)
                if time.monotonic() + pause >= deadline:
                    raise
                time.sleep(pause)
                if not patience.pace.take_turn(deadline):
                    raise

    def _request(self, query: Query, deadline: float) -> tuple[Any, int]:
        method, seconds = "POST" if query else "GET", deadline - time.monotonic()
        if seconds <= 0:
            raise _Passing(_LATE)
        try:
            status, headers, reply = self._session.exchange(method, self._url, seconds, json=query)
        except NoReply as error:
            raise _Passing(str(error)) from error
        if status in _TOO_FAST:
            self._patience.pace.slow_down()
        refused = status in (200, 400) and isinstance(reply, dict) and "error" in reply
        if not refused and (status != 200 or not _is_reply(reply, query)):
            problem = "an unreadable reply" if status == 200 else f"status {status}"
            raise _Passing(problem, retry_after(headers))
        max_age = re.search(r"max-age=(\d{1,9})", headers.get("Cache-Control", ""))
        return reply, int(max_age[1]) if max_age else _KEEP_SECONDS

    def _unavailable(self, cause: str) -> CorpusUnavailable:
        return CorpusUnavailable(f"{self.name} cannot answer: {cause}")


def _is_reply(reply: object, query: Query) -> bool:
    if query is None:
        return isinstance(reply, list) and bool(reply)
    if not isinstance(reply, dict):
        return False
    if query["query_type"] == "count":
        return type(reply.get("count")) is int and reply["count"] >= 0
    return isinstance(reply.get("documents"), list)
