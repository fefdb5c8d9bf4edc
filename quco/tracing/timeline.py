"""Follows one call through its stages: their times for the verdict log, and their spans."""

import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

from quco.tracing.spans import Kind, Span, Tracer

Via = Literal["library", "proxy", "mcp"]


def user_in(fields: Mapping[str, Any]) -> str:
    """In a request of OpenAI's protocols, or of Anthropic's."""
    inner = metadata if isinstance(metadata := fields.get("metadata"), Mapping) else {}
    return str(fields.get("user") or fields.get("safety_identifier") or inner.get("user_id") or "")


@dataclass
class Timeline:
    tracer: Tracer = field(default_factory=Tracer)
    via: Via | None = None  # None for QuCo's own calls, as in calibrating, which are not logged
    key: str = ""  # its name
    headers: Mapping[str, str] = field(default_factory=dict)  # which may name the caller's span
    user: str = ""  # as the request names them
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    started: float = field(default_factory=time.time)
    seconds: dict[str, float] = field(default_factory=dict)  # a repair's include its own searches
    _open: list[Span] = field(default_factory=list)

    @property
    def outermost(self) -> Span | None:
        return next(iter(self._open), None)

    @contextmanager
    def stage(self, kind: Kind, model: str = "") -> Iterator[Span]:
        """Its span is never made the current one, since a generator changes threads."""
        span = self.tracer.start(kind, model, self._open[-1] if self._open else self.headers)
        self._open.append(span)
        started = time.perf_counter()
        try:
            yield span
        except Exception as error:
            span.failed(error)
            raise
        finally:
            self.seconds[kind] = self.seconds.get(kind, 0) + time.perf_counter() - started
            self._open.remove(span)
            span.end()
