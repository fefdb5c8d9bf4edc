"""The segments of one knowledge base. A page in one counts while its file has the same stamp."""

import json
import logging
import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import TypeVar

from kb_adapter.errors import QuCoError
from kb_adapter.index.segment import Reading, Segment, write_segment
from kb_adapter.storage import cached_folder, write_atomically, writing_in

log = logging.getLogger(__name__)

Stamps = Mapping[str, str]  # by file
T = TypeVar("T")

_MANIFEST = "segments.json"
_MAX_MERGED_PAGES = 2000  # so that no single edit waits long
_SECONDS_BETWEEN_REPORTS = 3
_DAMAGE = (OSError, ValueError, EOFError, RecursionError)


class Shelf:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._open: dict[str, Segment] = {}

    def in_step_with(
        self, stamps: Stamps, read: Callable[[str], Iterable[Reading]]
    ) -> tuple[list[Segment], list[str]]:
        """Segments that hold every file as it is now, and the files that had to be read."""
        segments = self._listed()
        if not _missing(segments, stamps) and not _to_merge(segments, stamps, 0):
            return segments, []
        with writing_in(self.folder):
            segments = self._listed()  # another process may have done the work meanwhile
            missing = _missing(segments, stamps)
            merged = _to_merge(segments, stamps, len(missing))
            carried = (old.reading(number) for old in merged for number in _live(old, stamps))
            fresh = _with_progress(chain.from_iterable(map(read, missing)))
            kept = [segment.folder for segment in segments if segment not in merged]
            try:
                folders = kept + list(self._written(chain(carried, fresh)))
                seals = {folder.name: _seal(folder) for folder in folders}
                write_atomically(self.folder / _MANIFEST, json.dumps(seals).encode())
            finally:
                self._remove_unlisted()
            self._open = {f.name: self._open.get(f.name) or Segment(f) for f in folders}
            return list(self._open.values()), missing

    def derived(
        self,
        segment: Segment,
        name: str,
        build: Callable[[Path], object],
        load: Callable[[Path], T],
    ) -> T:
        """Something made of a segment, which is built if it is missing or damaged."""
        folder = segment.folder / name / "whole"
        if folder.is_dir():
            try:
                return load(folder)
            except (*_DAMAGE, QuCoError) as error:
                log.warning("The cache is damaged and is built again: %s", error)
                with writing_in(self.folder):
                    shutil.rmtree(folder, ignore_errors=True)
        with writing_in(self.folder):  # nobody removes the segment meanwhile
            return load(cached_folder(folder.parent, folder.name, build))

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
                opened[name] = self._open.get(name) or Segment(self.folder / name)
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
        for path in self.folder.iterdir():
            if path.is_dir() and path.name not in listed and not path.name.startswith("."):
                shutil.rmtree(path, ignore_errors=True)


def _live(segment: Segment, stamps: Stamps) -> list[int]:
    entries = enumerate(segment.entries)
    return [number for number, entry in entries if stamps.get(entry.file) == entry.stamp]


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
