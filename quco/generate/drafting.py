"""Cuts the model's replies into sentences, within the token budget."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import dropwhile, takewhile

from kb_adapter import Passage
from quco.extract.sentences import Piece, SentenceCutter
from quco.generate.driving import Reader, Reading
from quco.generate.events import Aside
from quco.generate.repetitions import Repetitions
from quco.messages import Message, ToolCall, text_of
from quco.model import Chunk, Request, estimate_tokens
from quco.prompt import repeats_a_note, with_passages
from quco.results import Usage

_REFUSALS = "refusal", "content_filter"


class Drafter:
    """Serves one answer, over all its model calls."""

    def __init__(self, first: Request) -> None:
        """`first` is the request as it would be without passages."""
        self._first = first
        self._drafts: list[Draft] = []
        self.replaced: list[Piece] = []  # which a model that starts anew would say again

    @property
    def tokens_left(self) -> int:
        if not self._drafts:
            return self._first.max_tokens
        return self._drafts[-1].tokens_left

    @property
    def has_given_up(self) -> bool:
        """Whether the model has refused to go on, or a call of it has failed."""
        return any(draft.has_failed or draft.finish_reason in _REFUSALS for draft in self._drafts)

    @property
    def usage(self) -> Usage:
        return sum((draft.usage for draft in self._drafts), Usage())

    def continuation(
        self, passages: Sequence[Passage], kept: Sequence[Piece], separator: str, note: str = ""
    ) -> "Draft":
        """The sentences that follow `kept`. `separator` goes first if the model gives none."""
        request = replace(
            self._first,
            messages=with_passages(self._first.messages, passages, note),
            conversation=self._first.messages,
            prefix="".join(map(str, kept)),
            max_tokens=self.tokens_left,
            passages=tuple(passages),
            note=note,
        )
        self._drafts.append(Draft(request, kept, self.replaced, separator))
        return self._drafts[-1]

    def aside(self, messages: Sequence[Message]) -> "Draft":
        """For a request of our own, whose reply is no continuation."""
        request = replace(self._first, messages=messages, max_tokens=self.tokens_left)
        self._drafts.append(Draft(request, (), (), ""))
        return self._drafts[-1]


class Break(Aside):
    """One that stands between two blocks of text."""


class Draft(Reader):
    """The sentences of one model call. They can be read ahead, and so outlive the call."""

    def __init__(
        self, request: Request, kept: Sequence[Piece], replaced: Sequence[Piece], separator: str
    ) -> None:
        super().__init__(request)
        self._cutter, self._repetitions = SentenceCutter(kept), Repetitions(kept, replaced)
        self._separator = separator if kept else None  # until the first new sentence
        self._unread: deque[Piece | Aside] = deque()
        self._ahead: deque[Piece | Aside] = deque()
        self._tokens = self._thinking = 0
        self._prompt_tokens: int | None = None
        self._ending = "stop"
        self.finish_reason: str | None = None  # None unless the model came to its end, all read
        self.calls: list[ToolCall] = []  # whole or in fragments, as the model gives them
        #: Picks the sentences for `next_prose` from the whole reply.
        self.narrow: Callable[[str], Iterable[Piece]] | None = None

    def feed(self, chunk: Chunk | None) -> bool:
        self.request.cancellation.check()
        if chunk and chunk.text and self.tokens_left <= 0:  # the model ignores its limit
            chunk, self._ending = None, "length"
        if chunk is None:
            self._take(self._cutter.finish())
            self.is_open, self.finish_reason = False, self._ending
            return True
        self._tokens, self._thinking = self._tokens + chunk.tokens, self._thinking + chunk.thinking
        self._prompt_tokens = chunk.prompt_tokens or self._prompt_tokens
        self._ending = chunk.finish_reason or self._ending
        self.chunks += [chunk] * self.request.logprobs
        if ends_block := chunk.ends_block or isinstance(chunk.aside, ToolCall):
            self._take(self._cutter.finish())
            self._cutter = SentenceCutter()
        self.calls += [chunk.aside] if isinstance(chunk.aside, ToolCall) else []
        self._unread += (
            [] if chunk.aside is None else [(Break if ends_block else Aside)(chunk.aside)]
        )
        self._take(self._cutter.feed(chunk.text))
        return bool(self._unread)

    @property
    def tokens_left(self) -> int:
        return self.request.max_tokens - self._tokens

    @property
    def usage(self) -> Usage:
        return usage_of(self.request, self._prompt_tokens, self._tokens + self._thinking)

    @property
    def ahead(self) -> list[Piece]:
        return [piece for piece in self._ahead if isinstance(piece, Piece) and piece.text]

    @property
    def asides(self) -> list[Aside]:
        return [piece for piece in self._ahead if isinstance(piece, Aside)]

    @property
    def is_cut(self) -> bool:
        """Whether the call ended before the model had said all."""
        return self.finish_reason in (None, "length", *_REFUSALS)

    @property
    def is_at_end(self) -> bool:
        """Whether the latest piece is the last that the model had to say."""
        return not self.ahead and self._is_all_read

    def next(self) -> Reading[Piece | Aside | None]:
        return self._ahead.popleft() if self._ahead else (yield from self._written())

    def next_prose(self) -> Reading[Piece | None]:
        """Passes over all else, but not over a tool call."""
        if narrow := self.narrow:
            whole = "".join(map(str, (yield from self.read_all())))
            calls = dropwhile(lambda aside: not isinstance(aside.content, ToolCall), self.asides)
            self._ahead, self.narrow = deque((*narrow(whole), *calls)), None
        while not self._is_at_a_call and (piece := (yield from self.next())):
            if isinstance(piece, Piece) and piece.prose:
                is_last = self.finish_reason and not (narrow or self._ahead or self._unread)
                return (
                    None
                    if is_last and self.is_cut and not piece.text.endswith((".", "!", "|"))
                    else piece
                )
        return None

    def peek(self) -> Reading[Piece | None]:
        """One more of the sentences to come, which is still given out afterwards."""
        while piece := (yield from self._written()):
            self._ahead.append(piece)
            if isinstance(piece, Piece):
                return piece
        return None

    def read_all(self) -> Reading[list[Piece]]:
        while (yield from self.peek()):
            pass
        return [piece for piece in self._ahead if isinstance(piece, Piece)]

    def block(self) -> list[Piece]:
        """Of what has been read ahead, the pieces up to the next break."""
        before = takewhile(lambda one: not isinstance(one, Break), self._ahead)
        return [piece for piece in before if isinstance(piece, Piece)]

    def pass_over(self, pieces: Sequence[Piece]) -> None:
        taken = set(map(id, pieces))
        self._ahead = deque(one for one in self._ahead if id(one) not in taken)

    def close(self) -> None:
        if self._unread:
            self.finish_reason = None
        self.is_open = False
        self._unread.clear()

    @property
    def _is_all_read(self) -> bool:
        return not self._unread and self.finish_reason not in (None, "length")

    @property
    def _is_at_a_call(self) -> bool:
        following = next(iter(self._ahead or self._unread), None)
        return isinstance(following, Aside) and isinstance(following.content, ToolCall)

    def _written(self) -> Reading[Piece | Aside | None]:
        while self.is_open and not self._unread:
            yield self
        return self._unread.popleft() if self._unread else None

    def _take(self, pieces: Iterable[Piece]) -> None:
        for piece in pieces:
            if (self.request.note and repeats_a_note(piece.text)) or self._repetitions.has(piece):
                continue
            if self._separator is None:
                self._unread.append(piece)
            elif piece.text:
                self._unread.append(replace(piece, before=piece.before or self._separator))
                self._separator = None


def usage_of(request: Request, read: int | None, written: int) -> Usage:
    """Of one call. An interrupted server does not report what it has read."""
    texts = (*map(text_of, request.messages), request.prefix)
    prompt = estimate_tokens(sum(map(len, texts))) if read is None else read
    return Usage(
        prompt_tokens=prompt, completion_tokens=written, model_calls=1, exact=read is not None
    )
