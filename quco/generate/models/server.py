"""A model behind an OpenAI-compatible server."""

import os
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from typing import Any

import requests
import urllib3

from quco.generate.models.model import Chunk, ModelError, Request
from quco.generate.models.replies import error_message, events_in
from quco.generate.prompt import asking_to_continue
from quco.settings import Continuation, Settings
from quco.web import cause_of, checked_url, new_session, printable_url

_CONNECT_SECONDS = 10

# The `owned_by` of a server's model list tells which server it is.
_CONTINUATIONS: dict[str, Continuation] = {
    "vllm": "flags",
    "sglang": "flags",
    "llamacpp": "flags",
    "library": "prefill",  # Ollama
}
_CONTINUE_FLAGS = {
    "continue_final_message": True,
    "add_generation_prompt": False,
    "chat_template_kwargs": {"enable_thinking": False},
}
# Fields that some models refuse by name, and that an answer can do without.
_OPTIONAL_FIELDS = ("max_tokens", "temperature", "stream_options", "chat_template_kwargs")


class ServerModel:
    def __init__(self, base_url: str, settings: Settings) -> None:
        self._url = checked_url(base_url, "base_url").rstrip("/")
        self._name = f"the model server at {printable_url(self._url)}"
        self._settings = settings
        self._session = new_session()
        self._key = _api_key(self._url, settings)
        if self._key:
            self._session.headers["Authorization"] = f"Bearer {self._key}"
        self._refused: set[str] = set()  # learned from the server's errors
        self._listed_models = self._list_models()

    def stream(self, request: Request) -> Generator[Chunk]:
        try:
            with self._start(request) as response:

                def interrupt() -> None:
                    with suppress(OSError, RuntimeError, ValueError):  # it has ended already
                        response.raw.shutdown()

                with request.cancellation.interrupting(interrupt):
                    yield from self._chunks(response)
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            raise self._unreachable(error) from error

    def _list_models(self) -> list[dict[str, Any]]:
        """Also finds out, before any other work is done, whether the server is there."""
        try:
            response = self._session.get(f"{self._url}/models", timeout=_CONNECT_SECONDS)
            return [model for model in response.json()["data"] if model.get("id")]
        except (ValueError, LookupError, TypeError, AttributeError, requests.ReadTimeout):
            return []  # the list is optional
        except requests.RequestException as error:
            raise self._unreachable(error) from error

    def _model(self) -> str:
        if self._settings.model:
            return self._settings.model
        names = [str(model["id"]) for model in self._listed_models]
        if len(names) != 1:
            offer = ", ".join(names[:8]) or "none"
            raise ModelError(f"name a model (--model); {self._name} lists: {offer}")
        return names[0]

    def _continuation(self) -> Continuation:
        if self._settings.continuation != "auto":
            return self._settings.continuation
        # Every server understands an instruction; one that ignores a prefill does so silently.
        if "prefill" in self._refused:
            return "instruct"
        owners = (str(model.get("owned_by")) for model in self._listed_models)
        return next(filter(None, map(_CONTINUATIONS.get, owners)), "instruct")

    def _body(self, request: Request, refused: set[str]) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self._model(),
            "messages": list(request.messages),
            "stream": True,
            "stream_options": {"include_usage": True},
            "temperature": request.temperature,
            "max_completion_tokens"
            if "max_tokens" in refused
            else "max_tokens": request.max_tokens,
        }
        if request.prefix:
            continuation = self._continuation()
            if continuation == "instruct":
                body["messages"] = asking_to_continue(request.messages, request.prefix)
            else:
                body["messages"].append({"role": "assistant", "content": request.prefix})
                body |= _CONTINUE_FLAGS if continuation == "flags" else {}
        return {name: value for name, value in body.items() if name not in refused}

    def _start(self, request: Request) -> requests.Response:
        """Send the request, and again without whatever the server refuses of it."""
        while True:
            body = self._body(request, set(self._refused))
            response = self._session.post(
                f"{self._url}/chat/completions",
                json=body,
                stream=True,
                timeout=(_CONNECT_SECONDS, self._settings.timeout),
            )
            if response.status_code == 200:
                return response
            with response:
                message = error_message(response)
            culprit = self._culprit(body, message) if response.status_code in (400, 422) else None
            if culprit is None:
                raise self._failure(f"answered {response.status_code}", message + _hint(response))
            self._refused.add(culprit)

    def _culprit(self, body: dict[str, Any], message: str) -> str | None:
        if "context" in message.lower() or "too large" in message:
            return None  # about this request's size, not about the server
        if named := [field for field in _OPTIONAL_FIELDS if field in body and field in message]:
            return named[0]
        prefilled = body["messages"][-1]["role"] == "assistant"
        return "prefill" if prefilled and self._settings.continuation == "auto" else None

    def _chunks(self, response: requests.Response) -> Iterator[Chunk]:
        counted, finished, last_token = 0, False, time.monotonic()
        try:
            for event in events_in(response):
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
        return ModelError(f"no answer from {self._name}: {cause_of(error)}")

    def _failure(self, what: str, detail: str) -> ModelError:
        detail = detail.replace(self._key, "***") if self._key else detail
        return ModelError(f"{self._name} {what}: {detail}")


def _chunk(event: dict[str, Any], counted: int) -> Chunk:
    choice = (event.get("choices") or [{}])[0]
    delta = choice.get("delta") or choice.get("message") or {}
    text = "" + (delta.get("content") or delta.get("refusal") or "")
    written = text or delta.get("reasoning") or delta.get("reasoning_content") or ""
    # Usage comes last, if at all. Until then, a chunk is at least a token and so is each word.
    tokens = max(len(written.split()), 1) if written else 0
    usage = event.get("usage") or {}
    if usage.get("completion_tokens"):
        tokens = int(usage["completion_tokens"]) - counted
    prompt_tokens = int(usage.get("prompt_tokens") or 0) or None
    return Chunk(text, tokens, prompt_tokens, choice.get("finish_reason") or None)


def _api_key(url: str, settings: Settings) -> str:
    if settings.api_key:
        key = settings.api_key.get_secret_value().strip()
    else:  # OpenAI's key goes to OpenAI alone
        at_openai = url.startswith("https://api.openai.com/")
        key = os.environ.get("OPENAI_API_KEY", "").strip() if at_openai else ""
    if not (key.isascii() and key.isprintable()):
        raise ModelError("the API key holds characters that no key has")
    return key


def _hint(response: requests.Response) -> str:
    if response.status_code in (401, 403):
        return " (set QUCO_API_KEY)"
    if response.status_code == 404 and "/v1/" not in response.url:
        return " (most base URLs end in /v1)"
    return ""
