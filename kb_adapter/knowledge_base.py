"""A wiki or a passages file, opened for search."""

import hashlib
import json
import logging
import os
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from kb_adapter.errors import QuCoError
from kb_adapter.pages import PAGE_KINDS, Page, files_under, read_pages, read_wiki
from kb_adapter.passages import Passage, passages_of
from kb_adapter.storage import cache_home, cached_folder
from kb_adapter.words import phrase_key

log = logging.getLogger(__name__)

CACHE_FORMAT = 2  # raise it when pages, passages or terms are made differently

_MAX_NAMES = 32  # of one page
_SECONDS_BETWEEN_REPORTS = 3

T = TypeVar("T")


class KnowledgeBase:
    """Its indexes are built on first use, kept in the cache folder and rebuilt after a change."""

    def __init__(self, path: Path) -> None:
        from kb_adapter.bm25 import BM25Store, write_store

        if not path.exists():
            raise QuCoError(f"{path}: no such knowledge base folder or file")
        self.path = path
        self._files = files_under(path, PAGE_KINDS) if path.is_dir() else [path]
        if not self._files:
            raise QuCoError(f"{path}: the wiki is empty: it holds no Markdown or text files")
        self._shelf = cache_home() / "kb" / _digest([str(path.resolve()), str(path)])
        self._edition = _digest([CACHE_FORMAT, *map(_file_state, self._files)])

        def build(folder: Path) -> None:
            pages = list(self.pages())
            passages = [passage for page in pages for passage in passages_of(page)]
            if not passages:
                raise QuCoError(f"{path}: the knowledge base is empty: it holds no text")
            write_store(passages, folder)
            (folder / "titles.json").write_text(json.dumps(_other_names(pages)))

        def load(folder: Path) -> tuple[BM25Store, dict[str, list[str]]]:
            return BM25Store(folder), dict(json.loads((folder / "titles.json").read_text()))

        self._store, self._other_names = self.cached("search", build, load)
        #: The `phrase_key` of every title and alias.
        self.titles = self._other_names.keys()

    def search(self, query: str, k: int = 3) -> list[Passage]:
        return self._store.search(query, k)

    def other_names(self, name: str) -> list[str]:
        """The title and aliases of the page that has this name, if it has aliases."""
        return self._other_names.get(phrase_key(name), [])

    def pages(self) -> Iterator[Page]:
        pages = read_wiki(self._files) if self.path.is_dir() else read_pages(self.path)
        last_report = time.monotonic()
        for number, page in enumerate(pages, 1):
            yield page
            if time.monotonic() - last_report > _SECONDS_BETWEEN_REPORTS:
                log.info("%s pages read", f"{number:,}")
                last_report = time.monotonic()

    def cached(self, name: str, build: Callable[[Path], object], load: Callable[[Path], T]) -> T:
        """Load something derived from the pages, building it if it is missing or damaged."""

        def announce_and_build(folder: Path) -> None:
            log.info("Building the %s index of %s", name, self.path)
            build(folder)

        folder = cached_folder(self._shelf / name, self._edition, announce_and_build)
        try:
            return load(folder)
        except (OSError, ValueError, EOFError, QuCoError) as error:
            log.warning("The cached %s index is damaged and is built again: %s", name, error)
            shutil.rmtree(folder, ignore_errors=True)
            return load(cached_folder(self._shelf / name, self._edition, announce_and_build))


def open_kb(path: str | os.PathLike[str]) -> KnowledgeBase:
    """Open a folder of Markdown, or a file of passages with `title` and `text`."""
    return KnowledgeBase(Path(path).expanduser())


def _other_names(pages: list[Page]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for page in pages:
        names = [page.title, *page.aliases][:_MAX_NAMES]
        # Prose leaves out the qualifier of a title such as "Move (1970 film)".
        for key in filter(None, map(phrase_key, (page.title.partition(" (")[0], *names))):
            found[key] = found.get(key) or (names if page.aliases else [])
    return found


def _file_state(path: Path) -> tuple[str, int, int, int]:
    state = path.stat()
    return str(path), state.st_size, state.st_mtime_ns, state.st_ctime_ns


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]
