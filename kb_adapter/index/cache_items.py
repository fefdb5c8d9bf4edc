"""What the cache holds, and how it is kept within its size."""

import json
import logging
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pydantic import ByteSize, TypeAdapter, ValidationError

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.storage import (
    CACHE_PARTS,
    DATABASE,
    LOCK,
    own_paths,
    write_atomically,
    writing_in,
)

log = logging.getLogger(__name__)

DEFAULT_SIZE = "10GB"
#: The parts that count towards the size. The others hold downloads, or cannot be made again.
BOUNDED = ("kb", "vectors", "infinigram", "calibrating")

_DESERTED_SECONDS = 86_400
_LABEL = "origin.json"
# What QuCo writes in the folder of one item, by part. A draft has a dot before and `.tmp` after.
_CONTENTS = {
    "kb": r"[0-9a-f]{32}|segments\.json|origin\.json",
    "judge": r"draft|([0-9a-f]+-)?\d+",
    "pools": r"draft|1",
    "indexes": r"[0-9a-f]{32}\.shard|quco-index\.json",
}


class Label(NamedTuple):
    """Says whose index a folder holds. The time of its file is that of the last use."""

    format: int
    path: str


@dataclass(frozen=True)
class Item:
    """What is removed as a whole: a knowledge base's indexes, a database, or a download."""

    part: str
    folder: Path
    bytes: int
    used: float
    label: Label | None


def bytes_in(size: str) -> int:
    try:
        return int(TypeAdapter(ByteSize).validate_python(size))
    except ValidationError:
        raise QuCoError(f"'{size}' is not a size such as 500MB or 20GB") from None


def max_bytes() -> int:
    try:
        return bytes_in(os.environ.get("QUCO_CACHE_SIZE") or DEFAULT_SIZE)
    except QuCoError as error:
        raise QuCoError(f"QUCO_CACHE_SIZE: {error}") from None


def label_of(folder: Path) -> Label | None:
    try:
        number, path = json.loads((folder / _LABEL).read_bytes())
        return Label(int(number), str(path))
    except (OSError, RecursionError, TypeError, ValueError):
        return None


def write_label(folder: Path, label: Label) -> None:
    with writing_in(folder):
        write_atomically(folder / _LABEL, json.dumps(label).encode())


def note_use(folder: Path) -> None:
    with suppress(OSError):  # it has been evicted, or the cache is read-only
        os.utime(folder / _LABEL)


def twins_of(folder: Path) -> Iterator[Path]:
    """The other indexes of the same knowledge base, for other spellings of its path."""

    def meant(index: Path) -> Label | None:
        label = label_of(index)
        return label and label._replace(path=os.path.realpath(label.path))

    if own := meant(folder):
        yield from (
            other for other in own_paths(folder.parent) if other != folder and meant(other) == own
        )


def items_in(home: Path, parts: Iterable[str] = CACHE_PARTS) -> list[Item]:
    """The least recently used first."""
    items = []
    for part in parts:
        own = own_paths(home / part)
        for folder in own if part in _CONTENTS else [home / part]:
            if states := [state for path in _contents(part, folder) for state in _states(path)]:
                times = _states(folder / _LABEL) or states
                used, size = max(s.st_mtime for s in times), sum(s.st_size for s in states)
                items.append(Item(part, folder, size, used, label_of(folder)))
    return sorted(items, key=lambda item: item.used)


def over(size: int, items: list[Item], spared: Path | None = None) -> Iterator[Item]:
    """The first of the items, as many as must go for the rest to fit."""
    total = sum(item.bytes for item in items)
    for item in items:
        if total > size and item.folder != spared:
            total -= item.bytes
            yield item


def make_room(size: int, spared: Path) -> None:
    """Never waits: what another process is writing is not the least recently used."""
    items = items_in(spared.parent.parent, BOUNDED)
    for item in over(size, items, spared):
        try:
            remove(item.part, item.folder, waits=False)
        except QuCoError as error:
            log.debug("Not evicted: %s", error)
    _remove_deserted(spared.parent)


def remove(part: str, folder: Path, *, waits: bool = True) -> None:
    """A process that has the files mapped goes on reading them."""
    if CACHE_PARTS[part] == DATABASE:
        from kb_adapter.base.json_cache import JsonCache

        JsonCache(folder).clear()
    elif part not in _CONTENTS:
        for path in _contents(part, folder):
            path.unlink(missing_ok=True)
    else:
        with writing_in(folder, waits=waits):  # the lock stays, since others may be waiting for it
            for path in _contents(part, folder):
                if path.is_dir():
                    shutil.rmtree(path)
                else:
                    path.unlink()


def _remove_deserted(part: Path) -> None:
    """The folders in which eviction has left only the lock, and that nobody came back to."""
    for folder in own_paths(part):
        with suppress(OSError):
            is_old = time.time() - folder.stat().st_mtime > _DESERTED_SECONDS
            if is_old and [path.name for path in folder.iterdir()] == [LOCK]:
                (folder / LOCK).unlink()
                folder.rmdir()


def _contents(part: str, folder: Path) -> list[Path]:
    if part == "verified":  # a receipt is an empty file
        return [path for path in own_paths(folder) if path.is_file() and not path.stat().st_size]
    if part not in _CONTENTS:
        return own_paths(folder)
    own = _CONTENTS[part]
    return own_paths(folder, rf"{own}|\.({own})\.[0-9a-f]{{32}}\.tmp")


def _states(path: Path) -> list[os.stat_result]:
    """Of the file, or of those in the folder."""
    try:
        return [file.stat() for file in (path, *path.rglob("*")) if file.is_file()]
    except FileNotFoundError:  # another process is removing it
        return []
