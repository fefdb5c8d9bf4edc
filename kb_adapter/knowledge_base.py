"""A wiki, a passages file or a store, opened for search."""

import hashlib
import json
import logging
import threading
import time
from contextlib import suppress
from datetime import date
from pathlib import Path

from kb_adapter.base.errors import Outage, QuCoError
from kb_adapter.base.problems import Problem, log_some
from kb_adapter.base.storage import cache_home
from kb_adapter.content.passages import Passage
from kb_adapter.index.cache_items import Label, label_of, note_use, remove, write_label
from kb_adapter.index.report import Info, broken_links, info_of
from kb_adapter.index.segment import Segment
from kb_adapter.index.segments import SegmentCache, Stamps
from kb_adapter.index.snapshot import Snapshot
from kb_adapter.index.sources import Source
from kb_adapter.search.ranking import Recipe, Searcher

log = logging.getLogger(__name__)

CACHE_FORMAT = 5  # raise it when pages, chunks or terms are made differently

_SECONDS_BETWEEN_NOTES = 60  # of its use, which decide what the cache evicts


class KnowledgeBase:
    """Made by `open_kb`. Its indexes are in the cache folder, and follow every edit."""

    def __init__(self, source: Source, recipe: Recipe, as_of: date | None) -> None:
        self._source, self._recipe, self._as_of = source, recipe, as_of
        self._cache = SegmentCache(_folder_for(source, CACHE_FORMAT))
        self._lock = threading.Lock()
        self._scanned: Stamps = {}
        self._indexed: Stamps | None = None  # the latest scan that has been dealt with
        self._served: tuple[list[Segment], Stamps] = [], {}
        self._searcher: Searcher | None = None
        self._told: set[Problem] = set()
        self._next_note = 0.0
        try:
            self.searcher()
        except Outage as error:  # of a folder whose files were all skipped, say why
            causes = [*sorted(self._told), *source.unread()[0]][:3]
            raise Outage("; ".join(map(str, (error, *causes)))) from error
        source.skips_bad_records = True  # or what the same edit has deleted would still be served
        self.place = source.path, source.working_folder

    def search(self, query: str, k: int = 3, *, target_section: str | None = None) -> list[Passage]:
        """At most `k` passages, best first; with `target_section`, only from under that heading."""
        return self.searcher().search(query, k, target_section) if k > 0 else []

    def info(self) -> Info:
        return info_of(self.current(), self._source)

    def current(self) -> Snapshot:
        """For QuCo's own use. It is the same object until a file or the day changes."""
        return self.searcher().snapshot

    def unindexed_bytes(self) -> int:
        """For QuCo's own use: the size of the files that have changed since the last snapshot."""
        with self._lock:
            self._scan()
            changed = (
                ()
                if self._indexed is self._scanned
                else self._scanned.items() - self._served[1].items()
            )
            return sum(int(stamp.split()[0]) for _, stamp in changed)

    def searcher(self, reads: bool = True) -> Searcher:
        """For QuCo's own use: that of the current snapshot. Without any text, it is an `Outage`.

        Unless it `reads`, files stay as they were in the last one, but for those that are gone.
        """
        with self._lock:
            self._scan()
            day, served = self._as_of or date.today(), self._served
            read = self._catch_up() if reads else []
            self._drop_deleted()
            searcher = self._searcher
            if not searcher or self._served is not served or searcher.snapshot.day != day:
                searcher = self._searcher = self._renewed(day, read)
            if time.monotonic() >= self._next_note:
                self._next_note = time.monotonic() + _SECONDS_BETWEEN_NOTES
                note_use(self._cache.folder)
            if not searcher.snapshot.has_text:
                raise self._empty("text")
            return searcher

    def _scan(self) -> None:
        if (stamps := self._source.scan()) is not None and stamps != self._scanned:
            self._scanned = stamps
        if not self._scanned:  # as where a mount is lost, so the index waits for its return
            raise self._empty("Markdown, text or document files")

    def _catch_up(self) -> list[str]:
        """Gives the files that had to be read."""
        if self._indexed is self._scanned:
            return []
        self._label()
        segments, read = self._cache.in_step_with(self._scanned, self._source.read)
        self._served, self._indexed = (segments, self._scanned), self._scanned
        return read

    def _drop_deleted(self) -> None:
        segments, stamps = self._served
        if stamps is not self._scanned and not stamps.keys() <= self._scanned.keys():
            self._served = (
                segments,
                {file: stamps[file] for file in stamps if file in self._scanned},
            )

    def _renewed(self, day: date, read: list[str]) -> Searcher:
        snapshot = Snapshot(self._cache, *self._served, day)
        # A running program tells each fault once. Links are looked up only as a page is read.
        problems = {*self._source.problems, *snapshot.problems}
        fresh = set(filter(None, read))
        pages = (page for page, entry in snapshot.live.items() if entry.file in fresh)
        log_some([*sorted(problems - self._told), *broken_links(snapshot, pages)])
        self._told = problems
        return Searcher(snapshot, self._recipe)

    def _label(self) -> None:
        """The first index in this format replaces those in earlier ones, with their old text."""
        label = Label(CACHE_FORMAT, str(self._source.absolute))
        if label_of(self._cache.folder) != label:
            write_label(self._cache.folder, label)
            for earlier in (_folder_for(self._source, number) for number in range(CACHE_FORMAT)):
                if earlier.is_dir():
                    with suppress(QuCoError):
                        remove("kb", earlier, waits=False)

    def _empty(self, lacking: str) -> Outage:
        return Outage(f"{self._source.path}: the knowledge base is empty: it holds no {lacking}")


def _folder_for(source: Source, cache_format: int) -> Path:
    # Sources are named as the path was written, so each spelling has its own index.
    identity = json.dumps([cache_format, str(source.absolute), str(source.path)])
    return cache_home() / "kb" / hashlib.sha256(identity.encode()).hexdigest()[:24]
