"""Cuts a stream of text into sentences, the same way however the stream is chunked."""

import re
from dataclasses import dataclass

from quco.extract import lexicon

MAX_SENTENCE_CHARS = 2000  # a longer one is cut at its next space, or hard at twice this

_GAP = re.compile(r"(?<=\S)\s++(?=\S)|(?<=[。！？])(?=[^\s。！？」』）”])")
_PLAIN_WORDS = re.compile(r"(?:[\w,(-]++ (?=\S))++")
_SENTENCE_END = re.compile(r"""([.!?…。！？])(?:["'”’“»«)\]*_]|\[\d{1,3}\])*$""")
_DOTTED = re.compile(r"(?:[^\W\d_]{1,2}\.)+[^\W\d_]|[^\W\d_]")  # J, U.S, e.g, Ph.D
_NEXT_WORD = re.compile(r"\w{0,20}")
_FENCE = re.compile(r"`{3,}(?!.*`)|~{3,}")
_TABLE_ROW = re.compile(r"\s*\|")
_LEADING_MARKS = "\"'“‘„([*_"


@dataclass(frozen=True)
class Piece:
    """A sentence with the white space around it. The pieces of a text add up to that text."""

    before: str
    text: str
    after: str = ""
    prose: bool = True  # False in a code fence or a <think> block

    def __str__(self) -> str:
        return self.before + self.text + self.after


class SentenceCutter:
    """A sentence is given out once the start of the next shows that it has ended."""

    def __init__(self) -> None:
        self._buffer = ""
        self._start = 0  # of the current piece
        self._word_start = 0  # the first character after the last gap that was judged
        self._block_end = ""  # what closes the fence or <think> block we are in

    def feed(self, chunk: str) -> list[Piece]:
        self._buffer = self._buffer[self._start :] + chunk
        self._start, self._word_start = 0, self._word_start - self._start
        return self._cut(final=False)

    def finish(self) -> list[Piece]:
        pieces = self._cut(final=True)
        if self._start < len(self._buffer):
            pieces.append(self._take(len(self._buffer)))
        return pieces

    def _cut(self, final: bool) -> list[Piece]:
        pieces: list[Piece] = []
        while True:
            limit = self._start + 2 * MAX_SENTENCE_CHARS
            # Most gaps lie between two plain words, and are passed over in one step.
            if plain := _PLAIN_WORDS.match(
                self._buffer, self._word_start, limit - MAX_SENTENCE_CHARS
            ):
                self._word_start = plain.end()
            gap = _GAP.search(self._buffer, self._word_start + 1, limit)
            if gap is None:
                if len(self._buffer) <= limit:
                    return pieces
                pieces.append(self._take(limit))
                self._word_start = limit
                continue
            ends = self._ends_before(gap, final)
            if ends is None:
                return pieces
            if ends:
                pieces.append(self._take(gap.start()))
            self._word_start = gap.end()

    def _ends_before(self, gap: re.Match[str], final: bool) -> bool | None:
        """Whether a sentence ends at this gap; None until enough of the next word is there."""
        word = self._buffer[self._word_start : gap.start()].lstrip()
        following = self._buffer[gap.end()]
        if not gap[0] or gap.start() - self._start >= MAX_SENTENCE_CHARS:
            return True
        stop = _SENTENCE_END.search(word[-40:])
        if "\n" in gap[0]:
            # Hard-wrapped prose goes on in lower case.
            wrapped = following.islower() and gap[0].count("\n") == 1 and not stop
            return not wrapped or not self._in_prose(gap.start())
        if not stop or following.islower() or self._in_table_row():
            return word.endswith("</think>")
        if stop[0] != ".":
            return True
        return self._full_stop_ends(word[:-1], gap, final)

    def _full_stop_ends(self, word: str, gap: re.Match[str], final: bool) -> bool | None:
        stem = word.lstrip(_LEADING_MARKS).lower()
        if stem in lexicon.NAME_TITLES or stem in ("e.g", "i.e", "vs", "z.b"):
            return False
        ordinal = stem.isdigit() and len(stem) <= 2
        if ordinal and not self._buffer[self._start : gap.start() - len(word) - 1].strip(
            "#> \t\r\n"
        ):
            return False  # the number of a list item
        if not (ordinal or stem in lexicon.ABBREVIATIONS or _DOTTED.fullmatch(stem)):
            return True
        following = _NEXT_WORD.match(self._buffer, gap.end())
        assert following
        if following.end() == len(self._buffer) and not final:
            return None
        next_word = following[0].lower()
        if ordinal:
            return next_word not in (*lexicon.GERMAN_MONTHS, "jahrhundert")
        return len(next_word) > 1 and next_word in lexicon.FUNCTION_WORDS

    def _in_table_row(self) -> bool:
        return bool(_TABLE_ROW.match(self._buffer, self._start))

    def _in_prose(self, end: int) -> bool:
        text = self._buffer[self._start : end].lstrip()
        return not (self._block_end or _FENCE.match(text) or text.startswith(("#", "|", "<think>")))

    def _take(self, end: int) -> Piece:
        raw, self._start = self._buffer[self._start : end], end
        text = raw.strip()
        before = raw[: raw.index(text)] if text else raw
        prose = not self._block_end
        if prose and (fence := _FENCE.match(text)):
            self._block_end, prose = fence[0], False
        else:
            if prose and text.startswith("<think>"):
                self._block_end, prose = "</think>", False
            if text.endswith(self._block_end):
                self._block_end = ""
        return Piece(before, text, raw[len(before) + len(text) :], prose)


def split_sentences(text: str) -> list[Piece]:
    cutter = SentenceCutter()
    return cutter.feed(text) + cutter.finish()
