"""A model behind an OpenAI-compatible server."""

import os
from collections.abc import AsyncGenerator, Generator
from contextlib import aclosing
from dataclasses import replace

from kb_adapter.base.web import printable_url
from quco.base.concurrency import Cancellation, blocking, wait_for
from quco.messages import ChatMessage
from quco.model import Chunk, ModelError, Request
from quco.settings import Settings
from quco.settings.groups import Continuation
from quco.wire.chat import Chat, merge
from quco.wire.dialect import CallPiece, Part, Passed
from quco.wire.errors import ApiError, Broken, Reported, Unreachable
from quco.wire.http import JSON, Call, Endpoint, Json
from quco.wire.server import Server
from quco.wire.upstream import Upstream

# Fields that some models refuse by name, and that an answer can do without.
_OPTIONAL = "max_tokens", "temperature", "stream_options", "chat_template_kwargs", "logprobs"
_MAX_MESSAGE_CHARS = 300


class _NeedsRoom(Exception):
    """The model turns out to think first."""


class ServerModel:
    def __init__(self, base_url: str, settings: Settings) -> None:
        self._endpoint = endpoint = Endpoint(base_url, "base_url", settings.timeout)
        self._label = f"the model server at {printable_url(endpoint.url)}"
        self._settings, self._server = settings, Server(settings.continuation)
        self._key = api_key_for(f"{endpoint.url}/", settings)
        self._call = Call("POST", "/chat/completions", JSON | endpoint.headers_for(self._key))
        listing = replace(self._call, method="GET", path="/models")
        try:  # this also finds out, before any other work is done, whether the server is there
            wait_for(self._server.list_models(endpoint.send, listing), Cancellation())
        except ApiError as error:
            raise self._failure(error) from error

    @property
    def name(self) -> str:
        _, is_azures, deployment = self._endpoint.url.partition("/deployments/")
        if self._settings.model or is_azures:
            return self._settings.model or deployment
        names = [str(model["id"]) for model in self._server.listed]
        if len(names) != 1:
            offer = ", ".join(names[:8]) or "none"
            raise ModelError(f"name a model (--model); {self._label} lists: {offer}")
        return names[0]

    def stream(self, request: Request) -> Generator[Chunk]:
        return blocking(self.astream(request), request.cancellation)

    async def astream(self, request: Request) -> AsyncGenerator[Chunk]:
        """Reasoning has a budget of its own. A server knows only one limit, and may refuse one
        that is larger than its context, so a model gets the sum only once it has thought."""
        habits, limit = self._server.habits_of(self.name), self._settings.max_thinking_tokens
        room: int | None = limit if habits.thinks else 0
        while True:
            try:
                async with aclosing(self._chunks(request, room)) as chunks:
                    async for chunk in chunks:
                        yield chunk
                return
            except _NeedsRoom:
                habits.thinks, room = True, limit
            except ApiError as error:
                is_too_much = error.is_overflow or (error.status == 400 and "_tokens" in str(error))
                if not (room and is_too_much):
                    raise self._failure(error) from error
                room = None  # whatever the context has left

    async def _chunks(self, request: Request, room: int | None) -> AsyncGenerator[Chunk]:
        settings = self._settings
        dialect = _Asking({"model": self.name, **settings.extra_body, **request.fields}, room)
        upstream = Upstream(
            dialect,
            self._call,
            self._endpoint.send,
            self._server,
            settings.timeout,
            _OPTIONAL,
            True,
        )
        may_grow, tally = room == 0 and settings.max_thinking_tokens > 0, _Tally(upstream)
        async with aclosing(upstream.parts(request)) as parts:
            async for part in parts:
                chunk = tally.chunk_of(part)
                if may_grow and tally.lacks_room(chunk, request):
                    raise _NeedsRoom
                tally.has_gone_out |= bool(chunk.text.strip())
                if chunk != Chunk("", 0):
                    yield chunk
        upstream.habits.thinks |= tally.has_thought
        if tally.finish == "length" and tally.has_thought and not tally.has_answer:
            raise ModelError(
                f"{self._label} spent all its tokens on thinking: raise max_thinking_tokens, or "
                'ask for less, as with extra_body {"reasoning_effort": "low"}'
            )
        for call in ChatMessage.of({"role": "assistant", **tally.message}).calls:
            yield Chunk("", 0, aside=call)

    def _failure(self, error: ApiError) -> ModelError:
        if isinstance(error, Unreachable):
            return ModelError(f"no answer from {self._label}: {error.cause}")
        status = error.given_status if isinstance(error, Reported) else 0
        detail = error.cause if isinstance(error, Broken) else str(error)
        detail = detail.replace(self._key, "***") if self._key else detail
        what = f"answered {status}" if status else "failed while answering"
        detail = " ".join(detail.split())[:_MAX_MESSAGE_CHARS]
        return ModelError(f"{self._label} {what}: {detail}{self._hint(status)}")

    def _hint(self, status: int) -> str:
        if status == 401 or (status == 403 and not self._key):
            return " (set QUCO_API_KEY)"
        has_version = any(part in f"{self._endpoint.url}/" for part in ("/v1/", "/deployments/"))
        return " (most base URLs end in /v1)" if status == 404 and not has_version else ""


