"""Takes entries from any thread, and has one thread of the process write them."""

import atexit
import logging
import os
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from sys import getsizeof
from typing import NamedTuple
from weakref import WeakValueDictionary

from kb_adapter.base.errors import QuCoError
from quco.log import storing
from quco.log.entry import Entry
from quco.log.file import Locked, limits_of, opened, prepare
from quco.log.rows import Scope, rows_of
from quco.results import Answer

log = logging.getLogger(__name__)

MAX_WAITING_BYTES = 128_000_000  # for each file
SWEEP_SECONDS = 60.0
_SWEEP_SECONDS_A_DAY = 864  # of `days`, so that a very short retention is kept as well
_TICK_SECONDS = 1.0
_BATCH_BYTES = 4_000_000
_OF_AN_OBJECT = 1000  # bytes, roughly: of an entry, a passage, a sentence or a claim
_GATHER_SECONDS, _SWEEPING_SECONDS, _EXIT_SECONDS = 0.2, 2.0, 10.0


class VerdictLog:
    def __init__(
        self, path: str | Path, days: float | None = None, max_mb: float | None = None
    ) -> None:
        """The limits belong to the file, and None leaves them as they are."""
        self.path = Path(path).expanduser().absolute()
        self.lost = 0
        self.on_lost: Callable[[int], object] = lambda count: None
        prepare(self.path, days, max_mb)
        self._queue = _scribe.queue_for(self.path)

    def add(self, entry: Entry) -> None:
        """Never waits for the disk, and never raises."""
        waiting = _Waiting(entry, _size_of(entry), self)
        if not _scribe.accept(self._queue, waiting):
            _scribe.lose(self._queue, [waiting], "it is not written as fast as answers come")

    def flush(self, timeout: float = _EXIT_SECONDS) -> bool:
        """Wait until all that was added is written or counted as lost. False if time ran out."""
        return _scribe.flush([self._queue], timeout)


class _Waiting(NamedTuple):
    entry: Entry
    size: int
    owner: VerdictLog


@dataclass(eq=False)
class _Queue:
    """Shared by all logs of this process that have the same file."""

    path: Path
    limits: tuple[float, ...] = ()  # as last read, for a file that takes its place
    waiting: deque[_Waiting] = field(default_factory=deque)
    size: int = 0
    losses: Counter[Scope] = field(default_factory=Counter)  # that the file does not know yet
    next_sweep: float = 0
    has_removed: bool = False  # since the file was last written anew
    emptied_in: int = 0  # the last round that wrote all that waited at its start


