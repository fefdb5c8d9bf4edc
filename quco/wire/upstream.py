"""The one client of model servers, for the library and the proxy alike."""

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from kb_adapter.base.backoff import backoff, retry_after
from kb_adapter.base.words import encodable
from quco.messages import text_of
from quco.model import Chunk, Request, estimate_tokens
from quco.prompt import with_passages
from quco.settings.groups import Continuation
from quco.wire.dialect import CallPiece, Dialect, Part, Passed, Started, Thought
from quco.wire.errors import ApiError, Broken, Unreachable, decoding, relayed
from quco.wire.http import Call, Json, Reply, Send, encoded
from quco.wire.server import Habits, Server
from quco.wire.thinking import Thoughts

RETRIES, MAX_WAIT_SECONDS = 4, 60

_BUSY = 429, 503, 529
_REFUSALS = 400, 403, 422


@dataclass
class Upstream:
    """Serves the calls of one answer."""

    dialect: Dialect
    call: Call
    send: Send
    server: Server
    timeout: float
    optional: Sequence[str] = ("stream_options", "chat_template_kwargs")  # unless a client set them
    is_patient: bool = False  # waits for a busy server even where a client could do that itself

    usage: Json = field(default_factory=dict)  # summed over the calls
    _calls: int = 0
    _was_prefilled: bool = False

    @property
    def habits(self) -> Habits:
        return self.server.habits_of(self._model)

    async def astream(self, request: Request) -> AsyncGenerator[Chunk]:
        counted = 0
        async with aclosing(self.parts(request)) as parts:
            async for part in parts:
                tokens = self.tokens_in(part, counted)
                counted += tokens
                yield Chunk(
                    part.text, tokens, None, part.finish, part.aside, ends_block=part.ends_block
                )

    async def parts(self, request: Request) -> AsyncGenerator[Part]:
        self._calls += 1
        thoughts = Thoughts(self.habits, self._model, request.is_streamed)
        usage: Json = {}
        finish, has_text, written, hidden = None, False, 0, list[str]()
        try:
            async with (
                self._accepted(request) as reply,
                aclosing(self._read(reply)) as read,
                aclosing(thoughts.paced(read)) as paced,
            ):
                is_plain = self._was_prefilled or not self.dialect.SPELLING.has_template
                async for whole in read if is_plain else paced:
                    usage |= {
                        k: v
                        for k, v in (whole.usage or {}).items()
                        if v is not None or k not in usage
                    }
                    finish = whole.finish or finish
                    written += _tokens_of(whole)
                    for part in [whole] if is_plain else thoughts.sorted_out(whole):
                        has_text |= bool(part.text) or isinstance(part.aside, CallPiece)
                        hidden += [part.thought] * (self._calls > 1 or bool(request.prefix))
                        yield self._shown(part)
            if finish in (None, "abort", "error"):
                raise Broken
            for part in () if is_plain else thoughts.ended(finish):
                yield self._shown(part)
            # Some parsers take a continuation for reasoning, as the template had opened that.
            if self._was_prefilled and not has_text and any(hidden):
                yield Part(encodable("".join(hidden)), usage={self._names[1]: written})
        finally:
            self._account(request, usage if finish else usage | {self._names[1]: None}, written)

    def tokens_in(self, part: Part, counted: int) -> int:
        reported = (part.usage or {}).get(self._names[1])
        return reported - counted if isinstance(reported, int) and reported else _tokens_of(part)

    @property
    def _model(self) -> str:
        return str(self.dialect.body.get("model") or "")[:200]

    @property
    def _names(self) -> tuple[str, str]:
        return self.dialect.SPELLING.usage

    def _shown(self, part: Part) -> Part:
        """The client has had its reasoning, and a repair's would come amid the text."""
        aside = part.aside
        is_reasoning = isinstance(aside, Thought) or (
            isinstance(aside, Passed) and aside.is_reasoning
        )
        if self._calls > 1 and (is_reasoning or isinstance(aside, Started)):
            return replace(part, aside=None)
        return part if part.text.isascii() else replace(part, text=encodable(part.text))

    async def _read(self, reply: Reply) -> AsyncGenerator[Part]:
        """Heartbeats and empty events do not count as a sign of life."""
        clock, patience, is_first = asyncio.get_running_loop().time, self.timeout, True
        async with aclosing(reply.events()) as events:
            while True:
                started = clock()
                try:
                    async with asyncio.timeout(patience):
                        event = await anext(events, None)
                except TimeoutError:
                    raise Unreachable(
                        f"timed out after {self.timeout:g} seconds", timed_out=True
                    ) from None
                if event is None:
                    return
                with decoding(self.dialect.SPELLING.name):
                    parts = [part for part in self.dialect.decode(event) if part != _NOTHING]
                patience = self.timeout if parts else patience - (clock() - started)
                if is_first:
                    is_first = False
                    yield Part(aside=Started(relayed(reply.headers), event))
                for part in parts:
                    yield part

    @asynccontextmanager
    async def _accepted(self, request: Request) -> AsyncIterator[Reply]:
        """Tries again without whatever of our own additions the server refuses."""
        continuation: Continuation = "instruct"
        if request.prefix and self.dialect.SPELLING.can_prefill:
            continuation = await self.server.continuation_for(self._model, self.send, self.call)
        refused, waits = set(self.habits.refused), backoff(0.5, RETRIES)
        while True:
            body = self._without(self.dialect.ask(request, continuation), refused)
            async with self.send(replace(self.call, body=encoded(body))) as reply:
                if reply.status == 200:
                    self._was_prefilled = continuation != "instruct"
                    self.habits.refused |= refused  # only now is the cause known
                    yield reply
                    return
                error = await reply.error()
            if error.status in _BUSY and (self.is_patient or self._calls > 1):
                await asyncio.sleep(_wait_for(error, waits))
            elif error.status not in _REFUSALS:
                raise error
            elif error.is_overflow:
                request = _shortened(request, error)
            elif culprit := self._culprit(error, body):
                refused |= culprit
            elif continuation != "instruct" and error.status != 403:
                continuation = "instruct"
                refused.add("prefill")
            else:
                raise error

    def _without(self, body: Json, refused: set[str]) -> Json:
        own = self.dialect.body
        if "max_tokens" in refused and "max_tokens" in body and "max_tokens" not in own:
            body["max_completion_tokens"] = body["max_tokens"]
        kept = {name: value for name, value in body.items() if name not in refused}
        return kept | {name: own[name] for name in refused & own.keys() - _OF_STREAMS}

    def _culprit(self, error: ApiError, body: Json) -> set[str]:
        if error.param == "stream" and "stream" in body:
            return set(_OF_STREAMS)
        if "too large" in str(error):  # about this request's size, not about the server
            return set()
        ours = (
            name for name in self.optional if name in _OF_STREAMS or name not in self.dialect.body
        )
        # vLLM refuses a template's arguments for Mistral's models in the name of `chat_template`.
        named = (
            n
            for n in ours
            if n in body and re.search(rf"\b{n.removesuffix('_kwargs')}", str(error))
        )
        return set(list(named)[:1])

    def _account(self, request: Request, usage: Json, written: int) -> None:
        """An interrupted stream reports none, or only that of its prompt."""
        texts = (*map(text_of, request.messages), request.prefix)
        if not (written or usage.get(self._names[0])):
            return
        for name in self._names:
            if not isinstance(usage.get(name), int):
                is_read = name == self._names[0]
                usage[name] = (
                    estimate_tokens(sum(map(len, texts)))
                    if is_read
                    else min(written, request.max_tokens)
                )
        self.usage = _sum(self.usage, {"total_tokens": sum(usage[n] for n in self._names)} | usage)


