"""Puts the answer's text together, so that hedges and gaps leave its Markdown whole."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from quco.extract.language.remarks import admits_no_answer, plain
from quco.extract.sentences import Piece
from quco.extract.statements import CELL_END
from quco.generate.events import Released
from quco.results import Sentence
from quco.settings import Settings

#: What opens a line: the marks of quotes and of a list's item, and a bold label.
OPENING = re.compile(
    r"(?P<quote>(?:> ?)*+ *+)(?:(?P<bullet>[-*+•]|(?P<number>\d{1,3})[.)]) +(?:\[[ xX]\] )?)?"
    r"(?:\*\*[^*]{1,80}(?::\*\*|\*\*:|\*\* [—–-]) +)?"
)
_CODE = re.compile(r"`[^`]*`")
_BOLD = "**"


def is_row(piece: Piece) -> bool:
    text = piece.text[opening_of(piece.text).end("quote") :]
    return text.startswith("|") or (" | " in _CODE.sub("", text) and not text.endswith("."))


def is_lead_in(piece: Piece) -> bool:
    return piece.text.rstrip("*").endswith(":")


def indent_of(space: str) -> str:
    return space.rpartition("\n")[2]


def opening_of(text: str) -> re.Match[str]:
    found = OPENING.match(text)
    assert found
    return found


@dataclass(frozen=True)
class _Gap:
    """What a dropped sentence leaves to the next."""

    before: str
    opening: str  # of its line, if it stood first there
    is_bold: bool  # whether it opened or closed a bold span that goes beyond it


class Layout:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.released: list[Released] = []
        self._length = 0
        self._gap: _Gap | None = None
        self._numbers: dict[int, int] = {}  # by a list's depth, the next after a dropped item
        self._has_dropped = self._is_in_bold = self._owes_hedge = False
        self._fence = ""  # the line that would close the open block

    @property
    def text(self) -> str:
        return "".join(released.text for released in self.released)

    def start_of(self, piece: Piece) -> int:
        return self._length + len(piece.before)

    def drop(self, piece: Piece) -> None:
        if self._is_under_the_gap(piece):
            return
        piece = self._in_the_gap(piece)
        is_first = "\n" in piece.before or not self.released or self._gap is not None
        opening = opening_of(piece.text if is_first else "")
        self._count(piece, opening, is_dropped=True)
        self._gap = _Gap(piece.before, opening[0], _turns_bold(piece.text))
        self._has_dropped = True

    def release(self, piece: Piece, sentence: Sentence, note: str) -> Iterator[Released]:
        yield from self._placeholder(piece)
        closing = _BOLD * bool(self._gap and self._gap.is_bold and self._is_in_bold)
        piece = self._in_the_gap(piece)
        text, after = self._count(piece, opening_of(piece.text), is_dropped=False), ""
        if piece.kind == "code":
            self._owes_hedge |= bool(note)
        elif piece.kind == "fence":
            after = self._after_fence(piece)
        elif note and is_row(piece):
            text = _with_note_in_cell(text, sentence, note)
        elif note:
            after = f" {note}"
        self._is_in_bold ^= bool(closing) ^ (piece.prose and _turns_bold(text))
        self._gap = None
        yield self._added(closing + piece.before, text, after + piece.after, sentence)

    def verbatim(self, piece: Piece, sentence: Sentence) -> Released:
        """For text that is no Markdown."""
        return self._added(piece.before, piece.text, piece.after, sentence)

    def finish(self, may_be_empty: bool) -> Iterator[Released]:
        if self._gap and self._gap.is_bold and self._is_in_bold:
            yield self._remark("", _BOLD)
        if self._owes_hedge:
            yield self._remark(f"\n{self._fence}\n" if self._fence else "\n", self._settings.hedge)
        if self._has_dropped and not (may_be_empty or any(map(_says_something, self.released))):
            yield self.decline()

    def decline(self) -> Released:
        self._has_dropped = False
        return self._remark("\n\n" * bool(self.released), self._settings.no_answer)

    def _in_the_gap(self, piece: Piece) -> Piece:
        """A sentence takes the place of a dropped one that began its line or paragraph."""
        if not (gap := self._gap):
            return piece
        if "\n" not in piece.before:
            bold = _BOLD * (gap.is_bold and not self._is_in_bold)
            return replace(piece, before=gap.before, text=gap.opening + bold + piece.text)
        if not self.released:
            return replace(piece, before=gap.before)
        lines = max(gap.before, piece.before, key=lambda space: space.count("\n"))
        return replace(piece, before=lines[: lines.rfind("\n") + 1] + indent_of(piece.before))

    def _placeholder(self, following: Piece) -> Iterator[Released]:
        """Without their item, the lines under it would seem to belong to the one before."""
        if (gap := self._gap) and self._is_under_the_gap(following):
            item = Piece(gap.before, gap.opening + self._settings.hedge)
            self._gap = None
            yield self._remark(item.before, self._count(item, opening_of(item.text), False))

    def _is_under_the_gap(self, piece: Piece) -> bool:
        gap = self._gap
        if not (gap and opening_of(gap.opening)["bullet"] and "\n" in piece.before):
            return False
        return len(indent_of(piece.before)) > len(indent_of(gap.before))

    def _count(self, piece: Piece, opening: re.Match[str], is_dropped: bool) -> str:
        """Its text, with the number that it now has in its list."""
        if self.released and "\n" not in piece.before:
            return piece.text
        depth = len(indent_of(piece.before)) + len(opening["quote"])
        due = self._numbers.get(depth)
        self._numbers = {outer: n for outer, n in self._numbers.items() if outer < depth}
        if not (opening["number"] and piece.prose):
            return piece.text
        number = min(int(opening["number"]), 999 if due is None else due)
        if is_dropped or number < int(opening["number"]):
            self._numbers[depth] = number + (not is_dropped)
        if number == int(opening["number"]):
            return piece.text
        return f"{opening['quote']}{number}{piece.text[opening.end('number') :]}"

    def _after_fence(self, piece: Piece) -> str:
        """A changed command might still be run, so a hedge follows its block."""
        opening = opening_of(piece.text)
        margin = indent_of(piece.before) + opening["quote"].ljust(opening.end())
        marks = re.findall("`{3,}|~{3,}", piece.text)
        self._fence = "" if self._fence or not marks else margin + marks[0]
        is_due, self._owes_hedge = self._owes_hedge, False
        return f"\n{margin}{self._settings.hedge}" * is_due

    def _remark(self, before: str, text: str) -> Released:
        return self._added(before, text, "", Sentence(text="", start=0, end=0, status="unchecked"))

    def _added(self, before: str, text: str, after: str, sentence: Sentence) -> Released:
        start = self._length + len(before)
        place = {"text": text, "start": start, "end": start + len(text)}
        self.released.append(Released(before + text + after, sentence.model_copy(update=place)))
        self._length += len(self.released[-1].text)
        return self.released[-1]


def _with_note_in_cell(row: str, sentence: Sentence, note: str) -> str:
    """In the cell that is in doubt, or else the last: renderers discard what follows a row."""
    cells = CELL_END.split(row)
    filled = [number for number, cell in enumerate(cells) if cell.strip("> ")]
    doubted = [claim.statement for claim in sentence.claims if claim.status == "unsupported"]
    named = (n for n in filled if any(said.endswith(f": {plain(cells[n])}") for said in doubted))
    number = next(named, filled[-1] if filled else 0)
    content, escaped = cells[number].rstrip(), " ".join(note.split()).replace("|", "\\|")
    cells[number] = f"{content} {escaped}{cells[number][len(content) :]}"
    return "|".join(cells)


def _says_something(released: Released) -> bool:
    return released.sentence.status != "unchecked" or admits_no_answer(released.text)


def _turns_bold(text: str) -> bool:
    return _CODE.sub("", text).count(_BOLD) % 2 == 1
