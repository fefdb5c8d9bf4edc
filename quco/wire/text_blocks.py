"""Traces the sentences that go out back to the text blocks in which the upstream wrote them.

A citation starts a block in the middle of a sentence, so the loop is not told where blocks end.
"""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field

from quco.wire.http import Json


@dataclass(eq=False)
class TextBlock:
    start: Json  # its event
    call: int = 0  # 0 for words of our own
    deltas: list[Json] = field(default_factory=list)  # the events that hold no text, as citations
    stop: Json = field(default_factory=dict)

    def goes_on_in(self, earlier: "TextBlock") -> bool:
        """A repair starts no new block, but stays out of one that is cited."""
        is_plain = not (self.deltas or earlier.deltas)
        return self is earlier or (is_plain and (self.call != earlier.call or not self.call))


@dataclass
class Written:
    """The text of one call."""

    text: str = ""
    blocks: list[TextBlock] = field(default_factory=list)
    _starts: list[int] = field(default_factory=list)
    _out: int = 0  # up to where it has gone out

    def begin(self, block: TextBlock) -> None:
        self.blocks.append(block)
        self._starts.append(len(self.text))

    def pieces_of(self, text: str, sentence: str) -> list[tuple[TextBlock, str]]:
        """None, if the sentence is not from here. A hedge stays in its sentence's block."""
        for own in filter(None, (text, sentence)):
            if (start := self.text.find(own, self._out)) >= 0:
                self._out = start + len(own)
                before, _, after = text.partition(own)
                pieces = list(self._between(start, self._out))
                pieces[0] = pieces[0][0], before + pieces[0][1]
                pieces[-1] = pieces[-1][0], pieces[-1][1] + after
                return pieces
        return []

    def _between(self, start: int, end: int) -> Iterator[tuple[TextBlock, str]]:
        while start < end:
            following = bisect_right(self._starts, start)
            cut = min([end, *self._starts[following : following + 1]])
            yield self.blocks[following - 1], self.text[start:cut]
            start = cut
