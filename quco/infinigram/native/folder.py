"""An index folder: shards that never change, and a manifest that is replaced in one step."""

import hashlib
import json
import re
import uuid
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.storage import cache_home, check_version, write_atomically
from quco.infinigram.native.index import NativeIndex
from quco.infinigram.native.layout import mapped
from quco.infinigram.native.shard import NativeShard

try:
    from quco.infinigram.native.compiled import CompiledIndex as Index
except ImportError:
    from quco.infinigram.native.index import NativeIndex as Index  # type: ignore[assignment]

FORMAT_VERSION = 2
MANIFEST = "quco-index.json"

_SHARD_NAME = re.compile(r"[0-9a-f]{32}\.shard")
# Also what a killed build leaves behind.
_OWN_FILE = re.compile(rf"\.?({_SHARD_NAME.pattern}|{re.escape(MANIFEST)})(\.[0-9a-f]{{32}}\.tmp)?")


@dataclass(frozen=True)
class ShardEntry:
    file: str
    documents: int
    bytes: int
    crc32: int
    stamp: str  # of the file as it was written; while it matches, the CRC need not be computed


class Part(NamedTuple):
    """Every `total`th shard, from the one with this number."""

    number: int = 1
    total: int = 1

    def of(self, entries: list[ShardEntry], place: object) -> list[ShardEntry]:
        if len(entries) < self.total:
            raise QuCoError(
                f"{place}: its {len(entries)} shards make no {self.total} parts; "
                "a lower --shard-words builds more"
            )
        return entries[self.number - 1 :: self.total]


WHOLE = Part()


def is_index(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def is_own_file(path: Path) -> bool:
    return bool(_OWN_FILE.fullmatch(path.name))


def open_index(folder: Path, part: Part = WHOLE, *, verify: bool = False) -> NativeIndex:
    """`verify` reads every byte, even of shards that look untouched."""
    entries = read_manifest(folder)
    try:
        own = part.of(entries, folder)
        return Index([_open_shard(folder / entry.file, entry, verify) for entry in own])
    except QuCoError:
        if read_manifest(folder) == entries:
            raise
        return open_index(folder, part, verify=verify)  # a rebuild finished meanwhile


def read_manifest(folder: Path) -> list[ShardEntry]:
    path = folder / MANIFEST
    try:
        return entries_in(path.read_bytes(), str(path))
    except OSError as error:
        raise QuCoError(f"{path}: cannot be read: {error.strerror}") from error


def entries_in(content: bytes, place: str) -> list[ShardEntry]:
    try:
        manifest = json.loads(content)
        if manifest["version"] != 1:  # its shards are a special case of ours
            check_version(place, manifest["version"], FORMAT_VERSION)
        entries = [ShardEntry(**entry) for entry in manifest["shards"]]
        if not entries or not all(_SHARD_NAME.fullmatch(entry.file) for entry in entries):
            raise ValueError
    except (KeyError, RecursionError, TypeError, ValueError):
        raise QuCoError(f"{place}: the index is damaged: this is no valid manifest") from None
    return entries


def manifest_of(entries: Sequence[ShardEntry]) -> bytes:
    manifest = {"version": FORMAT_VERSION, "shards": [asdict(entry) for entry in entries]}
    return json.dumps(manifest, indent=1).encode()


def write_shard(folder: Path, content: Sequence[memoryview], documents: int) -> ShardEntry:
    path = folder / f"{uuid.uuid4().hex}.shard"
    write_atomically(path, *content)
    checksum = 0
    for part in content:
        checksum = zlib.crc32(part, checksum)
    return ShardEntry(path.name, documents, path.stat().st_size, checksum, _stamp(path))


def write_manifest(folder: Path, entries: Sequence[ShardEntry]) -> None:
    write_atomically(folder / MANIFEST, manifest_of(entries))


def remove_unlisted(folder: Path) -> None:
    """A reader that has a removed shard mapped goes on reading it."""
    with suppress(QuCoError):  # without a sound manifest, nothing is known to be unused
        kept = {
            MANIFEST,
            *(entry.file for entry in (read_manifest(folder) if is_index(folder) else [])),
        }
        for path in folder.iterdir():
            if is_own_file(path) and path.name not in kept:
                with suppress(OSError):
                    path.unlink()


def _open_shard(path: Path, entry: ShardEntry, verify: bool) -> NativeShard:
    try:
        content, stamp = mapped(path), _stamp(path)
        if len(content) != entry.bytes:
            raise ValueError(f"it has {len(content):,} bytes instead of {entry.bytes}")
        if verify or not (stamp == entry.stamp or _receipt(stamp, entry).exists()):
            if zlib.crc32(content) != entry.crc32:
                raise ValueError("its checksum is wrong")
            with suppress(OSError):  # without a receipt, the next opening checks again
                _receipt(stamp, entry).parent.mkdir(parents=True, exist_ok=True)
                _receipt(stamp, entry).touch()
        return NativeShard(content)
    except FileNotFoundError:
        raise QuCoError(f"{path}: the index is damaged: this shard is missing") from None
    except OSError as error:
        raise QuCoError(f"{path}: cannot be read: {error.strerror}") from error
    except (KeyError, TypeError, ValueError) as error:
        raise QuCoError(f"{path}: the index is damaged: {error}") from error


def _stamp(path: Path) -> str:
    """Any write or copy changes it."""
    state = path.stat()
    return f"{state.st_ino}-{state.st_ctime_ns}"


def _receipt(stamp: str, entry: ShardEntry) -> Path:
    """Marks a copied shard as checked, so that only its first opening is slow."""
    name = hashlib.sha256(f"{entry.file} {entry.crc32} {stamp}".encode()).hexdigest()[:32]
    return cache_home() / "verified" / name
