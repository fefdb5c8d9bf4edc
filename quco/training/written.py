"""Reads written cases: a question, its sources, and a reply with its wrong variants marked."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from random import Random

from kb_adapter import Passage
from kb_adapter.base.errors import QuCoError
from kb_adapter.base.files import read_text
from quco.training.examples import Label

_MAX_CHARS = 50_000_000
_MARKS = {"!": Label.CONTRADICTED, "+": Label.NOT_STATED, "=": Label.SUPPORTED, "~": Label.NO_CLAIM}
_SLOT = re.compile(r"<<(.*?)>>(?!>)", re.S)
_HEAD = re.compile(r"^@(?=p\d|new\b|none\b)", re.M)


@dataclass(frozen=True)
class Line:
    label: Label  # of its first wording
    parts: list[str]  # fixed text and slots, in turn

    @property
    def text(self) -> str:
        return self._filled({})

    def variants(self, chance: Random) -> Iterator[tuple[str, str, Label]]:
        """For each other wording of a slot: the line without it and with it, and its label."""
        slots = {n: self.parts[n].split("||") for n in range(1, len(self.parts), 2)}
        for number, (first, *others) in slots.items() if self.label == Label.SUPPORTED else ():
            for other in (one for one in others if one[:1] in _MARKS):
                # Or else any wording but the commonest would pass for a wrong one.
                rest = {
                    n: chance.choice(
                        [options[0], *(one[1:] for one in options[1:] if one[:1] == "=")]
                    )
                    for n, options in slots.items()
                }
                without, within = (self._filled(rest | {number: one}) for one in (first, other[1:]))
                yield without, within, _MARKS[other[0]]

    def _filled(self, chosen: Mapping[int, str]) -> str:
        return "".join(
            chosen.get(n, part.split("||")[0] if n % 2 else part)
            for n, part in enumerate(self.parts)
        )


@dataclass(frozen=True)
class WrittenCase:
    sources: list[Passage]  # none for a reply that no document has to do with
    question: str
    history: list[str]
    lines: list[Line]


def read_cases(path: Path, passages: Mapping[str, Passage]) -> Iterator[WrittenCase]:
    """`passages` are those that the cases cite, by id."""
    for block in _HEAD.split(read_text(path, _MAX_CHARS))[1:]:
        head, *lines = [re.sub(" ¶ ?", "\n", line) for line in block.splitlines() if line.strip()]
        names, _, question = head.partition(" ")
        quoted = [line for line in lines if names == "new" and line.startswith(">")]
        turns = [line for line in lines if line.startswith(("U: ", "A: "))]
        cited = names.split(",") if names.startswith("p") else []
        if unknown := [name for name in cited if name not in passages]:
            raise QuCoError(f"{path}: a case cites the passage '{unknown[0]}', and there is none")
        reply = [_line(line) for line in lines if line not in (*quoted, *turns)]
        yield WrittenCase(
            [*map(passages.__getitem__, cited), *_sources(quoted)],
            question,
            [turn[3:] for turn in turns],
            [line for line in reply if not re.search(r"<<|\|\|[!+=]", line.text)],
        )


def _line(line: str) -> Line:
    is_marked = line[:2] in ("! ", "+ ", "~ ")
    return Line(
        _MARKS[line[0]] if is_marked else Label.SUPPORTED, _SLOT.split(line[2 * is_marked :])
    )


def _sources(quoted: list[str]) -> Iterator[Passage]:
    text = "\n".join(line[2:] for line in quoted)
    for number, source in enumerate(re.split(r"^§", text, flags=re.M)):
        heading, _, body = source.partition("\n") if number else ("", "", source)
        title, _, section = heading.strip().partition(" › ")
        if body.strip():
            yield Passage(
                title=title, section=section.replace(" › ", " > "), text=_with_tables(body)
            )


def _with_tables(text: str) -> str:
    """The cases leave out the line under a table's header, and the blank ones between blocks."""
    if text.lstrip().startswith(("{", "[")):
        return text
    rows = (
        line if line.startswith("```") else line.strip().strip("|").strip()
        for line in text.split("\n")
    )
    return "\n\n".join(row for row in rows if row.strip("|:- "))
