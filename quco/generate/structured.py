"""Checks and mends the values of a reply in JSON, which keeps its shape and its schema."""

import json
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from quco.extract.json_text import NUMBER, Field, JsonText, Path, as_spelled, opens_like_json
from quco.extract.sentences import Piece
from quco.generate.drafting import Draft
from quco.generate.driving import Reader
from quco.generate.events import Dropped, Event
from quco.generate.faults import Fault
from quco.generate.hedging import note_for
from quco.generate.rewriting import Rewriter
from quco.generate.schema import Schema
from quco.generate.writing import Writer
from quco.prompt import for_json
from quco.results import Sentence

MAX_EDITS = 500  # of one reply, since each is tried against the schema

Steps = Generator[Event | Reader]


def written_as_json(
    writer: Writer, first: Piece, draft: Draft
) -> Generator[Event | Reader, None, Draft | None]:
    """Deals with the block of text that this piece opens, and gives the draft that has the rest.
    None if it is prose after all."""
    task = writer.task
    is_asked_for = task.schema is not None or task.conversation.asks_for_json
    opens = opens_like_json(first.text) or first.text.lower() == "```json"
    if not (opens or is_asked_for):
        return None
    yield from draft.read_all()
    pieces = [first, *draft.block()]
    reply = JsonText.within("".join(map(str, pieces)), is_asked_for)
    if not (reply or task.schema is not None or (opens and draft.finish_reason == "length")):
        return None
    draft.pass_over(pieces)
    writer.is_json = True
    if reply:
        mending = _JsonWriter(writer, reply, Schema(task.schema or {}, reply.value), draft)
        yield from mending.steps()
        return mending.rest
    for (
        piece
    ) in pieces:  # cut short, or no object: any change might break it, so it is only flagged
        yield writer.layout.verbatim(piece, writer.go_past(piece, writer.review(piece)))
    return draft


@dataclass
class _Value:
    """A value as it will go out: its sentences with their verdicts, and with any hedges."""

    parts: list[tuple[Piece, Sentence]]
    is_changed: bool = False
    instead: str | None = None  # JSON in its place; "" takes an item out of its list

    @property
    def text(self) -> str:
        return "".join(str(piece) for piece, _ in self.parts)


