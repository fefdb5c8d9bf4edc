"""Answers queries from memory-mapped shards."""

import mmap
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import numpy as np

from kb_adapter.words import words
from quco.infinigram.corpus import Count, Phrases, Term, checked_window
from quco.infinigram.local import LocalCorpus
from quco.infinigram.native.layout import (
    LAST_STOP_CODE,
    MAX_SHARD_TOKENS,
    RUN_LENGTH,
    UNCODED,
    unpacked,
)
from quco.infinigram.native.shapes import Block
from quco.infinigram.native.vocabulary import Vocabulary
from quco.infinigram.spans import NOWHERE, Positions, Spans, has_neighbour, merged

_HIGH_BYTES = np.arange(256, dtype=np.int64) << 16
_FEW = 4  # up to here, plain Python beats the fixed cost of NumPy's calls


class NativeShard:
    def __init__(self, content: mmap.mmap) -> None:
        facts, arrays = unpacked(content)
        self.size: int = facts["size"]
        self.documents: Positions = arrays["documents"]
        self._coded_words: list[str] = ["", *facts["coded"]]
        self._code_of = {word: code for code, word in enumerate(self._coded_words)}
        self._vocabulary = Vocabulary(arrays)
        self._codes, self._low, self._high = arrays["codes"], arrays["low"], arrays["high"]
        self._code_view, self._low_view = self._codes.data, self._low.data
        self._high_view = self._high.data
        self._word_starts = arrays["word_starts"].data
        self._run_keys, self._run_totals = arrays["run_keys"].data, arrays["run_totals"].data
        self._blocks, self._block_offsets = arrays["blocks"].data, arrays["block_offsets"].data
        self._block_documents = arrays["block_documents"].data

    def count(self, phrases: Phrases) -> Count:
        if len(phrases) == 1:
            (phrase,) = phrases
            codes = [self._code_of.get(word, UNCODED) for word in phrase]
            if max(codes) <= LAST_STOP_CODE:
                opening = self._count_run(codes[:RUN_LENGTH])
                if len(codes) <= RUN_LENGTH or not opening:
                    return Count(opening)
            elif len(phrase) == 1:
                first, past = self._listing(phrase[0])
                return Count(past - first)
            return Count(len(self.starts(phrase)))
        return Count(len(self.find(phrases).starts))

    def find(self, phrases: Phrases, around: Positions | None = None, window: int = 0) -> Spans:
        return merged([Spans(self.starts(phrase), len(phrase)) for phrase in phrases])

    def text(self, start: int, stop: int) -> str:
        first_document, block = self._block_of(int(self.documents.searchsorted(start, "right")) - 1)
        offset = start - int(self.documents[first_document])
        return "".join(block.restore(offset, self._words_between(start, stop)))

    def title_and_source(self, document: int) -> tuple[str, str]:
        first_document, block = self._block_of(document)
        title, source = block.labels[document - first_document]
        return title, source

    def starts(self, phrase: Sequence[str]) -> Positions:
        """Takes the rarest word's positions, and keeps those where each other word fits."""
        codes = [self._code_of.get(word, UNCODED) for word in phrase]
        checks = []
        for offset, code in enumerate(codes):
            if code <= LAST_STOP_CODE:  # after all listed words; a low code is a frequent word
                checks.append((MAX_SHARD_TOKENS + UNCODED - code, offset, 0))
                continue
            first, past = self._listing(phrase[offset])
            if first == past:
                return NOWHERE
            checks.append((past - first, offset, first))
        checks.sort(reverse=True)
        size, anchor, first = checks.pop()
        if codes[anchor] > LAST_STOP_CODE:
            places = self._positions(first, first + size)
        else:
            places = np.flatnonzero(self._codes == codes[anchor])
        if anchor:
            places -= anchor
        while checks:
            if len(places) <= _FEW:
                return self._check_one_by_one(places, bytes(codes), checks)
            size, offset, first = checks.pop()
            wanted = places + offset if offset else places
            if codes[offset] == UNCODED:
                others = self._positions(first, first + size)
                fits = others.take(others.searchsorted(wanted), mode="clip") == wanted
            else:  # a shard starts and ends with a break, so a clipped place fits no word
                fits = self._codes.take(wanted, mode="clip") == codes[offset]
            places = places[fits]
        return places

    def count_near(self, anchors: Positions, others: Positions, window: int) -> int:
        """The sum of `has_neighbour`."""
        if len(anchors) > _FEW:
            return int(np.count_nonzero(has_neighbour(anchors, others, self.documents, window)))
        found, documents, places = 0, self.documents.data, others.data
        for anchor in anchors.tolist():
            nearest = bisect_left(places, anchor - window)
            if nearest < len(places) and places[nearest] <= anchor + window:
                following = bisect_right(documents, anchor)
                nearest = bisect_left(places, documents[following - 1], nearest)
                past = min(anchor + window + 1, documents[following])
                found += nearest < len(places) and places[nearest] < past
        return found

    def _check_one_by_one(
        self, places: Positions, codes: bytes, checks: list[tuple[int, int, int]]
    ) -> Positions:
        text, high, low = self._code_view, self._high_view, self._low_view
        kept = []
        for place in places.tolist():
            if place < 0 or text[place : place + len(codes)] != codes:
                continue
            for size, offset, first in reversed(checks):
                if codes[offset] == UNCODED:
                    wanted_high, wanted_low = divmod(place + offset, 1 << 16)
                    past = bisect_right(high, wanted_high, first, first + size)
                    first = bisect_left(high, wanted_high, first, past)
                    entry = bisect_left(low, wanted_low, first, past)
                    if entry == past or low[entry] != wanted_low:
                        break
            else:
                kept.append(place)
        return places if len(kept) == len(places) else np.array(kept, np.int64)

    def _listing(self, word: str) -> tuple[int, int]:
        word_id = self._vocabulary.id_of(word)
        if word_id is None:
            return 0, 0
        return self._word_starts[word_id], self._word_starts[word_id + 1]

    def _positions(self, first: int, past: int) -> Positions:
        positions: Positions = _HIGH_BYTES.take(self._high[first:past])
        positions += self._low[first:past]
        return positions

    def _count_run(self, codes: list[int]) -> int:
        lowest, highest = (
            int.from_bytes(bytes(codes).ljust(RUN_LENGTH, pad)) for pad in (b"\0", b"\xff")
        )
        first, past = bisect_left(self._run_keys, lowest), bisect_right(self._run_keys, highest)
        return self._run_totals[past] - self._run_totals[first]

    def _words_between(self, start: int, stop: int) -> list[str]:
        """No uncoded word is stored by position, so this searches the lists for the range."""
        codes = self._codes[start:stop].tolist()
        found = [self._coded_words[code] if code != UNCODED else "" for code in codes]
        for high in range(start >> 16, ((stop - 1) >> 16) + 1):
            entries = np.flatnonzero(self._high == high)
            offsets = self._low[entries] + np.int64((high << 16) - start)
            inside = (offsets >= 0) & (offsets < len(found))
            word_starts = np.asarray(self._word_starts)
            ids = word_starts.searchsorted(entries[inside].astype(word_starts.dtype), "right") - 1
            for offset, word in zip(offsets[inside], self._vocabulary.words_of(ids), strict=True):
                found[offset] = word
        return found

    def _block_of(self, document: int) -> tuple[int, Block]:
        number = bisect_right(self._block_documents, document) - 1
        content = self._blocks[self._block_offsets[number] : self._block_offsets[number + 1]]
        return self._block_documents[number], Block.decompressed(content.tobytes())


class NativeIndex(LocalCorpus[NativeShard]):
    def cooccur(self, head: Term, tail: Term, window: int = 1000) -> Count:
        """The usual query, two unrelated names, takes a shorter way to the same result."""
        if isinstance(head, str) and isinstance(tail, str):
            one, other = words(head), words(tail)
            if one and other and set(one).isdisjoint(other):
                return Count(self._count_pair(one, other, checked_window(window)))
        return super().cooccur(head, tail, window)

    def _count_pair(self, one: list[str], other: list[str], window: int) -> int:
        found, surplus = [], 0
        for shard in self.shards:
            ones, others = shard.starts(one), shard.starts(other)
            surplus += len(ones) - len(others)
            found.append((shard, ones, others))
        swapped = surplus > 0 or (surplus == 0 and one > other)
        total = 0
        for shard, ones, others in found:
            total += shard.count_near(*((others, ones) if swapped else (ones, others)), window)
        return total
