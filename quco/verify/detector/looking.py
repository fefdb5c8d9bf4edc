"""Chooses what the detector reads of the evidence: a short window first, and more if it doubts."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Protocol

from kb_adapter.content.ratings import band_of
from quco.evidence.evidence import Evidence
from quco.evidence.excerpts import Excerpt, ParsedPassage
from quco.evidence.window import Ranking
from quco.verify.detector.inputs import MAX_TEXT_TOKENS, Unit
from quco.verify.detector.readings import Reading

_SHORT, _WIDE = 160, 360  # tokens of evidence
_GAP = re.compile(r"[,;:] | ")


class Reader(Protocol):
    def size(self, text: str) -> int: ...

    def read(self, window: Sequence[Excerpt], unit: Unit) -> Reading: ...


def reading_of(
    unit: Unit, evidence: Evidence, reader: Reader, is_doubted: Callable[[Reading], bool]
) -> Reading:
    """Of a unit that is too long for the model, that of its least supported part."""

    def looked_at(part: Unit) -> Reading:
        first = _by_the_best_rated(part, evidence.parsed_passages, _SHORT, reader)
        if not is_doubted(first):
            return first
        near = [first.excerpt.parsed] if first.excerpt else []
        further = evidence.further(f"{part.text} {part.about}", near)
        parsed_passages = list(dict.fromkeys((*evidence.parsed_passages, *further)))
        second = _by_the_best_rated(part, parsed_passages, _WIDE, reader)
        # Two readings of the same excerpt differ only by chance, so neither overrules the other.
        return second.beside(first) if second.excerpt is first.excerpt else second

    return max(map(looked_at, _parts(unit, reader)), key=lambda reading: reading.chances.log_odds)


def _by_the_best_rated(
    unit: Unit, parsed_passages: Sequence[ParsedPassage], budget: int, reader: Reader
) -> Reading:
    """A weaker page cannot overturn what a better one says."""

    def window_of(parsed_passages: Sequence[ParsedPassage]) -> list[Excerpt]:
        return Ranking(unit.text, unit.context, parsed_passages).window(budget, reader.size)

    for band in sorted(
        {band_of(parsed.passage.confidence) for parsed in parsed_passages}, reverse=True
    ):
        rated = [parsed for parsed in parsed_passages if band_of(parsed.passage.confidence) >= band]
        reading = reader.read(window_of(rated), unit)
        if reading.chances.supported + reading.chances.contradicted > 0.5:
            break
    return reading


def _parts(unit: Unit, reader: Reader) -> Iterator[Unit]:
    text, middle = unit.text, len(unit.text) // 2
    if reader.size(text) <= MAX_TEXT_TOKENS:
        yield unit
        return
    gaps = _GAP.finditer(text, middle // 2, middle * 3 // 2)
    best = min(gaps, key=lambda gap: (gap[0] == " ", abs(gap.end() - middle)), default=None)
    cut = best.end() if best else middle
    yield from _parts(replace(unit, text=text[:cut].rstrip()), reader)
    yield from _parts(replace(unit, text=text[cut:], before=text[:cut]), reader)
