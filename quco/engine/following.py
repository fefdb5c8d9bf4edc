"""Follows a knowledge base through its edits."""

import logging
import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from kb_adapter import KnowledgeBase
from kb_adapter.base.errors import Outage, QuCoError
from kb_adapter.opening import open_local
from kb_adapter.search.combined import Member
from quco.engine.checkers import Part, State, state_of

log = logging.getLogger(__name__)

MAX_AWAITED_BYTES = 64_000  # of changed files, which a server's request waits for

_NICENESS = 10


class Followed:
    def __init__(self, member: Member, is_served: bool) -> None:
        """A server's requests do not wait while large files are indexed."""
        self.member, self._is_served = member, is_served
        self._latest: Part | None = None
        self._lock = threading.Lock()
        self._indexing: threading.Thread | None = None
        self._is_catching_up = False  # with what the other process has indexed

    def current(self) -> Part:
        if self._is_catching_up and self._latest:
            return self._latest
        with self._lock:
            try:
                return self._part_of(self._state())
            except QuCoError as error:
                if not self._latest:
                    raise
                raise Outage(f"the knowledge base is down: {error}") from error

    def _part_of(self, state: State) -> Part:
        if not self._latest or self._latest.state is not state:
            self._latest = Part(self.member, state)
        return self._latest

    def _state(self) -> State:
        if not (self._is_served and self._latest and isinstance(self.member.kb, KnowledgeBase)):
            return state_of(self.member)
        kb = self.member.kb
        with self.member.discreet():
            if not self._indexing and kb.unindexed_bytes() > MAX_AWAITED_BYTES:
                self._indexing = threading.Thread(target=self._index, args=[kb], daemon=True)
                self._indexing.start()
            return kb.searcher(reads=not self._indexing)

    def _index(self, kb: KnowledgeBase) -> None:
        """In another process, since a thread would take the interpreter from every request."""
        log.info("A knowledge base has changed, and is indexed in the background")
        path, folder = kb.place
        with suppress(OSError):  # whatever it leaves undone is done below
            subprocess.run(
                [sys.executable, "-P", "-m", __name__, str(path)],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=False,
            )
        self._is_catching_up = True
        try:
            with self._lock, suppress(QuCoError):  # the next request meets it again
                self._part_of(kb.searcher())
        finally:
            self._is_catching_up, self._indexing = False, None


def _index_ahead(path: Path) -> None:
    """Into the cache, where the server finds it."""
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    member = Member(open_local(path, retriever="bm25", skips_bad_records=True))
    Part(member, state_of(member))


if __name__ == "__main__":
    _index_ahead(Path(sys.argv[1]))
