"""Decides the fate of a checked sentence, which may depend on the sentences after it."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from kb_adapter.base.words import words
from quco.extract.language import lexicon
from quco.extract.language.remarks import plain
from quco.extract.sentences import Piece
from quco.extract.wording import Wording
from quco.generate.hedging import hedge_for
from quco.generate.layout import indent_of, is_lead_in, is_row, opening_of
from quco.results import Sentence

_HEADING = re.compile(r"(#{1,6}) |\*\*[^*]+(?<![.!])\*\*\Z")
_BOLD_HEADING = 7  # its level
_TABLE_RULE = re.compile(r"[>|:\s-]+")
_PERSONAL = lexicon.PERSON_PRONOUNS | {"it", "its"}


class Settled(NamedTuple):
    piece: Piece
    sentence: Sentence
    note: str = ""
    is_dropped: bool = False


@dataclass
class Hedging:
    """Holds a doubted sentence back, since the next of its paragraph may share its hedge."""

    hedge: str
    held: list[Settled] = field(default_factory=list)
    _run: list[Sentence] = field(default_factory=list)

    def take(self, one: Settled) -> Iterator[Settled]:
        is_doubted = _is_doubted(one) and bool(one.note) and not is_row(one.piece)
        if is_doubted and self.held and "\n" not in one.piece.before:
            yield self.held.pop()._replace(note="")
        yield from self.flush()
        if is_doubted:
            self.held.append(one)
            self._run.append(one.sentence)
        else:
            yield one

    def flush(self) -> Iterator[Settled]:
        if self.held:
            run, self._run = self._run, []
            yield self.held.pop()._replace(note=hedge_for(run, self.hedge))


@dataclass
class Dropping:
    """Holds headings, lead-ins and a table's head back, until something under them stays.

    Above what stays, a doubted one is hedged: a list must not lose its "You may not:".
    """

    held: list[Settled] = field(default_factory=list)
    _previous: Settled | None = None
    _subject: str = ""  # of the latest sentence that stays and names one
    _has_lost_the_subject: bool = False

    def take(self, one: Settled) -> Iterator[Settled]:
        is_opener = _opens_something(one.piece, self._previous)
        if self._is_orphan(one.piece) or (_is_doubted(one) and not is_opener):
            one = one._replace(is_dropped=True)
        self._follow(one)
        if is_opener or one.is_dropped:
            self.held.append(one)
        else:
            yield from self.flush(one)

    def flush(self, *staying: Settled) -> Iterator[Settled]:
        rest = list(staying)
        while self.held:
            one = self.held.pop()
            under = [] if one.is_dropped else list(takewhile(_is_under(one.piece, rest), rest))
            if all(other.is_dropped for other in under) and (under or _is_doubted(one)):
                one = one._replace(is_dropped=True)
            rest.insert(0, one)
        yield from rest

    def _is_orphan(self, piece: Piece) -> bool:
        if (first := _first_word(piece)) in _PERSONAL:
            return self._has_lost_the_subject
        return first in lexicon.PRONOUNS and bool(self._previous and self._previous.is_dropped)

    def _follow(self, one: Settled) -> None:
        self._previous = one
        if one.piece.prose and _first_word(one.piece) not in _PERSONAL:
            subject = _subject_of(one.piece)
            self._has_lost_the_subject = one.is_dropped and subject != self._subject
            self._subject = self._subject if one.is_dropped else subject


def _is_doubted(one: Settled) -> bool:
    return one.sentence.status == "unsupported" and one.piece.prose


def _opens_something(piece: Piece, previous: Settled | None) -> bool:
    if piece.prose and is_row(piece):
        is_first = not (previous and is_row(previous.piece)) or piece.before.count("\n") > 1
        return is_first or bool(_TABLE_RULE.fullmatch(piece.text))
    return piece.prose and (is_lead_in(piece) or _level_of(piece) is not None)


def _is_under(opener: Piece, rest: Sequence[Settled]) -> Callable[[Settled], bool]:
    level, depth = _level_of(opener), len(indent_of(opener.before))

    def is_under(one: Settled) -> bool:
        piece = one.piece
        if level:
            return (_level_of(piece) or _BOLD_HEADING + 1) > level
        if is_row(opener):
            return is_row(piece) and piece.before.count("\n") == 1
        if "\n" not in piece.before or len(indent_of(piece.before)) > depth:
            return True
        is_listed = bool(opening_of(piece.text)["bullet"]) or is_row(piece)
        return not opening_of(opener.text)["bullet"] and (is_listed or one is rest[0])

    return is_under


def _level_of(piece: Piece) -> int | None:
    found = _HEADING.match(piece.text) if piece.prose else None
    return found and (len(found[1]) if found[1] else _BOLD_HEADING)


def _said_in(piece: Piece) -> str:
    return plain(piece.text[opening_of(piece.text).end() :]) if piece.prose else ""


def _first_word(piece: Piece) -> str:
    return "".join(words(_said_in(piece))[:1]).partition("'")[0]


def _subject_of(piece: Piece) -> str:
    wording = Wording(_said_in(piece).lstrip("# "))
    named = (name.text for name in wording.names if wording.opens_with(name))
    return next(named, "".join(term.stem for term in wording.terms[:1]))
