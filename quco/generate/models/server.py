"""A model behind an OpenAI-compatible server."""

import json
import os
import time
from collections.abc import Generator, Iterator
from statistics import fmean
from typing import Any

from kb_adapter.web import printable_url
from quco.concurrency import Cancellation
from quco.generate.models.continuing import continuation_of, fields_to_continue
from quco.generate.models.model import Chunk, ModelError, Request
from quco.generate.models.replies import events_in, fault_in, models_in, tokens_in
from quco.settings import Continuation, Settings
from quco.streaming import Call, Endpoint, Reply, Unreachable

_LISTING_SECONDS = 10

# Fields that some models refuse by name, and that an answer can do without.
_OPTIONAL_FIELDS = (
    "max_tokens",
    "temperature",
    "stream_options",
    "chat_template_kwargs",
    "logprobs",
)


class ServerModel:
    def __init__(self, base_url: str, settings: Settings) -> None:
        self._endpoint = Endpoint(base_url, "base_url", settings.timeout)
        self._label = f"the model server at {printable_url(self._endpoint.url)}"
        self._settings = settings
        self._key = api_key_for(self._endpoint.url, settings)
        self._headers = {"content-type": "application/json"}
        self._headers |= {"authorization": f"Bearer {self._key}"} if self._key else {}
        self._refused: set[str] = set()  # learned from the server's errors
        self._listed_models = self._list_models()

    def stream(self, request: Request) -> Generator[Chunk]:
        """Sends the request, and again without whatever the server refuses of it."""
        try:
            while True:
                body = self._body(request, set(self._refused))
                call = Call("POST", "/chat/completions", self._headers, json.dumps(body).encode())
                with self._endpoint.send(call, request.cancellation) as reply:
                    if reply.status == 200:
                        yield from self._chunks(reply)
                        return
                    message = str(fault_in(reply.content, "no cause given"))
                culprit = self._culprit(body, message) if reply.status in (400, 422) else None
                if culprit is None:
                    raise self._failure(f"answered {reply.status}", message + self._hint(reply))
                self._refused.add(culprit)
        except Unreachable as error:
            raise self._unreachable(error) from error

    def _list_models(self) -> list[dict[str, Any]]:
        """Also finds out, before any other work is done, whether the server is there."""
        try:
            call = Call("GET", "/models", self._headers)
            with self._endpoint.send(call, Cancellation(), _LISTING_SECONDS) as reply:
                return models_in(reply.content)
        except Unreachable as error:
            if error.timed_out:
                return []
            raise self._unreachable(error) from error

    @property
    def name(self) -> str:
        if self._settings.model:
            return self._settings.model
        names = [str(model["id"]) for model in self._listed_models]
        if len(names) != 1:
            offer = ", ".join(names[:8]) or "none"
            raise ModelError(f"name a model (--model); {self._label} lists: {offer}")
        return names[0]

    def _continuation(self) -> Continuation:
        if self._settings.continuation != "auto":
            return self._settings.continuation
        # A server that was still loading listed nothing.
        self._listed_models = self._listed_models or self._list_models()
        return "instruct" if "prefill" in self._refused else continuation_of(self._listed_models)

    def _body(self, request: Request, refused: set[str]) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self.name,
            "messages": list(request.messages),
            "stream": True,
            "stream_options": {"include_usage": True},
            "temperature": request.temperature,
            "max_completion_tokens"
            if "max_tokens" in refused
            else "max_tokens": request.max_tokens,
        }
        body |= {"logprobs": True} if request.logprobs else {}
        if request.prefix:
            body |= fields_to_continue(request.messages, request.prefix, self._continuation())
        return {name: value for name, value in body.items() if name not in refused}

    def _culprit(self, body: dict[str, Any], message: str) -> str | None:
        if "context" in message.lower() or "too large" in message:
            return None  # about this request's size, not about the server
        if named := [field for field in _OPTIONAL_FIELDS if field in body and field in message]:
            return named[0]
        prefilled = body["messages"][-1]["role"] == "assistant"
        return "prefill" if prefilled and self._settings.continuation == "auto" else None

    def _chunks(self, reply: Reply) -> Iterator[Chunk]:
        counted, finished, last_token = 0, False, time.monotonic()
        try:
            for event in events_in(reply.content, reply.content_type):
                chunk = _chunk(event, counted)
                counted += chunk.tokens
                finished = finished or chunk.finish_reason is not None
                if chunk.text or chunk.tokens or chunk.finish_reason or chunk.prompt_tokens:
                    yield chunk
                    last_token = time.monotonic()
                elif time.monotonic() - last_token > self._settings.timeout:
                    raise ValueError(f"no token for {self._settings.timeout:g} seconds")
        except ValueError as error:
            raise self._failure("failed while answering", str(error)) from error
        except (LookupError, TypeError, AttributeError) as error:
            raise self._failure("failed while answering", "not a chat completion") from error
        if not finished:
            raise self._failure("failed while answering", "the stream ended before the answer did")

    def _unreachable(self, error: Exception) -> ModelError:
        return ModelError(f"no answer from {self._label}: {error}")

    def _hint(self, reply: Reply) -> str:
        if reply.status in (401, 403):
            return " (set QUCO_API_KEY)"
        lacks_v1 = reply.status == 404 and "/v1/" not in f"{self._endpoint.url}/"
        return " (most base URLs end in /v1)" if lacks_v1 else ""

    def _failure(self, what: str, detail: str) -> ModelError:
        detail = detail.replace(self._key, "***") if self._key else detail
        return ModelError(f"{self._label} {what}: {detail}")


def _chunk(event: dict[str, Any], counted: int) -> Chunk:
    choice = (event.get("choices") or [{}])[0]
    delta = choice.get("delta") or choice.get("message") or {}
    text = "" + (delta.get("content") or delta.get("refusal") or "")
    written = text or delta.get("reasoning") or delta.get("reasoning_content") or ""
    tokens = tokens_in(written)
    usage = event.get("usage") or {}
    if usage.get("completion_tokens"):
        tokens = int(usage["completion_tokens"]) - counted
    prompt_tokens = int(usage.get("prompt_tokens") or 0) or None
    logprobs = [token["logprob"] for token in (choice.get("logprobs") or {}).get("content") or ()]
    logprob = fmean(logprobs) if logprobs else None
    return Chunk(text, tokens, prompt_tokens, choice.get("finish_reason") or None, logprob=logprob)


def api_key_for(url: str, settings: Settings) -> str:
    if settings.api_key:
        key = settings.api_key.get_secret_value().strip()
    else:  # OpenAI's key goes to OpenAI alone
        at_openai = url.startswith("https://api.openai.com/")
        key = os.environ.get("OPENAI_API_KEY", "").strip() if at_openai else ""
    if not (key.isascii() and key.isprintable()):
        raise ModelError("the API key holds characters that no key has")
    return key