_NOTHING = Part()
_OF_STREAMS = frozenset({"stream", "stream_options"})


def _tokens_of(part: Part) -> int:
    """Until usage comes, if it ever does, a chunk is at least a token and so is each word."""
    text = part.text or part.thought or "call" * isinstance(part.aside, CallPiece)
    return max(len(text.split()), 1) if text else 0


def _wait_for(error: ApiError, waits: Iterator[float]) -> float:
    if (seconds := next(waits, None)) is None or error.code == "insufficient_quota":
        raise error
    if (asked := retry_after(error.headers)) is not None:
        seconds = asked
    if seconds > MAX_WAIT_SECONDS:
        raise error
    return seconds


def _shortened(request: Request, error: ApiError) -> Request:
    if not (request.passages or request.note):
        raise error
    fewer = request.passages[: len(request.passages) // 2]
    note = request.note * bool(fewer)
    messages = with_passages(request.conversation, fewer, note)
    return replace(request, messages=messages, passages=fewer, note=note)


def _sum(one: Any, other: Any) -> Any:
    if isinstance(one, dict) and isinstance(other, dict):
        return one | {name: _sum(one.get(name), value) for name, value in other.items()}
    if isinstance(one, int | float) and isinstance(other, int | float):
        return one + other
    return one if other is None else other
