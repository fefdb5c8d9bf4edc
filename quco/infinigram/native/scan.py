"""Finds the same words as `WORD`, several times faster: ASCII text is cut and compared in NumPy.

Only stretches that hold other characters go through the regular expression, and only of their
words does Python make strings.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kb_adapter.base.words import WORD, fold
from quco.infinigram.native.shapes import case_shape, case_shapes_of_ascii
from quco.infinigram.spans import Positions

_OTHER = ord("?")  # what encoding to ASCII makes of any other character
_MAY_BE_WORD = bytes(byte == _OTHER or (byte < 128 and chr(byte).isalnum()) for byte in range(256))
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_SLOT_BITS = 18
_LONGEST_COMPARED = 24  # bytes


class Words(NamedTuple):
    lines: bytes  # the folded spellings, some of them twice. A break's is empty.
    cases: NDArray[np.uint8]  # the shape of each line
    tokens: Positions  # the line of each token


class Scan:
    """The tokens of some texts: a break before each text, and then its words."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._text = "\0".join(["", *texts])
        ascii_text = self._text.encode("ascii", "replace") + bytes(8 + _LONGEST_COMPARED)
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

    def words(self) -> Words:
        originals, others, tokens = self._distinct(self._starts, self._ends)
        starts = self._starts[originals]
        sizes = self._ends[originals] - starts + 1
        ends = sizes.cumsum()
        lines = self._bytes.take((starts + sizes - ends).repeat(sizes) + np.arange(ends[-1]))
        lines[ends - 1] = ord("\n")
        folded = list(map(fold, others))
        other_cases = np.frombuffer(bytes(map(case_shape, others, folded)), np.uint8)
        return Words(
            lines[:-1].tobytes().lower().replace(b"\0", b"") + "\n".join(["", *folded]).encode(),
            np.concatenate([case_shapes_of_ascii(lines, ends - sizes), other_cases]),
            tokens,
        )

    def spellings(self, tokens: Positions) -> list[str]:
        """Of the tokens with these numbers, as they were written."""
        return self._strings(self._starts[tokens], self._ends[tokens])

    def unusual_separators(self) -> tuple[Positions, list[str], Positions]:
        """The tokens that no single space follows, those separators, and each one's index."""
        next_starts = np.append(self._starts[1:], len(self._text))
        unusual = (next_starts - self._ends != 1) | (self._bytes.take(self._ends) != ord(" "))
        places = np.flatnonzero(unusual)
        starts, ends = self._ends[places], next_starts[places]
        originals, others, kinds = self._distinct(starts, ends)
        return places, self._strings(starts[originals], ends[originals]) + others, kinds

    def _recut_mixed_stretches(
        self, is_start: NDArray[np.bool_], is_end: NDArray[np.bool_]
    ) -> None:
        starts, ends = np.flatnonzero(is_start), np.flatnonzero(is_end)
        mixed = _once(ends.searchsorted(self._others, "right"))
        is_start[starts[mixed]] = is_end[ends[mixed]] = False
        stretches = zip(starts[mixed].tolist(), ends[mixed].tolist(), strict=True)
        found = (word.span() for span in stretches for word in WORD.finditer(self._text, *span))
        spans = np.fromiter(chain.from_iterable(found), np.int64).reshape(-1, 2)
        is_start[spans[:, 0]] = is_end[spans[:, 1]] = True

    def _strings(self, starts: Positions, ends: Positions) -> list[str]:
        return list(map(self._text.__getitem__, map(slice, starts.tolist(), ends.tolist())))

    def _distinct(
        self, starts: Positions, ends: Positions
    ) -> tuple[Positions, list[str], Positions]:
        """A span for each ASCII string, the other strings, and each span's index among them all."""
        lengths, own = ends - starts, np.arange(len(starts))
        twins = self._twins(starts, lengths, 8)
        alone = np.flatnonzero(twins == own)
        twins[alone] = alone[self._twins(starts[alone], lengths[alone], _LONGEST_COMPARED)]
        is_original = twins == own
        # In ASCII form, spans with other characters only look alike.
        holders = ends.searchsorted(self._others, "right")
        holders = holders[starts.take(holders, mode="clip") <= self._others]
        holders = _once(holders[holders < len(starts)])
        is_original[holders] = False
        originals = np.flatnonzero(is_original)
        own[originals] = np.arange(len(originals))
        own[alone] = own[twins[alone]]
        indexes = own.take(twins)
        others: dict[str, int] = {}
        indexes[holders] = [
            others.setdefault(text, len(originals) + len(others))
            for text in self._strings(starts[holders], ends[holders])
        ]
        return originals, list(others), indexes

    def _twins(self, starts: Positions, lengths: Positions, longest: int) -> Positions:
        """For each span, one with the same bytes that is its own twin: a hash table's entry if
        that matches, and otherwise the span itself."""
        own, mixed, columns = np.arange(len(starts)), lengths.astype(np.uint64), []
        for offset in range(0, longest, 8):
            columns.append(self._eight_bytes[offset:][starts])
            columns[-1] &= _FIRST_BYTES.take(lengths - offset, mode="clip")
            mixed += columns[-1]
            mixed *= _MIXER
        mixed >>= np.uint64(64 - _SLOT_BITS)
        slots, table = mixed.view(np.int64), np.empty(1 << _SLOT_BITS, np.int64)
        table[slots] = own
        entries = table.take(slots)
        same = (lengths <= longest) & (lengths.take(entries) == lengths)
        for column in columns:
            same &= column.take(entries) == column
        return np.where(same, entries, own)


def _once(ordered: Positions) -> Positions:
    kept: Positions = ordered[np.diff(ordered, prepend=-1) > 0]
    return kept
