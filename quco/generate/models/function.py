"""A plain Python function as a model."""

import inspect
import re
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterable
from typing import Any

from quco.concurrency import blocking, wait_for
from quco.generate.models.model import Chunk, ModelError, Request, estimate_tokens
from quco.generate.prompt import asking_to_continue, text_of, transcript

#: Takes the prompt as text, or as chat messages if its first parameter is named `messages`.
ModelFunction = Callable[[Any], str | Iterable[str] | Awaitable[str] | AsyncGenerator[str]]

_SHORT_RUN = re.compile(r"\s{0,16}\S{1,16}|\s{1,16}")


class FunctionModel:
    def __init__(self, function: ModelFunction) -> None:
        self._function = function
        self._takes_messages = list(inspect.signature(function).parameters)[:1] == ["messages"]

    def stream(self, request: Request) -> Generator[Chunk]:
        characters = 0
        reply = self._call(request)
        try:
            for piece in reply:
                if not isinstance(piece, str):
                    raise ModelError(f"the model function yielded {type(piece).__name__}, not text")
                # Word by word, so that the budget can end even a reply that came in one piece.
                for text in _SHORT_RUN.findall(piece):
                    before, characters = characters, characters + len(text)
                    yield Chunk(text, estimate_tokens(characters) - estimate_tokens(before))
        finally:
            if isinstance(reply, Generator):
                reply.close()

    def _call(self, request: Request) -> Iterable[object]:
        messages = asking_to_continue(request.messages, request.prefix)
        prompt = text_of(messages[0]) if len(messages) == 1 else transcript(messages)
        reply: object = self._function(messages if self._takes_messages else prompt)
        if inspect.iscoroutine(reply):
            reply = wait_for(reply, request.cancellation)
        if isinstance(reply, AsyncGenerator):
            return blocking(reply, request.cancellation)
        if not isinstance(reply, Iterable) or isinstance(reply, dict):
            raise ModelError(f"the model function returned {type(reply).__name__}, not text")
        return [reply] if isinstance(reply, str) else reply