class _Scribe:
    _round: int

    def __init__(self) -> None:
        self._queues: WeakValueDictionary[object, _Queue] = WeakValueDictionary()
        self._start_afresh()
        atexit.register(self._finish)
        if hasattr(os, "register_at_fork"):
            # A child would inherit SQLite's belief that this process holds the file's lock.
            os.register_at_fork(
                before=lambda: self._writing.acquire(),
                after_in_parent=lambda: self._writing.release(),
                after_in_child=self._start_afresh,
            )

    def queue_for(self, path: Path) -> _Queue:
        with self._changed:
            queue = self._queues.setdefault(path, _Queue(path))
            queue.next_sweep = 0
            self._call_for(queue)
        return queue

    def accept(self, queue: _Queue, waiting: _Waiting) -> bool:
        with self._changed:
            if queue.size + waiting.size > MAX_WAITING_BYTES:
                return False
            queue.waiting.append(waiting)
            queue.size += waiting.size
            self._call_for(queue)
        return True

    def lose(self, queue: _Queue, lost: Sequence[_Waiting], cause: str) -> None:
        with self._changed:
            is_news = not queue.losses
            queue.losses.update(Scope.of(one.entry) for one in lost)
            for one in lost:
                one.owner.lost += 1
            self._call_for(queue)
        if is_news:
            log.warning("the verdict log is losing records: %s", cause)
        for owner, count in Counter(one.owner for one in lost).items():
            with suppress(Exception):
                owner.on_lost(count)

    def flush(self, queues: Sequence[_Queue], timeout: float) -> bool:
        with self._changed:
            begun, self._is_awaited = self._round, True
            for queue in queues:
                self._call_for(queue)
            self._changed.notify_all()
            return self._changed.wait_for(
                lambda: all(queue.emptied_in > begun for queue in queues), timeout
            )

    def _start_afresh(self) -> None:
        self._changed, self._writing = threading.Condition(), threading.Lock()
        self._due: set[_Queue] = set()  # it keeps them alive after their logs have gone
        self._is_running = self._is_awaited = False
        self._round = 0
        for queue in self._queues.values():  # what waits in a parent is the parent's to write
            queue.waiting, queue.losses, queue.size, queue.emptied_in = deque(), Counter(), 0, 0

    def _call_for(self, queue: _Queue) -> None:
        if not self._due:
            self._changed.notify_all()
        self._due.add(queue)
        if not self._is_running:
            with suppress(RuntimeError):  # no thread is to be had; the next call tries again
                threading.Thread(target=self._run, name="quco-log", daemon=True).start()
                self._is_running = True

    def _run(self) -> None:
        while True:
            self._do_a_round()

    def _do_a_round(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._due, _TICK_SECONDS)
            self._changed.wait_for(lambda: self._is_awaited, _GATHER_SECONDS)
            queues, self._due, self._is_awaited = list(self._queues.values()), set(), False
            self._round += 1
        for queue in queues:
            try:
                with self._writing:
                    self._write(queue)
                    self._sweep(queue)
            except Locked:
                queue.next_sweep = 0
                with self._changed:
                    self._due.add(queue)
                continue
            except Exception as error:  # this thread must outlive whatever a disk does
                log.debug("%s", _cause_of(error))
            with self._changed:
                queue.emptied_in = self._round
                self._changed.notify_all()

    def _write(self, queue: _Queue) -> None:
        left = len(queue.waiting)
        while left > 0:
            batch = self._batch_of(queue)
            try:
                self._store(queue, batch)
            except Locked:
                with self._changed:
                    queue.waiting.extendleft(reversed(batch))
                raise
            except Exception as error:
                self.lose(queue, batch, _cause_of(error))
            with self._changed:
                queue.size -= sum(one.size for one in batch)
            left -= len(batch)
        if queue.losses:
            self._store(queue, [])

    def _batch_of(self, queue: _Queue) -> list[_Waiting]:
        batch, size = [], 0
        with self._changed:
            while queue.waiting and size < _BATCH_BYTES:
                batch.append(queue.waiting.popleft())
                size += batch[-1].size
        return batch

    def _store(self, queue: _Queue, batch: Sequence[_Waiting]) -> None:
        records = [rows_of(one.entry) for one in batch]
        with self._changed:
            losses = queue.losses.copy()
        if not queue.path.exists():  # someone has moved it away, to start a new one
            prepare(queue.path, *queue.limits)
        with opened(queue.path) as db:
            storing.append(db, records, losses)
        with self._changed:
            queue.losses -= losses
        queue.next_sweep = 0

    def _sweep(self, queue: _Queue) -> None:
        """A long backlog of old records is removed over several rounds, between new ones."""
        if (start := time.monotonic()) < queue.next_sweep:
            return
        queue.next_sweep = start + SWEEP_SECONDS
        with opened(queue.path) as db:
            days, max_mb = queue.limits = limits_of(db)
            queue.next_sweep = start + min(SWEEP_SECONDS, days * _SWEEP_SECONDS_A_DAY)
            while storing.expire(db, days) or storing.shrink(db, max_mb):
                queue.has_removed = True
                if time.monotonic() > start + _SWEEPING_SECONDS:
                    queue.next_sweep = 0
                    with self._changed:
                        self._due.add(queue)
                    return
            if queue.has_removed:
                storing.rewrite(db)
                queue.has_removed = False
            storing.empty_journal(db)

    def _finish(self) -> None:
        with self._changed:
            queues = [queue for queue in self._queues.values() if queue.size or queue.losses]
        if not self.flush(queues, _EXIT_SECONDS):
            log.warning("the verdict log could not be written in time, and lacks the last records")


def _size_of(entry: Entry) -> int:
    """Of the memory that it holds while it waits."""
    report, passages = entry.report, list(entry.documents)
    sentences = list(report.sentences)
    if isinstance(report, Answer):
        sentences += (*report.rejected, *report.dropped)
        passages += (passage for one in report.retrievals for passage in one.passages)
    objects = 1 + len(passages) + sum(1 + len(sentence.claims) for sentence in sentences)
    texts = entry.question, report.text, *(passage.text for passage in passages)
    return objects * _OF_AN_OBJECT + 2 * getsizeof(report.text) + sum(map(getsizeof, texts))


def _cause_of(error: Exception) -> str:
    """Another library's message may quote the user's text."""
    return str(error) if isinstance(error, QuCoError) else type(error).__name__


_scribe = _Scribe()
