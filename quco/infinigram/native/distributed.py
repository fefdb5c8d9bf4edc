"""Builds an index on Ray. Each task reads its own files and writes its own shard, through fsspec.

A shard has a new name each time and counts only once the manifest lists it, so a task that is
killed and run again does no harm.
"""

import logging
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import ray

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.files import kind_of
from kb_adapter.content.pages import Page
from quco.infinigram.native.build import Mode, pages_in, worth_reading, write_shards
from quco.infinigram.native.folder import ShardEntry, is_own_file
from quco.infinigram.native.storage import Place

TASK_TOKENS = (1 << 24) - 1  # by default, so that a corpus makes many tasks of little memory

_BYTES_OF_A_TOKEN = 6  # of plain text, with the space after it
_PACKING = 3  # by which gzip or zstd shrinks text
_SECONDS_TO_STOP = 30
_RETRIES = 5
_TASKS_AHEAD = 10_000
_SLICED_KINDS = ".jsonl", ".ndjson"


class Slice(NamedTuple):
    """A whole file, or the lines that start within some of its bytes."""

    url: str
    size: int
    start: int | None = None

    @property
    def text_bytes(self) -> int:
        is_packed = Path(self.url).suffix.lower() != kind_of(Path(self.url))
        return self.size * (_PACKING if is_packed or self.url.endswith(".parquet") else 1)


def plan(sources: Sequence[str], shard_tokens: int) -> list[list[Slice]]:
    """For each task, about one shard's worth of text."""
    room = shard_tokens * _BYTES_OF_A_TOKEN
    files = {url: size for source in sources for url, size in _files_in(Place(source))}
    tasks: list[list[Slice]] = []
    filled = room
    for piece in (piece for url, size in files.items() for piece in _slices(url, size, room)):
        if filled + piece.text_bytes > room or not tasks:
            tasks.append([])
            filled = 0
        tasks[-1].append(piece)
        filled += piece.text_bytes
    return tasks


def build_on_ray(
    tasks: Sequence[list[Slice]],
    out: str,
    mode: Mode,
    address: str,
    shard_tokens: int,
    show: Callable[[int], None] = lambda done: None,
) -> list[ShardEntry]:
    """Returns the new shards. Until they are all written, the old index stays valid."""
    target = Place(out)
    with target.building(mode) as kept, _connected(address):
        remote = ray.remote(max_retries=_RETRIES)(_build)
        shards: dict[int, list[ShardEntry]] = {}
        running: dict[Any, int] = {}
        try:
            while len(shards) < len(tasks):
                for number in range(len(shards) + len(running), len(tasks))[
                    : _TASKS_AHEAD - len(running)
                ]:
                    running[remote.remote(tasks[number], target.url, shard_tokens)] = number
                (finished,), _ = ray.wait(list(running))
                shards[running.pop(finished)] = ray.get(finished)
                show(len(shards))
        except ray.exceptions.RayError as error:
            raise QuCoError(_cause_of(error)) from error
        finally:
            # Killing a task just as it ends can abort this process inside Ray, and hide the cause.
            for task in running:
                ray.cancel(task)
            if running:
                ray.wait(list(running), num_returns=len(running), timeout=_SECONDS_TO_STOP)
        new = [entry for number in sorted(shards) for entry in shards[number]]
        if not new:
            raise QuCoError("the sources hold no documents")
        target.write_manifest(kept + new)
    return new


@contextmanager
def _connected(address: str) -> Iterator[None]:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    own = (
        {"include_dashboard": False, "_node_ip_address": "127.0.0.1"} if address == "local" else {}
    )
    try:
        ray.init(address, logging_level=logging.ERROR, **own)  # type: ignore[arg-type]
    except (ConnectionError, ValueError) as error:
        raise QuCoError(f"cannot reach Ray at '{address}': {str(error).splitlines()[0]}") from error
    try:
        yield
    finally:
        ray.shutdown()


def _cause_of(error: Exception) -> str:
    cause = getattr(error, "cause", None)
    if isinstance(cause, QuCoError):
        return str(cause)
    if cause is None:
        return f"a task was lost {_RETRIES + 1} times; if memory ran out, lower --shard-words"
    return f"a task failed: {cause!r}"


def _files_in(place: Place) -> Iterator[tuple[str, int]]:
    shown = {
        inner: (url, size)
        for url, inner, size in place.files()
        if not any(part.startswith((".", "~$")) for part in inner.parts) and not is_own_file(inner)
    }
    for inner in shown if Path() in shown else worth_reading(shown):  # a file is read if named
        yield shown[inner]


def _slices(url: str, size: int, room: int) -> list[Slice]:
    """Only in plain JSON Lines can a reader start at any line."""
    if size > room and url.lower().endswith(_SLICED_KINDS):
        opening = Place(url).read(0, 4096).removeprefix(b"\xef\xbb\xbf")
        if opening.startswith(b'{"'):
            return [Slice(url, min(room, size - start), start) for start in range(0, size, room)]
    return [Slice(url, size)]


def _build(slices: list[Slice], out: str, shard_tokens: int) -> list[ShardEntry]:
    with tempfile.TemporaryDirectory(prefix="quco-") as scratch:
        pages = (page for piece in slices for page in _pages(piece, Path(scratch)))
        entries = []
        for entry in write_shards(pages, Path(scratch), shard_tokens):
            Place(out).move_in(Path(scratch) / entry.file)
            entries.append(replace(entry, stamp=""))  # so its first reader checks every byte
        return entries


def _pages(piece: Slice, scratch: Path) -> Iterator[Page]:
    place = Place(piece.url)
    with ExitStack() as stack:
        path = Path(place.path)
        if not place.is_local or piece.start is not None:
            path = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=scratch))) / path.name
            place.copy_to(path, piece.start, piece.size)
        name = piece.url if not piece.start else f"{piece.url}#byte={piece.start}"
        try:
            for page in pages_in(path):
                yield replace(page, source=page.source.replace(str(path), name, 1))
        except QuCoError as error:
            raise QuCoError(str(error).replace(str(path), name)) from None