@dataclass
class _JsonWriter:
    writer: Writer
    reply: JsonText
    schema: Schema
    rest: Draft  # whose tool calls go out
    _values: dict[int, _Value] = field(default_factory=dict)  # by their starts
    _edits: int = 0

    def steps(self) -> Steps:
        reply = self.reply
        opening = self._prose(reply.text[: reply.start])
        for one in reply.fields():
            if not self.schema.is_a_label(one.path):
                yield from self._settle(one)
        closing = self._prose(reply.text[reply.end :])
        before = ""
        for piece, sentence in (*opening, *self._spelled(), *closing):
            before += piece.before
            if sentence and piece.text:
                yield self.writer.layout.verbatim(replace(piece, before=before), sentence)
                before = ""
            else:
                before += piece.text + piece.after
        if before:
            end = Sentence(text="", start=0, end=0, status="unchecked")
            yield self.writer.layout.verbatim(Piece(before, ""), end)

    def _prose(self, text: str) -> list[tuple[Piece, Sentence | None]]:
        writer = self.writer
        pieces = self.reply.around(text)
        return [(piece, writer.go_past(piece, writer.review(piece))) for piece in pieces]

    def _settle(self, one: Field) -> Steps:
        writer = self.writer
        value = self._values[one.start] = _Value([])
        for place, piece in enumerate(one.pieces):
            review, rest = writer.review(piece), "".join(map(str, one.pieces[place + 1 :]))

            def fits(text: str, before: str = value.text, after: str = rest) -> bool:
                if one.is_number:
                    return bool(NUMBER.fullmatch(text)) and self._fits(one.path, json.loads(text))
                return self._fits(one.path, before + text + after)

            if writer.wants_rewriting(review):
                fault = writer.fault_in(piece, one.pieces)
                write = partial(self._rewrite, one.path, place)
                rewriter = Rewriter(fault, writer.check.finding_on, write, lambda p: fits(str(p)))
                events, mended, review = yield from writer.mended(rewriter, review)
                yield from events
                if mended:
                    piece, value.is_changed = mended.piece, True
                    self._mend_the_calls(fault, mended.rest)
            sentence = writer.go_past(piece, review)
            is_unwanted = writer.settings.on_unsupported in ("drop", "withhold")
            if is_unwanted and sentence.status == "unsupported" and self._drops(one, value, rest):
                writer.dropped.append(sentence)
                yield Dropped(sentence)
                continue
            hedged = replace(piece, after=f" {note_for(sentence, writer.settings)}{piece.after}")
            if note_for(sentence, writer.settings) and piece.kind != "code" and fits(str(hedged)):
                piece, value.is_changed = hedged, True
            if value.is_changed and not value.parts:
                piece = replace(piece, before=one.pieces[0].before)
            value.parts.append((piece, sentence))
        if value.is_changed and value.instead is None:
            self.schema.accept(one.path, json.loads(value.text) if one.is_number else value.text)

    def _mend_the_calls(self, fault: Fault, rewrite: Draft | None) -> None:
        if rewrite and fault.is_passed_on_in(self.rest.calls):
            rewrite.pass_over(rewrite.ahead)
            self.rest = rewrite

    def _drops(self, one: Field, value: _Value, rest: str) -> bool:
        """A string with nothing left becomes the first thing that its schema allows."""
        if left := (value.text + rest).strip():
            is_dropped = self._fits(one.path, left)
        elif self._edits < MAX_EDITS and self.schema.takes_out(one.path):
            value.instead, is_dropped, self._edits = "", True, self._edits + 1
        else:
            blanks = [None] if one.is_number else ["", None, self.writer.settings.no_answer]
            allowed = [blank for blank in blanks if self._fits(one.path, blank)]
            if is_dropped := bool(allowed):
                value.instead = json.dumps(allowed[0], ensure_ascii=False)
                self.schema.accept(one.path, allowed[0])
        value.is_changed |= is_dropped
        return is_dropped

    def _fits(self, path: Path, value: object) -> bool:
        self._edits += self.schema.has_rules
        return self._edits <= MAX_EDITS and self.schema.allows(path, value)

    def _rewrite(self, path: Path, place: int, note: str) -> Draft | None:
        """The model writes the whole reply again, of which only this one value is taken."""

        def same_value(text: str) -> Iterator[Piece]:
            reply = JsonText.within(text, is_asked_for=True)
            for one in reply.fields() if reply else ():
                if one.path == path:
                    yield from one.pieces[min(place, len(one.pieces) - 1) :]

        if draft := self.writer.rewrite(for_json(note)):
            draft.narrow = same_value
        return draft

    def _spelled(self) -> Iterator[tuple[Piece, Sentence | None]]:
        """The reply as the model spelled it, but for the changed values."""
        text, at = self.reply.text, self.reply.start
        tokens = list(self.reply.tokens())
        last = ""  # the latest token that stays
        for token, following in zip(tokens, [*tokens[1:], None], strict=True):
            space, at, value = (
                text[at : token.start()],
                token.end(),
                self._values.get(token.start()),
            )
            if value and value.instead == "":
                continue
            if token[0] == "," and (last == "[" or self._is_out(following)):
                continue
            last = token[0]
            if not value or value.instead:
                yield Piece(space + (value.instead or "" if value else token[0]), ""), None
                continue
            quote = '"' * token[0].startswith('"')
            yield Piece(space + quote, ""), None
            pieces = [piece for piece, _ in value.parts]
            written = token[0].removeprefix(quote).removesuffix(quote)
            raw = map(_escaped, pieces) if value.is_changed else as_spelled(written, pieces)
            yield from zip(raw, (sentence for _, sentence in value.parts), strict=True)
            yield Piece(quote, ""), None

    def _is_out(self, token: Any) -> bool:
        value = self._values.get(token.start())
        return bool(value and value.instead == "")


def _escaped(piece: Piece) -> Piece:
    parts = piece.before, piece.text, piece.after
    before, text, after = (json.dumps(part, ensure_ascii=False)[1:-1] for part in parts)
    return Piece(before, text, after)
