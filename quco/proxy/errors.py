"""Failures in the shape that OpenAI's clients understand."""

import re
from collections.abc import Mapping
from typing import Any

from kb_adapter.errors import Outage, QuCoError
from quco.generate.models.replies import Fault, fault_in
from quco.streaming import Reply, Unreachable

_OVERFLOW = re.compile(r"context[ _](?:length|size|window)|exceed_context", re.IGNORECASE)
_RELAYED_HEADERS = re.compile(
    r"retry-after(?:-ms)?|x-should-retry|x-ratelimit-[\w-]+|x-request-id|openai-[\w-]+"
)


class ApiError(QuCoError):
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

    @classmethod
    def of(cls, error: QuCoError) -> "ApiError":
        if isinstance(error, ApiError):
            return error
        if isinstance(error, Unreachable):
            status = 504 if error.timed_out else 502
            return cls(status, f"no answer from the upstream: {error}", "upstream_unreachable")
        if isinstance(error, Outage):
            return cls(503, str(error), "evidence_unavailable", headers={"retry-after": "5"})
        return cls(400, str(error))

    @classmethod
    def of_reply(cls, reply: Reply) -> "ApiError":
        """A redirect is not followed, and would lead the client around the check."""
        fault = fault_in(reply.content, f"the upstream answered {reply.status}")
        return cls.of_fault(fault, reply.status if reply.status >= 400 else 502, reply.headers)

    @classmethod
    def of_fault(
        cls, fault: Fault, status: int = 502, headers: Mapping[str, str] | None = None
    ) -> "ApiError":
        code, kind, param = (fault.fields.get(name) for name in ("code", "type", "param"))
        if status in (400, 502) and _OVERFLOW.search(f"{kind} {fault}"):
            code = "context_length_exceeded"
        return cls(
            status,
            fault.message,
            None if code is None else str(code),
            kind=kind if isinstance(kind, str) else None,
            param=param,
            headers=relayed(headers or {}),
        )

    def body(self, secret: str = "") -> dict[str, Any]:
        """An upstream may quote the key that it refuses."""
        message = str(self).replace(secret, "***") if secret else str(self)
        fields = {"message": message, "type": self.kind, "param": self.param, "code": self.code}
        return {"error": fields}


def relayed(headers: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if _RELAYED_HEADERS.fullmatch(name)}
