"""Gathers batches into the arrays of one shard."""

from collections import defaultdict
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quco.concurrency import in_background
from quco.infinigram.native import layout
from quco.infinigram.native.batches import Batch
from quco.infinigram.native.vocabulary import bucketed
from quco.infinigram.spans import Positions

_MAX_DISTINCT_WORDS = 2_000_000  # bounds memory where nearly every token is new, as in logs
_STEP = 1 << 17
_ONES = np.uint64(0x0101010101010101)


class ShardWriter:
    def __init__(self, max_tokens: int) -> None:
        self._max_tokens = max_tokens
        self._ids: defaultdict[str, int] = defaultdict(count(1).__next__, {"": layout.BREAK})
        self._batches: list[tuple[Positions, Batch]] = []  # each with the ids of its words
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
        ids = np.fromiter(map(self._ids.__getitem__, batch.words.split("\n")), np.int64)
        self._batches.append((ids, replace(batch, words="")))
        self._block_documents += [self.documents + first for first in batch.block_documents]
        self._document_starts += [self._length + start for start in batch.document_starts]
        self._blocks += batch.blocks
        self._length += len(batch.tokens)

    def finish(self) -> list[memoryview]:
        """The content of the shard's file."""
        words = list(self._ids)
        frequencies = np.zeros(len(words), np.int64)
        for ids, batch in self._batches:
            np.add.at(frequencies, ids, batch.frequencies)
        coded = np.argsort(-frequencies[1:], kind="stable")[: layout.UNCODED - 1] + 1
        code_of = np.full(len(words), layout.UNCODED, np.uint8)
        code_of[[layout.BREAK, *coded]] = np.arange(len(coded) + 1)
        codes = np.concatenate(
            [
                *(code_of[ids].take(batch.tokens) for ids, batch in self._batches),
                np.full(1, layout.BREAK, np.uint8),
            ]
        )
        runs = in_background(lambda: _stop_runs(codes))  # NumPy lets go of the GIL
        order, vocabulary = bucketed(words)
        listed = np.where(code_of > layout.LAST_STOP_CODE, frequencies, 0)[order]
        arrays = {
            "codes": codes,
            "positions": self._positions(codes, order, int(listed.sum())),
            "word_starts": _offsets(listed).astype("<u4"),
            **vocabulary,
            **runs.result(),
            "documents": np.array([*self._document_starts, self._length], "<i4"),
            "blocks": np.frombuffer(b"".join(self._blocks), np.uint8),
            "block_offsets": _offsets([len(block) for block in self._blocks]).astype("<i8"),
            "block_documents": np.array(self._block_documents, "<i8"),
        }
        facts = {"size": int(frequencies[1:].sum()), "coded": [words[word] for word in coded]}
        return layout.packed(facts, arrays)

    def _positions(
        self, codes: NDArray[np.uint8], order: Positions, total: int
    ) -> NDArray[np.int32]:
        """The positions of all but the stop words, by word: one sort of packed pairs."""
        shifted_ids = np.empty(len(order), np.int64)
        shifted_ids[order] = np.arange(len(order)) << 32
        pairs, start, filled = np.empty(total, "<i8"), 0, 0
        for ids, batch in self._batches:
            places = np.flatnonzero(
                codes[start : start + len(batch.tokens)] > layout.LAST_STOP_CODE
            )
            word_parts = (shifted_ids[ids] + start).take(batch.tokens.take(places))
            np.add(word_parts, places, out=pairs[filled : filled + len(places)])
            start, filled = start + len(batch.tokens), filled + len(places)
        pairs.sort()
        return pairs.astype("<i4")


def _offsets(sizes: Positions | list[int]) -> Positions:
    return np.concatenate([[0], np.cumsum(sizes)])


def _stop_runs(codes: NDArray[np.uint8]) -> dict[str, NDArray[Any]]:
    """Each distinct run of stop words as a sorted key, so that a phrase is a range of keys."""
    stops = np.zeros(len(codes) + layout.RUN_LENGTH, np.uint8)
    np.multiply(codes, codes <= layout.LAST_STOP_CODE, out=stops[: len(codes)])
    windows = np.ndarray(len(codes), "<u8", stops, strides=(1,))
    keys = []
    for start in range(0, len(codes), _STEP):
        runs = windows[np.flatnonzero(stops[start : start + _STEP] > 0) + start]
        # A run ends at its first zero byte: the lowest one that turns negative on subtracting 1.
        ended = (runs - _ONES) & (_ONES << np.uint64(7))
        runs &= ((ended & -ended) >> np.uint64(7)) - np.uint64(1)
        keys.append(runs.byteswap())  # the first word becomes the highest byte
    ordered = np.concatenate(keys)
    ordered.sort()
    firsts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))[: len(ordered)]
    totals = np.append(firsts, len(ordered))
    return {"run_keys": ordered[firsts].astype("<u8"), "run_totals": totals.astype("<u4")}
