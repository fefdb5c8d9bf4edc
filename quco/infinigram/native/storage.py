"""A file or a folder anywhere that fsspec reaches: a shared disk, or object storage."""

import hashlib
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import fsspec
from fsspec.implementations.local import LocalFileSystem

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.storage import cache_home, write_atomically, writing_in
from quco.infinigram.native import folder as index_folder
from quco.infinigram.native.build import Mode, check_target
from quco.infinigram.native.folder import MANIFEST, Part, ShardEntry


class Place:
    def __init__(self, location: str) -> None:
        try:
            self._files, self.path = fsspec.core.url_to_fs(location)
        except (ImportError, ValueError) as error:  # its message names the package to install
            raise QuCoError(f"{location}: {error}") from error
        self.is_local = isinstance(self._files, LocalFileSystem)
        self.url = self._url_of(self.path)

    def files(self) -> list[tuple[str, Path, int]]:
        """Itself, or all under it: each with its URL, its path from here, and its size."""
        with self._naming_failures():
            if not self._files.exists(self.path):
                raise QuCoError(f"{self.url}: no such file or folder")
            found = self._files.find(self.path, detail=True)
        return [
            (self._url_of(path), Path(path).relative_to(self.path), facts["size"])
            for path, facts in sorted(found.items())
            if facts["type"] == "file" and (path == self.path or not facts.get("islink"))
        ]

    def read(self, start: int, end: int) -> bytes:
        with self._naming_failures():
            return bytes(self._files.cat_file(self.path, start, end))

    def copy_to(self, path: Path, start: int | None, size: int) -> None:
        """With `start`, the lines that begin within `size` bytes from there."""
        with self._naming_failures():
            if start is None:
                self._files.get_file(self.path, str(path))
                return
            with self._files.open(self.path) as file:
                if start:
                    file.seek(start - 1)
                    file.readline()
                lines = file.read(max(start + size - file.tell(), 0))
                path.write_bytes(
                    lines + (file.readline() if lines[-1:] not in (b"", b"\n") else b"")
                )

    def move_in(self, path: Path) -> None:
        with self._naming_failures():
            if self.is_local:
                write_atomically(Path(self.path, path.name), path.read_bytes())
            else:
                self._files.put_file(str(path), f"{self.path}/{path.name}")
            path.unlink()

    def write_manifest(self, entries: Sequence[ShardEntry]) -> None:
        with self._naming_failures():
            if self.is_local:
                index_folder.write_manifest(Path(self.path), entries)
            else:  # an object appears whole or not at all
                self._files.pipe_file(f"{self.path}/{MANIFEST}", index_folder.manifest_of(entries))

    @contextmanager
    def building(self, mode: Mode) -> Iterator[list[ShardEntry]]:
        """Gives the shards to keep. Only a disk has a lock against a second build."""
        with writing_in(Path(self.path)) if self.is_local else nullcontext():
            check_target(self.url, self._names(), mode)
            try:
                yield self._entries() if mode == "add" else []
            finally:
                with suppress(QuCoError), self._naming_failures():
                    names = self._names()
                    listed = (
                        {entry.file for entry in self._entries()} if MANIFEST in names else set()
                    )
                    for name in names - listed - {MANIFEST}:
                        if index_folder.is_own_file(Path(name)):
                            self._files.rm_file(f"{self.path}/{name}")

    def fetched(self, part: Part) -> Path:
        """A part of the index as an index of its own, in the cache."""
        name = hashlib.sha256(f"{self.url} {part}".encode()).hexdigest()[:24]
        folder, entries = cache_home() / "indexes" / name, part.of(self._entries(), self.url)
        with writing_in(folder):
            for entry in entries:
                if not (folder / entry.file).exists():
                    draft = folder / f".{entry.file}.{uuid.uuid4().hex}.tmp"
                    Place(f"{self.url}/{entry.file}").copy_to(draft, None, entry.bytes)
                    draft.replace(folder / entry.file)
            index_folder.write_manifest(folder, entries)
            index_folder.remove_unlisted(folder)
        return folder

    def _entries(self) -> list[ShardEntry]:
        with self._naming_failures():
            content = self._files.cat_file(f"{self.path}/{MANIFEST}")
        return index_folder.entries_in(content, f"{self.url}/{MANIFEST}")

    def _names(self) -> set[str]:
        with self._naming_failures():
            self._files.invalidate_cache()  # the tasks have written behind its back
            listed = (
                self._files.ls(self.path, detail=False) if self._files.exists(self.path) else ()
            )
        return {Path(path).name for path in listed}

    def _url_of(self, path: str) -> str:
        return path if self.is_local else str(self._files.unstrip_protocol(path))

    @contextmanager
    def _naming_failures(self) -> Iterator[None]:
        try:
            yield
        except QuCoError:
            raise
        except Exception as error:  # each store's library has errors of its own
            cause = "not there" if isinstance(error, FileNotFoundError) else type(error).__name__
            raise QuCoError(f"{self.url}: {cause}: {error}") from error
