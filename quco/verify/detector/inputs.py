"""What the detector reads. An adapter depends on this layout, so training uses it too.

[CLS] § Title › Section ¶ evidence … more § Next ¶ … [SEP] Q: question A: before [SEP] text [SEP]
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from tokenizers import Tokenizer

from kb_adapter.base.words import contains, encodable
from kb_adapter.content.pages import HEADING_SEPARATOR, without_place
from quco.evidence.excerpts import Excerpt
from quco.extract.language.remarks import plain
from quco.extract.statements import Statement
from quco.extract.wording import all_stems_in

MAX_TEXT_TOKENS = 160

_CLS, _SEP, _UNKNOWN = 1, 2, 3
# In tokens.
_HEADING, _EXCERPT, _QUESTION, _TURN, _ABOUT, _BEFORE = 20, 320, 48, 20, 20, 32
_FOLLOW_UP = 24  # a longer question is read without the turns before it
_CHARS_READ = 600  # of what is cut to a few tokens anyway
_TEXTS_REMEMBERED = 16_384
_STOP = re.compile(r"[.!?:]\W?\Z")


@dataclass(frozen=True)
class Unit:
    """A sentence, list item, table cell or line of code, with what it leans on."""

    text: str
    about: str = ""  # its heading, and the lead of its list
    before: str = ""
    question: str = ""
    exchange: tuple[str, ...] = ()  # the turns before the question

    @classmethod
    def of(
        cls, statement: Statement, before: Sequence[str], question: str, history: Sequence[str]
    ) -> "Unit":
        if len(question) > _CHARS_READ:  # it asks at its start or its end; between is pasted text
            question = f"{question[: _CHARS_READ // 6]} … {question[-_CHARS_READ // 6 :]}"
        asked = plain(question), tuple(plain(turn[:_CHARS_READ]) for turn in history[-2:])
        if statement.kind == "cell":
            return cls(statement.text, "", "", *asked)
        earlier = (plain(text[-_CHARS_READ:].removeprefix("```")) for text in before)
        # What the answer has said already would pass for evidence when it is said again.
        own = statement.wording.stems
        earlier = (one for one in earlier if not (own and own <= all_stems_in(one)))
        text = statement.written or statement.said
        about = ", ".join(one for one in statement.about if not text.startswith(one))
        return cls(text, about, " ¶ ".join(filter(None, earlier)), *asked)

    @property
    def context(self) -> str:
        """For a search."""
        return " ".join((*self.exchange[:1], self.question, self.about, self.before[-150:]))


@dataclass(frozen=True)
class Encoded:
    ids: tuple[int, ...]
    excerpts: dict[Excerpt, slice]  # where each stands among the ids
    start: int  # of the unit's text


class Encoder:
    def __init__(self, tokenizer_file: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(tokenizer_file))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._ids = lru_cache(_TEXTS_REMEMBERED)(self._tokenized)

    def size(self, text: str) -> int:
        return len(self._ids(text))

    def offsets(self, text: str) -> list[tuple[int, int]]:
        """The characters of each token of a unit's text."""
        encoding = self._tokenizer.encode(encodable(text), add_special_tokens=False)
        return list(encoding.offsets[:MAX_TEXT_TOKENS])

    def encode(self, window: Sequence[Excerpt], unit: Unit) -> Encoded:
        ids, places = [_CLS], {}
        for last, excerpt in zip((None, *window), window, strict=False):
            ids += self._between(last, excerpt, unit)
            own = self._ids(excerpt.text)[:_EXCERPT]
            places[excerpt] = slice(len(ids), len(ids) + len(own))
            ids += own
        ids += (_SEP, *self._question(unit), *self._before(unit), _SEP)
        return Encoded((*ids, *self._ids(unit.text)[:MAX_TEXT_TOKENS], _SEP), places, len(ids))

    def _between(self, last: Excerpt | None, excerpt: Excerpt, unit: Unit) -> tuple[int, ...]:
        if last and last.parsed is excerpt.parsed:
            if excerpt.place != last.place + 1:
                return self._ids("…")
            return () if _STOP.search(last.text) else self._ids("¶")
        sections = without_place(excerpt.section).split(HEADING_SEPARATOR)[-2:]
        names = [excerpt.title[:60], *sections]
        used = (name for name in excerpt.parsed.aliases if contains(unit.text, name))
        alias = next((name for name in used if not contains(" ".join(names), name)), "")
        heading = " › ".join(dict.fromkeys(filter(None, (alias, *names))))
        ids = self._ids(heading[:_CHARS_READ])
        if len(ids) > _HEADING:  # the page and the innermost section say most
            ids = ids[: _HEADING // 3] + ids[_HEADING // 3 - _HEADING :]
        return (*self._ids("§"), *ids, *self._ids("¶"))

    def _question(self, unit: Unit) -> tuple[int, ...]:
        asked = self._ids(unit.question)
        if len(asked) > _QUESTION:  # an order may stand before what it is about, or after it
            asked = asked[: _QUESTION // 2] + asked[-_QUESTION // 2 :]
        turns = unit.exchange if len(asked) <= _FOLLOW_UP else ()
        earlier = (one for turn in turns for one in (*self._ids(turn)[:_TURN], *self._ids("¶")))
        return (*self._ids("Q:"), *earlier, *asked)

    def _before(self, unit: Unit) -> tuple[int, ...]:
        before = self._ids(unit.before)
        is_repeated = len(before) <= _BEFORE and unit.about in unit.before
        about = () if is_repeated or not unit.about else self._ids(f"{unit.about} …")[-_ABOUT:]
        return (*self._ids("A:"), *about, *before[-_BEFORE:])

    def _tokenized(self, text: str) -> tuple[int, ...]:
        ids = self._tokenizer.encode(encodable(text), add_special_tokens=False).ids
        return tuple(max(one, _UNKNOWN) for one in ids)  # a "[SEP]" in a text parts nothing
