"""A shard's words as a hash table that is used where it lies, so that opening costs nothing."""

from collections.abc import Mapping, Sequence
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

_WORDS_PER_BUCKET = 8


def bucketed(words: Sequence[str]) -> tuple[NDArray[np.int64], dict[str, NDArray[Any]]]:
    """The order in which the words are stored, which gives them their ids, and the arrays."""
    bucket_count = len(words) // _WORDS_PER_BUCKET + 1
    buckets = np.fromiter(map(crc32, map(str.encode, words)), np.int64, len(words)) % bucket_count
    order = (buckets * len(words) + np.arange(len(words))).argsort()
    lines = "\n".join([*np.array(words, object)[order].tolist(), ""])
    text = np.frombuffer(lines.encode(), np.uint8)
    word_offsets = np.concatenate([[0], np.flatnonzero(text == ord("\n")) + 1])
    first_ids = buckets[order].searchsorted(np.arange(bucket_count + 1))
    return order, {
        "words": text,
        "bucket_ids": first_ids.astype("<u4"),
        "bucket_offsets": word_offsets[first_ids].astype("<u4"),
    }


class Vocabulary:
    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self._first_ids = arrays["bucket_ids"]
        # A memoryview gives single items several times faster than an array.
        self._words, self._ids, self._offsets = (
            arrays[name].data for name in ("words", "bucket_ids", "bucket_offsets")
        )

    def id_of(self, word: str) -> int | None:
        encoded = word.encode()
        bucket = crc32(encoded) % (len(self._ids) - 1)
        members = self._members(bucket)
        return self._ids[bucket] + members.index(encoded) if encoded in members else None

    def words_of(self, ids: NDArray[np.int64]) -> list[str]:
        buckets = self._first_ids.searchsorted(ids.astype(self._first_ids.dtype), "right") - 1
        return [
            self._members(bucket)[word_id - self._ids[bucket]].decode()
            for word_id, bucket in zip(ids.tolist(), buckets.tolist(), strict=True)
        ]

    def _members(self, bucket: int) -> list[bytes]:
        return self._words[self._offsets[bucket] : self._offsets[bucket + 1]].tobytes().split(b"\n")
