"""Answers queries from one memory-mapped shard."""

import mmap
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import numpy as np

from quco.infinigram.corpus import Count, Phrases
from quco.infinigram.native.layout import LAST_STOP_CODE, RUN_LENGTH, UNCODED, unpacked
from quco.infinigram.native.shapes import Block
from quco.infinigram.native.vocabulary import Vocabulary
from quco.infinigram.spans import NOWHERE, Positions, Spans, merged

_HIGH_BYTES = np.arange(256, dtype=np.int64) << 16


class NativeShard:
    def __init__(self, content: mmap.mmap) -> None:
        facts, arrays = unpacked(content)
        self.size: int = facts["size"]
        self.documents: Positions = arrays["documents"]
        self._coded_words: list[str] = ["", *facts["coded"]]
        self._code_of = {word: code for code, word in enumerate(self._coded_words)}
        self._vocabulary = Vocabulary(arrays)
        self._codes, self._low, self._high = arrays["codes"], arrays["low"], arrays["high"]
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
        return Count(len(self.find(phrases).starts))

    def find(self, phrases: Phrases, around: Positions | None = None, window: int = 0) -> Spans:
        return merged([Spans(self._starts(phrase), len(phrase)) for phrase in phrases])

    def text(self, start: int, stop: int) -> str:
        first_document, block = self._block_of(int(self.documents.searchsorted(start, "right")) - 1)
        offset = start - int(self.documents[first_document])
        return "".join(block.restore(offset, self._words_between(start, stop)))

    def title_and_source(self, document: int) -> tuple[str, str]:
        first_document, block = self._block_of(document)
        title, source = block.labels[document - first_document]
        return title, source

    def _starts(self, phrase: Sequence[str]) -> Positions:
        """Takes the rarest word's positions, and keeps those where each other word fits."""
        listed, coded = [], []
        for offset, word in enumerate(phrase):
            code = self._code_of.get(word, UNCODED)
            if code > LAST_STOP_CODE:
                first, past = self._listing(word)
                if first == past:
                    return NOWHERE
                listed.append((past - first, offset, first, past, code))
            else:
                coded.append((code, offset))
        coded.sort(reverse=True)  # the rarest first
        if listed:
            listed.sort()
            _, anchor, first, past, _ = listed.pop(0)
            places = self._positions(first, past)
        else:
            code, anchor = coded.pop(0)
            places = np.flatnonzero(self._codes == code)
        for _, offset, first, past, code in listed:
            if code == UNCODED:
                others, wanted = self._positions(first, past), places + (offset - anchor)
                places = places[others.take(others.searchsorted(wanted), mode="clip") == wanted]
            else:
                coded.insert(0, (code, offset))
        for code, offset in coded:
            if not len(places):
                break
            # A shard starts and ends with a break, so a clipped place fits no word.
            places = places.compress(
                self._codes.take(places + (offset - anchor), mode="clip") == code
            )
        return places - anchor if anchor else places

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
        words = [self._coded_words[code] if code != UNCODED else "" for code in codes]
        for high in range(start >> 16, ((stop - 1) >> 16) + 1):
            entries = np.flatnonzero(self._high == high)
            offsets = self._low[entries] + np.int64((high << 16) - start)
            inside = (offsets >= 0) & (offsets < len(words))
            word_starts = np.asarray(self._word_starts)
            ids = word_starts.searchsorted(entries[inside].astype(word_starts.dtype), "right") - 1
            for offset, word in zip(offsets[inside], self._vocabulary.words_of(ids), strict=True):
                words[offset] = word
        return words

    def _block_of(self, document: int) -> tuple[int, Block]:
        number = bisect_right(self._block_documents, document) - 1
        content = self._blocks[self._block_offsets[number] : self._block_offsets[number + 1]]
        return self._block_documents[number], Block.decompressed(content.tobytes())
