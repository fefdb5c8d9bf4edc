"""Cuts a stream of text into sentences, the same way however the stream is chunked."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from kb_adapter.base.words import OTHER_STOPS
from quco.extract.language import lexicon
from quco.extract.tokenizer import LIST_MARKER

MAX_SENTENCE_CHARS = 2000  # a longer one is cut at its next space, or hard at twice this

_GAP = re.compile(r"(?<=\S)\s++(?=\S)|(?<=[。！？])(?=[^\s。！？」』）”])|(?<=</think>)(?=[^\s`])")
_PLAIN_WORDS = re.compile(r"(?:[\w,(-]++ (?=\S))++")
_SENTENCE_END = re.compile(
    rf"([.!?…。！？{OTHER_STOPS}])" r"""(?:["'”’“»«)\]*_]|\[\^?\d{1,3}\]|【[^【】]{1,30}】)*$"""
)
_DOTTED = re.compile(r"(?:[^\W\d_]{1,2}\.)+[^\W\d_]|[^\W\d_]")  # J, U.S, e.g, Ph.D
_NEXT_WORD = re.compile(r"\w{0,20}")
_FENCE = re.compile(r"(?:> ?|[-*+] +|\d{1,3}[.)] +)*+(`{3,}+(?!.*`)|~{3,}+) *([\w+#-]*)")
_BLOCK_START = re.compile(r"[-*+•] |[#>|<]|```|~~~|\*\*|[-=*_]{3}|\d{1,3}[.)]\s")
_LOOKAHEAD = 5  # characters that tell whether a line starts a block
_LABEL = re.compile(r"[^:\n]{1,40}:\W")
_SENTENCE_LINE = re.compile(r"[A-Z][^\W_]*,?(?: [^\s=;{}<>]+){3,}[.!]")
_PROSE_LANGUAGES = frozenset({"markdown", "md", "text", "txt", "plaintext"})
_LEADING_MARKS = "\"'“‘„([*_"


@dataclass(frozen=True)
class Piece:
    """A sentence with the white space around it. The pieces of a text add up to that text."""

    before: str
    text: str
    after: str = ""
    kind: Literal["prose", "code", "fence", "thought"] = "prose"
    language: str = ""  # of the fenced block that it stands in
    about: tuple[str, str] | None = None  # of a string in JSON: its record's name, and its key

    @property
    def prose(self) -> bool:
        return self.kind == "prose"

    def __str__(self) -> str:
        return self.before + self.text + self.after


class _Fence(NamedTuple):
    marks: str
    language: str
    indent: int


class SentenceCutter:
    """A sentence is given out once the start of the next shows that it has ended."""

    def __init__(self, continuing: Iterable[Piece] = ()) -> None:
        self._buffer = ""
        self._start = 0  # of the current piece
        self._word_start = 0  # the first character after the last gap that was judged
        self._fence: _Fence | None = None
        self._is_thinking = self._has_begun = False
        for piece in continuing:
            self._piece(piece.before, piece.text)
        self._has_begun = False  # a model may think again before it continues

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
        if gap.start() - self._start >= MAX_SENTENCE_CHARS or word.endswith("</think>"):
            return True
        stop = _SENTENCE_END.search(word[-40:])
        if "\n" in gap[0]:
            return bool(stop) or self._line_ends(word, gap, final)
        if not gap[0]:
            return True
        if not stop or self._keeps_to_its_line(gap.start()):
            return False
        if stop[0] != ".":
            return not following.islower()
        return self._full_stop_ends(word[:-1], gap, final)

    def _line_ends(self, word: str, gap: re.Match[str], final: bool) -> bool | None:
        """False where prose is only hard-wrapped."""
        line = self._buffer[self._start : gap.start()].lstrip()
        is_single = gap[0].count("\n") == 1 and not gap[0].startswith("  ")
        if not is_single or self._fence or self._keeps_to_its_line(gap.start()):
            return True
        if line.startswith("#") or not any(map(str.isalnum, line)):
            return True
        ahead = self._buffer[gap.end() : gap.end() + _LOOKAHEAD]
        if ahead[0].islower():
            return False
        if len(ahead) < _LOOKAHEAD and not (final or ahead[0].isalpha()):
            return None
        goes_on = word in lexicon.FUNCTION_WORDS or word.endswith(",")
        if _BLOCK_START.match(ahead):
            return not (goes_on and ahead.startswith("**"))
        return not goes_on and (word.endswith((":", "**", ">")) or bool(_LABEL.match(line)))

    def _full_stop_ends(self, word: str, gap: re.Match[str], final: bool) -> bool | None:
        stem = word.lstrip(_LEADING_MARKS).lower()
        if stem in lexicon.NAME_TITLES or stem in ("e.g", "i.e", "vs", "z.b"):
            return False
        ordinal = stem.isdigit() and len(stem) <= 2
        if ordinal and not self._buffer[self._start : gap.start() - len(word) - 1].strip(
            "#> \t\r\n"
        ):
            return False  # the number of a list item
        is_short_form = ordinal or stem in lexicon.ABBREVIATIONS or _DOTTED.fullmatch(stem)
        if self._buffer[gap.end()].islower():  # as a product's name may be
            return not (is_short_form or stem.endswith(".") or stem in lexicon.SHORT_FORMS)
        if not is_short_form:
            return True
        following = _NEXT_WORD.match(self._buffer, gap.end())
        assert following
        if following.end() == len(self._buffer) and not final:
            return None
        next_word = following[0].lower()
        if ordinal:
            return next_word not in (*lexicon.GERMAN_MONTHS, "jahrhundert")
        return len(next_word) > 1 and next_word in lexicon.FUNCTION_WORDS

    def _keeps_to_its_line(self, end: int) -> bool:
        text = self._buffer[self._start : end].lstrip()
        in_code = self._fence and self._fence.language not in _PROSE_LANGUAGES
        return bool(in_code or text.startswith("|") or " | " in text or _FENCE.match(text))

    def _take(self, end: int) -> Piece:
        raw, self._start = self._buffer[self._start : end], end
        text = raw.strip()
        before = raw[: raw.index(text)] if text else raw
        return self._piece(before, text, raw[len(before) + len(text) :])

    def _piece(self, before: str, text: str, after: str = "") -> Piece:
        # Only an opening thought is one: a stray tag must not hide the rest from the check.
        opens_thought = not self._has_begun and text.startswith("<think>")
        self._has_begun |= bool(text)
        if self._is_thinking or opens_thought:
            self._is_thinking = not text.endswith("</think>")
            return Piece(before, text, after, "thought")
        indent = len(before) - before.rfind("\n") - 1
        fence = self._fence
        if fence and text.endswith(fence.marks):
            self._fence = None
            is_bare = not text.strip("`~> ")
            return Piece(before, text, after, "fence" if is_bare else "code", fence.language)
        if fence and not _is_left_open(fence, before, text, indent):
            is_prose = fence.language in _PROSE_LANGUAGES and " " in text and text[0] not in "$~/"
            return Piece(before, text, after, "prose" if is_prose else "code", fence.language)
        if opening := _FENCE.match(text):
            self._fence = _Fence(opening[1], opening[2].lower(), indent + opening.start(1))
            return Piece(before, text, after, "fence", self._fence.language)
        return Piece(before, text, after)


def _is_left_open(fence: _Fence, before: str, text: str, indent: int) -> bool:
    """Whether this line is prose after a fence that nobody closed."""
    if indent or "\n" not in before:
        return False
    if fence.indent and LIST_MARKER.match(text):
        return True
    return before.count("\n") > 1 and bool(_SENTENCE_LINE.fullmatch(text))


def split_sentences(text: str) -> list[Piece]:
    cutter = SentenceCutter()
    return cutter.feed(text) + cutter.finish()
