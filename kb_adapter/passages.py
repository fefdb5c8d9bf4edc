"""Passages: the pieces of a page that are retrieved and shown to a model."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from kb_adapter.pages import Page

MAX_PASSAGE_CHARS = 900

# Where to end a passage, best first: a line, a sentence, a word.
_BREAKS = (re.compile(r"\n"), re.compile(r"(?<=\w\w[.!?])\s|(?<=[。！？])"), re.compile(r"\s"))


@dataclass(frozen=True, kw_only=True)
class Passage:
    title: str = ""
    section: str = ""
    source: str = ""
    text: str
    score: float = 0.0

    @property
    def titled_text(self) -> str:
        return "\n".join(filter(None, (self.title, self.section, self.text)))


@runtime_checkable
class Retriever(Protocol):
    def search(self, query: str, k: int) -> Sequence[Passage]:
        """At most `k` passages, best first."""


def passages_of(page: Page) -> Iterator[Passage]:
    for section in page.sections:
        for text in _pieces(section.text):
            if text:
                yield Passage(
                    title=page.title, section=section.heading, source=page.source, text=text
                )


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > MAX_PASSAGE_CHARS:
        earliest, end = start + MAX_PASSAGE_CHARS // 3, start + MAX_PASSAGE_CHARS
        for pattern in _BREAKS:
            if found := list(pattern.finditer(text, earliest, end)):
                end = found[-1].end()
                break
        yield text[start:end].strip()
        start = end
    yield text[start:].strip()
