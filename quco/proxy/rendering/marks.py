"""A text with its verdicts, and where the drafts that are not in it are shown."""

import re
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, Field, NonNegativeInt, model_validator

from quco.codes import Status

MAX_CHARS, MAX_MARKS = 1_000_000, 100_000
DRAFTS = "rejected", "dropped"

_MAX_MARGIN = 40
_OPENS_A_LINE = re.compile(r"[-*+•] |\d{1,9}[.)] |#{1,6} |[>|]")


class Mark(BaseModel):
    """Offsets count code points. A draft brings its text, and has the start it would have had."""

    kind: Status | Literal["rejected", "dropped"]
    start: NonNegativeInt
    end: NonNegativeInt
    text: str = Field("", max_length=MAX_CHARS)
    after: NonNegativeInt = 0  # how much of the answer was out when the draft was turned down

    @property
    def is_draft(self) -> bool:
        return self.kind in DRAFTS


class Span(NamedTuple):
    start: int
    end: int
    kind: str
    number: int  # of its mark


class Marked(BaseModel):
    text: str = Field(max_length=MAX_CHARS)
    marks: list[Mark] = Field(default=[], max_length=MAX_MARKS)

    @model_validator(mode="after")
    def _marks_fit(self) -> Self:
        end = 0
        for mark in (mark for mark in self.marks if not mark.is_draft):
            if not end <= mark.start <= mark.end <= len(self.text):
                raise ValueError("the sentences must follow each other within the text")
            end = mark.end
        if sum(len(mark.text) for mark in self.marks if mark.is_draft) > MAX_CHARS:
            raise ValueError(f"the drafts are over the limit of {MAX_CHARS:,} characters")
        return self

    def with_drafts(self) -> tuple[str, list[Span]]:
        """One Markdown text with the drafts written into it, and the marks' spans there."""
        starts = {mark.start for mark in self.marks if not mark.is_draft}
        pieces = sorted(
            self._placed(mark, number, mark.start in starts)
            if mark.is_draft
            else _Piece(mark.start, mark.end, number, self.text[mark.start : mark.end])
            for number, mark in enumerate(self.marks)
        )
        parts, spans, read, written = [], [], 0, 0
        for start, end, number, text, before, after in pieces:
            lead = self.text[read:start] + before
            written += len(lead)
            spans.append(Span(written, written + len(text), self.marks[number].kind, number))
            parts += [lead, text, after]
            read, written = max(read, end), written + len(text + after)
        return "".join(parts) + self.text[read:], spans

    def _placed(self, draft: Mark, number: int, has_successor: bool) -> "_Piece":
        """Before the sentence that took its place, or else after all that was out."""
        is_line = bool(_OPENS_A_LINE.match(draft.text))
        if (
            draft.kind == "rejected"
            and has_successor
            and is_line == bool(_OPENS_A_LINE.match(self.text, draft.start))
        ):
            margin = self.text[max(draft.start - _MAX_MARGIN, 0) : draft.start].rpartition("\n")[2]
            gap = " " if margin.strip() else f"\n{margin}"
            return _Piece(draft.start, draft.start, number, draft.text, after=gap)
        if not (place := min(draft.after, len(self.text))):
            return _Piece(0, 0, number, draft.text, after="\n\n")
        # Only the length of the white space before it is known.
        width = min(draft.start - place, _MAX_MARGIN)
        if width == 2 or (width > 2 and not is_line):
            return _Piece(place, place, number, draft.text, "\n\n")
        return _Piece(place, place, number, draft.text, "\n".ljust(width) if is_line else " ")


class _Piece(NamedTuple):
    start: int  # of what it stands for in the text, which for a draft is nothing
    end: int
    number: int
    text: str
    before: str = ""
    after: str = ""
