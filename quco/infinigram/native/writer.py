"""Gathers batches into the arrays of one shard."""

from collections import defaultdict
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quco.infinigram.native import layout
from quco.infinigram.native.batches import Batch
from quco.infinigram.native.vocabulary import bucketed

_MAX_DISTINCT_WORDS = 2_000_000  # bounds memory where nearly every token is new, as in logs


class ShardWriter:
    def __init__(self, max_tokens: int) -> None:
        self._max_tokens = max_tokens
        self._ids: defaultdict[str, int] = defaultdict(count(1).__next__, {"": layout.BREAK})
        self._tokens: list[NDArray[np.uint32]] = []
        self._length = 0
        self._document_starts: list[int] = []
        self._block_documents: list[int] = []
        self._blocks: list[bytes] = []

    @property
    def documents(self) -> int:
        return len(self._document_starts)

    def has_room_for(self, batch: Batch) -> bool:
        fits = self._length + len(batch.tokens) <= self._max_tokens
        return not self._length or (fits and len(self._ids) < _MAX_DISTINCT_WORDS)

    def add(self, batch: Batch) -> None:
        ids = np.fromiter(map(self._ids.__getitem__, batch.words), np.uint32, len(batch.words))
        self._tokens.append(ids[batch.tokens])
        self._block_documents += [self.documents + first for first in batch.block_documents]
        self._document_starts += [self._length + start for start in batch.document_starts]
        self._blocks += batch.blocks
        self._length += len(batch.tokens)

    def finish(self) -> list[memoryview]:
        """The content of the shard's file."""
        tokens = np.concatenate([*self._tokens, np.array([layout.BREAK], np.uint32)])
        self._tokens.clear()
        words = list(self._ids)
        frequencies = np.bincount(tokens, minlength=len(words))
        coded = np.argsort(-frequencies[1:], kind="stable")[: layout.UNCODED - 1] + 1
        code_of = np.full(len(words), layout.UNCODED, np.uint8)
        code_of[[layout.BREAK, *coded]] = np.arange(len(coded) + 1)
        codes = code_of[tokens]
        order, vocabulary = bucketed(words)
        listed = np.where(code_of > layout.LAST_STOP_CODE, frequencies, 0)[order]
        arrays = {
            "codes": codes,
            **_positions(tokens, codes, order),
            "word_starts": _offsets(listed).astype("<u4"),
            **vocabulary,
            **_stop_runs(codes),
            "documents": np.array([*self._document_starts, self._length], "<i8"),
            "blocks": np.frombuffer(b"".join(self._blocks), np.uint8),
            "block_offsets": _offsets([len(block) for block in self._blocks]).astype("<i8"),
            "block_documents": np.array(self._block_documents, "<i8"),
        }
        facts = {"size": int(frequencies[1:].sum()), "coded": [words[word] for word in coded]}
        return layout.packed(facts, arrays)


def _offsets(sizes: NDArray[np.int64] | list[int]) -> NDArray[np.int64]:
    return np.concatenate([[0], np.cumsum(sizes)])


def _positions(
    tokens: NDArray[np.uint32], codes: NDArray[np.uint8], order: NDArray[np.int64]
) -> dict[str, NDArray[Any]]:
    """The positions of all but the stop words, sorted by word in one pass over packed pairs."""
    shifted_ids = np.empty(len(order), np.int64)
    shifted_ids[order] = np.arange(len(order)) << 24
    pairs = np.flatnonzero(codes > layout.LAST_STOP_CODE)
    pairs |= shifted_ids[tokens[pairs]]
    pairs.sort()
    low = pairs.astype("<u2")
    pairs >>= 16
    return {"low": low, "high": pairs.astype(np.uint8)}


def _stop_runs(codes: NDArray[np.uint8]) -> dict[str, NDArray[Any]]:
    """Each distinct run of stop words as a sorted key, so that a phrase is a range of keys."""
    stops = codes * (codes <= layout.LAST_STOP_CODE)
    places = np.flatnonzero(stops)
    keys = np.zeros((len(places), layout.RUN_LENGTH), np.uint8)
    rows = np.arange(len(places))
    for column in reversed(range(layout.RUN_LENGTH)):  # the first word is the highest byte
        keys[rows, column] = stops[places]
        going_on = stops[places + 1] > 0
        rows, places = rows[going_on], places[going_on] + 1
    distinct, counts = np.unique(keys.view("<u8"), return_counts=True)
    return {"run_keys": distinct, "run_totals": _offsets(counts).astype("<u4")}
