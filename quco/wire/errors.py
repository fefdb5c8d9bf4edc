"""Failures, read from any server's shape and written in the one that a client understands."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from kb_adapter.base.errors import Outage, QuCoError

_OVERFLOW = re.compile(
    r"context[ _](?:length|size|window|limit)|exceed_context|prompt is too long"
    r"|input token count.{0,40}exceeds the maximum",
    re.IGNORECASE,
)
_RELAYED_HEADERS = re.compile(
    r"retry-after(?:-ms)?|x-should-retry|x-ratelimit-[\w-]+|(?:x-|apim-)?request-id"
    r"|(?:openai|anthropic)-[\w-]+"
)
_MAX_MESSAGE_CHARS = 2000
_OF_A_CHUNK = "choices", "response"  # which may hold words that were not checked


class ApiError(QuCoError):
    #: What else the upstream has said: in the error, and beside it.
    inside: Mapping[str, Any] = {}
    beside: Mapping[str, Any] = {}

    def __init__(
        self,
        status: int,
        message: str,
        code: str | None = None,
        *,
        kind: str | None = None,
        param: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status, self.code, self.param, self.headers = status, code, param, dict(headers or {})
        self.kind = kind or ("invalid_request_error" if status < 500 else "server_error")

    @staticmethod
    def of(error: QuCoError, without_paths: Callable[[str], str] = str) -> "ApiError":
        """`told` gives what a client may learn of a message."""
        if isinstance(error, ApiError):
            return error
        message = without_paths(str(error))
        if isinstance(error, Outage):
            return ApiError(503, message, "evidence_unavailable", headers={"retry-after": "5"})
        return ApiError(400, message)

    @property
    def is_overflow(self) -> bool:
        return self.code == "context_length_exceeded"

    def body(self, secret: str = "", path: str = "") -> dict[str, Any]:
        """An upstream may quote the key that it refuses."""
        fields = {"message": str(self), "type": self.kind, "param": self.param, "code": self.code}
        body = {**self.beside, "error": {**self.inside, **fields}}
        body |= {"type": "error"} if "/messages" in path.partition("?")[0] else {}
        return _masked(body, secret) if secret else body


class Reported(ApiError):
    """By the server itself: with a status, or amid a stream."""

    def __init__(self, error: Any, status: int = 0, headers: Mapping[str, str] | None = None):
        fields: dict[str, Any] = {}
        error = error[0] if isinstance(error, list) and len(error) == 1 else error  # Gemini's
        if isinstance(error, dict) and isinstance(error.get("error"), dict):
            self.inside = error["error"]
            self.beside = {name: one for name, one in error.items() if name not in _OF_A_CHUNK}
        # Servers nest the text under `error`, `message` or `detail`.
        while isinstance(error, dict) and (keys := {"error", "message", "detail"} & error.keys()):
            fields = error
            error = error[min(keys, key=lambda key: (not error[key], key != "message"))]
        message, self.given_status = str(error)[:_MAX_MESSAGE_CHARS], status
        code, kind, param = (fields.get(name) for name in ("code", "type", "param"))
        if status in (0, 400, 502) and _OVERFLOW.search(f"{kind} {message}"):
            code = "context_length_exceeded"
        super().__init__(
            status if status >= 400 else 502,
            message,
            None if code is None else str(code),
            kind=kind if isinstance(kind, str) else None,
            param=param,
            headers=relayed(headers or {}),
        )


class Unreachable(ApiError):
    """The connection failed, broke off or fell silent."""

    def __init__(self, cause: str, *, timed_out: bool = False) -> None:
        status = 504 if timed_out else 502
        super().__init__(status, f"no answer from the upstream: {cause}", "upstream_unreachable")
        self.cause, self.timed_out = cause, timed_out


class Broken(ApiError):
    """A reply that began well is none."""

    def __init__(self, cause: str = "the stream ended before the answer did") -> None:
        super().__init__(502, f"the upstream's reply is not valid: {cause}", "upstream_error")
        self.cause = cause


def too_many_requests(message: str, seconds: float = 1) -> ApiError:
    headers = {"retry-after": str(math.ceil(seconds))}
    return ApiError(429, message, "too_many_requests", kind="rate_limit_error", headers=headers)


@contextmanager
def decoding(kind: str) -> Iterator[None]:
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise Broken(f"it is not {kind}") from error


def relayed(headers: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if _RELAYED_HEADERS.fullmatch(name)}


def _masked(value: Any, secret: str) -> Any:
    if isinstance(value, dict):
        return {name: _masked(one, secret) for name, one in value.items()}
    if isinstance(value, list):
        return [_masked(one, secret) for one in value]
    return value.replace(secret, "***") if isinstance(value, str) else value