class _Asking(Chat):
    def __init__(self, body: Json, room: int | None) -> None:
        super().__init__(body)
        self._room = room

    def ask(self, request: Request, continuation: Continuation) -> Json:
        ours: Json = {"temperature": request.temperature}
        if self._room is not None and not self.SPELLING.limit_in(self.body):
            ours["max_tokens"] = request.max_tokens + self._room
        ours |= {"logprobs": True} if request.logprobs else {}
        body = (
            ours
            | super().ask(request, continuation)
            | {n: self.body[n] for n in self.SPELLING.limits if n in self.body}
        )
        # The extractor, the judge and the rating ask for forms of their own.
        return (
            body
            if request.conversation
            else {k: v for k, v in body.items() if k not in _OF_THE_ANSWER}
        )


_OF_THE_ANSWER = "response_format", "tools", "tool_choice", "stop"


class _Tally:
    """Tells one call's reasoning from its answer."""

    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream
        self._counted = self._thinking = 0
        self._start = ""  # of the text, as long as that is reasoning in tags
        self.has_answer = self.has_thought = self.has_gone_out = False
        self.finish: str | None = None
        self.message: Json = {}  # its tool calls

    def chunk_of(self, part: Part) -> Chunk:
        aside, usage, text = part.aside, part.usage or {}, part.text
        text += aside.event.get("refusal", "") if isinstance(aside, Passed) else ""
        if isinstance(aside, CallPiece):
            merge(self.message, aside.passed.event)
        tokens = self._upstream.tokens_in(part, self._counted)
        hidden = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
        thinking = tokens if self._is_thought(text) or part.thought else 0
        thinking = hidden - self._thinking if hidden else thinking
        self._counted, self._thinking = self._counted + tokens, self._thinking + thinking
        self.has_thought |= thinking > 0
        self.has_answer |= bool(self.message)
        self.finish = part.finish or self.finish
        prompt_tokens = usage.get("prompt_tokens") or None
        return Chunk(
            text,
            tokens - thinking,
            prompt_tokens,
            part.finish,
            logprob=part.logprob,
            thinking=thinking,
        )

    def lacks_room(self, chunk: Chunk, request: Request) -> bool:
        """A short thought is not worth starting again for, and once text is out it is too late."""
        if self.has_gone_out:
            return False
        is_starved = chunk.finish_reason == "length" and not self.has_answer
        is_long = self._thinking > request.max_tokens // 4 and not request.prefix
        return is_starved or is_long or bool(chunk.thinking and chunk.text and not self.has_answer)

    def _is_thought(self, text: str) -> bool:
        if self.has_answer or not text:
            return False
        self._start = (self._start + text).lstrip()
        is_thought = self._start.startswith("<think>")
        answer = self._start.partition("</think>")[2] if is_thought else self._start
        self.has_answer = bool(answer.strip()) and not "<think>".startswith(answer)
        return is_thought and not self.has_answer


def api_key_for(url: str, settings: Settings) -> str:
    if settings.api_key:
        key = settings.api_key.get_secret_value().strip()
    else:  # OpenAI's key goes to OpenAI alone
        at_openai = url.startswith("https://api.openai.com/")
        key = os.environ.get("OPENAI_API_KEY", "").strip() if at_openai else ""
    if not (key.isascii() and key.isprintable()):
        raise ModelError("the API key holds characters that no key has")
    return key
