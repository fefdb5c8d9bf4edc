"""A plain Python function as a model."""

import inspect
import re
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterable, Iterator
from contextlib import aclosing
from itertools import chain
from typing import Any

from quco.base.concurrency import blocking, wait_for
from quco.messages import text_of
from quco.model import Chunk, ModelError, Request, estimate_tokens, require_no_tools
from quco.prompt import asking_to_continue, transcript

#: Takes the prompt as text, or as chat messages if its first parameter is named `messages`.
ModelFunction = Callable[[Any], str | Iterable[str] | Awaitable[str] | AsyncGenerator[str]]

_SHORT_RUN = re.compile(r"\s{0,16}\S{1,16}|\s{1,16}")


class FunctionModel:
    def __init__(self, function: ModelFunction) -> None:
        self._function = function
        self._takes_messages = list(inspect.signature(function).parameters)[:1] == ["messages"]

    def stream(self, request: Request) -> Generator[Chunk]:
        reply = self._call(request)
        if inspect.iscoroutine(reply):
            reply = wait_for(reply, request.cancellation)
        if isinstance(reply, AsyncGenerator):
            reply = blocking(reply, request.cancellation)
        try:
            yield from chain.from_iterable(map(Words().of, _pieces_of(reply)))
        finally:
            if isinstance(reply, Generator):
                reply.close()

    def _call(self, request: Request) -> Any:
        require_no_tools(request, "a function")
        messages = asking_to_continue(request.messages, request.prefix)
        prompt = text_of(messages[0]) if len(messages) == 1 else transcript(messages)
        return self._function(messages if self._takes_messages else prompt)


class AsyncFunctionModel(FunctionModel):
    """Under the async driver, it runs on the caller's own event loop."""

    async def astream(self, request: Request) -> AsyncGenerator[Chunk]:
        reply, words = self._call(request), Words()
        reply = await reply if inspect.iscoroutine(reply) else reply
        pieces = reply if isinstance(reply, AsyncGenerator) else _one_by_one(_pieces_of(reply))
        async with aclosing(pieces):
            async for piece in pieces:
                for chunk in words.of(piece):
                    yield chunk


def model_of(function: ModelFunction) -> FunctionModel:
    is_async = inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
    return AsyncFunctionModel(function) if is_async else FunctionModel(function)


class Words:
    """Word by word, so that the budget can end even a reply that came in one piece."""

    characters = 0

    def of(self, piece: object) -> Iterator[Chunk]:
        if not isinstance(piece, str):
            raise ModelError(f"the model function yielded {type(piece).__name__}, not text")
        for text in _SHORT_RUN.findall(piece):
            before, self.characters = self.characters, self.characters + len(text)
            yield Chunk(text, estimate_tokens(self.characters) - estimate_tokens(before))


def _pieces_of(reply: object) -> Iterable[object]:
    if not isinstance(reply, Iterable) or isinstance(reply, dict):
        raise ModelError(f"the model function returned {type(reply).__name__}, not text")
    return [reply] if isinstance(reply, str) else reply


async def _one_by_one(pieces: Iterable[object]) -> AsyncGenerator[object]:
    for piece in pieces:
        yield piece
