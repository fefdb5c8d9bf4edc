"""Finds the same words as `WORD`, several times faster: ASCII text is cut and compared in NumPy.

Only stretches that hold other characters go through the regular expression, and Python makes a
string of each distinct spelling, not of each token.
"""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from kb_adapter.words import WORD
from quco.infinigram.spans import Positions

_OTHER = ord("?")  # what encoding to ASCII makes of any other character
_MAY_BE_WORD = bytes(byte == _OTHER or (byte < 128 and chr(byte).isalnum()) for byte in range(256))
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_SLOT_BITS = 19
_STEP = 1 << 15  # tokens at a time, so that the temporary arrays stay in the CPU's cache


class Scan:
    """The tokens of some texts: a break before each text, and then its words."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._text = "\0".join(["", *texts])
        ascii_text = self._text.encode("ascii", "replace") + bytes(24)
        self._bytes = np.frombuffer(ascii_text, np.uint8)
        self._eight_bytes = np.ndarray(len(ascii_text) - 7, "<u8", ascii_text, strides=(1,))
        self._others = np.flatnonzero(self._bytes == _OTHER)

        in_word = np.frombuffer(ascii_text.translate(_MAY_BE_WORD), bool)
        break_places = np.cumsum([0, *(len(text) + 1 for text in texts)])[:-1]
        is_start, is_end = np.zeros((2, len(in_word)), bool)
        np.greater(in_word[1:], in_word[:-1], out=is_start[1:])
        np.less(in_word[1:], in_word[:-1], out=is_end[1:])
        self._recut_mixed_stretches(is_start, is_end)
        is_start[break_places] = is_end[break_places + 1] = True
        self._starts, self._ends = np.flatnonzero(is_start), np.flatnonzero(is_end)
        #: The number of the token that begins each text.
        self.breaks: Positions = self._starts.searchsorted(break_places)

    def words(self) -> tuple[list[str], Positions]:
        """The spellings, of which the first is the break's, and each token's index among them."""
        spellings, tokens = self._distinct(self._starts, self._ends, "\0")
        return ["", *spellings[1:]], tokens

    def unusual_separators(self) -> tuple[Positions, list[str], Positions]:
        """The tokens that no single space follows, those separators, and each one's index."""
        next_starts = np.append(self._starts[1:], len(self._text))
        unusual = (next_starts - self._ends != 1) | (self._bytes.take(self._ends) != ord(" "))
        places = np.flatnonzero(unusual)
        return places, *self._distinct(self._ends[places], next_starts[places], "")

    def _recut_mixed_stretches(
        self, is_start: NDArray[np.bool_], is_end: NDArray[np.bool_]
    ) -> None:
        starts, ends = np.flatnonzero(is_start), np.flatnonzero(is_end)
        mixed = np.unique(ends.searchsorted(self._others, "right"))
        is_start[starts[mixed]] = is_end[ends[mixed]] = False
        stretches = zip(starts[mixed].tolist(), ends[mixed].tolist(), strict=True)
        found = (word.span() for span in stretches for word in WORD.finditer(self._text, *span))
        spans = np.fromiter(chain.from_iterable(found), np.int64).reshape(-1, 2)
        is_start[spans[:, 0]] = is_end[spans[:, 1]] = True

    def _distinct(
        self, starts: Positions, ends: Positions, first: str
    ) -> tuple[list[str], Positions]:
        """The distinct strings in these spans, beginning with `first`, and each span's index."""
        twins = self._twins(starts, ends)
        # In ASCII form, spans with other characters only look alike.
        holders = ends.searchsorted(self._others, "right")
        holders = holders[starts.take(holders, mode="clip") <= self._others]
        holders = holders[holders < len(starts)]
        twins[holders] = holders
        originals = np.flatnonzero(twins == np.arange(len(twins)))
        slices = map(slice, starts[originals].tolist(), ends[originals].tolist())
        numbers = {first: 0}
        number_of = np.empty(len(twins), np.int64)
        number_of[originals] = [
            numbers.setdefault(text, len(numbers)) for text in map(self._text.__getitem__, slices)
        ]
        return list(numbers), number_of.take(twins)

    def _twins(self, starts: Positions, ends: Positions) -> Positions:
        """For each span, one with the same bytes that is its own twin: a hash table's entry if
        that matches, and otherwise the span itself."""
        twins = np.arange(len(starts))
        table = np.full(1 << _SLOT_BITS, -1, np.int32)
        heads, tails = np.empty((2, len(starts)), np.uint64)
        lengths = ends - starts
        for begin in range(0, len(starts), _STEP):
            part = slice(begin, begin + _STEP)
            length, own = lengths[part], twins[part]
            heads[part] = self._eight_bytes[starts[part]] & _FIRST_BYTES.take(length, mode="clip")
            tails[part] = self._eight_bytes[starts[part] + 8] & _FIRST_BYTES.take(
                length - 8, mode="clip"
            )
            mixed = (heads[part] * _MIXER + tails[part]) * _MIXER
            slots = (mixed >> np.uint64(64 - _SLOT_BITS)).view(np.int64)
            vacant = np.flatnonzero(table.take(slots) < 0)
            table[slots[vacant]] = own[vacant]
            entries = table.take(slots).astype(np.int64)
            same = (heads.take(entries) == heads[part]) & (tails.take(entries) == tails[part])
            np.copyto(own, entries, where=same & (lengths.take(entries) == length) & (length <= 16))
        return twins
