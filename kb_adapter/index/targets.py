"""Finds the page that a link means. It knows only the wiki's pages, so no link leads outside."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache

from kb_adapter.content.file_names import stem_of
from kb_adapter.index.keys import link_key
from kb_adapter.index.segment import Entry

_FOLDER_PAGES = ("index", "readme")  # a link to their folder leads to them


class Targets:
    def __init__(self, entries: Mapping[int, Entry]) -> None:
        self._entries = entries
        self._from_folder = lru_cache(1 << 16)(self._look_up)
        # Of two pages with one name, the one nearer to the root is meant.
        self._by_path: dict[str, int] = {}
        self._by_file_name: defaultdict[str, list[tuple[str, int]]] = defaultdict(list)
        self._by_name: dict[str, int] = {}
        ordered = sorted(entries.items(), key=lambda item: (item[1].path.count("/"), item[1].path))
        for page, entry in ordered:
            key = link_key(entry.path)
            self._by_path[entry.path] = page
            self._by_file_name[key.rpartition("/")[2]].append((key, page))
            self._by_name.setdefault(link_key(entry.names[0]), page)
        for page, entry in ordered:
            for alias in entry.names[1:]:
                self._by_name.setdefault(link_key(alias), page)
        for page, entry in ordered:
            folder, _, name = link_key(entry.path.replace("_index", "index")).rpartition("/")
            if folder and name in _FOLDER_PAGES:
                self._by_file_name[folder.rpartition("/")[2]].append((folder, page))
            elif "%" in name or "___" in entry.path:
                self._by_name.setdefault(link_key(stem_of(entry.path)), page)

    def find(self, target: str, origin: int | None = None) -> int | None:
        """By its path from the linking page or the root, its path's end, its title or an alias."""
        if not target:
            return origin
        folder = "" if origin is None else self._entries[origin].path.rpartition("/")[0]
        return self._from_folder(target, folder)

    def _look_up(self, target: str, folder: str) -> int | None:
        relative = posixpath.normpath(posixpath.join(folder, target.replace("\\", "/")))
        for path in (relative, f"{relative}.md"):
            if path in self._by_path:
                return self._by_path[path]
        key = link_key(target)
        namesakes = self._by_file_name.get(key.rpartition("/")[2], ())
        for wanted in (link_key(relative), key.lstrip("/")) if namesakes else ():
            for path, page in namesakes:
                if path == wanted:
                    return page
        endings = (page for path, page in namesakes if path.endswith(f"/{key}"))
        return next(endings, self._by_name.get(key))
