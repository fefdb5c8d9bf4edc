"""Takes page numbers, running heads and footers off the pages."""

import re
from collections import Counter
from itertools import chain
from statistics import median

from kb_adapter.readers.pdf.layout import Span

_PAGE_NUMBER = re.compile(r"\W*(?:page )?\d{1,4}(?: ?(?:/|of) ?\d+)?\W*", re.IGNORECASE)
_MIN_GAP = 2  # times the type size, to the body
_MAX_STAMP_WORDS = 4


def remove_margins(pages: list[list[Span]]) -> None:
    body = median([span.size for spans in pages for span in spans] or [0])
    often = 2 if len(pages) < 5 else 3
    for side in (1, -1):
        lines = [_outermost(spans, side) for spans in pages]
        texts = [" ".join(span.text for span in line) for line in lines]
        patterns = [_patterns(text, number) for number, text in enumerate(texts)]
        counts = Counter(chain.from_iterable(patterns))
        for number, (line, text) in enumerate(zip(lines, texts, strict=True)):
            is_running = max(map(counts.__getitem__, patterns[number])) >= often
            # A heading, the header of a long table or a sentence may open every page too.
            is_plain = all(span.size <= body and not span.is_bold for span in line)
            is_margin = is_plain and (number or len(line) == 1) and not text.endswith(".")
            if _PAGE_NUMBER.fullmatch(text) or (is_running and is_margin):
                pages[number] = [span for span in pages[number] if span not in line]


def _patterns(text: str, page: int) -> set[str]:
    """What stays the same from page to page: all, or all but a number that counts them."""
    numbers = re.finditer(r"\A\d{1,4}\b|\b\d{1,4}(?=(?: of \d+)?\Z)", text)
    return {text, *(f"{text[: n.start()]}{int(n[0]) - page:+}{text[n.end() :]}" for n in numbers)}


def _outermost(spans: list[Span], side: int) -> list[Span]:
    """The highest or the lowest line, if it stands apart."""
    if not spans:
        return []
    outer = max(spans, key=lambda span: side * span.baseline)
    distances = [abs(span.baseline - outer.baseline) / outer.size for span in spans]
    if min((distance for distance in distances if distance > 0.5), default=0) < _MIN_GAP:
        return []
    return [span for span, distance in zip(spans, distances, strict=True) if distance <= 0.5]


def is_only_a_margin(spans: list[Span]) -> bool:
    """A scanner or an editor may stamp a number or a few words on a page."""
    return sum(len(span.text.split()) for span in spans) <= _MAX_STAMP_WORDS
