"""Opens text files as people really save them: compressed, with a BOM, in older encodings."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, cast

import chardet
import zstandard
from zlib_ng import gzip_ng, zlib_ng  # three times as fast as the standard library

from kb_adapter.base.errors import QuCoError

_SAMPLE_BYTES = 1 << 16
_COMPRESSED_SUFFIXES = {".gz", ".zst", ".zstd"}


def plain_name(path: Path) -> Path:
    """The file's name without a compression suffix."""
    return Path(path.stem if path.suffix.lower() in _COMPRESSED_SUFFIXES else path.name)


def kind_of(path: Path) -> str:
    """The suffix that tells the format: `.jsonl` for `Passages.JSONL.gz`."""
    return plain_name(path).suffix.lower()


class Meter:
    """Tells how many bytes have been read from disk, of the files that it was shown."""

    def __init__(self) -> None:
        self._finished = 0
        self._file: IO[bytes] | None = None

    @property
    def bytes_read(self) -> int:
        return self._finished + (self._file.tell() if self._file else 0)

    def add(self, path: Path) -> None:
        self._finished += path.stat().st_size

    @contextmanager
    def watching(self, file: IO[bytes], path: Path) -> Iterator[None]:
        self._file = file if file.seekable() else None
        yield
        self._file = None
        self.add(path)


@contextmanager
def open_bytes(path: Path, meter: Meter | None = None) -> Iterator[IO[bytes]]:
    """The file's content, decompressed where it is gzip or zstd. `-` is standard input."""
    try:
        with _opened(path) as file, meter.watching(file, path) if meter else nullcontext():
            magic = file.peek(4)[:4]
            if magic.startswith(b"\x1f\x8b"):
                yield cast(IO[bytes], gzip_ng.GzipNGFile(fileobj=file))
            elif magic == b"\x28\xb5\x2f\xfd":
                yield cast(IO[bytes], _ZstdReader(file))
            else:
                yield file
    except (OSError, EOFError, zlib_ng.error, zstandard.ZstdError) as error:
        cause = getattr(error, "strerror", None) or error
        raise QuCoError(f"{path}: cannot be read: {cause}") from error


@contextmanager
def open_text(
    path: Path, meter: Meter | None = None, newline: str | None = None
) -> Iterator[IO[str]]:
    """The file's text, with every kind of line end turned into a line feed by default."""
    with open_bytes(path, meter) as content:
        buffered = io.BufferedReader(cast(io.RawIOBase, content), _SAMPLE_BYTES)
        encoding = encoding_of(buffered.peek(_SAMPLE_BYTES), path)
        yield io.TextIOWrapper(buffered, encoding, errors="replace", newline=newline)


def read_text(path: Path, max_chars: int, newline: str | None = None) -> str:
    with open_text(path, newline=newline) as file:
        text = file.read(max_chars + 1)
    if len(text) > max_chars:
        raise QuCoError(f"{path}: longer than the limit of {max_chars:,} characters")
    return text


def _opened(path: Path) -> io.BufferedReader:
    if str(path) == "-":
        return io.BufferedReader(cast(io.RawIOBase, sys.stdin.buffer))
    return path.open("rb")


def encoding_of(content: bytes, path: Path) -> str:
    found = chardet.detect(
        content, encoding_era=chardet.EncodingEra.MODERN_WEB, compat_names=False
    )["encoding"]
    if found is None:
        raise QuCoError(f"{path}: not a text file")
    return found.replace("ascii", "utf-8")  # it may have seen only the file's start


class _ZstdReader(io.RawIOBase):
    """Unlike the library's stream reader, this one notices a file that was cut short."""

    def __init__(self, file: IO[bytes]) -> None:
        self._pieces = self._decompress(file)
        self._piece = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        self._piece = self._piece or memoryview(next(self._pieces, b""))
        size = min(len(buffer), len(self._piece))
        buffer[:size] = self._piece[:size]
        self._piece = self._piece[size:]
        return size

    @staticmethod
    def _decompress(file: IO[bytes]) -> Iterator[bytes]:
        decompressor = zstandard.ZstdDecompressor(max_window_size=1 << 31)
        frame = decompressor.decompressobj()
        # Small reads bound what one step can expand to.
        while data := (frame.unused_data if frame.eof else b"") or file.read(1 << 13):
            if frame.eof:
                frame = decompressor.decompressobj()
            if piece := frame.decompress(data):
                yield piece
        if not frame.eof:
            raise EOFError("the compressed file ends too early")
