"""The files of one shard: tokens, their suffix array, and where the documents start."""

import json
from bisect import bisect_left, bisect_right
from pathlib import Path

import numpy as np

from kb_adapter.base.errors import QuCoError
from quco.infinigram.native.layout import mapped
from quco.infinigram.spans import Positions

_SAMPLES, _SAMPLE_TOKENS = 15, 100


class ShardFiles:
    def __init__(self, tokenized: Path) -> None:
        self._path = tokenized
        try:
            self._bytes = mapped(tokenized)
            self._table = mapped(self._sibling("table"))
            offsets = np.frombuffer(mapped(self._sibling("offset")), "<i8")
        except (OSError, ValueError) as error:
            raise self._damaged(str(error)) from error
        # The table has a pointer for each token, as wide as the token file's size needs.
        self._pointer_width = max(((len(self._bytes) - 1).bit_length() + 7) // 8, 1)
        self.width, rest = divmod(len(self._bytes) * self._pointer_width, len(self._table))
        if rest or self.width not in (1, 2, 4) or len(self._bytes) % self.width:
            raise self._damaged("its size does not fit its table's")
        self.tokens = np.frombuffer(self._bytes, f"<u{self.width}")
        self.separator = (1 << 8 * self.width) - 1
        self.documents: Positions = np.append(offsets, len(self._bytes)) // self.width
        if offsets[0] or np.any(np.diff(self.documents) <= 0):
            raise self._damaged("its offsets do not fit it")

    def narrow(self, ranks: range, matched: int, tokens: tuple[int, ...]) -> range:
        """Of the suffixes that share `matched` tokens, those that go on with `tokens`."""
        wanted = b"".join(token.to_bytes(self.width, "little") for token in tokens)
        table, size, skip = self._table, self._pointer_width, matched * self.width

        def continuation(rank: int) -> bytes:  # suffixes sort by raw bytes, not by token id
            start = int.from_bytes(table[rank * size : (rank + 1) * size], "little") + skip
            return self._bytes[start : start + len(wanted)]

        every = range(ranks.stop)
        first = bisect_left(every, wanted, ranks.start, key=continuation)
        if first == ranks.stop or continuation(first) != wanted:
            return range(0)
        return range(first, bisect_right(every, wanted, first, key=continuation))

    def positions(self, ranks: range) -> Positions:
        pointers = np.zeros((len(ranks), 8), np.uint8)
        table = np.frombuffer(self._table, np.uint8).reshape(-1, self._pointer_width)
        pointers[:, : self._pointer_width] = table[ranks.start : ranks.stop : ranks.step]
        return np.sort(pointers.view("<i8").ravel() // self.width)

    def samples(self) -> list[list[int]]:
        """The openings of some documents."""
        step = max(len(self.documents) // _SAMPLES, 1)
        bounds = zip(
            self.documents[:-1:step].tolist(), self.documents[1::step].tolist(), strict=True
        )
        openings = (
            self.tokens[start + 1 : stop][:_SAMPLE_TOKENS].tolist() for start, stop in bounds
        )
        return [opening for opening in openings if opening]

    def metadata(self, document: int) -> object:
        """What `--add_metadata` stored, or None."""
        try:
            (offset,) = np.fromfile(self._sibling("metaoff"), "<i8", 1, offset=8 * document)
            with self._sibling("metadata").open("rb") as file:
                file.seek(offset)
                return json.loads(file.readline())
        except (OSError, ValueError):
            return None

    def _sibling(self, role: str) -> Path:
        return self._path.with_name(self._path.name.replace("tokenized", role))

    def _damaged(self, problem: str) -> QuCoError:
        return QuCoError(f"{self._path}: the index is damaged: {problem}")
