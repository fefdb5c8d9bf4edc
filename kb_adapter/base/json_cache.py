"""Keeps replies and vectors on disk, as JSON. A cache that fails is only a cache that misses."""

import hashlib
import json
import logging
import sqlite3
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import diskcache
from diskcache.core import DBNAME, MODE_RAW

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.storage import keep_private

log = logging.getLogger(__name__)

CACHE_FORMAT = 1

_FAILURES = (OSError, RecursionError, TypeError, ValueError, diskcache.Timeout, sqlite3.Error)


class _TextDisk(diskcache.Disk):  # type: ignore[misc]
    """Holds text in the database and nothing else.

    The stock class, and `JSONDisk` too, unpickles any row that claims to be a pickle
    (CVE-2025-69872), and reads or deletes any file that a row names.
    """

    def get(self, key: object, raw: bool) -> object:
        if not raw:
            raise ValueError("the cache holds a pickled key")
        return key

    def store(self, value: str, read: bool, key: object = None) -> tuple[int, int, None, str]:
        return 0, MODE_RAW, None, value

    def fetch(self, mode: int, filename: str | None, value: object, read: bool) -> str:
        if mode != MODE_RAW or not isinstance(value, str):
            raise ValueError("the cache holds a row that is not plain text")
        return value

    def remove(self, file_path: str) -> None:
        """No row of ours has a file."""


class JsonCache:
    def __init__(self, folder: Path, max_bytes: int = 1_000_000_000) -> None:
        self._folder, self._max_bytes = folder, max_bytes

    def get(self, request: object) -> Any:
        try:
            text = self._cache.get(_key(request)) if self._cache is not None else None
            return json.loads(text) if text else None
        except _FAILURES:
            return None

    def set(self, request: object, reply: object, seconds: float | None = None) -> None:
        try:
            if self._cache is not None:
                self._cache.set(_key(request), json.dumps(reply), expire=seconds)
        except _FAILURES as error:
            log.debug("A reply could not be cached: %s", error)

    def delete(self, request: object) -> None:
        with suppress(*_FAILURES):
            if self._cache is not None:
                self._cache.delete(_key(request))

    def clear(self) -> None:
        """The database stays, since other processes may have it open. No old row stays in it."""
        try:
            with self._opened() as cache:
                cache.clear()
            with closing(sqlite3.connect(self._folder / DBNAME)) as database:
                database.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
        except _FAILURES as error:
            raise QuCoError(f"{self._folder}: cannot be emptied: {error!r}") from error

    @cached_property
    def _cache(self) -> Any:
        try:
            return self._opened()
        except _FAILURES as error:
            log.warning("%s: nothing is cached here: %s", self._folder, error)
            return None

    def _opened(self) -> Any:
        keep_private(self._folder)
        return diskcache.Cache(self._folder, timeout=1, disk=_TextDisk, size_limit=self._max_bytes)


def _key(request: object) -> str:
    return hashlib.sha256(json.dumps([CACHE_FORMAT, request], sort_keys=True).encode()).hexdigest()
