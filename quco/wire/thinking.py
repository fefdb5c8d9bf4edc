"""Takes reasoning out of a reply's text, where the template opened `<think>` and the text only
closes it.

Until that tag comes, nothing tells reasoning from an answer. So text is held back only where there
is a sign of it, where nobody is waiting for the first words, or for a moment in a model's first
reply.
"""

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from dataclasses import dataclass, field, replace

from quco.wire.dialect import Part, Thought
from quco.wire.server import Habits

FIRST_WAIT_SECONDS = 0.5

_OPENS, _CLOSES = "<think>", "</think>"
_ENDS, _LOOKBEHIND = ("\n", ".", "!", "?", "。"), 4
_ALWAYS_THINKS = re.compile(r"deepseek-r1|r1-distill|qwq|think|reason|minimax-m", re.I)
_MUSINGS = (
    *("okay, ", "ok, so ", "alright, ", "hmm", "let me think", "let me see", "let's see"),
    *("let's think", "the user ", "user asks", "we need to ", "we are asked", "we are given"),
    *("i need to ", "first, i need", "first, the user", "so, the user", "so the user"),
    *("thinking process", "here's a thinking", "got it, "),
)


@dataclass
class Thoughts:
    """Serves one call."""

    habits: Habits
    model: str
    is_streamed: bool
    _held: list[Part] | None = field(default_factory=list)  # None once the text is let through
    _text: str = ""  # all that is held; afterwards, its last characters
    _keeps_tags: bool = False  # after the first one: the loop knows a pair, and any other is text
    _strips: bool = False
    _is_early: bool = False

    async def paced(self, parts: AsyncIterator[Part]) -> AsyncGenerator[Part]:
        """The same parts, and an empty one when the first reply has been held long enough."""
        self._is_early = self.is_streamed and self.habits.opens_in_thought is None
        clock, deadline = asyncio.get_running_loop().time, None
        while self._is_early and self._held is not None:
            deadline = deadline or (clock() + FIRST_WAIT_SECONDS if self._held else None)
            coming = asyncio.ensure_future(anext(parts, None))
            try:
                await asyncio.wait([coming], timeout=deadline and deadline - clock())
                if deadline and (clock() >= deadline or not coming.done() or coming.exception()):
                    self._is_early = False
                    yield Part()
                part = await coming
            finally:
                if coming.cancel():
                    await asyncio.wait([coming])
            if part is None:
                self._is_early = False
                yield Part()
                return
            yield part
        async for part in parts:
            yield part

    def sorted_out(self, part: Part) -> Iterator[Part]:
        if self._held is None:
            yield self._let_through(part)
        elif part.thought or (part.aside and self._held):  # the server parses reasoning itself
            self.habits.opens_in_thought = False if part.thought else self.habits.opens_in_thought
            yield from (*self.rest(), part)
        elif not (part.text or self._held):
            yield part
        else:
            self._held.append(part)
            self._text += part.text
            yield from self._decided(len(part.text))

    def rest(self) -> Iterator[Part]:
        held, self._held, self._text = self._held or [], None, ""
        yield from map(self._let_through, held)

    def ended(self, finish: str | None) -> Iterator[Part]:
        """A thought that the limit has cut is still no answer."""
        if self._held and finish == "length" and self.habits.opens_in_thought:
            yield from self._without(len(self._text))
        elif finish == "stop" and (self._held or self.habits.opens_in_thought is None):
            self.habits.opens_in_thought = False
        yield from self.rest()

    def _decided(self, new: int) -> Iterator[Part]:
        start = self._text[:200].lstrip().lower()
        end = self._text.find(_CLOSES, max(len(self._text) - new - len(_CLOSES), 0))
        self._keeps_tags |= end >= 0
        if start.startswith(_OPENS) or (end >= 0 and _is_only_named(self._text[:end])):
            yield from self.rest()
        elif end >= 0:
            self.habits.opens_in_thought = True
            yield from self._without(end)
        elif not self._may_be_thinking(start):
            yield from self.rest()

    def _may_be_thinking(self, start: str) -> bool:
        musing = any(start.startswith(one) or one.startswith(start) for one in (*_MUSINGS, _OPENS))
        if self.habits.opens_in_thought is not None:  # but a request may switch thinking on
            return self.habits.opens_in_thought or (musing and not self.is_streamed)
        is_named = bool(_ALWAYS_THINKS.search(self.model))
        return musing or is_named or self._is_early or not self.is_streamed

    def _without(self, end: int) -> Iterator[Part]:
        thought, text = self._text[:end], self._text[end + len(_CLOSES) :]
        held, self._strips = self._held or [], True
        yield Part(thought=thought, aside=Thought(thought.strip()))
        self._held = [
            Part(text),
            *(replace(one, text="") for one in held if one.finish or one.usage),
        ]
        yield from self.rest()

    def _let_through(self, part: Part) -> Part:
        """What is too late for this reply is still learnt for the next."""
        if self._strips:
            part = replace(part, text=part.text.lstrip())
            self._strips = not part.text
        self._text = self._text[-len(_CLOSES) - _LOOKBEHIND :] + part.text
        self._keeps_tags |= _OPENS in self._text
        before, is_closed, _ = self._text.partition(_CLOSES)
        if is_closed and before.strip() and not (self._keeps_tags or _is_only_named(before)):
            self.habits.opens_in_thought = True
            return replace(part, text=part.text.replace(_CLOSES, "", 1))
        return part


def with_thought_blanked(text: str) -> str:
    """For a finished reply that has gone out as it is. Its other characters keep their places."""
    thought, closes, answer = text.partition(_CLOSES)
    return " " * len(thought + closes) + answer if closes and not _is_only_named(thought) else text


def _is_only_named(before: str) -> bool:
    """Reasoning ends with a line or a sentence. Amid one, an answer speaks of the tag."""
    end = before[-_LOOKBEHIND:].rstrip(" ")
    return _OPENS in before or not (end.endswith(_ENDS) or not before.strip())
