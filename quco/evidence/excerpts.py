"""Cuts a passage into sentences, table rows and lines, each of which knows where it stands."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from kb_adapter import Passage
from kb_adapter.base.words import OTHER_STOPS
from kb_adapter.content.chunks import CELL_SEPARATOR
from kb_adapter.content.pages import HEADING_SEPARATOR, without_place
from quco.base.lazy import lazy
from quco.extract.language.units import UNITS, Unit
from quco.extract.sentences import split_sentences
from quco.extract.wording import Wording, all_stems_in, language_in, script_of

_LETTER = re.compile(r"[^\W\d_]")
_NO_BRACKETS = str.maketrans("()", "  ")
_MAY_END = re.compile(rf"[.!?…。！？{OTHER_STOPS}]\W*\s|[。！？]")
_REFERS_BACK = re.compile(r"(?:It|Its|They|Their|He|His|She|Her|This|These|That)\b")
_UNIT_APART = re.compile(r"(?:\(|\b(?:in|of) |[a-z] (?=\w+: \d))([A-Za-z]{2,12}\b|[%$€£])")
_SUBJECT_WORDS = 4
_SAMPLE_CHARS = 1000
_MAX_LEAD_CHARS = 200


@dataclass(frozen=True, eq=False)
class Excerpt:
    """One sentence, table row or line of a source."""

    text: str  # a row's cells stand after their columns' names
    title: str = ""  # of its page
    section: str = ""
    source: str = ""
    lead: str = ""  # the line that introduces its list, or its row's first cell
    confidence: float | None = None  # None for an unrated page
    _parsed: "ParsedPassage | None" = field(default=None, repr=False)
    place: int = field(default=0, repr=False)  # among those of its passage

    def __str__(self) -> str:
        """As it would stand alone."""
        lead = "" if self.lead in self.text else self.lead
        heading = without_place(self.section).rpartition(HEADING_SEPARATOR)[2]
        return ": ".join(filter(None, (self.title, heading, lead, self.text)))

    @lazy
    def parsed(self) -> "ParsedPassage":
        return self._parsed or ParsedPassage(Passage(title=self.title, text=self.text))

    @lazy
    def wording(self) -> Wording:
        # Of a row, each cell is one clause.
        return Wording(
            self.text.translate(_NO_BRACKETS) if self.is_row else self.text, self.parsed.language
        )

    @lazy
    def scope(self) -> frozenset[str]:
        """The stems of what it is about, without having to say so."""
        refers_back = self.place and _REFERS_BACK.match(self.text)
        subject = (
            self.parsed.excerpts[self.place - 1].text.split()[:_SUBJECT_WORDS]
            if refers_back
            else []
        )
        return self.parsed.heading.known | all_stems_in(" ".join((self.lead, *subject)))

    @lazy
    def own(self) -> frozenset[str]:
        return all_stems_in(self.text)

    @lazy
    def known(self) -> frozenset[str]:
        return self.scope | self.own

    @lazy
    def units(self) -> set[Unit]:
        """Those that it names apart from a number, as in "Size (MB)" or "given in seconds"."""
        named = _UNIT_APART.findall(" ".join((self.section, *(one.text for one in self.window))))
        return {UNITS[word] for word in map(str.lower, named) if word in UNITS}

    @property
    def is_row(self) -> bool:
        return bool(self.lead) and self.lead in self.text

    @lazy
    def opening(self) -> "Excerpt":
        """The one without which it cannot be read: its list's lead, or what its "It" means."""
        earlier = self.parsed.excerpts[: self.place]
        if self.lead and not self.is_row:
            return next((one for one in reversed(earlier) if self.lead in one.text), self)
        return earlier[-1] if earlier and _REFERS_BACK.match(self.text) else self

    @property
    def window(self) -> Sequence["Excerpt"]:
        """With its neighbours; but the next row of a table is about something else."""
        if self.is_row:
            return [self]
        return self.parsed.excerpts[max(self.place - 1, 0) : self.place + 2]

    @lazy
    def known_nearby(self) -> frozenset[str]:
        return self.scope.union(*[excerpt.own for excerpt in self.window])


class ParsedPassage:
    """A passage, read."""

    def __init__(self, passage: Passage, aliases: Sequence[str] = (), is_record: bool = False):
        self.passage, self.aliases, self.is_record = passage, aliases, is_record
        self.is_given = False  # with the call, and so meant as evidence for it
        self.text = passage.titled_text
        headings = without_place(passage.section).split(HEADING_SEPARATOR)
        self._names = "; ".join(filter(None, (passage.title, *aliases, *headings)))
        self.known = all_stems_in(f"{self._names} {passage.text}")

    @lazy
    def language(self) -> str:
        return language_in(self.passage.text[:_SAMPLE_CHARS])

    @lazy
    def script(self) -> str:
        return script_of(self.passage.text[:_SAMPLE_CHARS])

    @lazy
    def heading(self) -> Wording:
        return Wording(self._names, self.language)

    @lazy
    def excerpts(self) -> list[Excerpt]:
        passage = self.passage
        where = passage.title, passage.section, passage.source
        return [
            Excerpt(text, *where, lead, passage.confidence, self, place)
            for place, (text, lead) in enumerate(_parts(passage.text))
        ]


def _parts(text: str) -> Iterator[tuple[str, str]]:
    """Each with its lead."""
    lines = [line for line in map(str.strip, text.split("\n")) if line]
    header: list[str] = []
    lead = ""
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        cells = [cell.strip() for cell in f" {line} ".split(CELL_SEPARATOR)]
        if header and len(cells) > 1:
            pairs = [pair for pair in zip_longest(header, cells, fillvalue="") if pair[1]]
            named = [": ".join(filter(None, pair)) for pair in pairs]
            keys = (one for one, pair in zip(named, pairs, strict=True) if _LETTER.search(pair[1]))
            yield "; ".join(named), next(keys, "")
        elif len(cells) > 1 and CELL_SEPARATOR in f" {following} ":
            header, lead = [cell.strip("| ") for cell in cells], ""
        else:
            header = []
            sentences = [p.text for p in split_sentences(line)] if _MAY_END.search(line) else [line]
            yield from ((sentence, lead) for sentence in sentences if sentence)
            if line.endswith(":"):
                lead = sentences[-1][-_MAX_LEAD_CHARS:-1]
            elif len(sentences) > 1 or (line.endswith(".") and not following.endswith(".")):
                lead = ""
