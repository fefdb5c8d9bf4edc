"""Gives a folder its vectors without holding up a search: until they are there, words serve."""

import logging
import threading
import weakref
from collections.abc import Callable
from functools import partial

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.languages import ENGLISH
from kb_adapter.dense.meaning import alike, rows_of, vectors_name
from kb_adapter.dense.models import Embedder
from kb_adapter.index.snapshot import Snapshot
from kb_adapter.search.ranking import Meaning

log = logging.getLogger(__name__)

# The most chunks that are waited for: on opening, and after an edit, which holds up searches.
AT_OPENING, AFTER_AN_EDIT = 2500, 100


class _Unwanted(Exception):
    """Nobody will search this snapshot any more."""


class InBackground:
    """A `Recipe`'s `meaning_in`."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self.latest: Snapshot | None = None

    def __call__(self, snapshot: Snapshot) -> Meaning:
        limit, self.latest = AFTER_AN_EDIT if self.latest else AT_OPENING, snapshot
        meaning, name = Meaning(), vectors_name(self._embedder)
        if self._embedder.reads_only_english and not _is_english(snapshot):
            return meaning
        work = partial(_fill, meaning, snapshot, self._embedder)
        new = (one for one in snapshot.segments if not snapshot.cache.has_derived(one, name))
        if sum(len(segment.chunks) for segment in new) <= limit:
            work(lambda: None)
        else:
            log.info("Searching by words until the pages are embedded")
            check = partial(_require_wanted, weakref.ref(self), snapshot)
            threading.Thread(target=work, args=[check], name="quco-embedding").start()
        return meaning


def _fill(
    meaning: Meaning, snapshot: Snapshot, embedder: Embedder, check: Callable[[], None]
) -> None:
    try:
        parts = [rows_of(segment, snapshot, embedder, check) for segment in snapshot.segments]
        meaning.alike = partial(alike, embedder, snapshot, parts)
    except _Unwanted:
        pass  # what it has embedded is in the cache for the next time
    except (OSError, QuCoError) as error:
        log.warning("Searching by words alone, as the pages cannot be embedded: %s", error)


def _require_wanted(owner: Callable[[], InBackground | None], snapshot: Snapshot) -> None:
    """A daemon thread would crash inside ONNX Runtime at the program's end, so this one stops."""
    if not (threading.main_thread().is_alive() and (one := owner()) and one.latest is snapshot):
        raise _Unwanted


def _is_english(snapshot: Snapshot) -> bool:
    """To an English model, all texts in another language look alike."""
    entries = snapshot.live.values()
    english = sum(entry.chunks for entry in entries if entry.language == ENGLISH)
    return 2 * english >= sum(entry.chunks for entry in entries)
