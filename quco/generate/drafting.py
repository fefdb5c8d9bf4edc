"""Calls the model and hands on its sentences, within the token budget."""

from collections import deque
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace

from kb_adapter import Passage
from quco.concurrency import Cancellation
from quco.extract.sentences import Piece, SentenceCutter
from quco.generate.events import Aside
from quco.generate.models.model import Chunk, Model, Request, chunks_of, estimate_tokens
from quco.generate.prompt import Message, text_of, with_passages
from quco.results import Usage
from quco.settings import Settings


class Drafter:
    """Serves one answer, over all its model calls."""

    def __init__(self, model: Model, settings: Settings, cancellation: Cancellation) -> None:
        self._model, self._settings, self._cancellation = model, settings, cancellation
        self.usage = Usage()
        self.finish_reason = "stop"
        self.at_end = False  # whether the latest piece is the last that the model had to say
        self._tokens_in_call = 0

    @property
    def tokens_left(self) -> int:
        return self._settings.max_tokens - self.usage.completion_tokens - self._tokens_in_call

    def continuation(
        self,
        messages: Sequence[Message],
        passages: Sequence[Passage],
        kept: Sequence[Piece],
        separator: str,
    ) -> Generator[Piece | Aside]:
        """The sentences that follow `kept`. `separator` goes first if the model gives none."""
        request = Request(
            with_passages(messages, passages),
            "".join(map(str, kept)),
            self.tokens_left,
            self._settings.temperature,
            self._cancellation,
            tuple(passages),
        )
        # Some servers echo the prefix, and a model that is asked to continue may repeat it.
        echoes = {piece.text for piece in kept}
        at_start = bool(kept)
        with closing(self._pieces(request, kept)) as pieces:
            for piece in pieces:
                if isinstance(piece, Aside) or not at_start:
                    yield piece
                elif piece.text and piece.text not in echoes:
                    yield replace(piece, before=piece.before or separator)
                    at_start = False

    def _pieces(self, request: Request, kept: Sequence[Piece]) -> Generator[Piece | Aside]:
        cutter = SentenceCutter(kept)
        self.at_end = False
        with closing(self._chunks(request)) as chunks:
            for chunk in chunks:
                if chunk.aside is not None:
                    yield Aside(chunk.aside)
                yield from cutter.feed(chunk.text)
        rest = deque(cutter.finish())
        while rest:
            self.at_end = len(rest) == 1 and self.finish_reason != "length"
            yield rest.popleft()

    def _chunks(self, request: Request) -> Generator[Chunk]:
        self._cancellation.check()
        chunks = chunks_of(self._model, request)
        prompt_tokens, self.finish_reason = None, "stop"
        try:
            for chunk in chunks:
                self._cancellation.check()
                if chunk.text and self.tokens_left <= 0:  # the model ignores its limit
                    self.finish_reason = "length"
                    break
                self._tokens_in_call += chunk.tokens
                prompt_tokens = chunk.prompt_tokens or prompt_tokens
                self.finish_reason = chunk.finish_reason or self.finish_reason
                yield chunk
        finally:
            chunks.close()
            self._account(request, prompt_tokens)

    def _account(self, request: Request, prompt_tokens: int | None) -> None:
        exact = prompt_tokens is not None
        if prompt_tokens is None:  # an interrupted server reports no usage
            texts = (*map(text_of, request.messages), request.prefix)
            prompt_tokens = estimate_tokens(sum(map(len, texts)))
        self.usage += Usage(
            prompt_tokens=prompt_tokens,
            completion_tokens=self._tokens_in_call,
            model_calls=1,
            exact=exact,
        )
        self._tokens_in_call = 0
