"""Opens text files as people really save them: compressed, with a BOM, in older encodings."""

import codecs
import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, cast

import zstandard
from zlib_ng import gzip_ng, zlib_ng  # three times as fast as the standard library

from kb_adapter.errors import QuCoError
from kb_adapter.problems import warn

_SAMPLE_BYTES = 1 << 16
_COMPRESSED_SUFFIXES = {".gz", ".zst", ".zstd"}
_BOMS = {  # UTF-32 first, because its little-endian mark starts like UTF-16's
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


def _read_as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


# A file that is UTF-8 but for a few bytes was nearly always edited on Windows.
codecs.register_error("quco-windows", _read_as_windows_1252)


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
        yield io.TextIOWrapper(buffered, encoding, errors="quco-windows", newline=newline)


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


def encoding_of(sample: bytes, path: Path) -> str:
    for mark, encoding in _BOMS.items():
        if sample.startswith(mark):
            return encoding
    even_zeros, odd_zeros = sample[0::2].count(0), sample[1::2].count(0)
    if abs(even_zeros - odd_zeros) > len(sample) // 4:
        return "utf-16-le" if odd_zeros > even_zeros else "utf-16-be"
    if even_zeros + odd_zeros > 2 + len(sample) // 500:  # an export may leave a stray one
        raise QuCoError(f"{path}: not a text file")
    try:
        codecs.getincrementaldecoder("utf-8")().decode(sample)
    except UnicodeDecodeError as error:
        return _guess_legacy_encoding(sample, path, sample.count(b"\n", 0, error.start) + 1)
    return "utf-8"


def _guess_legacy_encoding(sample: bytes, path: Path, line: int) -> str:
    # Western text has its accented letters one or two at a time, where detectors guess badly.
    runs = [len(run) for run in re.findall(rb"[\x80-\xff]+", sample)]
    if sum(runs) < 2.5 * len(runs):
        warn(path, line, "not UTF-8; read as Windows-1252")
        return "utf-8"  # the error handler reads the other bytes
    from charset_normalizer import from_bytes

    guess = from_bytes(sample[: sample.rfind(b"\n") + 1] or sample).best()
    if guess is None:
        raise QuCoError(f"{path}: unknown text encoding; save it as UTF-8")
    warn(path, line, f"not UTF-8; read as {guess.encoding}")
    return guess.encoding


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
