"""The segments of one knowledge base. A page in one counts while its file has the same stamp."""

import json
import logging
import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.storage import cached_folder, own_paths, write_atomically, writing_in
from kb_adapter.index.cache_items import make_room, max_bytes, twins_of
from kb_adapter.index.erasing import copy_without
from kb_adapter.index.segment import Reading, Segment, write_segment

log = logging.getLogger(__name__)

Stamps = Mapping[str, str]  # by file
T = TypeVar("T")

_MANIFEST = "segments.json"
_FAMILY = 16  # characters of its name that a segment hands on to a copy
_MAX_MERGED_PAGES = 2000  # so that no single edit waits long
_SECONDS_BETWEEN_REPORTS = 3
_DAMAGE = (OSError, ValueError, EOFError, RecursionError)


class SegmentCache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._max_bytes = max_bytes()
        self._open: dict[str, Segment] = {}
        self._derived: WeakKeyDictionary[Segment, dict[str, Any]] = WeakKeyDictionary()

    def in_step_with(
        self, stamps: Stamps, read: Callable[[Stamps], Iterable[Reading]]
    ) -> tuple[list[Segment], list[str]]:
        """Segments that hold every file as it is now, and the files that had to be read."""
        segments = self._listed()
        if not _missing(segments, stamps) and not any(_outdated(s, stamps) for s in segments):
            return segments, []
        with writing_in(self.folder):
            segments = self._listed()  # another process may have done the work meanwhile
            missing = _missing(segments, stamps)
            fresh = _with_progress(read({file: stamps[file] for file in missing}))
            segments = self._rewrite(segments, stamps, fresh, len(missing))
        for twin in twins_of(self.folder):
            with suppress(QuCoError):  # whoever writes there erases them too
                SegmentCache(twin).erase_outdated(stamps, waits=False)
        make_room(self._max_bytes, self.folder)
        return segments, missing

    def erase_outdated(self, stamps: Stamps, *, waits: bool = True) -> None:
        with writing_in(self.folder, waits=waits):
            self._rewrite(self._listed(), stamps, (), 0)

    def has_derived(self, segment: Segment, name: str) -> bool:
        return name in self._derived.get(segment, ()) or (segment.folder / name / "whole").is_dir()

    def derived(
        self,
        segment: Segment,
        name: str,
        build: Callable[[Path], object],
        load: Callable[[Path], T],
    ) -> T:
        """Something made of a segment, which is built if it is missing or damaged."""
        loaded: dict[str, T] = self._derived.setdefault(segment, {})
        if name not in loaded:
            loaded[name] = self._load(segment.folder / name / "whole", build, load)
        return loaded[name]

    def _load(self, folder: Path, build: Callable[[Path], object], load: Callable[[Path], T]) -> T:
        if folder.is_dir():
            try:
                return load(folder)
            except (*_DAMAGE, QuCoError) as error:
                if folder.is_dir():  # or it was only evicted
                    log.warning("The cache is damaged and is built again: %s", error)
                with writing_in(self.folder):
                    shutil.rmtree(folder, ignore_errors=True)
        with writing_in(self.folder):  # nobody removes the segment meanwhile
            try:
                loaded = load(cached_folder(folder.parent, folder.name, build))
            finally:
                self._remove_unlisted()  # it may have been removed before
        make_room(self._max_bytes, self.folder)
        return loaded

    def _rewrite(
        self, segments: list[Segment], stamps: Stamps, fresh: Iterable[Reading], incoming: int
    ) -> list[Segment]:
        merged = _to_merge(segments, stamps, incoming)
        carried = (old.reading(number) for old in merged for number in _live(old, stamps))
        try:
            written = list(self._written(chain(carried, fresh)))
            kept = [self._erased(old, stamps) for old in segments if old not in merged]
            seals = {folder.name: _seal(folder) for folder in kept + written}
            write_atomically(self.folder / _MANIFEST, json.dumps(seals).encode())
        finally:
            self._remove_unlisted()
        self._open = {name: self._segment(name) for name in seals}
        return list(self._open.values())

    def _erased(self, segment: Segment, stamps: Stamps) -> Path:
        if not (pages := _outdated(segment, stamps)):
            return segment.folder
        folder = self.folder / (segment.folder.name[:_FAMILY] + uuid.uuid4().hex[_FAMILY:])
        copy_without(segment, pages, folder)
        return folder

    def _segment(self, name: str) -> Segment:
        """A copy with pages erased takes over what was derived and is in memory."""
        if name in self._open:
            return self._open[name]
        segment = Segment(self.folder / name)
        for old_name, old in self._open.items():
            if old_name[:_FAMILY] == name[:_FAMILY]:
                self._derived[segment] = dict(self._derived.get(old, {}))
        return segment

    def _manifest(self) -> dict[str, object]:
        try:
            seals = dict(json.loads((self.folder / _MANIFEST).read_bytes()))
            return {uuid.UUID(name).hex: seal for name, seal in seals.items()}
        except (*_DAMAGE, AttributeError, TypeError):
            return {}

    def _listed(self) -> list[Segment]:
        """None at all if one is damaged, because a file may span several."""
        opened = {}
        try:
            for name, seal in self._manifest().items():
                if _seal(self.folder / name) != seal:
                    return []
                opened[name] = self._segment(name)
        except _DAMAGE:
            return []
        self._open = opened
        return list(opened.values())

    def _written(self, readings: Iterator[Reading]) -> Iterator[Path]:
        for first in readings:
            folder = self.folder / uuid.uuid4().hex
            write_segment(chain([first], readings), folder)
            yield folder

    def _remove_unlisted(self) -> None:
        """A reader that has a removed segment mapped goes on reading it."""
        listed = self._manifest()
        for path in own_paths(self.folder, "[0-9a-f]{32}"):
            if path.name not in listed:
                shutil.rmtree(path, ignore_errors=True)


