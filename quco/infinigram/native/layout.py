"""The constants of a shard, and its container: a JSON header and aligned arrays in one file."""

import json
import mmap
import struct
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_SHARD_TOKENS = (1 << 24) - 1  # bounds the memory of a build

# Each token has a one-byte code. The most frequent words have their own, in order of frequency.
BREAK = 0  # before each title, heading and text, so that no phrase runs from one into the next
LAST_STOP_CODE = 104  # up to here a word has no list of positions: that saves nearly half of them
UNCODED = 255
RUN_LENGTH = 8  # the codes in a key of the table that counts phrases of stop words

_MAGIC = b"QUCOSHRD"
_PRELUDE = struct.Struct("<8sII")  # magic, the header's length, its CRC-32


def packed(facts: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> list[memoryview]:
    places, body, offset = {}, [], 0
    for name, array in arrays.items():
        places[name] = [array.dtype.str, offset, len(array)]
        body += [np.ascontiguousarray(array).data.cast("B"), memoryview(bytes(-array.nbytes % 8))]
        offset += array.nbytes + len(body[-1])
    header = json.dumps({**facts, "arrays": places}).encode()
    header += b" " * (-len(header) % 8)
    return [memoryview(_PRELUDE.pack(_MAGIC, len(header), zlib.crc32(header)) + header), *body]


def mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def unpacked(content: mmap.mmap) -> tuple[dict[str, Any], dict[str, NDArray[Any]], dict[str, int]]:
    """The facts, the arrays, and their offsets. Raises ValueError if the content is no shard."""
    magic, length, checksum = _PRELUDE.unpack(content[: _PRELUDE.size].ljust(_PRELUDE.size))
    body = _PRELUDE.size + length
    header = content[_PRELUDE.size : body]
    if magic != _MAGIC or zlib.crc32(header) != checksum:
        raise ValueError("its header is damaged")
    facts = json.loads(header)
    arrays, offsets = {}, {}
    for name, (dtype, offset, count) in facts.pop("arrays").items():
        arrays[name], offsets[name] = (
            np.frombuffer(content, dtype, count, body + offset),
            body + offset,
        )
    return facts, arrays, offsets
