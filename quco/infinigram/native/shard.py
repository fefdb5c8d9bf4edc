"""Answers queries from one memory-mapped shard."""

import mmap
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from quco.infinigram.corpus import Count, Phrases
from quco.infinigram.native.layout import (
    LAST_STOP_CODE,
    MAX_SHARD_TOKENS,
    RUN_LENGTH,
    UNCODED,
    unpacked,
)
from quco.infinigram.native.shapes import Block
from quco.infinigram.native.vocabulary import Vocabulary
from quco.infinigram.spans import Positions, Spans, has_neighbour, merged

Places = NDArray[np.int32]  # positions as they are stored

_NO_PLACES: Places = np.empty(0, np.int32)
_FEW = 8  # up to here, a loop in Python beats the fixed cost of NumPy's calls
_MAX_WINDOWS_SEARCHED = 1500  # from here on, one pass over all the text is cheaper
_STEP = 1 << 17  # of such a pass, so that its temporary arrays stay in the CPU's cache


class StopPhrase:
    """A phrase of stop words alone: the table has its count, but its places take a search."""

    def __init__(self, codes: bytes, count: int) -> None:
        self.codes, self._count = codes, count

    def __len__(self) -> int:
        return self._count


class NativeShard:
    def __init__(self, content: mmap.mmap) -> None:
        facts, arrays, offsets = unpacked(content)
        self.size: int = facts["size"]
        self._coded_words: list[str] = ["", *facts["coded"]]
        self._code_of = {word: code for code, word in enumerate(self._coded_words)}
        self._vocabulary = Vocabulary(arrays)
        self._content, self._codes_offset = content, offsets["codes"]
        self._codes, self._places = arrays["codes"], arrays["positions"]
        self._documents: Places = arrays["documents"]
        # A memoryview gives single items several times faster than an array.
        self._place_view, self._document_view = self._places.data, self._documents.data
        self._word_starts = arrays["word_starts"].data
        self._run_keys, self._run_totals = arrays["run_keys"].data, arrays["run_totals"].data
        self._blocks, self._block_offsets = arrays["blocks"].data, arrays["block_offsets"].data
        self._block_documents = arrays["block_documents"].data
        self._latest_block: tuple[int, Block] | None = None  # a match needs its block twice

    @cached_property
    def documents(self) -> Positions:
        return self._documents.astype(np.int64)

    def count(self, phrases: Phrases) -> Count:
        if len(phrases) == 1:
            return Count(len(self.locate(*phrases)))
        return Count(len(self.find(phrases).starts))

    def find(self, phrases: Phrases, around: Positions | None = None, window: int = 0) -> Spans:
        return merged(
            [Spans(self._listed(self.locate(key)).astype(np.int64), len(key)) for key in phrases]
        )

    def locate(self, phrase: Sequence[str]) -> Places | StopPhrase:
        """Takes the rarest word's positions, and keeps those where each other word fits."""
        codes, listings = bytearray(), []
        for offset, word in enumerate(phrase):
            codes.append(code := self._code_of.get(word, UNCODED))
            if code > LAST_STOP_CODE:
                if (word_id := self._vocabulary.id_of(word)) is None:
                    return _NO_PLACES
                first, past = self._word_starts[word_id], self._word_starts[word_id + 1]
                listings.append((past - first, offset, first, past))
        if not listings:
            return self._stop_phrase(bytes(codes))
        listings.sort()
        _, anchor, first, past = listings.pop(0)
        places = self._places[first:past]
        if len(codes) == 1:
            return places
        if anchor:
            places = places - anchor
        checks = [listing for listing in listings if codes[listing[1]] == UNCODED]
        while checks and len(places) > _FEW:
            _, offset, first, past = checks.pop(0)
            others, wanted = self._places[first:past], places + offset if offset else places
            places = places[others.take(others.searchsorted(wanted), mode="clip") == wanted]
        if len(places) <= _FEW:
            return self._check_one_by_one(places, codes, checks)
        return self._check_codes(places, codes, anchor)

    def count_near(
        self, anchors: Places | StopPhrase, others: Places | StopPhrase, window: int
    ) -> int:
        """How many anchors have one of the others within the window and their document."""
        anchors, window = self._listed(anchors), min(window, MAX_SHARD_TOKENS)
        documents, found = self._document_view, 0
        if isinstance(others, StopPhrase) and len(anchors) <= _MAX_WINDOWS_SEARCHED:
            codes, base = others.codes, self._codes_offset
            for anchor in anchors.tolist():
                following = bisect_right(documents, anchor)
                first = max(anchor - window, documents[following - 1])
                past = min(anchor + window + len(codes), documents[following])
                found += self._content.find(codes, base + first, base + past) >= 0
            return found
        others = self._listed(others)
        if len(anchors) > _FEW:
            return int(np.count_nonzero(has_neighbour(anchors, others, self._documents, window)))
        places, total = others.data, len(others)
        for anchor in anchors.tolist():
            nearest = bisect_left(places, anchor - window)
            if nearest < total and places[nearest] <= anchor + window:
                following = bisect_right(documents, anchor)
                if places[nearest] < documents[following - 1]:
                    nearest = bisect_left(places, documents[following - 1], nearest)
                    if nearest == total or places[nearest] > anchor + window:
                        continue
                found += places[nearest] < documents[following]
        return found

    def text(self, start: int, stop: int) -> str:
        first_document, block = self._block_of(bisect_right(self._document_view, start) - 1)
        offset = start - self._document_view[first_document]
        return "".join(block.restore(offset, self._words_between(start, stop)))

    def title_and_source(self, document: int) -> tuple[str, str]:
        first_document, block = self._block_of(document)
        title, source = block.labels[document - first_document]
        return title, source

    def _check_one_by_one(
        self, places: Places, codes: bytearray, listings: list[tuple[int, int, int, int]]
    ) -> Places:
        content, base, listed, kept = self._content, self._codes_offset, self._place_view, []
        for place in places.tolist():
            if content[base + place : base + place + len(codes)] == codes:
                for _, offset, first, past in listings:
                    if (
                        listed[bisect_left(listed, place + offset, first, past - 1)]
                        != place + offset
                    ):
                        break
                else:
                    kept.append(place)
        return places if len(kept) == len(places) else np.array(kept, np.int32)

    def _check_codes(self, places: Places, codes: Sequence[int], anchor: int) -> Places:
        # A high code is a rarer word, which rules out more.
        for code, offset in sorted(zip(codes, range(len(codes)), strict=True), reverse=True):
            if code != UNCODED and offset != anchor and len(places):
                # A shard starts and ends with a break, so a clipped place fits no word.
                places = places.compress(self._codes.take(places + offset, mode="clip") == code)
        return places

    def _stop_phrase(self, codes: bytes) -> Places | StopPhrase:
        opening = codes[:RUN_LENGTH]
        first = bisect_left(self._run_keys, int.from_bytes(opening.ljust(RUN_LENGTH, b"\0")))
        past = bisect_right(self._run_keys, int.from_bytes(opening.ljust(RUN_LENGTH, b"\xff")))
        phrase = StopPhrase(codes, self._run_totals[past] - self._run_totals[first])
        return phrase if codes == opening else self._listed(phrase)

    def _listed(self, found: Places | StopPhrase) -> Places:
        if not isinstance(found, StopPhrase):
            return found
        if not len(found):
            return _NO_PLACES
        code = max(found.codes)
        anchor = found.codes.index(code)
        parts = [
            np.flatnonzero(self._codes[start : start + _STEP] == code) + (start - anchor)
            for start in range(0, len(self._codes), _STEP)
        ]
        return self._check_codes(np.concatenate(parts, dtype=np.int32), found.codes, anchor)

    def _words_between(self, start: int, stop: int) -> list[str]:
        """No uncoded word is stored by position, so this searches the lists for the range."""
        codes = self._codes[start:stop].tolist()
        found = [self._coded_words[code] if code != UNCODED else "" for code in codes]
        places = self._places.view(np.uint32)  # so that one before `start` wraps around
        parts = [
            np.flatnonzero(places[first : first + _STEP] - start < len(found)) + first
            for first in range(0, len(places) + 1, _STEP)
        ]
        entries = np.concatenate(parts).astype(np.uint32)
        ids = np.asarray(self._word_starts).searchsorted(entries, "right") - 1
        for place, word in zip(
            places[entries].tolist(), self._vocabulary.words_of(ids), strict=True
        ):
            found[place - start] = word
        return found

    def _block_of(self, document: int) -> tuple[int, Block]:
        number = bisect_right(self._block_documents, document) - 1
        if (latest := self._latest_block) is None or latest[0] != number:
            content = self._blocks[self._block_offsets[number] : self._block_offsets[number + 1]]
            latest = self._latest_block = number, Block.decompressed(content.tobytes())
        return self._block_documents[number], latest[1]