def _live(segment: Segment, stamps: Stamps) -> list[int]:
    entries = enumerate(segment.entries)
    return [number for number, entry in entries if stamps.get(entry.file) == entry.stamp]


def _outdated(segment: Segment, stamps: Stamps) -> list[int]:
    """Without the pages that are erased already, which have no stamp."""
    entries = enumerate(segment.entries)
    return [number for number, entry in entries if entry.stamp not in ("", stamps.get(entry.file))]


def _missing(segments: list[Segment], stamps: Stamps) -> list[str]:
    entries = chain.from_iterable(segment.entries for segment in segments)
    held = {entry.file for entry in entries if stamps.get(entry.file) == entry.stamp}
    return [file for file in stamps if file not in held]


def _to_merge(segments: list[Segment], stamps: Stamps, incoming: int) -> list[Segment]:
    """Those that are mostly outdated, or no larger than the new one. So few ever pile up."""
    sizes = {segment: len(_live(segment, stamps)) for segment in segments}
    merged = []
    for segment in sorted(segments, key=sizes.__getitem__):
        size = sizes[segment]
        if 2 * size < len(segment.entries) or size <= min(incoming, _MAX_MERGED_PAGES):
            merged.append(segment)
            incoming += size
    return merged


def _seal(folder: Path) -> object:
    """Any write to a segment's own files changes it."""
    with os.scandir(folder) as listing:
        files = [(file.name, file.stat()) for file in listing if file.is_file()]
    return {name: [state.st_size, state.st_mtime_ns] for name, state in files}


def _with_progress(readings: Iterable[Reading]) -> Iterator[Reading]:
    last_report = time.monotonic()
    for number, reading in enumerate(readings, 1):
        yield reading
        if time.monotonic() - last_report > _SECONDS_BETWEEN_REPORTS:
            log.info("%s pages indexed", f"{number:,}")
            last_report = time.monotonic()
